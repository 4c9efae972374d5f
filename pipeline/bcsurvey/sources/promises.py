"""What a name promises. It decides only where the content has no magic number that we know."""

import re

from bcsurvey.sources.faults import Code, InputError

UNRELATED, WITHOUT_BITCODE = "unrelated file", "object without bitcode"

_COMPRESSED = r"(\.(gz|bz2|xz|zst))*$"
_TEXT = re.compile(r"\.ll" + _COMPRESSED, re.IGNORECASE)
# A build leaves an empty `.thinlto.bc` for each object that needs no index.
_BITCODE = re.compile(
    r"((?<!\.thinlto)\.bc|\.(bca|rlib|parquet|metallib))" + _COMPRESSED, re.IGNORECASE
)
_CONTAINER = re.compile(r"\.(o|a|tar|t[gbx]z|tzst|zip)" + _COMPRESSED, re.IGNORECASE)
# Other programs give these names to formats of their own.
_PERHAPS_CONTAINER = re.compile(
    r"\.(obj|lib|so[.\d]*|dylib|dll|exe|wasm|air|dxil)" + _COMPRESSED, re.IGNORECASE
)

_APPLE_DOUBLE_MAGIC = b"\0\5\x16\7"  # macOS archives a file `._NAME` beside each `NAME`.
# XCOFF, GOFF, MSVC's import and /GL objects, SPIR-V, Go's objects and CUDA's fat binaries.
_OTHER_OBJECT = re.compile(
    rb"\x01[\xdf\xf7]|\x03\xf0\0|\0\0\xff\xff|\x03\x02\x23\x07|go object |\x50\xed\x55\xba"
)
_PLAIN_TEXT = re.compile(rb"[^\0-\x08\x0e-\x1f\x7f]{9,}")  # Such as a linker script, or PTX.
_STAND_INS = (
    (re.compile(rb"\Z"), "it is empty"),
    (re.compile(rb"\0+\Z"), "it starts with nothing but zeros"),
    (re.compile(rb"version https://git-lfs"), "it is a Git LFS pointer; run `git lfs pull`"),
    (re.compile(rb"/annex/objects/"), "it is a git-annex pointer; run `git annex get`"),
    (re.compile(rb"(?i)\s*<(!doctype html|html|\?xml)"), "it is a web page; download it again"),
)


def is_text_name(name: str) -> bool:
    return _TEXT.search(name) is not None


def is_text(name: str, head: bytes) -> bool:
    return is_text_name(name) and not head.startswith(_APPLE_DOUBLE_MAGIC)


def is_promising(name: str) -> bool:
    """Whether modules may be lost with a file of this name."""
    return any(names.search(name) for names in (_TEXT, _BITCODE, _CONTAINER))


def stand_in(head: bytes) -> str | None:
    """What a checkout, download or build left in the place of a file."""
    return next((cause for content, cause in _STAND_INS if content.match(head)), None)


def reason_to_skip(name: str, head: bytes, is_module: bool) -> str:
    """For content of no known format. Raises `InputError` if better was promised."""
    if head.startswith(_APPLE_DOUBLE_MAGIC):
        return UNRELATED
    name = name.rpartition("/")[2]
    is_bitcode, is_container = is_module or _BITCODE.search(name), _CONTAINER.search(name)
    if (is_bitcode or is_container or _PERHAPS_CONTAINER.search(name)) and (
        cause := stand_in(head)
    ):
        raise InputError(Code.NOT_BITCODE, cause)
    if (is_bitcode or is_container) and head.startswith(b"; ModuleID"):
        raise InputError(Code.NOT_BITCODE, "it is IR as text, which needs a name that ends in .ll")
    if not is_bitcode and _OTHER_OBJECT.match(head):
        return WITHOUT_BITCODE
    if is_bitcode or (is_container and not _PLAIN_TEXT.fullmatch(head)):
        cause = f"it starts with {head[:8]!r}, as no bitcode or container does"
        raise InputError(Code.NOT_BITCODE, cause)
    return UNRELATED


def link_in_archive(name: str, target: str) -> InputError | str:
    """Its target is read under its own name, which for IR as text must be a fit one."""
    if is_text_name(name) and not is_text_name(target):
        cause = f"it is a link to {target!r}, whose name does not end in .ll; archive the file"
        return InputError(Code.UNSUPPORTED, cause)
    return "link in an archive"
