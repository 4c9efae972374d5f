"""A range of bytes, wherever it lies: in memory, in a file, or in a stream not yet decompressed."""

import contextlib
import io
import struct
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bcsurvey.sources.faults import InputError, damaged
from bcsurvey.sources.items import Licence
from bcsurvey.sources.limits import Allowance

Fetch = Callable[[int, int], bytes]
"""Takes an offset and a size. It gives fewer bytes only at the end."""

UNKNOWN_SIZE = 1 << 62
_SPOOL_STEP = 1 << 20
_SPOOL_IN_MEMORY = 64 << 20
_PADDING_STEP = 4096
_LONGEST_LEB128 = 10
_LEAST_HEADER = 60


class Region:
    """In a stream, no read may start before the previous one did."""

    __slots__ = ("_fetch", "_start", "allowance", "is_in_file", "is_stream", "size")

    def __init__(
        self, fetch: Fetch, size: int, allowance: Allowance, is_stream: bool = False, start: int = 0
    ) -> None:
        self._fetch = fetch
        self._start = start
        self.size = size
        self.allowance = allowance
        self.is_stream = is_stream
        self.is_in_file = False  # Whether these are the very bytes of the file that is being read.

    @classmethod
    def of_bytes(cls, data: bytes, allowance: Allowance) -> "Region":
        return cls(lambda offset, size: data[offset : offset + size], len(data), allowance)

    @classmethod
    def of_stream(cls, chunks: Iterator[bytes], allowance: Allowance) -> "Region":
        return cls(_Stream(chunks).fetch, UNKNOWN_SIZE, allowance, is_stream=True)

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes."""
        if offset + size > self.size:
            size = self.size - offset
        return self._fetch(self._start + offset, size) if size > 0 else b""

    def read(self, offset: int, size: int, what: str) -> bytes:
        """Exactly `size` bytes of a header or table, which messages call `what`."""
        if offset + size <= self.size:
            self.allowance.limits.check("table_bytes", size, what)
            if len(data := self.peek(offset, size)) == size:
                return data
        raise _truncated(what)

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))

    def leb128(self, offset: int) -> tuple[int, int]:
        """An unsigned number, and the offset after it."""
        value = 0
        for index, byte in enumerate(self.peek(offset, _LONGEST_LEB128)):
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return value, offset + index + 1
        raise _truncated("a number")

    def window(self, offset: int, size: int, what: str) -> "Region":
        if min(offset, size) < 0 or offset + size > self.size:
            raise _truncated(what)
        window = Region(self._fetch, size, self.allowance, self.is_stream, self._start + offset)
        window.is_in_file = self.is_in_file
        return window

    def in_file(self, offset: int) -> int | None:
        """The same offset, counted from the start of the file."""
        return self._start + offset if self.is_in_file else None

    def after_zeros(self, offset: int) -> int:
        """The offset of the next byte that is not zero, or of the end."""
        while padding := self.peek(offset, _PADDING_STEP):
            if rest := padding.lstrip(b"\0"):
                return offset + len(padding) - len(rest)
            offset += len(padding)
        return offset

    @contextlib.contextmanager
    def seekable(self) -> Iterator["Region"]:
        """The same bytes, in any order. A large stream goes to a temporary file without a name."""
        if not self.is_stream:
            yield self
            return
        with tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:

            def fetch(offset: int, size: int) -> bytes:
                spool.seek(offset)
                return spool.read(size)

            while chunk := self.peek(spool.tell(), _SPOOL_STEP):
                spool.write(chunk)
            if self.size not in (spool.tell(), UNKNOWN_SIZE):
                raise _truncated("the member")
            yield Region(fetch, spool.tell(), self.allowance)


class Member(NamedTuple):
    """An entry of an archive. Its content may be read only until the next is asked for."""

    position: int  # Where to resume in order to get this member first.
    name: str
    size: int  # As stored.
    content: Region | InputError | str  # Text is the reason for skipping it.
    is_module: bool = False  # The archive promises so.
    language: str | None = None
    package: str | None = None
    is_text: bool = False  # It is IR as text, whatever its name.
    licence: Licence | None = None

    @property
    def weight(self) -> int:
        """Its size and that of a header, so that empty members count too."""
        return self.size + _LEAST_HEADER


class RegionFile(io.RawIOBase):
    """A region as the file object that libraries want."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return not self.region.is_stream

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.region.size)[whence]
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        data = self.region.peek(self._position, self.region.size if size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Stream:
    """Holds what lies from the start of the last read on, so that it can be read again."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._held = b""
        self._end = 0  # The offset at which `_held` ends.
        self._error: InputError | None = None

    def fetch(self, offset: int, size: int) -> bytes:
        if offset + size > self._end:
            self._advance(offset, offset + size)
            if self._error and offset + size > self._end:
                raise InputError(self._error.code, str(self._error))
        start = offset - self._end + len(self._held)
        assert start >= 0, "a stream was read backwards"
        return self._held[start : start + size]

    def _advance(self, start: int, stop: int) -> None:
        pieces = [self._held[max(0, start - self._end + len(self._held)) :]]
        try:
            for chunk in self._chunks:
                self._end += len(chunk)
                if self._end > start:
                    pieces.append(chunk)
                if self._end >= stop:
                    break
        except InputError as error:  # Kept for whoever needs the bytes beyond it.
            self._error = InputError(error.code, str(error))  # Without the frames that it holds.
        self._held = b"".join(pieces)


def _truncated(what: str) -> InputError:
    return damaged(f"{what} reaches past the end: the file is truncated or corrupt")
