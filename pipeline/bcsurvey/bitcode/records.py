"""Reads the operands of a record into the cursor, from the position after its abbreviation id."""

import numpy as np

from bcsurvey.bitcode.bits import (
    aligned,
    first_vbr,
    peek_word,
    read_fixed,
    read_vbr,
    read_vbr6,
    read_vbr6_pair,
    read_vbr6_run,
)
from bcsurvey.bitcode.cursor import Abbreviation, Cursor, Encoding, Operand, check_inside, move_to
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import NONE, U8, Vector, cold, inlined, kernel

CHAR6 = np.frombuffer(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._", np.int8)
_COUNT_BITS = 48  # More than any file needs, and too few for a product to overflow.


@inlined
def read_unabbreviated(cursor: Cursor, position: int) -> int:
    """Gives the code, as the next does."""
    code, count, position = read_vbr6_pair(cursor.data, position)
    _check_count(count, 6, cursor.end - position)
    cursor.record.clear()
    move_to(cursor, read_vbr6_run(cursor.data, position, cursor.end, cursor.record, count))
    return code


@inlined
def read_abbreviated(cursor: Cursor, abbreviation: Abbreviation, position: int, wanted: int) -> int:
    first, count, code = abbreviation.first, abbreviation.scalars, abbreviation.code
    if code == NONE:
        code, position = _read_scalar(cursor.data, position, cursor.operands[first])
    move_to(cursor, _read_scalars(cursor, first + 1, count, position))
    if abbreviation.tail == Encoding.ARRAY:
        _read_array(cursor, first + 1 + count, wanted)
    elif abbreviation.tail == Encoding.BLOB:
        _read_blob(cursor)
    elif abbreviation.tail == Encoding.MALFORMED:
        raise DamagedBitcodeError("a record whose abbreviation is malformed")
    return code


@inlined
def read_rest(cursor: Cursor) -> None:
    """Adds the elements that were not `wanted`."""
    if cursor.unread:
        how = cursor.operands[cursor.unread_operand]
        _read_fixed_array(cursor, how, cursor.position - cursor.unread * how.width, cursor.unread)
        cursor.unread = 0


@inlined
def _read_scalars(cursor: Cursor, first: int, count: int, position: int) -> int:
    """A load would wait for the length of the VBR before, so VBRs share a word while it lasts."""
    cursor.record.resize(count)
    index, word = 0, peek_word(cursor.data, position)
    while index < count and position <= cursor.end:
        how = cursor.operands[first + index]
        if ~word & how.continuations:
            value, length = first_vbr(word, how.continuations)
        elif how.encoding <= Encoding.FIXED:
            word, length = peek_word(cursor.data, position), how.width
            value = word & ((1 << length) - 1) | how.literal
        else:
            value, position = _read_scalar(cursor.data, position, how)
            word, length = peek_word(cursor.data, position), 0
        cursor.record[index] = value
        index, position, word = index + 1, position + length, word >> length
    return position


@cold
def _read_scalar(data: Vector[U8], position: int, how: Operand) -> tuple[int, int]:
    if how.encoding == Encoding.VBR:
        return read_vbr(data, position, how.width)
    value, position = read_fixed(data, position, how.width)
    return int(CHAR6[value]) if how.encoding == Encoding.CHAR6 else value | how.literal, position


@inlined
def _read_array(cursor: Cursor, element: int, wanted: int) -> None:
    how = cursor.operands[element]
    count, position = read_vbr6(cursor.data, cursor.position)
    _check_count(count, how.width, cursor.end - position)
    if how.encoding == Encoding.VBR and how.width == 6:
        position = read_vbr6_run(cursor.data, position, cursor.end, cursor.record, count)
    else:
        position = _read_other_array(cursor, element, position, count, wanted)
    move_to(cursor, position)


@cold
def _read_other_array(cursor: Cursor, element: int, position: int, count: int, wanted: int) -> int:
    how = cursor.operands[element]
    if how.encoding == Encoding.VBR:
        for _ in range(count):
            check_inside(position, cursor.end)
            value, position = read_vbr(cursor.data, position, how.width)
            cursor.record.append(value)
        return position
    _read_fixed_array(cursor, how, position, min(wanted, count))
    cursor.unread, cursor.unread_operand = max(count - wanted, 0), element
    return position + count * how.width


@kernel
def _read_fixed_array(cursor: Cursor, how: Operand, position: int, count: int) -> None:
    first, width, is_char6 = len(cursor.record), how.width, how.encoding == Encoding.CHAR6
    cursor.record.resize(first + count)
    for index in range(count):  # The count has been checked, and no load waits for the last.
        value, _ = read_fixed(cursor.data, position + index * width, width)
        cursor.record[first + index] = CHAR6[value] if is_char6 else value


@cold
def _read_blob(cursor: Cursor) -> None:
    size, position = read_vbr6(cursor.data, cursor.position)
    _check_count(size, 8, cursor.end - position)
    cursor.blob_begin = aligned(position) // 8
    cursor.blob_end = cursor.blob_begin + size
    move_to(cursor, aligned(cursor.blob_end * 8))


@inlined
def _check_count(count: int, bits_each: int, room: int) -> None:
    if count >> _COUNT_BITS or count * bits_each > room:
        raise DamagedBitcodeError("a record that claims more operands than its block can hold")
