"""Builds a column of text from a batch's strings, in kernels."""

from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, entry, inlined

_LOOKAHEAD = 16


class Texts(Struct):
    """Arrow's layout. `offsets` must begin with 0."""

    characters: Vector[U8]
    offsets: Vector[I32]


@inlined
def end_text(texts: Texts) -> None:
    texts.offsets.append(len(texts.characters))


@entry
def gather_strings(texts: Texts, batch: Batch, strings: Vector[I32], longest: int) -> None:
    """One text for each string, empty for NONE."""
    _reserve(texts, batch, strings, longest)
    end_text(texts)
    for index in range(len(strings)):
        coming = strings[min(index + _LOOKAHEAD, len(strings) - 1)]
        batch.text.prefetch(batch.string_offsets[max(coming, 0)])
        if strings[index] != NONE:
            begin, end = (
                batch.string_offsets[strings[index]],
                batch.string_offsets[strings[index] + 1],
            )
            texts.characters.extend(batch.text, begin, min(end, begin + longest))
        end_text(texts)


@inlined
def _reserve(texts: Texts, batch: Batch, strings: Vector[I32], longest: int) -> None:
    """Growing would copy the characters again, and this also fetches their offsets."""
    offsets, size = batch.string_offsets, 0
    for index in range(len(strings)):
        size += min(offsets[strings[index] + 1] - offsets[max(strings[index], 0)], longest)
    texts.characters.resize(size)
    texts.characters.clear()
