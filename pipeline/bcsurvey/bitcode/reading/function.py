"""Reads a function's body, or only counts what it holds."""

from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Global
from bcsurvey.bitcode.bitstream import (
    ALL,
    BLOCK,
    enter_block,
    next_entry_inlined,
    operand,
    record_bits,
    skip_block,
)
from bcsurvey.bitcode.codes import BlockId, FunctionCode
from bcsurvey.bitcode.cursor import spend
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.forms import INSTRUCTION_OPCODES, INSTRUCTION_STEPS
from bcsurvey.bitcode.kinds import Opcode, ValueKind
from bcsurvey.bitcode.reading.attachments import read_attachment_block
from bcsurvey.bitcode.reading.calls import read_bundle
from bcsurvey.bitcode.reading.constants import read_constants
from bcsurvey.bitcode.reading.control_flow import end_block
from bcsurvey.bitcode.reading.debug_records import read_debug_record, read_location, unwrap_values
from bcsurvey.bitcode.reading.instructions import read_instruction, read_without_values
from bcsurvey.bitcode.reading.metadata import finish_scope, read_metadata
from bcsurvey.bitcode.reading.operands import take_operands
from bcsurvey.bitcode.reading.state import State, count_unknown, current_module
from bcsurvey.bitcode.reading.values import add_value, begin_local_values
from bcsurvey.kernels import NONE, cold, inlined, kernel


@kernel
def read_function(state: State, function: int) -> None:
    """Reads the block whose header the cursor has just passed."""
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


@inlined
def _begin(state: State, function: int) -> None:
    batch, row = state.batch, state.batch.globals[function]
    row.blocks_begin = state.first_block = len(batch.blocks)
    row.metadata_begin = len(batch.metadata)
    row.instructions_begin = len(batch.instructions)
    row.records_begin = len(batch.records)
    if row.attachments_end:
        raise DamagedBitcodeError("attachments of a global in the wrong place")
    row.attachments_begin = len(batch.attachments)
    state.function = function
    state.declared_blocks = 0
    state.has_lost_values = not state.reads_instructions
    state.local_gap = len(batch.metadata) - state.shared_offset - state.shared_ids
    begin_local_values(state)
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
    if state.has_lost_values and state.reads_instructions:  # They may have been terminators.
        while len(batch.blocks) < state.first_block + state.declared_blocks:
            end_block(state, Opcode.UNKNOWN)
            spend(state.cursor, 1)
    unwrap_values(state, row.records_begin)
    row.metadata_end = len(batch.metadata)
    row.blocks_end = len(batch.blocks)
    row.instructions_end = len(batch.instructions)
    row.records_end = len(batch.records)
    row.attachments_end = len(batch.attachments)
    if state.reads_instructions and (
        state.declared_blocks == 0
        or row.blocks_end - row.blocks_begin != state.declared_blocks
        or batch.blocks.last().instructions_end != row.instructions_end
        or state.instruction_rows.last() == NONE
    ):
        raise DamagedBitcodeError("a function whose blocks are not those that it declares")
    if len(batch.bundles) and batch.bundles.last().instruction >= row.instructions_end:
        raise DamagedBitcodeError("an operand bundle without a call")


@inlined
def _read_inner_block(state: State) -> None:
    if state.cursor.block == BlockId.CONSTANTS:
        read_constants(state)
    elif state.cursor.block == BlockId.METADATA:
        read_metadata(state)
    elif state.cursor.block == BlockId.METADATA_ATTACHMENT and state.reads_instructions:
        read_attachment_block(state)
    else:
        skip_block(state.cursor)


@inlined
def _read_record(state: State, code: int) -> None:
    opcode = int(INSTRUCTION_OPCODES[code]) if code < len(INSTRUCTION_OPCODES) else Opcode.UNKNOWN
    if opcode != Opcode.UNKNOWN:
        current_module(state).instruction_count += 1
        if not state.has_lost_values:
            read_instruction(state, opcode)
        elif state.reads_instructions:
            read_without_values(state, opcode)
    elif code in (FunctionCode.DEBUG_LOC, FunctionCode.DEBUG_LOC_AGAIN):
        read_location(state, code == FunctionCode.DEBUG_LOC_AGAIN)
    elif FunctionCode.DEBUG_RECORD_VALUE <= code <= FunctionCode.DEBUG_RECORD_DECLARE_VALUE:
        current_module(state).record_count += 1
        current_module(state).record_bits += record_bits(state.cursor)
        if state.reads_instructions:
            read_debug_record(state, code)
    else:
        _read_rare_record(state, code)


@cold
def _read_rare_record(state: State, code: int) -> None:
    if code == FunctionCode.DECLAREBLOCKS:
        count = operand(state.cursor, 0)
        if state.declared_blocks or not 0 < count <= state.cursor.allowance:
            raise DamagedBitcodeError("a function whose blocks are not those that it declares")
        state.declared_blocks = count
    elif code == FunctionCode.OPERAND_BUNDLE:
        if state.keeps_operands and not state.has_lost_values:
            read_bundle(state)
    elif code == FunctionCode.BLOCKADDR_USERS:
        if state.keeps_mentions:
            take_operands(state, INSTRUCTION_STEPS[code])
    else:
        count_unknown(state)
        current_module(state).instruction_count += 1
        state.has_lost_values = True
        if state.reads_instructions:
            read_without_values(state, Opcode.UNKNOWN)
