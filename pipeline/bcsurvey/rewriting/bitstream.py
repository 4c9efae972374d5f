"""Copies a bitstream while a cursor reads it. It knows nothing of IR.

    open_block(copier)
    while next_entry(copier.cursor, ALL):
        ...  # BLOCK: open it or copy it. A record stays, unless it is replaced or dropped.
    close_block(copier)

What stays is never encoded again: runs of it are copied as bits, abbreviations included.
"""

import numpy as np

from bcsurvey.bitcode.bits import read_fixed
from bcsurvey.bitcode.bitstream import AbbreviationId, enter_block, skip_block
from bcsurvey.bitcode.cursor import Abbreviation, Cursor, Encoding, Operand
from bcsurvey.bitcode.records import CHAR6
from bcsurvey.kernels import I64, NONE, Row, Struct, Vector, inlined, kernel
from bcsurvey.rewriting.bits import Sink, align, patch_word, put_bits, put_fixed, put_vbr, put_vbr6
from bcsurvey.rewriting.errors import RefusedError

_NEW_BLOCK_WIDTH = 2  # Enough for a block without abbreviations.
_CHAR6_OF = np.full(128, NONE, np.int8)
_CHAR6_OF[CHAR6] = range(len(CHAR6))


class _OpenBlock(Row):
    begin: I64  # In the sink: the bit after its length.
    outer_width: I64


class Copier(Struct):
    cursor: Cursor
    sink: Sink
    copied: int  # The input before this bit has been written, or dropped.
    width: int  # Of abbreviation ids in the block being written.
    blocks: Vector[_OpenBlock]


@kernel
def catch_up(copier: Copier) -> None:
    """Copies all that lies before the current entry, so that new records may be written."""
    copy_to(copier, copier.cursor.record_begin)


@kernel
def copy_to(copier: Copier, end: int) -> None:
    put_bits(copier.sink, copier.cursor.data, copier.copied, end)
    copier.copied = max(copier.copied, end)


@inlined
def entry_position(copier: Copier) -> int:
    """Where the current entry will begin in the sink."""
    return copier.sink.position + copier.cursor.record_begin - copier.copied


@kernel
def drop_record(copier: Copier) -> None:
    catch_up(copier)
    copier.copied = copier.cursor.position


@kernel
def replace_record(copier: Copier) -> None:
    """Writes the cursor's record as it now is, with its own abbreviation if that still fits."""
    if not _write_with_own_abbreviation(copier, False):
        write_record(copier, copier.cursor.code, copier.cursor.record)


@kernel
def replace_blob_record(copier: Copier, size: int) -> None:
    """Likewise. The caller then puts `size` bytes, and calls `align`."""
    if not _write_with_own_abbreviation(copier, True):
        raise RefusedError("a table of strings is not as LLVM writes it")
    put_vbr6(copier.sink, size)
    align(copier.sink)


@kernel
def _write_with_own_abbreviation(copier: Copier, has_blob: bool) -> bool:
    cursor = copier.cursor
    number, _ = read_fixed(cursor.data, cursor.record_begin, cursor.width)
    drop_record(copier)
    if number == AbbreviationId.UNABBREV_RECORD:
        return False
    place = cursor.first_visible + number - AbbreviationId.FIRST_APPLICATION_ABBREV
    abbreviation = cursor.visible[place]
    if (abbreviation.tail == Encoding.BLOB) != has_blob or not _fits(cursor, abbreviation):
        return False
    put_fixed(copier.sink, number, copier.width)
    _write_abbreviated(copier.sink, cursor, abbreviation)
    return True


@kernel
def write_record(copier: Copier, code: int, record: Vector[I64]) -> None:
    put_fixed(copier.sink, AbbreviationId.UNABBREV_RECORD, copier.width)
    put_vbr6(copier.sink, code)
    put_vbr6(copier.sink, len(record))
    for index in range(len(record)):
        put_vbr(copier.sink, record[index], 6)


@kernel
def open_block(copier: Copier) -> None:
    """Enters the block whose header was just read."""
    _copy_header(copier)
    enter_block(copier.cursor)


@kernel
def close_block(copier: Copier) -> None:
    """For when the cursor has left it."""
    catch_up(copier)
    end_block(copier)
    copier.copied = copier.cursor.position


@kernel
def copy_block(copier: Copier) -> None:
    """Keeps the block whose header was just read."""
    _copy_header(copier)
    skip_block(copier.cursor)
    copy_to(copier, copier.cursor.position)
    _leave(copier)


@kernel
def begin_block(copier: Copier, block: int) -> None:
    """Starts a new block before the current entry."""
    catch_up(copier)
    _write_header(copier, block, _NEW_BLOCK_WIDTH)


@kernel
def end_block(copier: Copier) -> None:
    put_fixed(copier.sink, AbbreviationId.END_BLOCK, copier.width)
    align(copier.sink)
    _leave(copier)


@kernel
def _copy_header(copier: Copier) -> None:
    drop_record(copier)  # Its padding depends on where it lies.
    _write_header(copier, copier.cursor.block, copier.cursor.block_width)


@kernel
def _write_header(copier: Copier, block: int, width: int) -> None:
    sink = copier.sink
    put_fixed(sink, AbbreviationId.ENTER_SUBBLOCK, copier.width)
    put_vbr(sink, block, 8)
    put_vbr(sink, width, 4)
    align(sink)
    put_fixed(sink, 0, 32)
    opened = copier.blocks.push()
    opened.begin, opened.outer_width = sink.position, copier.width
    copier.width = width


@kernel
def _leave(copier: Copier) -> None:
    opened = copier.blocks.last()
    patch_word(copier.sink, opened.begin - 32, (copier.sink.position - opened.begin) // 32)
    copier.width = opened.outer_width
    copier.blocks.drop()


@inlined
def _operand_at(cursor: Cursor, abbreviation: Abbreviation, index: int) -> Operand:
    return cursor.operands[abbreviation.first + 1 + min(index, abbreviation.scalars)]


@inlined
def _fits(cursor: Cursor, abbreviation: Abbreviation) -> bool:
    extra = len(cursor.record) - abbreviation.scalars
    if extra < 0 or (extra > 0 and abbreviation.tail != Encoding.ARRAY):
        return False
    fits = _holds(cursor.operands[abbreviation.first], cursor.code)
    for index in range(len(cursor.record)):
        fits &= _holds(_operand_at(cursor, abbreviation, index), cursor.record[index])
    return fits


@kernel
def _holds(how: Operand, value: int) -> bool:
    if how.encoding == Encoding.LITERAL:
        return value == how.literal
    if how.encoding == Encoding.FIXED:
        return value >> how.width == 0
    if how.encoding == Encoding.CHAR6:
        return bool(0 <= value < len(_CHAR6_OF) and _CHAR6_OF[value] != NONE)
    return True


@inlined
def _write_abbreviated(sink: Sink, cursor: Cursor, abbreviation: Abbreviation) -> None:
    record = cursor.record
    _put_scalar(sink, cursor.operands[abbreviation.first], cursor.code)
    for index in range(abbreviation.scalars):
        _put_scalar(sink, _operand_at(cursor, abbreviation, index), record[index])
    if abbreviation.tail == Encoding.ARRAY:
        put_vbr6(sink, len(record) - abbreviation.scalars)
        for index in range(abbreviation.scalars, len(record)):
            _put_scalar(sink, _operand_at(cursor, abbreviation, index), record[index])


@kernel
def _put_scalar(sink: Sink, how: Operand, value: int) -> None:
    if how.encoding == Encoding.VBR:
        put_vbr(sink, value, how.width)
    elif how.encoding == Encoding.FIXED:
        put_fixed(sink, value, how.width)
    elif how.encoding == Encoding.CHAR6:
        put_fixed(sink, _CHAR6_OF[value], how.width)
