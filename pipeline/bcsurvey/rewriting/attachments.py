"""Writes attachments."""

from bcsurvey.bitcode.bitstream import ALL, BLOCK, next_entry
from bcsurvey.bitcode.codes import MetadataCode
from bcsurvey.kernels import NONE, kernel
from bcsurvey.rewriting.bitstream import (
    close_block,
    copy_block,
    drop_record,
    open_block,
    replace_record,
)
from bcsurvey.rewriting.state import Writer, number_of, renumbered


@kernel
def write_attachment_block(writer: Writer) -> None:
    """A record of odd length starts with an instruction; the others are the function's own."""
    copier, cursor = writer.copier, writer.copier.cursor
    open_block(copier)
    while next_entry(cursor, ALL):
        if cursor.code == BLOCK:
            copy_block(copier)
        elif cursor.code == MetadataCode.ATTACHMENT and len(cursor.record) % 2 == 0:
            _write_pairs(writer, 0, True, False)
        elif cursor.code == MetadataCode.ATTACHMENT:
            place = writer.places[cursor.record[0]]
            has_moved = cursor.record[0] != place.position
            cursor.record[0] = place.position
            if place.position == NONE:
                drop_record(copier)
            else:
                _write_pairs(writer, 1, not place.is_debug_intrinsic, has_moved)
    close_block(copier)


@kernel
def write_global_attachments(writer: Writer) -> None:
    _write_pairs(writer, 1, True, False)


@kernel
def _write_pairs(writer: Writer, first: int, has_rows: bool, is_changed: bool) -> None:
    """Takes the (kind, node) pairs from operand `first` on."""
    record, kept = writer.copier.cursor.record, first
    for index in range(first, len(record), 2):
        number = renumbered(writer, record[index + 1])
        if has_rows and writer.edits.changed_attachments[writer.next_attachment]:
            number = number_of(writer, writer.batch.attachments[writer.next_attachment].node)
        writer.next_attachment += has_rows
        is_changed |= number != record[index + 1]
        if number != NONE:
            record[kept], record[kept + 1] = record[index], number
            kept += 2
    record.resize(kept)
    if is_changed and kept == first:
        drop_record(writer.copier)
    elif is_changed:
        replace_record(writer.copier)
