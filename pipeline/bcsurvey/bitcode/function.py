"""Reads a function's body."""

import numpy as np

from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.attachments import read_attachment_block
from bcsurvey.bitcode.batch import INDIRECT_CALL, Global
from bcsurvey.bitcode.bitstream import (
    ALL,
    BLOCK,
    enter_block,
    next_entry_inlined,
    operand,
    skip_block,
)
from bcsurvey.bitcode.calls import read_callee
from bcsurvey.bitcode.codes import BlockId, FunctionCode
from bcsurvey.bitcode.constants import read_constants
from bcsurvey.bitcode.control_flow import end_block
from bcsurvey.bitcode.cursor import spend
from bcsurvey.bitcode.debug_records import read_debug_intrinsic, read_debug_record, read_location
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.instructions import read_types
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.metadata import finish_scope, read_metadata
from bcsurvey.bitcode.operands import remaining
from bcsurvey.bitcode.state import State, add_value, count_unknown
from bcsurvey.bitcode.type_table import type_kind
from bcsurvey.kernels import NONE, inlined, kernel

# The record codes of each opcode that has none of its own name, or more than that one.
_OTHER_CODES = {
    Opcode.UNARY: "UNOP",
    Opcode.BINARY: "BINOP",
    Opcode.LOAD: "LOADATOMIC",
    Opcode.STORE: "STORE_OLD STOREATOMIC STOREATOMIC_OLD",
    Opcode.GETELEMENTPTR: "GEP GEP_OLD INBOUNDS_GEP_OLD",
    Opcode.CMPXCHG: "CMPXCHG_OLD",
    Opcode.ATOMICRMW: "ATOMICRMW_OLD",
    Opcode.COMPARE: "CMP CMP2",
    Opcode.SELECT: "VSELECT",
    Opcode.VA_ARG: "VAARG",
    Opcode.EXTRACTELEMENT: "EXTRACTELT",
    Opcode.INSERTELEMENT: "INSERTELT",
    Opcode.SHUFFLEVECTOR: "SHUFFLEVEC",
    Opcode.EXTRACTVALUE: "EXTRACTVAL",
    Opcode.INSERTVALUE: "INSERTVAL",
    Opcode.LANDINGPAD: "LANDINGPAD_OLD",
}
_OPCODE_OF = np.full(max(FunctionCode) + 1, Opcode.UNKNOWN, np.int8)
for _opcode in Opcode:
    _names = [_opcode.name, *_OTHER_CODES.get(_opcode, "").split()]
    _OPCODE_OF[[code for code in FunctionCode if code.name in _names]] = _opcode

_CALLS = (Opcode.CALL, Opcode.INVOKE, Opcode.CALLBR)
# Whether an instruction takes a value id. For a call, that depends on its function type.
_HAS_RESULT = np.array([opcode > Opcode.CALLBR for opcode in Opcode])
_HAS_RESULT[[Opcode.STORE, Opcode.FENCE, Opcode.CATCHSWITCH]] = False, False, True


@kernel
def read_function(state: State, function: int) -> None:
    """Reads the block whose header the cursor has just passed."""
    shared_values = len(state.values)
    _begin(state, function)
    enter_block(state.cursor)
    while next_entry_inlined(state.cursor, ALL):
        code = state.cursor.code
        if code == BLOCK:
            _read_inner_block(state)
        else:
            _read_record(state, code)
    finish_scope(state)
    _end(state, state.batch.globals[function])
    state.values.resize(shared_values)


@inlined
def _begin(state: State, function: int) -> None:
    batch, row = state.batch, state.batch.globals[function]
    row.blocks_begin = state.first_block = len(batch.blocks)
    row.instructions_begin = len(batch.instructions)
    row.records_begin = len(batch.records)
    if row.attachments_end:
        raise DamagedBitcodeError("attachments of a global in the wrong place")
    row.attachments_begin = len(batch.attachments)
    state.function = function
    state.declared_blocks = 0
    state.has_lost_values = False
    state.local_gap = len(batch.metadata) - state.shared_offset - state.shared_ids
    state.last_location.scope = state.last_location.inlined_at = NONE
    state.instruction_rows.clear()
    arguments = sub_type_count(batch, row.value_type) - 1
    spend(state.cursor, arguments)  # Many functions may share one long type.
    for position in range(arguments):
        add_value(
            state, sub_type(batch, row.value_type, position + 1), ValueKind.ARGUMENT, position
        )


@inlined
def _end(state: State, row: Global) -> None:
    batch = state.batch
    if state.has_lost_values:  # The unknown records may have been terminators.
        while len(batch.blocks) < state.first_block + state.declared_blocks:
            end_block(state, Opcode.UNKNOWN)
            spend(state.cursor, 1)
    row.blocks_end = len(batch.blocks)
    row.instructions_end = len(batch.instructions)
    row.records_end = len(batch.records)
    row.attachments_end = len(batch.attachments)
    if (
        state.declared_blocks == 0
        or row.blocks_end - row.blocks_begin != state.declared_blocks
        or batch.blocks.last().instructions_end != row.instructions_end
        or state.instruction_rows.last() == NONE
    ):
        raise DamagedBitcodeError("a function whose blocks are not those that it declares")


@inlined
def _read_inner_block(state: State) -> None:
    if state.cursor.block == BlockId.CONSTANTS:
        read_constants(state)
    elif state.cursor.block == BlockId.METADATA:
        read_metadata(state)
    elif state.cursor.block == BlockId.METADATA_ATTACHMENT:
        read_attachment_block(state)
    else:
        skip_block(state.cursor)


@inlined
def _read_record(state: State, code: int) -> None:
    state.next_operand = 0
    opcode = int(_OPCODE_OF[code]) if code < len(_OPCODE_OF) else Opcode.UNKNOWN
    if opcode != Opcode.UNKNOWN:
        _read_instruction(state, opcode, code)
    elif code in (FunctionCode.DEBUG_LOC, FunctionCode.DEBUG_LOC_AGAIN):
        read_location(state, code == FunctionCode.DEBUG_LOC_AGAIN)
    elif FunctionCode.DEBUG_RECORD_VALUE <= code <= FunctionCode.DEBUG_RECORD_DECLARE_VALUE:
        read_debug_record(state, code)
    elif code == FunctionCode.DECLAREBLOCKS:
        _declare_blocks(state)
    elif code not in (FunctionCode.OPERAND_BUNDLE, FunctionCode.BLOCKADDR_USERS):
        count_unknown(state)
        state.has_lost_values = True
        _add_instruction(state, Opcode.UNKNOWN, NONE, NONE, NONE)


@inlined
def _declare_blocks(state: State) -> None:
    count = operand(state.cursor, 0)
    if state.declared_blocks or not 0 < count <= state.cursor.allowance:
        raise DamagedBitcodeError("a function whose blocks are not those that it declares")
    state.declared_blocks = count


@inlined
def _read_instruction(state: State, opcode: int, code: int) -> None:
    result = operand_type = callee = NONE
    has_result = bool(_HAS_RESULT[opcode])
    if state.has_lost_values:
        has_result = False
        callee = INDIRECT_CALL if opcode in _CALLS else NONE
    elif opcode in _CALLS:
        callee, operand_type = read_callee(state, opcode)
        if opcode == Opcode.CALL and callee >= 0 and state.batch.globals[callee].debug_intrinsic:
            read_debug_intrinsic(state, state.batch.globals[callee].debug_intrinsic, operand_type)
            state.instruction_rows.append(NONE)
            return
        returned = sub_type(state.batch, operand_type, 0)
        has_result = type_kind(state, returned) != TypeKind.VOID
        result = returned if has_result else NONE
    else:
        result, operand_type = read_types(state, opcode, code)
    if has_result:
        add_value(state, result, ValueKind.INSTRUCTION, len(state.batch.instructions))
    _add_instruction(state, opcode, result, operand_type, callee)
    if callee != NONE and remaining(state) >= sub_type_count(state.batch, operand_type) > 0:
        state.batch.instructions.last().has_extra_arguments = True
    if opcode <= Opcode.CALLBR:
        end_block(state, opcode)


@inlined
def _add_instruction(
    state: State, opcode: int, result: int, operand_type: int, callee: int
) -> None:
    state.instruction_rows.append(len(state.batch.instructions))
    instruction = state.batch.instructions.push()
    instruction.opcode = opcode
    instruction.type = result
    instruction.operand_type = operand_type
    instruction.callee = callee
    instruction.scope = instruction.inlined_at = NONE
