"""Writes fixed and variable-width integers."""

from bcsurvey.kernels import I64, U8, Struct, Vector, inlined, kernel

_LONGEST_PUT = 56
_WIDEST_QUICK_VBR = _LONGEST_PUT // 4


class Sink(Struct):
    words: Vector[I64]  # Little-endian. The last holds `position`, with zeros from there on.
    position: int  # In bits.


@kernel
def begin_sink(sink: Sink) -> None:
    sink.words.assign(1, 0)
    sink.position = 0


@inlined
def put_fixed(sink: Sink, value: int, width: int) -> None:
    """`value` must fit in `width`, which is at most _LONGEST_PUT."""
    used = sink.position & 63
    sink.words[sink.position >> 6] |= value << used
    if used + width >= 64:
        sink.words.append(value >> (64 - used))
    sink.position += width


@inlined
def put_vbr(sink: Sink, value: int, width: int) -> None:
    """Ids take one to four chunks, unpredictably, so those take no branch."""
    payload = width - 1
    if width > _WIDEST_QUICK_VBR or value >> 4 * payload != 0:
        _put_long_vbr(sink, value, width)
        return
    word, more, size = value & (1 << payload) - 1, 1 << payload, width
    for chunk in range(1, 4):
        rest = value >> chunk * payload
        word |= (rest & more - 1) << chunk * width | (more * (rest != 0)) << (chunk - 1) * width
        size += width * (rest != 0)
    put_fixed(sink, word, size)


@kernel
def _put_long_vbr(sink: Sink, value: int, width: int) -> None:
    more = 1 << (width - 1)
    while not 0 <= value < more:
        put_fixed(sink, value & (more - 1) | more, width)
        value = value >> (width - 1) & (1 << (65 - width)) - 1  # Unsigned.
    put_fixed(sink, value, width)


@kernel
def put_vbr6(sink: Sink, value: int) -> None:
    put_vbr(sink, value, 6)


@kernel
def put_bits(sink: Sink, data: Vector[U8], begin: int, end: int) -> None:
    """Copies a range of bits. Eight bytes must follow it."""
    while begin < end:
        width = min(end - begin, _LONGEST_PUT)
        put_fixed(sink, data.word_at(begin >> 3) >> (begin & 7) & (1 << width) - 1, width)
        begin += width


@kernel
def put_bytes(sink: Sink, data: Vector[U8], begin: int, end: int) -> None:
    whole = begin + max(end - begin - 8, 0)
    put_bits(sink, data, 8 * begin, 8 * whole)
    for index in range(whole, end):
        put_fixed(sink, data[index], 8)


@kernel
def align(sink: Sink) -> None:
    put_fixed(sink, 0, -sink.position & 31)


@kernel
def patch_word(sink: Sink, position: int, value: int) -> None:
    """Fills in 32 bits that were written as zeros."""
    used = position & 63
    sink.words[position >> 6] |= (value & 0xFFFFFFFF) << used
    if used > 32:
        sink.words[(position >> 6) + 1] |= (value & 0xFFFFFFFF) >> (64 - used)


@inlined
def rotate_sign(value: int) -> int:
    """Bitcode writes a signed integer with its sign in the low bit."""
    return value << 1 if value >= 0 else -value << 1 | 1
