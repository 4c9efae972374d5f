"""Reads constants: each one's type, and the value of integers, which TBAA and debug info need."""

from bcsurvey.bitcode.bits import unrotate_sign
from bcsurvey.bitcode.bitstream import enter_block, next_record, operand
from bcsurvey.bitcode.codes import ConstantCode
from bcsurvey.bitcode.kinds import TypeKind, ValueKind
from bcsurvey.bitcode.state import State, add_value, count_unknown, type_at
from bcsurvey.bitcode.type_table import derived_type, type_kind
from bcsurvey.kernels import NONE, inlined, kernel

_OPERANDS_USED = 3  # So the bulk of strings and arrays is skipped.
_BITCAST = 11
_AGGREGATES = (ConstantCode.AGGREGATE, ConstantCode.STRING, ConstantCode.CSTRING, ConstantCode.DATA)


@kernel
def read_constants(state: State) -> None:
    enter_block(state.cursor)
    type_id = derived_type(state, TypeKind.INTEGER, 32, NONE)
    while next_record(state.cursor, _OPERANDS_USED):
        code = state.cursor.code
        if code == ConstantCode.SETTYPE:
            type_id = type_at(state, 0)
        else:
            kind, payload = _classify(state, code, type_id)
            add_value(state, type_id, kind, payload)
            if code == ConstantCode.WIDE_INTEGER and kind == ValueKind.INTEGER:
                state.values.last().is_wide = _is_wide(state, state.batch.types[type_id].size)


@kernel
def _is_wide(state: State, width: int) -> bool:
    """Leading words of zeros are not written, and the top word is not sign-extended."""
    words = state.cursor.record
    if unrotate_sign(words[0]) >= 0:
        return len(words) > 1
    for index in range(1, len(words)):
        bits = width - 64 * index
        if unrotate_sign(words[index]) != ((1 << bits) - 1 if 0 < bits < 64 else -1):
            return True
    return 64 * len(words) < width


@inlined
def _classify(state: State, code: int, type_id: int) -> tuple[int, int]:
    if type_kind(state, type_id) == TypeKind.INTEGER:
        if code in (ConstantCode.INTEGER, ConstantCode.WIDE_INTEGER):
            return ValueKind.INTEGER, unrotate_sign(operand(state.cursor, 0))
        if code == ConstantCode.NULL:
            return ValueKind.INTEGER, 0
    if code in _AGGREGATES and type_id != NONE:
        state.batch.types[type_id].constants += 1
    if code in (ConstantCode.UNDEF, ConstantCode.POISON):
        return ValueKind.UNDEFINED, 0
    if code == ConstantCode.CE_CAST and operand(state.cursor, 0) == _BITCAST:
        return ValueKind.CAST, operand(state.cursor, 2)
    if code in (
        ConstantCode.INLINEASM,
        ConstantCode.INLINEASM_OLD,
        ConstantCode.INLINEASM_OLD2,
        ConstantCode.INLINEASM_OLD3,
    ):
        return ValueKind.INLINE_ASM, 0
    if not ConstantCode.NULL <= code <= ConstantCode.PTRAUTH2:
        count_unknown(state)  # LLVM too gives it an id.
    return ValueKind.CONSTANT, 0
