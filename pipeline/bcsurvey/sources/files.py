"""Opens local and remote files as regions."""

import os
import stat
from contextlib import AbstractContextManager, nullcontext

from bcsurvey.sources.downloads import open_remote
from bcsurvey.sources.faults import Code, InputError, unreadable
from bcsurvey.sources.limits import Allowance
from bcsurvey.sources.region import Fetch, Region
from bcsurvey.sources.units import Unit

_LOCAL_BLOCK = 64 << 10
_FLAGS = os.O_RDONLY | os.O_NONBLOCK  # A file may have become a pipe since it was listed.


def small_file(unit: Unit) -> bytes | None:
    """All of a small local file, in three system calls, if it still is as it was listed."""
    if unit.url or unit.part or not 0 < unit.size <= _LOCAL_BLOCK:
        return None
    try:
        descriptor = os.open(unit.path, _FLAGS)
        try:
            data = os.pread(descriptor, unit.size + 1, 0)
        finally:
            os.close(descriptor)
    except OSError:  # `open_unit` will say what is wrong.
        return None
    return data if len(data) == unit.size else None


def open_unit(
    unit: Unit, allowance: Allowance, content: bytes | None = None
) -> AbstractContextManager[Region]:
    """`content` is the file's, if it has been read already."""
    if content is not None:
        allowance.add_stored(len(content))
        return nullcontext(Region.of_bytes(content, allowance))
    if unit.url is None:
        return LocalFile(unit.path, allowance)
    return open_remote(unit, unit.url, allowance)


class LocalFile:
    """Read with `pread`: a mapped file that shrinks would kill the process."""

    def __init__(self, path: str, allowance: Allowance) -> None:
        self._allowance = allowance
        self._descriptor = os.open(path, _FLAGS)

    def __enter__(self) -> Region:
        try:
            status = os.fstat(self._descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise InputError(Code.UNREADABLE, "neither a file nor a folder that can be listed")
            size = status.st_size
            self._allowance.add_stored(size)
            if size <= _LOCAL_BLOCK:
                return Region.of_bytes(self._pread(0, size), self._allowance)
            return Region(_buffered(self._pread, _LOCAL_BLOCK, size), size, self._allowance)
        except BaseException:
            os.close(self._descriptor)
            raise

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def _pread(self, offset: int, size: int) -> bytes:
        try:
            data = os.pread(self._descriptor, size, offset)
        except OSError as error:
            raise unreadable(error) from None
        if 0 < len(data) < size:  # One call gives at most 2 GB.
            return data + self._pread(offset + len(data), size - len(data))
        return data


def _buffered(fetch: Fetch, block_size: int, file_size: int) -> Fetch:
    """Serves small reads from one block that was read ahead."""
    block, start = b"", 0

    def buffered_fetch(offset: int, size: int) -> bytes:
        nonlocal block, start
        if offset < start or offset + size > start + len(block):
            if size >= block_size:
                return fetch(offset, size)
            block, start = fetch(offset, min(block_size, file_size - offset)), offset
        return block[offset - start : offset - start + size]

    return buffered_fetch
