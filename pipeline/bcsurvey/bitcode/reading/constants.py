"""Reads a block of constants, of the module or of a function."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.bits import unrotate_sign
from bcsurvey.bitcode.bitstream import enter_block, next_record_start, operand
from bcsurvey.bitcode.codes import ConstantCode
from bcsurvey.bitcode.forms import CONSTANT_KINDS, CONSTANT_OPCODES, CONSTANT_STEPS, Role
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import GEP_INBOUNDS
from bcsurvey.bitcode.reading.operands import forget_operands, take_operands
from bcsurvey.bitcode.reading.state import State, add_packed_string, count_unknown, keeps, type_at
from bcsurvey.bitcode.reading.type_table import type_kind
from bcsurvey.bitcode.reading.values import add_value
from bcsurvey.bitcode.records import read_rest
from bcsurvey.kernels import NONE, inlined, kernel

_DATA = (ConstantCode.STRING, ConstantCode.CSTRING, ConstantCode.DATA)


@kernel
def read_constants(state: State) -> None:
    enter_block(state.cursor)
    type_id = state.integer
    while next_record_start(state.cursor):
        code = state.cursor.code
        if code != ConstantCode.AGGREGATE and code not in _DATA:
            read_rest(state.cursor)
        elif type_id != NONE:
            state.batch.types[type_id].constants += 1
        if code == ConstantCode.SETTYPE:
            type_id = type_at(state, 0)
        else:
            kind, payload = _read_constant(state, code, type_id)
            add_value(state, type_id, kind, payload)


@inlined
def _read_constant(state: State, code: int, type_id: int) -> tuple[int, int]:
    """Gives its kind and its payload."""
    if code == ConstantCode.INTEGER:
        return ValueKind.INTEGER, unrotate_sign(operand(state.cursor, 0))
    if code == ConstantCode.NULL:
        is_integer = type_kind(state, type_id) == TypeKind.INTEGER
        return (ValueKind.INTEGER, 0) if is_integer else (ValueKind.NULL, 0)
    if code in (ConstantCode.UNDEF, ConstantCode.POISON):
        return ValueKind.UNDEFINED, int(code == ConstantCode.POISON)
    if code in _DATA:
        return ValueKind.DATA, _read_data(state, code, type_id) if keeps(state, Keep.DATA) else NONE
    if code == ConstantCode.WIDE_INTEGER:
        return _read_wide_integer(state, type_id)
    if code == ConstantCode.FLOAT:
        if len(state.cursor.record) > 1:
            return ValueKind.WIDE_FLOAT, add_packed_string(state, 0, 2, 8)
        return ValueKind.FLOAT, operand(state.cursor, 0)
    if code < len(CONSTANT_STEPS) and CONSTANT_STEPS[code]:
        return int(CONSTANT_KINDS[code]), _read_parts(state, code)
    count_unknown(state)  # LLVM too gives it an id.
    return ValueKind.CONSTANT, 0


@kernel
def _read_data(state: State, code: int, type_id: int) -> int:
    read_rest(state.cursor)
    if code == ConstantCode.CSTRING:
        state.cursor.record.append(0)
    size = _element_bytes(state, sub_type(state.batch, type_id, 0))
    return add_packed_string(state, 0, len(state.cursor.record), size)


@inlined
def _element_bytes(state: State, element: int) -> int:
    kind = type_kind(state, element)
    if kind == TypeKind.INTEGER:
        return min((state.batch.types[element].size + 7) // 8, 8)
    if kind in (TypeKind.HALF, TypeKind.BFLOAT):
        return 2
    return 4 if kind == TypeKind.FLOAT else 8


@kernel
def _read_wide_integer(state: State, type_id: int) -> tuple[int, int]:
    """Leading words of zeros are not written, and the top word is not sign-extended."""
    words = state.cursor.record
    if type_kind(state, type_id) == TypeKind.VECTOR:
        type_id = sub_type(state.batch, type_id, 0)
    width = 0 if type_id == NONE else state.batch.types[type_id].size
    for index in range(len(words)):
        words[index] = unrotate_sign(words[index])
    is_wide = len(words) > 1 if operand(state.cursor, 0) >= 0 else 64 * len(words) < width
    for index in range(1, len(words)):
        bits = width - 64 * index
        is_wide |= words[index] != ((1 << bits) - 1 if 0 < bits < 64 else -1)
    if is_wide:
        return ValueKind.WIDE_INTEGER, add_packed_string(state, 0, len(words), 8)
    return ValueKind.INTEGER, words[0]


@kernel
def _read_parts(state: State, code: int) -> int:
    """Gives the row of the constant."""
    taken = state.taken
    taken.text = taken.constraints = NONE
    if code != ConstantCode.AGGREGATE or keeps(state, Keep.CONSTANTS):
        read_rest(state.cursor)
        take_operands(state, CONSTANT_STEPS[code])
    else:
        forget_operands(state)
    constant = state.batch.constants.push()
    constant.operands_begin, constant.operands_end = taken.first_use, len(state.batch.uses)
    constant.operand_type, constant.text = taken.type, taken.text
    constant.constraints = taken.constraints
    constant.opcode, constant.subcode = CONSTANT_OPCODES[code], taken.numbers[Role.SUBCODE]
    constant.flags = taken.numbers[Role.FLAGS]
    if code == ConstantCode.CE_GEP_WITH_INRANGE_INDEX_OLD:
        constant.flags &= 1  # LLVM too drops the index.
    if constant.opcode == Opcode.GETELEMENTPTR and (
        constant.flags & 1 or code == ConstantCode.CE_INBOUNDS_GEP
    ):
        constant.flags |= GEP_INBOUNDS
    return len(state.batch.constants) - 1
