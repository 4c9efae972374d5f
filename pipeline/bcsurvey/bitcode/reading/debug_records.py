"""Reads debug locations, debug records, and the intrinsic calls that came before records."""

from bcsurvey.bitcode.access import reference, sub_type, sub_type_count, value_of
from bcsurvey.bitcode.batch import DebugRecord
from bcsurvey.bitcode.bitstream import operand, record_bits
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.kinds import DebugRecordKind, Field, TypeKind, ValueKind, Writing
from bcsurvey.bitcode.reading.state import (
    State,
    current_module,
    known_metadata_id,
    optional_metadata_id,
)
from bcsurvey.bitcode.reading.type_table import type_kind
from bcsurvey.bitcode.reading.values import add_value, metadata_at, value_at
from bcsurvey.kernels import NONE, inlined, kernel

_WIDEST_COLUMN = 0xFFFF  # LLVM makes any other 0.


@inlined
def read_location(state: State, is_repeat: bool) -> None:
    """It applies to the instruction before it."""
    cursor, last = state.cursor, state.last_location
    if is_repeat:
        scope, inlined_at, line, column = last.scope, last.inlined_at, last.line, last.column
    else:
        last.inlined_at = inlined_at = optional_metadata_id(state, operand(cursor, 3))
        last.scope = scope = optional_metadata_id(state, cursor.record[2])
        last.line = line = cursor.record[0]
        last.column = column = cursor.record[1] if 0 <= cursor.record[1] <= _WIDEST_COLUMN else 0
    module = current_module(state)
    row = _last_instruction(state) if state.reads_instructions else 0
    if row == NONE:
        module.record_bits += record_bits(cursor)
        state.batch.records.last().scope = scope
        state.batch.records.last().inlined_at = inlined_at
        return
    module.location_count += scope != NONE
    module.location_bits += record_bits(cursor)
    if state.reads_instructions:
        instruction = state.batch.instructions[row]
        instruction.scope = scope
        instruction.inlined_at = inlined_at
        instruction.line = line
        instruction.column = column


@kernel
def read_debug_record(state: State, code: int) -> None:
    """It is written after the instruction that it comes before."""
    instruction = _last_instruction(state)
    if instruction == NONE:
        raise DamagedBitcodeError("a debug record on a debug intrinsic")
    record = _add_record(state, _kind_of_record(code), instruction)
    record.location = _metadata_operand(state, 0)
    record.scope = reference(state.batch, record.location, Field.SCOPE)
    record.inlined_at = reference(state.batch, record.location, Field.INLINED_AT)
    record.variable = _metadata_operand(state, 1)
    if code == FunctionCode.DEBUG_RECORD_LABEL:
        return
    record.expression = _metadata_operand(state, 2)
    if code == FunctionCode.DEBUG_RECORD_VALUE_SIMPLE:
        record.value = _simple_value(state)
    else:
        record.value_metadata = _metadata_operand(state, 3)
    if code == FunctionCode.DEBUG_RECORD_ASSIGN:
        record.assign_id = _metadata_operand(state, 4)
        record.address_expression = _metadata_operand(state, 5)


@inlined
def _metadata_operand(state: State, index: int) -> int:
    return known_metadata_id(state, operand(state.cursor, index))


@inlined
def _simple_value(state: State) -> int:
    if state.has_lost_values:
        add_value(state, NONE, ValueKind.UNKNOWN, 0)
        return len(state.batch.values) - 1
    value = value_at(state, 3, Writing.RELATIVE)
    if value >= len(state.batch.values):
        raise DamagedBitcodeError("a debug record of a value that does not exist")
    return value


@kernel
def read_debug_intrinsic(state: State, kind: int, function_type: int, first: int) -> None:
    """Takes the arguments of the call. Before LLVM 3.6 there is no expression among them."""
    record = _add_record(state, kind, len(state.batch.instructions))
    record.is_intrinsic = True
    module = current_module(state)
    module.instruction_count -= 1
    module.record_count += 1
    module.record_bits += record_bits(state.cursor)
    place = 1 if kind == DebugRecordKind.LABEL else 0
    for parameter in range(1, sub_type_count(state.batch, function_type)):
        if type_kind(state, sub_type(state.batch, function_type, parameter)) == TypeKind.METADATA:
            _take_argument(record, place, metadata_at(state, first + parameter - 1))
            place += 1
        else:  # The offset that llvm.dbg.value had before LLVM 6.
            value_at(state, first + parameter - 1, Writing.RELATIVE)


@inlined
def _take_argument(record: DebugRecord, place: int, item: int) -> None:
    if place == 0:
        record.value_metadata = item
    elif place == 1:
        record.variable = item
    elif place == 2:
        record.expression = item
    elif place == 3:
        record.assign_id = item
    elif place == 5:
        record.address_expression = item


@inlined
def unwrap_values(state: State, begin: int) -> None:
    """Gives the records from `begin` on the values that their metadata stands for."""
    for index in range(begin, len(state.batch.records)):
        record = state.batch.records[index]
        if value_of(state.batch, record.value_metadata) != NONE:
            record.value, record.value_metadata = value_of(state.batch, record.value_metadata), NONE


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
