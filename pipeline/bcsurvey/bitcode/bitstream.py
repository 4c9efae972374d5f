"""LLVM's bitstream container: blocks, abbreviations and records. It knows nothing of IR.

enter_block(cursor)
while (code := next_entry(cursor, ALL)) != END:
    ...  # BLOCK: enter it or skip it. Otherwise `cursor.record` holds the operands.
"""

from enum import IntEnum

import numpy as np

from bcsurvey.bitcode.bits import WIDEST_FIELD, read_fixed, read_vbr, read_vbr6
from bcsurvey.bitcode.codes import BlockId
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel

BLOCK = -1
ALL = 1 << 62

_TOP_LEVEL_WIDTH = 2
_SETBID = 1
_KNOWN_BLOCKS = 32  # BLOCKINFO for higher ids is dropped, since we never enter those blocks.
_MOST_INHERITED = 128  # Abbreviations from BLOCKINFO, for one block id. LLVM writes under 20.
_CHAR6 = np.frombuffer(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._", np.int8)


class _Id(IntEnum):
    END_BLOCK = 0
    ENTER_SUBBLOCK = 1
    DEFINE_ABBREV = 2
    UNABBREV_RECORD = 3
    FIRST_APPLICATION_ABBREV = 4


class _Encoding(IntEnum):
    LITERAL = 0
    FIXED = 1
    VBR = 2
    ARRAY = 3
    CHAR6 = 4
    BLOB = 5
    VBR6 = 6  # Ours, to single out the commonest.


class _Operand(Row):
    value: I64  # A literal, or a width.
    encoding: U8


class _Abbreviation(Row):
    code: I32  # Its first operand, in `Cursor.operands`.
    scalars: I32  # How many scalar operands follow that.
    tail: U8  # ARRAY, with its element's operand after the scalars; BLOB; or LITERAL for none.


class _Scope(Row):
    """A block that has been entered."""

    block: I64
    width: I64
    end: I64
    own_begin: I64  # Its own abbreviations, in `Cursor.own`.


class Cursor(Struct):
    """A place in a bitstream. Positions count bits."""

    data: Vector[U8]
    position: int
    # How many more operands may be decoded. Literals take no space, so a small file could
    # otherwise claim any number of them.
    allowance: int

    code: int  # Of the last record, or BLOCK.
    record: Vector[I64]  # The operands of the last record, without its code.
    blob_begin: int  # The bytes of the last blob.
    blob_end: int
    block: int  # The header of the last BLOCK.
    block_width: int
    block_end: int

    scopes: Vector[_Scope]
    operands: Vector[_Operand]
    abbreviations: Vector[_Abbreviation]
    own: Vector[I32]
    inherited: Vector[I32]  # _MOST_INHERITED places for each block id.
    inherited_counts: Vector[I32]
    described: int  # The block id that BLOCKINFO is describing.


@kernel
def begin_stream(cursor: Cursor, position: int, end: int) -> None:
    cursor.position = position
    cursor.allowance = 4096 + end // 2
    cursor.operands.clear()
    cursor.abbreviations.clear()
    cursor.own.clear()
    cursor.inherited.resize(_KNOWN_BLOCKS * _MOST_INHERITED)
    cursor.inherited_counts.assign(_KNOWN_BLOCKS, 0)
    cursor.scopes.clear()
    top = cursor.scopes.push()
    top.block = _KNOWN_BLOCKS - 1
    top.width = _TOP_LEVEL_WIDTH
    top.end = end


@kernel
def enter_block(cursor: Cursor) -> None:
    """Enters the block whose header was just read."""
    scope = cursor.scopes.push()
    scope.block = cursor.block
    scope.width = cursor.block_width
    scope.end = cursor.block_end
    scope.own_begin = len(cursor.own)


@inlined
def skip_block(cursor: Cursor) -> None:
    cursor.position = cursor.block_end


@kernel
def next_record(cursor: Cursor, wanted: int) -> bool:
    """As `next_entry`, but skips blocks."""
    while next_entry(cursor, wanted):
        if cursor.code != BLOCK:
            return True
        skip_block(cursor)
    return False


@kernel
def next_entry(cursor: Cursor, wanted: int) -> bool:
    """Reads a record or a block's header, or else leaves the block and gives False.

    An array of fixed width is cut to `wanted` elements.
    """
    while True:
        scope = cursor.scopes.last()
        _check_inside(cursor.position + scope.width, scope.end)
        entry, cursor.position = read_fixed(cursor.data, cursor.position, scope.width)
        if entry == _Id.UNABBREV_RECORD:
            _accept(cursor, _read_unabbreviated(cursor, scope.end))
            return True
        if entry >= _Id.FIRST_APPLICATION_ABBREV:
            abbreviation = _find_abbreviation(cursor, entry - _Id.FIRST_APPLICATION_ABBREV)
            _accept(cursor, _read_abbreviated(cursor, abbreviation, wanted))
            return True
        if entry == _Id.ENTER_SUBBLOCK:
            _read_block_header(cursor)
            cursor.code = BLOCK
            return True
        if entry == _Id.END_BLOCK:
            _leave_block(cursor)
            return False
        _define_abbreviation(cursor)


@kernel
def read_block_info(cursor: Cursor) -> None:
    enter_block(cursor)
    cursor.described = NONE
    while next_record(cursor, ALL):
        if cursor.code == _SETBID:
            cursor.described = operand(cursor, 0)


@inlined
def operand(cursor: Cursor, index: int) -> int:
    """An operand that the last record must have."""
    if index >= len(cursor.record):
        raise DamagedBitcodeError("a record with too few operands")
    return cursor.record[index]


@inlined
def _check_inside(position: int, end: int) -> None:
    if position > end:
        raise DamagedBitcodeError("a record that runs past the end of its block")


@inlined
def _accept(cursor: Cursor, code: int) -> None:
    _check_inside(cursor.position, cursor.scopes.last().end)
    cursor.allowance -= len(cursor.record) + 1
    if cursor.allowance < 0:
        raise DamagedBitcodeError("more operands than the limit of one for every two bits")
    if code < 0:
        raise DamagedBitcodeError("a record code out of range")
    cursor.code = code


@inlined
def _aligned(position: int) -> int:
    return (position + 31) & ~31


@inlined
def _read_count(cursor: Cursor, bits_each: int) -> int:
    count, cursor.position = read_vbr6(cursor.data, cursor.position)
    room = cursor.scopes.last().end - cursor.position
    if not 0 <= count <= room or count * bits_each > room:
        raise DamagedBitcodeError("a record that claims more operands than its block can hold")
    return count


@inlined
def _read_unabbreviated(cursor: Cursor, end: int) -> int:
    code, cursor.position = read_vbr6(cursor.data, cursor.position)
    count = _read_count(cursor, 6)
    cursor.record.resize(count)
    position = cursor.position
    for index in range(count):
        _check_inside(position, end)
        cursor.record[index], position = read_vbr6(cursor.data, position)
    cursor.position = position
    return code


@inlined
def _find_abbreviation(cursor: Cursor, number: int) -> _Abbreviation:
    scope = cursor.scopes.last()
    inherited = cursor.inherited_counts[scope.block]
    if number < inherited:
        return cursor.abbreviations[cursor.inherited[scope.block * _MOST_INHERITED + number]]
    if scope.own_begin + number - inherited >= len(cursor.own):
        raise DamagedBitcodeError("an abbreviation that was never defined")
    return cursor.abbreviations[cursor.own[scope.own_begin + number - inherited]]


@inlined
def _read_abbreviated(cursor: Cursor, abbreviation: _Abbreviation, wanted: int) -> int:
    end, first, count = cursor.scopes.last().end, abbreviation.code, abbreviation.scalars
    code, position = _read_scalar(cursor.data, cursor.position, cursor.operands[first])
    cursor.record.resize(count)
    for index in range(count):
        _check_inside(position, end)
        how = cursor.operands[first + 1 + index]
        cursor.record[index], position = _read_scalar(cursor.data, position, how)
    cursor.position = position
    if abbreviation.tail == _Encoding.ARRAY:
        _read_array(cursor, cursor.operands[first + 1 + count], wanted)
    elif abbreviation.tail == _Encoding.BLOB:
        _read_blob(cursor)
    return code


@inlined
def _read_scalar(data: Vector[U8], position: int, how: _Operand) -> tuple[int, int]:
    if how.encoding == _Encoding.VBR6:
        return read_vbr6(data, position)
    if how.encoding == _Encoding.FIXED:
        return read_fixed(data, position, how.value)
    if how.encoding == _Encoding.LITERAL:
        return how.value, position
    if how.encoding == _Encoding.VBR:
        return read_vbr(data, position, how.value)
    letter, position = read_fixed(data, position, how.value)
    return int(_CHAR6[letter]), position


@kernel
def _read_array(cursor: Cursor, how: _Operand, wanted: int) -> None:
    count = _read_count(cursor, how.value)
    kept = (
        wanted if wanted < count and how.encoding not in (_Encoding.VBR, _Encoding.VBR6) else count
    )
    first, position, end = len(cursor.record), cursor.position, cursor.scopes.last().end
    cursor.record.resize(first + kept)
    for index in range(first, first + kept):
        _check_inside(position, end)
        cursor.record[index], position = _read_scalar(cursor.data, position, how)
    cursor.position = position + (count - kept) * how.value


@kernel
def _read_blob(cursor: Cursor) -> None:
    size = _read_count(cursor, 8)
    cursor.blob_begin = _aligned(cursor.position) // 8
    cursor.blob_end = cursor.blob_begin + size
    cursor.position = _aligned(cursor.blob_end * 8)


@kernel
def _read_block_header(cursor: Cursor) -> None:
    end = cursor.scopes.last().end
    cursor.block, position = read_vbr(cursor.data, cursor.position, 8)
    cursor.block_width, position = read_vbr(cursor.data, position, 4)
    words, cursor.position = read_fixed(cursor.data, _aligned(position), 32)
    cursor.block_end = cursor.position + 32 * words
    if cursor.block_end > end:
        raise DamagedBitcodeError("a block that is cut short")
    if not 0 < cursor.block_width <= WIDEST_FIELD:
        raise DamagedBitcodeError("a block with an impossible abbreviation width")


@kernel
def _leave_block(cursor: Cursor) -> None:
    if len(cursor.scopes) == 1 or _aligned(cursor.position) != cursor.scopes.last().end:
        raise DamagedBitcodeError("a block that does not end where it says")
    cursor.position = cursor.scopes.last().end
    cursor.own.resize(cursor.scopes.last().own_begin)
    cursor.scopes.drop()


@kernel
def _define_abbreviation(cursor: Cursor) -> None:
    count, cursor.position = read_vbr(cursor.data, cursor.position, 5)
    if count <= 0:
        raise DamagedBitcodeError("an abbreviation without operands")
    abbreviation = cursor.abbreviations.push()
    abbreviation.code = len(cursor.operands)
    remaining = count
    while remaining:
        remaining -= 1
        encoding = _define_operand(cursor)
        if encoding in (_Encoding.ARRAY, _Encoding.BLOB):
            cursor.operands.drop()
            is_last = remaining == (1 if encoding == _Encoding.ARRAY else 0)
            if not is_last or abbreviation.tail or len(cursor.operands) == abbreviation.code:
                raise DamagedBitcodeError("an abbreviation with a misplaced array or blob")
            abbreviation.tail = encoding
            abbreviation.scalars = len(cursor.operands) - abbreviation.code - 1
        elif encoding == _Encoding.LITERAL and abbreviation.tail:
            raise DamagedBitcodeError("an abbreviation with an array of literals")
    if not abbreviation.tail:
        abbreviation.scalars = count - 1
    _register_abbreviation(cursor, len(cursor.abbreviations) - 1)


@kernel
def _define_operand(cursor: Cursor) -> int:
    _check_inside(cursor.position, cursor.scopes.last().end)
    how = cursor.operands.push()
    is_literal, cursor.position = read_fixed(cursor.data, cursor.position, 1)
    if is_literal:
        how.value, cursor.position = read_vbr(cursor.data, cursor.position, 8)
        return _Encoding.LITERAL
    how.encoding, cursor.position = read_fixed(cursor.data, cursor.position, 3)
    if not _Encoding.FIXED <= how.encoding <= _Encoding.BLOB:
        raise DamagedBitcodeError("an abbreviation with an unknown encoding")
    if how.encoding == _Encoding.CHAR6:
        how.value = 6
    elif how.encoding in (_Encoding.FIXED, _Encoding.VBR):
        how.value, cursor.position = read_vbr(cursor.data, cursor.position, 5)
        if not 0 <= how.value <= WIDEST_FIELD or (how.encoding, how.value) == (_Encoding.VBR, 1):
            raise DamagedBitcodeError("an abbreviation with an impossible width")
        if how.value == 0:
            how.encoding = _Encoding.LITERAL
        elif how.encoding == _Encoding.VBR and how.value == 6:
            how.encoding = _Encoding.VBR6
    return how.encoding


@kernel
def _register_abbreviation(cursor: Cursor, abbreviation: int) -> None:
    if cursor.scopes.last().block != BlockId.BLOCKINFO:
        cursor.own.append(abbreviation)
    elif 0 <= cursor.described < _KNOWN_BLOCKS:
        count = cursor.inherited_counts[cursor.described]
        if count == _MOST_INHERITED:
            raise DamagedBitcodeError("more than the limit of 128 shared abbreviations for a block")
        cursor.inherited[cursor.described * _MOST_INHERITED + count] = abbreviation
        cursor.inherited_counts[cursor.described] = count + 1
