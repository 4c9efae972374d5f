"""Fills a batch, one module at a time."""

from collections.abc import Iterator
from typing import Any

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.bits import PADDING
from bcsurvey.bitcode.errors import DamagedBitcodeError, SummaryIndexError
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.reading.module import read_module
from bcsurvey.bitcode.reading.state import State
from bcsurvey.kernels import Struct, Vector

__all__ = ["DamagedBitcodeError", "Reader", "SummaryIndexError"]

_ZEROS = bytes(PADDING)
_LARGE_BYTES = 16 << 20  # The working memory for a larger module is not kept for the next.


class Reader:
    """Reuses its memory from one batch to the next."""

    _padded: memoryview  # The cursor's bytes, as Python can write them.

    def __init__(self, keep: Keep = Keep.EVERYTHING) -> None:
        self._keep = keep
        self.batch = Batch()
        self._vectors = list(_vectors_of(self.batch))
        self._headers = [vector.memory for vector in self._vectors]
        self._renew_state()
        self.clear()

    def clear(self) -> None:
        """Empties the batch."""
        for vector in self._vectors:
            vector.clear()
        self.batch.string_offsets.append(0)
        batch = self.batch
        for graph in (
            batch.type_graph,
            batch.metadata_graph,
            batch.control_flow,
            batch.attribute_lists,
        ):
            graph.offsets.append(0)

    def add(self, data: bytes | memoryview, *, from_text: bool = False) -> None:
        """Adds bare bitcode that holds one module. If that raises, the batch is as it was."""
        cursor, end = self._cursor, len(data)
        if end + PADDING > len(self._padded):
            cursor.data.resize(end + PADDING)
            self._padded = cursor.data.array.data.cast("B")
        self._padded[:end] = memoryview(data).cast("B")
        self._padded[end : end + PADDING] = _ZEROS
        cursor.position = 0
        sizes = [header.size for header in self._headers]
        try:
            read_module(self._state, end, from_text)
        except Exception as error:
            for vector, size in zip(self._vectors, sizes, strict=True):
                vector.resize(size)
            if isinstance(error, DamagedBitcodeError):
                where = min(cursor.position // 8, end)
                raise DamagedBitcodeError(f"{error} (near byte {where} of {end})") from None
            raise
        if end > _LARGE_BYTES:
            self._renew_state()

    def _renew_state(self) -> None:
        self._state = State(batch=self.batch, keep=self._keep)
        self._cursor = self._state.cursor
        self._padded = memoryview(b"")


def _vectors_of(struct: Struct) -> Iterator[Vector[Any]]:
    for field in vars(struct).values():
        if isinstance(field, Vector):
            yield field
        elif isinstance(field, Struct):
            yield from _vectors_of(field)
