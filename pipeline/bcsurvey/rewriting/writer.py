"""Turns a module's bytes and its edits into new bytes."""

import hashlib
import struct

from bcsurvey.bitcode.bits import PADDING
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.bitcode.keep import Keep
from bcsurvey.rewriting.edits import Edits
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.rewriting.module import write_module
from bcsurvey.rewriting.state import Writer

KEEPS = Keep.MENTIONS | Keep.COMDATS
"""What the batch must have been read with."""


class ModuleWriter:
    """Writes the modules of one batch, reusing its memory."""

    def __init__(self, edits: Edits) -> None:
        self._state = Writer(edits=edits, batch=edits.batch)

    def write(self, module: int, data: bytes | memoryview) -> bytes:
        """`data` is what the module was read from. It takes all metadata added since the last call.

        Raises `RefusedError` for a module that the edits cannot safely be made in.
        """
        state, edits = self._state, self._state.edits
        state.module, state.size = module, len(data)
        source = state.copier.cursor.data
        source.resize(len(data) + PADDING)
        padded = source.array.data.cast("B")
        padded[: len(data)], padded[len(data) :] = data, bytes(PADDING)
        try:
            is_paused = write_module(state, False)
            while is_paused:
                self._renew_hash(padded)
                is_paused = write_module(state, True)
        except DamagedBitcodeError as error:  # In a block that the reader skips.
            raise RefusedError(f"it is damaged: {error}") from None
        finally:
            discard_added(edits)
        return bytes(self._written())

    def _written(self) -> memoryview:
        sink = self._state.copier.sink
        return sink.words.array.data.cast("B")[: sink.position // 8]

    def _renew_hash(self, source: memoryview) -> None:
        """ThinLTO's cache goes by it. Producers hash in their own ways, so it stays if it can."""
        state, copier = self._state, self._state.copier
        begin = copier.blocks[0].begin // 8
        block = bytes(self._written()[begin:])
        if len(state.new_names) or block != bytes(source[begin : copier.cursor.record_begin // 8]):
            digest = hashlib.sha1(state.hashed_names.array.tobytes(), usedforsecurity=False)
            digest.update(block)
            copier.cursor.record.resize(5)
            copier.cursor.record.array[:] = struct.unpack(">5I", digest.digest())


def discard_added(edits: Edits) -> None:
    edits.batch.metadata.resize(len(edits.changed_metadata))
    edits.homes.clear()
