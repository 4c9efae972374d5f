"""What the text of a data layout says about sizes."""

import functools
import re
from enum import IntEnum, auto
from typing import NamedTuple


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


class DataLayout(NamedTuple):
    pointer_size: int
    alignments: tuple[int, ...]  # In bytes, by Primitive.
    has_one_pointer_size: bool  # The module states it, for all address spaces alike.


@functools.lru_cache(maxsize=256)
def parse_data_layout(text: str) -> DataLayout:
    entries = {
        ("p" if key == "p0" else key): (int(first) // 8, int(second or 0) // 8)
        for key, first, second in _ENTRY.findall(f"{_DEFAULT_LAYOUT}-{text}")
    }
    entries.setdefault("i128", entries["i64"])
    pointer, pointer_alignment = entries["p"]
    alignments = [entries[kind.name.lower()][0] for kind in Primitive if kind != Primitive.POINTER]
    pointer_sizes = {
        size
        for key, (size, _) in entries.items()
        if key.startswith("p") and key not in _X86_QUALIFIED_POINTERS
    }
    return DataLayout(
        pointer,
        tuple(max(alignment, 1) for alignment in (*alignments, pointer_alignment)),
        bool(text) and len(pointer_sizes) == 1,
    )
