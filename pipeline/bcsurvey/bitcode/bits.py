"""Fixed and variable-width integers. Each reader gives the value and the position after it.

A read is one unaligned load, so the data must be followed by PADDING zero bytes, and the caller
must see that the position has not passed the end. Zeros end any VBR.
"""

from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import I64, U8, Vector, inlined, kernel
from bcsurvey.kernels.bits import gather_bits, trailing_zeros

PADDING = 64
WIDEST_FIELD = 32

# Of nine VBR6 chunks.
_CONTINUATION_BITS = 0x20820820820820
_PAYLOAD_BITS = 0x1F7DF7DF7DF7DF


@inlined
def _peek(data: Vector[U8], position: int) -> int:
    """At least 57 bits, from `position` on."""
    return data.word_at(position >> 3) >> (position & 7)


@inlined
def read_fixed(data: Vector[U8], position: int, width: int) -> tuple[int, int]:
    return _peek(data, position) & ((1 << width) - 1), position + width


@inlined
def read_vbr6(data: Vector[U8], position: int) -> tuple[int, int]:
    """Most of a module is VBR6 of unpredictable length, so this decodes one without branching."""
    word = _peek(data, position)
    last_chunks = ~word & _CONTINUATION_BITS
    if last_chunks == 0:
        return _read_long_vbr(data, position, 6)
    return _first_vbr6(word, last_chunks), position + trailing_zeros(last_chunks) + 1


@inlined
def read_vbr6_run(data: Vector[U8], position: int, end: int, into: Vector[I64], count: int) -> int:
    """Appends `count` of them, or stops once past `end`. Gives the position.

    Each load must wait for the position from the one before, so it takes two values from each.
    """
    index = len(into)
    size = index + count
    into.resize(size + 1)
    while index < size and position <= end:
        word = _peek(data, position)
        last_chunks = ~word & _CONTINUATION_BITS
        later_chunks = last_chunks & (last_chunks - 1)
        if later_chunks == 0:
            into[index], position = read_vbr6(data, position)
            index += 1
        else:
            first_width = trailing_zeros(last_chunks) + 1
            into[index] = _first_vbr6(word, last_chunks)
            into[index + 1] = _first_vbr6(word >> first_width, later_chunks >> first_width)
            index += 2
            position += trailing_zeros(later_chunks if index <= size else last_chunks) + 1
    into.resize(size)
    return position


@inlined
def _first_vbr6(word: int, last_chunks: int) -> int:
    return gather_bits(word & (last_chunks ^ (last_chunks - 1)), _PAYLOAD_BITS)


@inlined
def read_vbr(data: Vector[U8], position: int, width: int) -> tuple[int, int]:
    chunk, after = read_fixed(data, position, width)
    if chunk >> (width - 1) == 0:
        return chunk, after
    return _read_long_vbr(data, position, width)


@kernel
def _read_long_vbr(data: Vector[U8], position: int, width: int) -> tuple[int, int]:
    more = 1 << (width - 1)
    value = shift = 0
    while shift < 64:
        chunk, position = read_fixed(data, position, width)
        value |= (chunk & (more - 1)) << shift
        if chunk < more:
            return value, position
        shift += width - 1
    raise DamagedBitcodeError("an integer of more than 64 bits")


@inlined
def unrotate_sign(encoded: int) -> int:
    """A signed integer, which bitcode writes with its sign in the low bit."""
    magnitude = (encoded >> 1) & 0x7FFFFFFFFFFFFFFF
    if encoded & 1 == 0:
        return magnitude
    return -magnitude if magnitude else -0x8000000000000000
