"""Which modules may meet in one link."""

import fnmatch
import re
from collections.abc import Mapping, Sequence

import polars as pl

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


def link_groups(modules: pl.DataFrame, patterns: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """`modules` with a `link_group`. A module that several groups claim has a row for each."""
    triple = pl.col("triple").fill_null("")
    targets = {text: target_of(text) for text in modules.select(triple.unique()).to_series()}
    claims = [_claimed(modules, name, shapes) for name, shapes in patterns.items()]
    if claims:
        modules = modules.join(pl.concat(claims), on="module_id", how="left")
    name = pl.coalesce(*["claim"] * bool(claims), "package")
    target = triple.replace_strict(targets, return_dtype=pl.String)
    return modules.with_columns(
        link_group=pl.concat_str(target, name, separator=" ", ignore_nulls=True)
    )


def _claimed(modules: pl.DataFrame, name: str, patterns: Sequence[str]) -> pl.DataFrame:
    paths = {
        path
        for column in ("source", "key")
        for pattern in patterns
        for path in fnmatch.filter(modules[column], pattern)
    }
    is_claimed = pl.any_horizontal(pl.col("source", "key").is_in(list(paths)))
    return modules.filter(is_claimed).select("module_id", claim=pl.lit(name))
