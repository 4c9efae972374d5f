"""Reads an instruction's record into its rows."""

import numpy as np

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import INDIRECT_CALL, Operation
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.reading.calls import take_arguments, take_callee, take_destinations
from bcsurvey.bitcode.reading.common_instructions import (
    take_alloca,
    take_binary,
    take_branch,
    take_cast,
    take_element_pointer,
    take_load,
    take_phi,
    take_store,
)
from bcsurvey.bitcode.reading.control_flow import end_block
from bcsurvey.bitcode.reading.debug_records import read_debug_intrinsic
from bcsurvey.bitcode.reading.operands import take_value
from bcsurvey.bitcode.reading.rare_instructions import take_form, take_rare_instruction
from bcsurvey.bitcode.reading.state import State
from bcsurvey.bitcode.reading.type_table import shaped_like, type_kind
from bcsurvey.bitcode.reading.values import add_value
from bcsurvey.kernels import NONE, cold, inlined

_CALLS = (Opcode.CALL, Opcode.INVOKE, Opcode.CALLBR)
# Whether an instruction takes a value id. For a call, that depends on its function type.
_HAS_RESULT = np.array([opcode > Opcode.CALLBR for opcode in Opcode])
_HAS_RESULT[[Opcode.STORE, Opcode.FENCE, Opcode.CATCHSWITCH]] = False, False, True


@inlined
def read_instruction(state: State, opcode: int) -> None:
    batch, operation = state.batch, _begin(state)
    callee, has_result = NONE, bool(_HAS_RESULT[opcode])
    if opcode in _CALLS:
        callee, operand_type, index = take_callee(state, operation, opcode)
        if opcode == Opcode.CALL and callee >= 0 and batch.globals[callee].debug_intrinsic:
            _drop(state, operation)
            read_debug_intrinsic(state, batch.globals[callee].debug_intrinsic, operand_type, index)
            state.instruction_rows.append(NONE)
            return
        if state.keeps_operands:
            take_arguments(state, operand_type, index)
        returned = sub_type(batch, operand_type, 0)
        has_result = type_kind(state, returned) != TypeKind.VOID
        result = returned if has_result else NONE
    else:
        result, operand_type = _take(state, operation, opcode)
    if has_result:
        add_value(state, result, ValueKind.INSTRUCTION, len(batch.instructions))
    _add(state, opcode, result, operand_type, callee)
    _end(state, operation, opcode)


@inlined
def _take(state: State, operation: Operation, opcode: int) -> tuple[int, int]:
    """Gives the type of the result and the `operand_type`; either is NONE where there is none."""
    if opcode == Opcode.LOAD:
        loaded = take_load(state, operation)
        return loaded, loaded
    if opcode == Opcode.STORE:
        return NONE, take_store(state, operation)
    if opcode == Opcode.GETELEMENTPTR:
        return take_element_pointer(state, operation)
    if opcode == Opcode.CAST:
        return take_cast(state, operation)
    if opcode == Opcode.ALLOCA:
        return take_alloca(state, operation)
    if opcode == Opcode.PHI:
        return take_phi(state, operation), NONE
    if opcode == Opcode.BINARY:
        left = take_binary(state, operation)
        return left, left
    if opcode == Opcode.COMPARE:
        left = take_binary(state, operation)
        return shaped_like(state, left, state.boolean), left
    if opcode == Opcode.BR:
        take_branch(state)
        return NONE, NONE
    if opcode == Opcode.RET:
        return NONE, take_value(state, 0)[0] if len(state.cursor.record) else NONE
    return take_rare_instruction(state, operation, opcode)


@cold
def read_without_values(state: State, opcode: int) -> None:
    """After an unknown record no value id can be trusted, but successors can."""
    operation = _begin(state)
    if opcode == Opcode.BR:
        take_branch(state)
    elif opcode in (Opcode.INVOKE, Opcode.CALLBR):
        take_destinations(state, opcode)
    elif Opcode.RET < opcode < Opcode.CALLBR and opcode != Opcode.RESUME:
        take_form(state)
    state.batch.uses.resize(operation.operands_begin)
    _add(state, opcode, NONE, NONE, INDIRECT_CALL if opcode in _CALLS else NONE)
    _end(state, operation, opcode)


@inlined
def _begin(state: State) -> Operation:
    operation = state.batch.operations.push()
    operation.operands_begin = len(state.batch.uses)
    operation.attributes = operation.sync_scope = NONE
    return operation


@inlined
def _add(state: State, opcode: int, result: int, operand_type: int, callee: int) -> None:
    state.instruction_rows.append(len(state.batch.instructions))
    instruction = state.batch.instructions.push()
    instruction.opcode = opcode
    instruction.type = result
    instruction.operand_type = operand_type
    instruction.callee = callee
    instruction.scope = instruction.inlined_at = NONE


@inlined
def _end(state: State, operation: Operation, opcode: int) -> None:
    if state.keeps_operands:
        operation.operands_end = len(state.batch.uses)
    else:
        _drop(state, operation)
    if Opcode.RET <= opcode <= Opcode.CALLBR:
        end_block(state, opcode)


@inlined
def _drop(state: State, operation: Operation) -> None:
    state.batch.uses.resize(operation.operands_begin)
    state.batch.operations.drop()
