"""Reads the callee and the function type of a call, an invoke or a callbr."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import INDIRECT_CALL, INLINE_ASM_CALL
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.operands import skip, take, take_count, take_type, take_typed_value
from bcsurvey.bitcode.state import State
from bcsurvey.bitcode.type_table import type_kind
from bcsurvey.kernels import NONE, inlined

_INVOKE_HAS_EXPLICIT_TYPE = 1 << 13
_CALL_HAS_EXPLICIT_TYPE = 1 << 15
_CALL_HAS_FAST_MATH_FLAGS = 1 << 17


@inlined
def read_callee(state: State, opcode: int) -> tuple[int, int]:
    """The callee and the function type. The arguments come next."""
    skip(state, 1)
    flags = take(state)
    has_type = flags & _CALL_HAS_EXPLICIT_TYPE
    if opcode == Opcode.INVOKE:
        has_type = flags & _INVOKE_HAS_EXPLICIT_TYPE
        skip(state, 2)
    elif opcode == Opcode.CALLBR:
        skip(state, 1)
        skip(state, take_count(state))
    elif flags & _CALL_HAS_FAST_MATH_FLAGS:
        skip(state, 1)
    function_type = take_type(state) if has_type else NONE
    value, pointer = take_typed_value(state)
    if not has_type:
        function_type = sub_type(state.batch, pointer, 0)
    if type_kind(state, function_type) != TypeKind.FUNCTION:
        raise DamagedBitcodeError("a call of something that is no function")
    return _callee(state, value), function_type


@inlined
def _callee(state: State, value: int) -> int:
    if value == NONE:
        return INDIRECT_CALL
    known = state.values[value]
    # Typed pointers needed a cast to call a function by another type. LLVM now drops it.
    if known.kind == ValueKind.CAST and 0 <= known.payload < len(state.values):
        known = state.values[known.payload]
    if known.kind == ValueKind.GLOBAL:
        return known.payload
    return INLINE_ASM_CALL if known.kind == ValueKind.INLINE_ASM else INDIRECT_CALL
