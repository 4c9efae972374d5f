"""Opens local and remote files as regions."""

import contextlib
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from bcsurvey.sources import remote
from bcsurvey.sources.faults import Code, InputError, unreadable
from bcsurvey.sources.limits import Allowance
from bcsurvey.sources.region import Fetch, Region
from bcsurvey.sources.units import Unit

_LOCAL_BLOCK = 64 << 10
_REMOTE_BLOCK = 8 << 20


def open_unit(unit: Unit, allowance: Allowance) -> AbstractContextManager[Region]:
    if unit.url is None:
        return LocalFile(unit.path, allowance)
    return _open_remote(unit, unit.url, allowance)


class LocalFile:
    """Read with `pread`: a mapped file that shrinks would kill the process."""

    def __init__(self, path: str, allowance: Allowance) -> None:
        self._allowance = allowance
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)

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


@contextlib.contextmanager
def _open_remote(unit: Unit, url: str, allowance: Allowance) -> Iterator[Region]:
    def fetch(offset: int, size: int) -> bytes:
        with _reaching(url):
            return bytes(fs.cat_file(unit.path, start=offset, end=offset + size))

    with _reaching(url):
        fs, _ = remote.filesystem(url)
    if remote.is_http(url):  # A server may ignore ranges, and need not tell a size.
        with _reaching(url):
            file = fs.open(unit.path, block_size=0)
        with file:
            yield Region.of_stream(_download(file, url, allowance), allowance)
    elif size := unit.part.file_size if unit.part else unit.size:
        allowance.add_stored(size)
        yield Region(_buffered(fetch, _REMOTE_BLOCK, size), size, allowance)
    else:  # It is empty, or the listing failed or gave no size.
        with _reaching(url):
            data = fs.cat_file(unit.path)
        allowance.add_stored(len(data))
        yield Region.of_bytes(data, allowance)


def _download(file: Any, url: str, allowance: Allowance) -> Iterator[bytes]:
    with _reaching(url):
        while chunk := file.read(_REMOTE_BLOCK):
            allowance.add_stored(len(chunk))
            yield chunk


@contextlib.contextmanager
def _reaching(url: str) -> Iterator[None]:
    """So that no decompressor can take a network error for damage."""
    try:
        with remote.guarded(url):
            yield
    except OSError as error:
        raise unreadable(error) from None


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
