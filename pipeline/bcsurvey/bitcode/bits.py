"""Fixed and variable-width integers. Each reader gives the value and the position after it.

A read is one unaligned load, so the data must be followed by PADDING zero bytes, and the caller
must see that the position has not passed the end. Zeros end any VBR.
"""

import itertools

import numpy as np

from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import I64, U8, Vector, cold, inlined
from bcsurvey.kernels.bits import bit_length, gather_bits, trailing_zeros

PADDING = 64
WIDEST_FIELD = 32
_PEEKED = 57

CONTINUATIONS = np.zeros(WIDEST_FIELD + 1, np.int64)
"""By the width of a VBR: the bits of a word that say that it goes on."""
for _width in range(2, WIDEST_FIELD + 1):
    CONTINUATIONS[_width] = sum(1 << bit for bit in range(_width - 1, _PEEKED, _width))

# A load is taken as eight VBR6 chunks. These bits say that a value goes on, and these hold it.
_CHUNKS = 8
_CONTINUATION_BITS = 0x820820820820
_PAYLOAD_BITS = 0x7DF7DF7DF7DF

# For each set of chunks that end a value: how many values there are, and for each of them where
# it lies among the payload bits and after which bit it ends.
_VALUES = np.zeros(1 << _CHUNKS, np.int8)
_SHIFTS, _WIDTHS, _ENDS = np.zeros((3, 1 << _CHUNKS, _CHUNKS), np.int8)
for _set in range(1 << _CHUNKS):
    _bounds = [0, *(chunk + 1 for chunk in range(_CHUNKS) if _set >> chunk & 1)]
    _VALUES[_set] = len(_bounds) - 1
    for _place, (_begin, _end) in enumerate(itertools.pairwise(_bounds)):
        _SHIFTS[_set, _place], _WIDTHS[_set, _place] = 5 * _begin, 5 * (_end - _begin)
        _ENDS[_set, _place] = 6 * _end


@inlined
def _peek(data: Vector[U8], position: int) -> int:
    """At least _PEEKED bits, from `position` on."""
    return data.word_at(position >> 3) >> (position & 7)


@inlined
def peek_word(data: Vector[U8], position: int) -> int:
    """_PEEKED bits and then ones, in which no VBR seems to end, however far they are shifted."""
    return _peek(data, position) | -1 << _PEEKED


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
def read_vbr6_pair(data: Vector[U8], position: int) -> tuple[int, int, int]:
    """Each load must wait for the position from the one before, so this tries to need only one."""
    word = _peek(data, position)
    last_chunks = ~word & _CONTINUATION_BITS
    later_chunks = last_chunks & (last_chunks - 1)
    if later_chunks == 0:
        first, position = _read_long_vbr(data, position, 6)
        second, position = _read_long_vbr(data, position, 6)
        return first, second, position
    width = trailing_zeros(last_chunks) + 1
    second = _first_vbr6(word >> width, later_chunks >> width)
    return _first_vbr6(word, last_chunks), second, position + trailing_zeros(later_chunks) + 1


@inlined
def read_vbr6_run(data: Vector[U8], position: int, end: int, into: Vector[I64], count: int) -> int:
    """Appends `count` of them, or stops once past `end`. Gives the position."""
    index = len(into)
    size = index + count
    into.resize(size + _CHUNKS)
    while index < size and position <= end:
        word = _peek(data, position)
        last_chunks = gather_bits(~word, _CONTINUATION_BITS)
        if last_chunks == 0:
            into[index], position = _read_long_vbr(data, position, 6)
            index += 1
            continue
        payload = gather_bits(word, _PAYLOAD_BITS)
        for place in range(_CHUNKS):  # Always as many, which makes it a few vector instructions.
            mask = (1 << _WIDTHS[last_chunks, place]) - 1
            into[index + place] = payload >> _SHIFTS[last_chunks, place] & mask
        if index + _VALUES[last_chunks] >= size:
            position += _ENDS[last_chunks, size - index - 1]
            break
        index += _VALUES[last_chunks]
        position += bit_length(~word & _CONTINUATION_BITS)
    into.resize(size)
    return position


@inlined
def _first_vbr6(word: int, last_chunks: int) -> int:
    return gather_bits(word & (last_chunks ^ (last_chunks - 1)), _PAYLOAD_BITS)


@inlined
def read_vbr(data: Vector[U8], position: int, width: int) -> tuple[int, int]:
    word, continuations = _peek(data, position), int(CONTINUATIONS[width])
    if word & continuations == continuations:
        return _read_long_vbr(data, position, width)
    value, length = first_vbr(word, continuations)
    return value, position + length


@inlined
def first_vbr(word: int, continuations: int) -> tuple[int, int]:
    """The value and the length of one that ends within the word."""
    last_chunks = ~word & continuations
    value = gather_bits(word & (last_chunks ^ (last_chunks - 1)), ~continuations)
    return value, trailing_zeros(last_chunks) + 1


@cold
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


@inlined
def aligned(position: int) -> int:
    return (position + 31) & ~31
