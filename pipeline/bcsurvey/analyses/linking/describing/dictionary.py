"""Texts that many rows share, each kept once. Write one in pieces, and `commit` it."""

import numpy as np

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.texts import Texts, end_text
from bcsurvey.kernels import I32, I64, NONE, Struct, Vector, inlined, kernel
from bcsurvey.kernels.bits import bit_length
from bcsurvey.kernels.hashing import IntMap, hash_bytes, map_setdefault

LONGEST_STRING = 1024
_ZERO, _MINUS = ord("0"), ord("-")


class Dictionary(Struct):
    texts: Texts
    hashes: Vector[I64]
    ids: IntMap


class Strings(Struct):
    """A dictionary of whole strings of the batch."""

    dictionary: Dictionary
    ids: Vector[I32]  # By string; NONE until it is needed.


def word(text: str) -> int:
    """Up to eight characters as a constant, since a kernel has no strings."""
    return int.from_bytes(text.encode("ascii"), "little")


_NUMERALS = np.array([word(str(number)) for number in range(512)])


@inlined
def _length(characters: int) -> int:
    """Of a `word`."""
    return (bit_length(characters | 1) + 7 >> 3) - (characters == 0)


@inlined
def write(out: Dictionary, characters: int) -> None:
    """Writes a `word`."""
    out.texts.characters.append_bytes(characters, _length(characters))


@kernel
def write_number(out: Dictionary, number: int) -> None:
    if 0 <= number < len(_NUMERALS):
        write(out, _NUMERALS[number])
        return
    if number < 0:
        out.texts.characters.append(_MINUS)
    else:
        number = -number  # There is one more negative number than positive ones.
    power = -1
    while power > -(10**18) and 10 * power >= number:
        power *= 10
    while power < 0:
        out.texts.characters.append(_ZERO + number // power % 10)
        power = -(-power // 10)


@kernel
def write_string(out: Dictionary, batch: Batch, string: int) -> None:
    if string != NONE:
        begin, end = batch.string_offsets[string], batch.string_offsets[string + 1]
        out.texts.characters.extend(batch.text, begin, min(end, begin + LONGEST_STRING))


@kernel
def written(out: Dictionary) -> int:
    """The length of the current text."""
    return len(out.texts.characters) - (out.texts.offsets.last() if len(out.hashes) else 0)


@kernel
def commit(out: Dictionary) -> int:
    """Ends the current text, and gives its id."""
    characters = out.texts.characters
    begin = len(characters) - written(out)
    digest = hash_bytes(characters, begin, len(characters))
    text = map_setdefault(out.ids, digest, len(out.hashes))
    if text < len(out.hashes):
        characters.resize(begin)
    else:
        if text == 0:
            out.texts.offsets.append(0)
        end_text(out.texts)
        out.hashes.append(digest)
    return text


@kernel
def text_of(strings: Strings, batch: Batch, string: int) -> int:
    """The id of a string's text, or NONE for NONE."""
    if string == NONE:
        return NONE
    if len(strings.ids) == 0:
        strings.ids.assign(len(batch.string_offsets), NONE)
    if strings.ids[string] == NONE:
        write_string(strings.dictionary, batch, string)
        strings.ids[string] = commit(strings.dictionary)
    return strings.ids[string]


@inlined
def starts_with(batch: Batch, string: int, characters: int) -> bool:
    """Whether a string, which may be NONE, starts with a `word`."""
    if string == NONE:
        return False
    begin, end = batch.string_offsets[string], batch.string_offsets[string + 1]
    count = min(end - begin, _length(characters))
    found = batch.text.bytes_at(begin, count) if count < 8 else batch.text.word_at(begin)
    return found == characters
