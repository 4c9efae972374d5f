"""Recognises a few fixed names among a batch's strings."""

import numpy as np

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import AttachmentKind, DebugRecordKind, NamedKind
from bcsurvey.kernels import NONE, kernel

_INTRINSIC_PREFIX = b"llvm."
_NAMES = (
    _INTRINSIC_PREFIX,
    *(f"llvm.dbg.{kind.name.lower()}".encode() for kind in DebugRecordKind),
    *(kind.llvm_name.encode() for kind in AttachmentKind),
    *(kind.llvm_name.encode() for kind in NamedKind),
)
_DEBUG_INTRINSICS = 1
_ATTACHMENTS = _DEBUG_INTRINSICS + len(DebugRecordKind)
_NAMED = _ATTACHMENTS + len(AttachmentKind)
_END = len(_NAMES)
_TEXT = np.frombuffer(b"".join(_NAMES), np.uint8).astype(np.int16)
_OFFSETS = np.cumsum([0, *map(len, _NAMES)])


@kernel
def is_intrinsic_name(batch: Batch, string: int) -> bool:
    return _excess(batch, string, 0) >= 0


@kernel
def debug_intrinsic_named(batch: Batch, string: int) -> int:
    """A DebugRecordKind."""
    return _find(batch, string, _DEBUG_INTRINSICS, _ATTACHMENTS)


@kernel
def attachment_kind_named(batch: Batch, string: int) -> int:
    return _find(batch, string, _ATTACHMENTS, _NAMED)


@kernel
def named_kind_named(batch: Batch, string: int) -> int:
    return _find(batch, string, _NAMED, _END)


@kernel
def _find(batch: Batch, string: int, begin: int, end: int) -> int:
    """Which of a range of keywords a string is; 0, which means "none of them", by default."""
    for keyword in range(begin + 1, end):
        if _excess(batch, string, keyword) == 0:
            return keyword - begin
    return 0


@kernel
def _excess(batch: Batch, string: int, keyword: int) -> int:
    """How many bytes follow a keyword that a string starts with; negative if it does not."""
    begin = batch.string_offsets[string]
    size = int(_OFFSETS[keyword + 1] - _OFFSETS[keyword])
    excess = batch.string_offsets[string + 1] - begin - size
    if excess >= 0:
        for index in range(size):
            if batch.text[begin + index] != _TEXT[_OFFSETS[keyword] + index]:
                return NONE
    return excess
