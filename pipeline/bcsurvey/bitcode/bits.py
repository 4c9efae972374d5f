"""Fixed and variable-width integers. Each reader gives the value and the position after it.

A read is one unaligned load, so the data must be followed by PADDING zero bytes, and the caller
must see that the position has not passed the end. Zeros end any VBR.
"""

from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import U8, Vector, inlined, kernel
from bcsurvey.kernels.bits import trailing_zeros

PADDING = 64
WIDEST_FIELD = 32

_CONTINUATION_BITS = 0x820820820820  # Of eight VBR6 chunks.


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
    word &= last_chunks ^ (last_chunks - 1)
    # Squeezes out the continuation bits: between pairs of chunks, then fours, then all eight.
    word = (word & 0x01F01F01F01F) | (word & 0x7C07C07C07C0) >> 1
    word = (word & 0x0003FF0003FF) | (word & 0x3FF0003FF000) >> 2
    word = (word & 0x0000000FFFFF) | (word & 0x0FFFFF000000) >> 4
    return word, position + trailing_zeros(last_chunks) + 1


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
