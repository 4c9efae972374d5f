"""A batch's strings as text. Bytes that are not UTF-8 appear as `\\xNN`."""

from typing import Any

import numpy.typing as npt
import pyarrow as pa

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.texts import Texts, gather_strings
from bcsurvey.kernels import I32, NONE, Vector
from bcsurvey.schema import nullable

LONGEST_REPEATED = 4096
"""Where to cut a text that many rows may share, or a small file could fill the memory."""


def string_bytes(batch: Batch, string: int) -> bytes:
    if string == NONE:
        return b""
    return batch.text.array[
        batch.string_offsets[string] : batch.string_offsets[string + 1]
    ].tobytes()


def string_text(batch: Batch, string: int) -> str:
    return _decode(string_bytes(batch, string))


def string_column(batch: Batch, strings: npt.NDArray[Any], longest: int = 1 << 31) -> pa.Array:
    """The texts of many string ids at once, with null for NONE, each cut at `longest` bytes."""
    texts = Texts()
    gather_strings(texts, batch, Vector.of(I32, strings), longest)
    return text_column(texts, nullable(strings).buffers()[0])


def text_column(texts: Texts, validity: pa.Buffer | None = None) -> pa.Array:
    characters = texts.characters.array
    buffers = [validity, pa.py_buffer(texts.offsets.array), pa.py_buffer(characters)]
    raw = pa.Array.from_buffers(pa.binary(), len(texts.offsets) - 1, buffers)
    if characters.max(initial=0) < 0x80:  # Much quicker to see than that it is UTF-8.
        return raw.view(pa.string())
    try:
        return raw.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array(
            [None if text is None else _decode(text) for text in raw.to_pylist()], pa.string()
        )


def _decode(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")
