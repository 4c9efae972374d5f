"""LLVM's bitstream container: blocks, abbreviations and records. It knows nothing of IR.

enter_block(cursor)
while (code := next_entry(cursor, ALL)) != END:
    ...  # BLOCK: enter it or skip it. Otherwise `cursor.record` holds the operands.
"""

from enum import IntEnum

from bcsurvey.bitcode.abbreviations import define_abbreviation
from bcsurvey.bitcode.bits import (
    WIDEST_FIELD,
    aligned,
    read_fixed,
    read_vbr,
)
from bcsurvey.bitcode.cursor import (
    DEPTHS,
    KNOWN_BLOCKS,
    OUTSIDE,
    Cursor,
    move_to,
    spend,
)
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.records import read_abbreviated, read_unabbreviated
from bcsurvey.kernels import NONE, cold, inlined, kernel

BLOCK = -1
ALL = 1 << 62

TOP_LEVEL_WIDTH = 2
_SETBID = 1


class AbbreviationId(IntEnum):
    END_BLOCK = 0
    ENTER_SUBBLOCK = 1
    DEFINE_ABBREV = 2
    UNABBREV_RECORD = 3
    FIRST_APPLICATION_ABBREV = 4


@kernel
def begin_stream(cursor: Cursor, position: int, end: int) -> None:
    cursor.position, cursor.end, cursor.width = position, end, TOP_LEVEL_WIDTH
    cursor.allowance = 4096 + end // 2
    cursor.first_visible = 0
    cursor.described = NONE
    cursor.size_slot = OUTSIDE
    cursor.sizes.assign(OUTSIDE + 1, 0)
    cursor.sizes[OUTSIDE] = end
    cursor.visible.clear()
    cursor.outer.clear()
    cursor.operands.clear()
    cursor.shared.clear()
    cursor.shared_begins.assign(KNOWN_BLOCKS, 0)
    cursor.shared_ends.assign(KNOWN_BLOCKS, 0)


@kernel
def enter_block(cursor: Cursor) -> None:
    """Enters the block whose header was just read."""
    scope = cursor.outer.push()
    scope.width, scope.end, scope.first_visible = cursor.width, cursor.end, cursor.first_visible
    scope.size_slot, cursor.size_slot = cursor.size_slot, cursor.block_size_slot
    cursor.width, cursor.end = cursor.block_width, cursor.block_end
    cursor.first_visible = len(cursor.visible)
    begin, end = cursor.shared_begins[cursor.block], cursor.shared_ends[cursor.block]
    cursor.visible.extend(cursor.shared, begin, end)
    spend(cursor, end - begin)


@inlined
def skip_block(cursor: Cursor) -> None:
    cursor.position = cursor.block_end


@kernel
def next_record(cursor: Cursor, wanted: int) -> bool:
    """As `next_entry`, but skips blocks."""
    return next_record_inlined(cursor, wanted)


@inlined
def next_record_inlined(cursor: Cursor, wanted: int) -> bool:
    while next_entry_inlined(cursor, wanted):
        if cursor.code != BLOCK:
            return True
        skip_block(cursor)
    return False


@inlined
def next_record_start(cursor: Cursor) -> bool:
    """As `next_record`, but leaves an array of fixed width to `read_rest`."""
    cursor.unread = 0
    return next_record_inlined(cursor, 0)


@inlined
def record_bits(cursor: Cursor) -> int:
    return cursor.position - cursor.record_begin


@kernel
def next_entry(cursor: Cursor, wanted: int) -> bool:
    """Reads a record or a block's header, or else leaves the block and gives False.

    An array of fixed width is cut to `wanted` elements.
    """
    return next_entry_inlined(cursor, wanted)


@inlined
def next_entry_inlined(cursor: Cursor, wanted: int) -> bool:
    """For the loops that read most records, where the call would take a tenth of the time."""
    while True:
        begin = cursor.record_begin = cursor.position
        entry, position = read_fixed(cursor.data, begin, cursor.width)
        if entry == AbbreviationId.UNABBREV_RECORD:
            _accept(cursor, read_unabbreviated(cursor, position))
            return True
        if entry >= AbbreviationId.FIRST_APPLICATION_ABBREV:
            index = cursor.first_visible + entry - AbbreviationId.FIRST_APPLICATION_ABBREV
            if index >= len(cursor.visible):
                raise DamagedBitcodeError("an abbreviation that was never defined")
            _accept(cursor, read_abbreviated(cursor, cursor.visible[index], position, wanted))
            return True
        move_to(cursor, position)
        if entry != AbbreviationId.DEFINE_ABBREV:
            return _begin_or_end_block(cursor, entry)
        define_abbreviation(cursor)
        if cursor.described != NONE:
            _share_last_abbreviation(cursor)


@cold
def _begin_or_end_block(cursor: Cursor, entry: int) -> bool:
    if entry == AbbreviationId.ENTER_SUBBLOCK:
        _read_block_header(cursor)
        cursor.code = BLOCK
        return True
    if len(cursor.outer) == 0 or aligned(cursor.position) != cursor.end:
        raise DamagedBitcodeError("a block that does not end where it says")
    leave_block(cursor)
    return False


@kernel
def read_block_info(cursor: Cursor) -> None:
    enter_block(cursor)
    while next_record(cursor, ALL):
        if cursor.code == _SETBID:
            block = operand(cursor, 0)
            cursor.described = block if 0 <= block < KNOWN_BLOCKS else NONE
    cursor.described = NONE


@inlined
def operand(cursor: Cursor, index: int) -> int:
    """An operand that the last record must have."""
    if index >= len(cursor.record):
        raise DamagedBitcodeError("a record with too few operands")
    return cursor.record[index]


@inlined
def optional_operand(cursor: Cursor, index: int, otherwise: int) -> int:
    return cursor.record[index] if index < len(cursor.record) else otherwise


@inlined
def _accept(cursor: Cursor, code: int) -> None:
    spend(cursor, len(cursor.record) + 1)
    if code < 0:
        raise DamagedBitcodeError("a record code out of range")
    cursor.code = code


@kernel
def _read_block_header(cursor: Cursor) -> None:
    end = cursor.end
    cursor.block, begin = read_vbr(cursor.data, cursor.position, 8)
    cursor.block_width, position = read_vbr(cursor.data, begin, 4)
    words, cursor.position = read_fixed(cursor.data, aligned(position), 32)
    cursor.block_end = cursor.position + 32 * words
    if cursor.block_end > end:
        raise DamagedBitcodeError("a block that is cut short")
    if not 0 < cursor.block_width <= WIDEST_FIELD:
        raise DamagedBitcodeError("a block with an impossible abbreviation width")
    depth = 0 if cursor.size_slot == OUTSIDE else min(cursor.size_slot % DEPTHS + 1, DEPTHS - 1)
    is_known = 0 <= cursor.block < KNOWN_BLOCKS
    cursor.block_size_slot = DEPTHS * cursor.block + depth if is_known else OUTSIDE
    cursor.sizes[cursor.size_slot] -= cursor.block_end - begin
    cursor.sizes[cursor.block_size_slot] += cursor.block_end - begin


@kernel
def leave_block(cursor: Cursor) -> None:
    """Skips what is left of it."""
    cursor.position = cursor.end
    cursor.visible.resize(cursor.first_visible)
    scope = cursor.outer.last()
    cursor.width, cursor.end, cursor.first_visible = scope.width, scope.end, scope.first_visible
    cursor.size_slot = scope.size_slot
    cursor.outer.drop()


@cold
def _share_last_abbreviation(cursor: Cursor) -> None:
    """Gives it to the block id that BLOCKINFO is describing."""
    block, shared = cursor.described, cursor.shared
    begin, end = cursor.shared_begins[block], cursor.shared_ends[block]
    if end != len(shared):  # Keeps those of one id adjacent.
        spend(cursor, end - begin)
        cursor.shared_begins[block] = len(shared)
        shared.extend(shared, begin, end)
    shared.extend(cursor.visible, len(cursor.visible) - 1, len(cursor.visible))
    cursor.shared_ends[block] = len(shared)
    cursor.visible.drop()
