"""Recognises the target extension types, functions and attributes that llc knows by name."""

from enum import IntEnum, auto

import numpy as np

from bcsurvey.analyses.spirv.callees import BUILTINS, INTRINSICS, UNMANGLED_BUILTINS, Callee
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import NONE, inlined, kernel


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
    Literal = auto()


class Word(IntEnum):
    SHADER = 0
    ANNOTATIONS = auto()
    COMPILER_USED = auto()


_WORDS = ("hlsl.shader", "llvm.global.annotations", "llvm.compiler.used")
_INTRINSIC_PREFIX = len("llvm.")
_ANY_ENDING, _DOT, _UNDERSCORE, _CAPITAL_Z, _ZERO, _NINE = b"*._Z09"


def _each(callees: tuple[Callee, ...]) -> list[Callee]:
    return [callee._replace(names=name) for callee in callees for name in callee.names.split()]


_GROUPS = (
    _each(INTRINSICS),
    _each(UNMANGLED_BUILTINS),
    _each(BUILTINS),
    [Callee(f"spirv.{builtin.name}") for builtin in Builtin],
    [Callee(word) for word in _WORDS],
)
_FIRST_BUILTIN, _FIRST_MANGLED, _FIRST_TYPE, _FIRST_WORD, _END = np.cumsum(
    [*map(len, _GROUPS)]
).tolist()
_RULES = [rule for group in _GROUPS for rule in group]
_PATTERNS = np.array([rule.names for rule in _RULES], "S40").view(np.int8).reshape(_END, -1)
PROBLEM_OF, NEEDS_OF, CHECK_OF = np.array([rule[1:] for rule in _RULES], np.int64).T.copy()


@kernel
def builtin_of(batch: Batch, type_id: int) -> int:
    """A Builtin, or NONE."""
    row = batch.types[type_id]
    is_named = row.kind == TypeKind.TARGET_EXT
    return _find_string(batch, row.name, _FIRST_TYPE, _FIRST_WORD) if is_named else NONE


@kernel
def word_of(batch: Batch, string: int) -> int:
    """A Word, or NONE."""
    return _find_string(batch, string, _FIRST_WORD, _END)


@kernel
def rule_for(batch: Batch, function: int) -> int:
    """The index in PROBLEM_OF, NEEDS_OF and CHECK_OF for a declaration, or NONE."""
    row = batch.globals[function]
    if row.name == NONE or row.is_definition:
        return NONE
    begin, end = batch.string_offsets[row.name], batch.string_offsets[row.name + 1]
    if row.is_intrinsic:
        return _find(batch, begin + _INTRINSIC_PREFIX, end, 0, _FIRST_BUILTIN)
    if not is_mangled(batch, row.name):
        return _find(batch, begin, end, _FIRST_BUILTIN, _FIRST_MANGLED)
    begin, size = begin + 2, 0
    while begin < end and size < end and _ZERO <= batch.text[begin] <= _NINE:
        begin, size = begin + 1, 10 * size + batch.text[begin] - _ZERO
    return _find(batch, begin, min(end, begin + size), _FIRST_BUILTIN, _FIRST_TYPE)


@inlined
def is_mangled(batch: Batch, name: int) -> bool:
    if name == NONE or batch.string_offsets[name + 1] - batch.string_offsets[name] < 2:
        return False
    begin = batch.string_offsets[name]
    return batch.text[begin] == _UNDERSCORE and batch.text[begin + 1] == _CAPITAL_Z


@inlined
def _find_string(batch: Batch, string: int, first: int, last: int) -> int:
    if string == NONE:
        return NONE
    found = _find(
        batch, batch.string_offsets[string], batch.string_offsets[string + 1], first, last
    )
    return NONE if found == NONE else found - first


@kernel
def _find(batch: Batch, begin: int, end: int, first: int, last: int) -> int:
    """Which of a range of patterns some text fits, or NONE."""
    for pattern in range(first, last):
        place = begin
        while place < end and 0 < _PATTERNS[pattern, place - begin] == batch.text[place]:
            place += 1
        ending = _PATTERNS[pattern, place - begin]
        goes_on = place < end and not (pattern < _FIRST_BUILTIN and batch.text[place] == _DOT)
        if ending == _ANY_ENDING or (ending == 0 and not goes_on):
            return pattern
    return NONE
