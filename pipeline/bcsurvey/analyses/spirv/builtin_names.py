"""Recognises the target extension types and the functions that llc knows by name."""

from enum import IntEnum, auto

import numpy as np

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import NONE, kernel


class Builtin(IntEnum):
    """`target("spirv.NAME")`."""

    Event = 0
    DeviceEvent = auto()
    ReserveId = auto()
    Queue = auto()
    PipeStorage = auto()
    Sampler = auto()
    Pipe = auto()
    Image = auto()
    SignedImage = auto()
    SampledImage = auto()
    CooperativeMatrixKHR = auto()
    Padding = auto()
    VulkanBuffer = auto()
    PushConstant = auto()
    Layout = auto()
    Type = auto()


_ANY_ENDING = ord("*")
_TYPES = [f"spirv.{builtin.name}" for builtin in Builtin]
_PRINTF = ["printf", "_Z6printf*", "__spirv_ocl_printf", "_Z18__spirv_ocl_printf*"]
_PATTERNS = np.array(_TYPES + _PRINTF, "S32").view(np.int8).reshape(-1, 32)
_FIRST_PRINTF, _END = len(_TYPES), len(_PATTERNS)


@kernel
def builtin_of(batch: Batch, type_id: int) -> int:
    """A Builtin, or NONE."""
    row = batch.types[type_id]
    return _find(batch, row.name, 0, _FIRST_PRINTF) if row.kind == TypeKind.TARGET_EXT else NONE


@kernel
def is_printf(batch: Batch, name: int) -> bool:
    return _find(batch, name, _FIRST_PRINTF, _END) != NONE


@kernel
def _find(batch: Batch, name: int, first: int, last: int) -> int:
    """Which of a range of patterns a string fits, or NONE."""
    if name == NONE:
        return NONE
    begin = batch.string_offsets[name]
    size = batch.string_offsets[name + 1] - begin
    for pattern in range(first, last):
        index = 0
        while index < size and 0 < _PATTERNS[pattern, index] == batch.text[begin + index]:
            index += 1
        ending = _PATTERNS[pattern, index]
        if ending == _ANY_ENDING or (ending == 0 and index == size):
            return pattern
    return NONE
