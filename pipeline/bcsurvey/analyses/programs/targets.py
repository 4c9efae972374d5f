"""Which triples one link may mix."""

import re

# In the second place of a triple, anything else is a vendor.
_SYSTEMS = re.compile(r"linux|windows|none$|wasi|.*bsd|darwin|fuchsia|mingw|cygwin|elf$|emscripten")
_ARCHITECTURES = (
    (r"amd64|x86_64h", "x86_64"),
    (r"i[3-9]86", "i386"),
    (r"arm64", "aarch64"),
    (r"(?:arm|thumb)(eb)?(?:v.*)?", r"arm\1"),
    (r"ppc(.*)", r"powerpc\1"),
    (r"(riscv\d\d).*", r"\1"),
)
_SYNONYMS = {"darwin": "macos", "macosx": "macos", "mingw": "windows"}


def target_of(triple: str) -> str:
    """A triple less what a link ignores: the vendor, versions and spelling."""
    architecture, *rest = triple.split("-")
    for pattern, replacement in _ARCHITECTURES:
        if match := re.fullmatch(pattern, architecture):
            architecture = match.expand(replacement)
    if rest and not _SYSTEMS.match(rest[0]):
        rest = rest[1:]
    names = [re.sub(r"[\d.]+$", "", part) for part in rest]
    # Red Hat and SUSE leave `gnu` out.
    kept = [_SYNONYMS.get(name, name) for name in names if name not in ("", "unknown", "gnu")]
    return "-".join([architecture or "unknown", *kept])
