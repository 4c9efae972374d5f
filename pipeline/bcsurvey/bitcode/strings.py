"""A batch's strings as text. Bytes that are not UTF-8 appear as `\\xNN`."""

from typing import Any

import numpy.typing as npt
import pyarrow as pa

from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import NONE
from bcsurvey.schema import nullable


def string_bytes(batch: Batch, string: int) -> bytes:
    if string == NONE:
        return b""
    return batch.text.array[
        batch.string_offsets[string] : batch.string_offsets[string + 1]
    ].tobytes()


def string_text(batch: Batch, string: int) -> str:
    return _decode(string_bytes(batch, string))


def string_column(batch: Batch, strings: npt.NDArray[Any]) -> pa.Array:
    """The texts of many string ids at once, with null for NONE."""
    buffers = [None, pa.py_buffer(batch.string_offsets.array), pa.py_buffer(batch.text.array)]
    every = pa.Array.from_buffers(pa.binary(), len(batch.string_offsets) - 1, buffers)
    chosen = every.take(nullable(strings))
    try:
        return chosen.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array(
            [None if raw is None else _decode(raw) for raw in chosen.to_pylist()], pa.string()
        )


def _decode(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")
