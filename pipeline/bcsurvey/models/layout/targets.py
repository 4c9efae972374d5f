"""What a triple and a data layout say about sizes, as tables for kernels."""

import functools
import re
from enum import IntEnum, auto
from typing import NamedTuple

from bcsurvey.models.tbaa.model import Basis


class Primitive(IntEnum):
    """The IR types whose alignment a data layout gives."""

    I8 = 0
    I16 = auto()
    I32 = auto()
    I64 = auto()
    I128 = auto()
    F16 = auto()
    F32 = auto()
    F64 = auto()
    F80 = auto()
    F128 = auto()
    V64 = auto()
    V128 = auto()
    POINTER = auto()


_DEFAULT_LAYOUT = (
    "p:64:64-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f80:128-f128:128-v64:64-v128:128"
)
_ENTRY = re.compile(r"(?:^|-)([pifv]\d{0,8}):(\d{1,4})(?::(\d{1,4}))?")
_X86_QUALIFIED_POINTERS = ("p270", "p271", "p272")  # Only for `__ptr32` and `__ptr64`.

# Clang's names for its built-in types. The sizes of these are the same on every target.
_FIXED_SIZES = {
    "omnipotent char": 1,
    "char8_t": 1,
    "short": 2,
    "char16_t": 2,
    "char32_t": 4,
    "long long": 8,
    "__int128": 16,
    "_Float16": 2,
    "__fp16": 2,
    "__bf16": 2,
    "float": 4,
    "__float128": 16,
}
ANY_POINTER = "any pointer"
BUILTINS = (
    *(ANY_POINTER, *_FIXED_SIZES, "bool", "_Bool", "int", "long", "double", "long double"),
    *("wchar_t", "std::nullptr_t", "nullptr_t"),
)


class TargetFacts(NamedTuple):
    alignments: tuple[int, ...]  # In bytes, by Primitive.
    builtins: tuple[tuple[int, Basis], ...]  # Sizes, in the order of BUILTINS.


@functools.lru_cache(maxsize=256)
def target_facts(triple: str, data_layout: str) -> TargetFacts:
    entries = {
        ("p" if key == "p0" else key): (int(first) // 8, int(second or 0) // 8)
        for key, first, second in _ENTRY.findall(f"{_DEFAULT_LAYOUT}-{data_layout}")
    }
    entries.setdefault("i128", entries["i64"])
    pointer, pointer_alignment = entries["p"]
    alignments = [entries[kind.name.lower()][0] for kind in Primitive if kind != Primitive.POINTER]
    pointer_sizes = {
        size
        for key, (size, _) in entries.items()
        if key.startswith("p") and key not in _X86_QUALIFIED_POINTERS
    }
    is_stated = bool(data_layout) and len(pointer_sizes) == 1
    sizes = _builtin_sizes(triple, pointer, Basis.KNOWN if is_stated else Basis.INFERRED)
    return TargetFacts(
        tuple(max(alignment, 1) for alignment in (*alignments, pointer_alignment)),
        tuple(sizes[name] for name in BUILTINS),
    )


def _builtin_sizes(triple: str, pointer: int, basis: Basis) -> dict[str, tuple[int, Basis]]:
    is_windows = "windows" in triple and "cygnus" not in triple
    # Elsewhere, as on microcontrollers and GPUs, the pointer's size does not settle the others.
    is_hosted = pointer >= 4 and re.search("linux|darwin|macos|ios|bsd|windows|wasi", triple)
    usual = basis if is_hosted else Basis.GUESSED
    long_double = 8 if "msvc" in triple else 12 if re.match(r"i\d86", triple) else 2 * pointer
    return {
        **{name: (size, Basis.KNOWN) for name, size in _FIXED_SIZES.items()},
        **dict.fromkeys((ANY_POINTER, "std::nullptr_t", "nullptr_t"), (pointer, basis)),
        **dict.fromkeys(("bool", "_Bool"), (1, usual)),
        "int": (4 if pointer >= 4 else 2, usual),
        "long": (4 if is_windows else max(pointer, 4), usual),
        "double": (8, usual),
        # Compiler flags change these two, so any evidence in the module is better.
        "long double": (long_double, Basis.GUESSED),
        "wchar_t": (2 if is_windows else 4, Basis.GUESSED),
    }
