"""Reads an instruction's record."""

import numpy as np

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import INDIRECT_CALL, Operation
from bcsurvey.bitcode.codes import FunctionCode
from bcsurvey.bitcode.forms import BRIEF, INSTRUCTION_STEPS, Role
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import GEP_INBOUNDS, TailCall
from bcsurvey.bitcode.reading.attributes import attribute_list
from bcsurvey.bitcode.reading.calls import (
    callee_of,
    function_type_of,
    take_arguments,
)
from bcsurvey.bitcode.reading.control_flow import (
    end_block,
    is_switch_with_ranges,
    take_switch_with_ranges,
)
from bcsurvey.bitcode.reading.debug_records import read_debug_intrinsic
from bcsurvey.bitcode.reading.operands import SYSTEM_SCOPE, take_operands, take_rare_operands
from bcsurvey.bitcode.reading.result_types import types_of
from bcsurvey.bitcode.reading.state import State
from bcsurvey.bitcode.reading.type_table import type_kind
from bcsurvey.bitcode.reading.values import add_value
from bcsurvey.kernels import NONE, inlined, kernel

_CALLS = (Opcode.CALL, Opcode.INVOKE, Opcode.CALLBR)
# Whether an instruction takes a value id. For a call, that depends on its function type.
_HAS_RESULT = np.array([opcode > Opcode.CALLBR for opcode in Opcode])
_HAS_RESULT[[Opcode.STORE, Opcode.FENCE, Opcode.CATCHSWITCH]] = False, False, True

_CONVENTION_BITS = 0x3FF
_TAIL, _MUSTTAIL, _NOTAIL = 1, 1 << 14, 1 << 16


@inlined
def read_instruction(state: State, opcode: int, code: int) -> None:
    index = 0
    if is_switch_with_ranges(state, opcode):
        take_switch_with_ranges(state)
    elif state.has_lost_values:
        _read_without_values(state, opcode, code)
        return
    else:
        index = take_operands(state, INSTRUCTION_STEPS[state.form_length, code])
    if opcode in _CALLS:
        _read_call(state, opcode, index)
    else:
        result, operand_type = types_of(state, opcode)
        _add(state, opcode, result, operand_type, bool(_HAS_RESULT[opcode]))
    if not state.keeps_operands:
        _drop_operands(state)
    if opcode <= Opcode.CALLBR:
        end_block(state, opcode)


@inlined
def _read_call(state: State, opcode: int, index: int) -> None:
    batch, function_type, callee = state.batch, function_type_of(state), callee_of(state)
    if opcode == Opcode.CALL and callee >= 0 and batch.globals[callee].debug_intrinsic:
        _drop_operands(state)
        read_debug_intrinsic(state, batch.globals[callee].debug_intrinsic, function_type, index)
        state.instruction_rows.append(NONE)
        return
    if state.keeps_operands:
        take_arguments(state, function_type, index)
    returned = sub_type(batch, function_type, 0)
    has_result = type_kind(state, returned) != TypeKind.VOID
    _add(state, opcode, returned if has_result else NONE, function_type, has_result)
    batch.instructions.last().callee = callee
    if state.keeps_operands:
        _describe_call(state, batch.operations.last(), opcode)


@kernel
def _read_without_values(state: State, opcode: int, code: int) -> None:
    """After an unknown record no value id can be trusted, but successors can."""
    add_unknown_instruction(state)
    state.batch.instructions.last().opcode = opcode
    state.batch.instructions.last().callee = INDIRECT_CALL if opcode in _CALLS else NONE
    if opcode <= Opcode.CALLBR:
        if opcode not in (Opcode.RET, Opcode.RESUME):
            take_rare_operands(state, INSTRUCTION_STEPS[BRIEF, code])
            _drop_operands(state)
        end_block(state, opcode)


@kernel
def add_unknown_instruction(state: State) -> None:
    _add_row(state, Opcode.UNKNOWN, NONE, NONE)
    if state.keeps_operands:
        operation = state.batch.operations.push()
        operation.attributes = operation.sync_scope = NONE


@inlined
def _drop_operands(state: State) -> None:
    state.batch.uses.resize(state.taken.first_use)


@inlined
def _add(state: State, opcode: int, result: int, operand_type: int, has_result: bool) -> None:
    if has_result:
        add_value(state, result, ValueKind.INSTRUCTION, len(state.batch.instructions))
    _add_row(state, opcode, result, operand_type)
    if state.keeps_operands:
        _add_operation(state, opcode)


@inlined
def _add_row(state: State, opcode: int, result: int, operand_type: int) -> None:
    state.instruction_rows.append(len(state.batch.instructions))
    instruction = state.batch.instructions.push()
    instruction.opcode = opcode
    instruction.type = result
    instruction.operand_type = operand_type
    instruction.callee = instruction.scope = instruction.inlined_at = NONE


@inlined
def _add_operation(state: State, opcode: int) -> None:
    numbers, operation = state.taken.numbers, state.batch.operations.push()
    operation.operands_begin, operation.operands_end = state.taken.first_use, len(state.batch.uses)
    operation.attributes = operation.sync_scope = NONE
    operation.subcode = numbers[Role.SUBCODE]
    operation.flags = numbers[Role.FLAGS]
    operation.alignment = numbers[Role.ALIGNMENT]
    operation.ordering = numbers[Role.ORDERING]
    operation.failure_ordering = numbers[Role.FAILURE_ORDERING]
    operation.is_volatile = numbers[Role.VOLATILE] != 0
    scope = numbers[Role.SYNC_SCOPE]
    if scope != SYSTEM_SCOPE and 0 <= scope < len(state.sync_scopes):
        operation.sync_scope = state.sync_scopes[scope]
    if opcode == Opcode.ALLOCA:  # Its flags lie between the low and the high bits of its alignment.
        packed = numbers[Role.ALIGNMENT]
        operation.alignment = packed & 0b11111 | (packed >> 8 & 0b111) << 5
        operation.flags = packed >> 5 & 0b101
    elif state.cursor.code == FunctionCode.LANDINGPAD_OLD:  # The personality is the function's now.
        personality = state.batch.uses[operation.operands_begin]
        operation.operands_begin += 1
        if personality < len(state.batch.values):
            state.batch.globals[state.function].personality = personality
    elif opcode == Opcode.GETELEMENTPTR:
        is_inbounds = operation.flags & 1 or state.cursor.code == FunctionCode.INBOUNDS_GEP_OLD
        operation.flags |= GEP_INBOUNDS if is_inbounds else 0


@inlined
def _describe_call(state: State, operation: Operation, opcode: int) -> None:
    markers = state.taken.numbers[Role.MARKERS]
    operation.attributes = attribute_list(state, state.taken.numbers[Role.ATTRIBUTES])
    operation.calling_convention = markers >> (opcode != Opcode.INVOKE) & _CONVENTION_BITS
    if opcode == Opcode.CALL:
        if markers & _NOTAIL:
            operation.subcode = TailCall.NOTAIL
        else:
            operation.subcode = TailCall.MUSTTAIL if markers & _MUSTTAIL else markers & _TAIL
