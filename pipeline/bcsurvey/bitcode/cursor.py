"""A place in a bitstream, with the blocks that it is inside and their abbreviations."""

from enum import IntEnum

from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import I32, I64, U8, Row, Struct, Vector, inlined

KNOWN_BLOCKS = 32  # BLOCKINFO for higher ids is dropped, since we never enter those blocks.
DEPTHS = 3
OUTSIDE = KNOWN_BLOCKS * DEPTHS  # The last slot of `Cursor.sizes`.


class Encoding(IntEnum):
    LITERAL = 0
    FIXED = 1
    VBR = 2
    ARRAY = 3
    CHAR6 = 4
    BLOB = 5
    MALFORMED = 6  # Ours: LLVM objects only when such an abbreviation is used.


class Operand(Row):
    """How one operand of an abbreviated record is written."""

    literal: I64  # Or else 0.
    continuations: I64  # Of a VBR: the bits of a word that say that it goes on.
    width: U8
    encoding: U8


class Abbreviation(Row):
    first: I32  # In `Cursor.operands`: that of the record's code.
    scalars: I32  # How many scalar operands follow it.
    code: I32  # The code if it is a literal, as it nearly always is; else NONE.
    tail: U8  # ARRAY, with its element's operand after the scalars; BLOB; or LITERAL for none.


class Scope(Row):
    """What to return to on leaving a block."""

    width: I64
    end: I64
    first_visible: I64
    size_slot: I64


class Cursor(Struct):
    """Positions count bits."""

    data: Vector[U8]
    position: int
    # How much more work the file may ask for. Literals take no space, so a small file could
    # otherwise claim any number of operands.
    allowance: int

    code: int  # Of the last record, or BLOCK.
    record_begin: int  # Where its abbreviation id begins.
    record: Vector[I64]  # Its operands.
    unread: int  # How many elements of its array were cut,
    unread_operand: int  # and their row of `operands`.
    blob_begin: int  # The bytes of the last blob.
    blob_end: int
    block: int  # The header of the last BLOCK.
    block_width: int
    block_end: int
    block_size_slot: int

    width: int  # Of abbreviation ids in the current block.
    end: int
    first_visible: int  # The current block's abbreviations are `visible` from here on.
    visible: Vector[Abbreviation]
    size_slot: int
    sizes: Vector[I64]  # Bits, less those of sub-blocks, at `DEPTHS * block id + depth`.
    outer: Vector[Scope]
    operands: Vector[Operand]

    # What BLOCKINFO defines, the range of it for each block id, and the id now being described.
    shared: Vector[Abbreviation]
    shared_begins: Vector[I32]
    shared_ends: Vector[I32]
    described: int


@inlined
def spend(cursor: Cursor, work: int) -> None:
    cursor.allowance -= work
    if cursor.allowance < 0:
        raise DamagedBitcodeError("more operands than the limit of one for every two bits")


@inlined
def check_inside(position: int, end: int) -> None:
    if position > end:
        raise DamagedBitcodeError("a record that runs past the end of its block")


@inlined
def move_to(cursor: Cursor, position: int) -> None:
    cursor.position = position
    check_inside(position, cursor.end)
