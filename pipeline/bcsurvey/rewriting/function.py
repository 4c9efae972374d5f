"""Writes a function's body."""

from bcsurvey.bitcode.bitstream import ALL, BLOCK, next_entry_inlined
from bcsurvey.bitcode.codes import BlockId, FunctionCode
from bcsurvey.bitcode.ir_access import has_body
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.rewriting.attachments import write_attachment_block
from bcsurvey.rewriting.bitstream import (
    close_block,
    copy_block,
    drop_record,
    open_block,
    replace_record,
)
from bcsurvey.rewriting.metadata import write_metadata
from bcsurvey.rewriting.state import Writer, current_module, renumbered
from bcsurvey.rewriting.values import renumber_mentions, write_value_block

_NO_INSTRUCTIONS = (
    FunctionCode.DECLAREBLOCKS,
    FunctionCode.OPERAND_BUNDLE,
    FunctionCode.BLOCKADDR_USERS,
)
_VALUE_BLOCKS = (BlockId.CONSTANTS, BlockId.VALUE_SYMTAB, BlockId.USELIST)
_SCOPE, _INLINED_AT = 2, 3  # In a debug location.
_BEFORE_VALUE = 3  # In a debug record: its location, variable and expression.


@kernel
def write_function(writer: Writer) -> None:
    """Writes the block whose header the cursor has just passed."""
    copier, cursor = writer.copier, writer.copier.cursor
    _begin(writer)
    open_block(copier)
    while next_entry_inlined(cursor, ALL):
        if cursor.code == BLOCK:
            _write_inner_block(writer, cursor.block)
        else:
            _write_record(writer, cursor.code)
    close_block(copier)
    writer.function = NONE
    writer.local_metadata.size = writer.local_gap = 0


@inlined
def _begin(writer: Writer) -> None:
    """Bodies come in the order of the functions that have one."""
    rows, index = writer.batch.globals, writer.next_function
    while not has_body(rows[index]):
        index += 1
    writer.function, writer.next_function = index, index + 1
    row = rows[index]
    writer.next_metadata = row.metadata_begin
    writer.local_gap = row.metadata_begin - current_module(writer).shared_metadata_end
    writer.next_instruction = row.instructions_begin
    writer.next_debug_record, writer.debug_records_end = row.records_begin, row.records_end
    writer.next_attachment = row.attachments_begin
    writer.has_local_block = False
    writer.places.clear()
    writer.location.clear()
    writer.kept_instructions = 0


@inlined
def _write_inner_block(writer: Writer, block: int) -> None:
    if block == BlockId.METADATA:
        write_metadata(writer, not writer.has_local_block)
        writer.has_local_block = True
    elif block == BlockId.METADATA_ATTACHMENT:
        write_attachment_block(writer)
    elif block in _VALUE_BLOCKS and writer.values.size:
        write_value_block(writer)
    else:
        copy_block(writer.copier)


@inlined
def _write_record(writer: Writer, code: int) -> None:
    if code in (FunctionCode.DEBUG_LOC, FunctionCode.DEBUG_LOC_AGAIN):
        _write_location(writer, code == FunctionCode.DEBUG_LOC_AGAIN)
        return
    is_changed, is_dropped = renumber_mentions(writer), False
    if FunctionCode.DEBUG_RECORD_VALUE <= code <= FunctionCode.DEBUG_RECORD_DECLARE_VALUE:
        is_changed |= _renumber_debug_record(writer, code)
        is_dropped = _take_debug_record(writer)
    elif code not in _NO_INSTRUCTIONS:
        is_dropped = _take_instruction(writer)
    if is_dropped:
        drop_record(writer.copier)
    elif is_changed:
        replace_record(writer.copier)


@inlined
def _take_debug_record(writer: Writer) -> bool:
    """Says whether it is dropped."""
    writer.next_debug_record += 1
    return writer.edits.dropped_records[writer.next_debug_record - 1] != 0


@inlined
def _take_instruction(writer: Writer) -> bool:
    """Says whether it is dropped, as only a call of a debug intrinsic can be."""
    place, is_dropped = writer.places.push(), False
    if writer.next_debug_record < writer.debug_records_end:
        coming = writer.batch.records[writer.next_debug_record]
        place.is_debug_intrinsic = (
            coming.is_intrinsic and coming.instruction == writer.next_instruction
        )
    if place.is_debug_intrinsic:
        is_dropped = _take_debug_record(writer)
    else:
        writer.next_instruction += 1
    place.position = NONE if is_dropped else writer.kept_instructions
    writer.kept_instructions += not is_dropped
    return is_dropped


@inlined
def _renumber_debug_record(writer: Writer, code: int) -> bool:
    record, is_changed = writer.copier.cursor.record, False
    has_value = code == FunctionCode.DEBUG_RECORD_VALUE_SIMPLE
    for position in range(_BEFORE_VALUE if has_value else len(record)):
        number = renumbered(writer, record[position])
        is_changed |= number != record[position]
        record[position] = number
    return is_changed


@inlined
def _write_location(writer: Writer, is_repeat: bool) -> None:
    """It goes with the instruction before it, so the one that a repeat stands for may be gone."""
    cursor, is_changed = writer.copier.cursor, False
    if not is_repeat:
        for position in range(_SCOPE, _INLINED_AT + 1):
            number = renumbered(writer, cursor.record[position] - 1) + 1
            is_changed |= number != cursor.record[position]
            cursor.record[position] = number
    if writer.places.last().position == NONE:
        if not is_repeat:
            writer.location.clear()
            writer.location.extend(cursor.record, 0, len(cursor.record))
        drop_record(writer.copier)
        return
    if is_repeat and len(writer.location):
        cursor.code, is_changed = FunctionCode.DEBUG_LOC, True
        cursor.record.clear()
        cursor.record.extend(writer.location, 0, len(writer.location))
    writer.location.clear()
    if is_changed:
        replace_record(writer.copier)
