"""Reads debug locations, debug records, and the intrinsic calls that came before records."""

from bcsurvey.bitcode.access import reference, sub_type, sub_type_count, value_of
from bcsurvey.bitcode.batch import DebugRecord
from bcsurvey.bitcode.bitstream import operand
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.kinds import DebugRecordKind, Field, TypeKind
from bcsurvey.bitcode.metadata import add_unresolved_value
from bcsurvey.bitcode.operands import skip, take, take_value
from bcsurvey.bitcode.state import State, known_metadata_id, optional_metadata_id
from bcsurvey.bitcode.type_table import type_kind
from bcsurvey.kernels import NONE, inlined, kernel

_WIDEST_COLUMN = 0xFFFF  # LLVM makes any other 0.


@inlined
def read_location(state: State, is_repeat: bool) -> None:
    """It applies to the instruction before it."""
    cursor, location = state.cursor, state.last_location
    if not is_repeat:
        location.inlined_at = optional_metadata_id(state, operand(cursor, 3))
        location.scope = optional_metadata_id(state, cursor.record[2])
        location.line = cursor.record[0]
        location.column = cursor.record[1] if 0 <= cursor.record[1] <= _WIDEST_COLUMN else 0
    row = _last_instruction(state)
    if row == NONE:
        state.batch.records.last().scope = location.scope
        state.batch.records.last().inlined_at = location.inlined_at
    else:
        instruction = state.batch.instructions[row]
        instruction.scope = location.scope
        instruction.inlined_at = location.inlined_at
        instruction.line = location.line
        instruction.column = location.column


@kernel
def read_debug_record(state: State, code: int) -> None:
    """It is written after the instruction that it comes before."""
    instruction = _last_instruction(state)
    if instruction == NONE:
        raise DamagedBitcodeError("a debug record on a debug intrinsic")
    record = _add_record(state, _kind_of_record(code), instruction)
    record.location = known_metadata_id(state, take(state))
    record.scope = reference(state.batch, record.location, Field.SCOPE)
    record.inlined_at = reference(state.batch, record.location, Field.INLINED_AT)
    record.variable = known_metadata_id(state, take(state))
    if code == FunctionCode.DEBUG_RECORD_LABEL:
        return
    record.expression = known_metadata_id(state, take(state))
    if code != FunctionCode.DEBUG_RECORD_VALUE_SIMPLE:
        _describe(state, record, known_metadata_id(state, take(state)))
    else:
        value = NONE if state.has_lost_values else take_value(state)
        record.value = add_unresolved_value(state, NONE, value)
    if code == FunctionCode.DEBUG_RECORD_ASSIGN:
        record.assign_id = known_metadata_id(state, take(state))
        record.address_expression = known_metadata_id(state, take(state))


@kernel
def read_debug_intrinsic(state: State, kind: int, function_type: int) -> None:
    """Takes the arguments of the call. Before LLVM 3.6 there is no expression among them."""
    record = _add_record(state, kind, len(state.batch.instructions))
    record.is_intrinsic = True
    place = 1 if kind == DebugRecordKind.LABEL else 0
    for parameter in range(1, sub_type_count(state.batch, function_type)):
        if type_kind(state, sub_type(state.batch, function_type, parameter)) != TypeKind.METADATA:
            skip(state, 1)  # The offset that llvm.dbg.value had before LLVM 6.
        else:
            _take_argument(state, record, place)
            place += 1


@inlined
def _take_argument(state: State, record: DebugRecord, place: int) -> None:
    item = known_metadata_id(state, take_value(state))  # Written as if it were a value's id.
    if place == 0:
        _describe(state, record, item)
    elif place == 1:
        record.variable = item
    elif place == 2:
        record.expression = item
    elif place == 3:
        record.assign_id = item
    elif place == 5:
        record.address_expression = item


@inlined
def _describe(state: State, record: DebugRecord, item: int) -> None:
    record.value = value_of(state.batch, item)
    if record.value == NONE:
        record.value_metadata = item


@inlined
def _add_record(state: State, kind: int, instruction: int) -> DebugRecord:
    record = state.batch.records.push()
    record.kind = kind
    record.instruction = instruction
    record.variable = record.expression = record.value = record.value_metadata = NONE
    record.location = record.scope = record.inlined_at = NONE
    record.assign_id = record.address_expression = NONE
    return record


@inlined
def _kind_of_record(code: int) -> int:
    if code == FunctionCode.DEBUG_RECORD_DECLARE:
        return DebugRecordKind.DECLARE
    if code == FunctionCode.DEBUG_RECORD_ASSIGN:
        return DebugRecordKind.ASSIGN
    if code == FunctionCode.DEBUG_RECORD_LABEL:
        return DebugRecordKind.LABEL
    if code == FunctionCode.DEBUG_RECORD_DECLARE_VALUE:
        return DebugRecordKind.DECLARE_VALUE
    return DebugRecordKind.VALUE


@inlined
def _last_instruction(state: State) -> int:
    if len(state.instruction_rows) == 0:
        raise DamagedBitcodeError("a debug location or record before any instruction")
    return state.instruction_rows.last()
