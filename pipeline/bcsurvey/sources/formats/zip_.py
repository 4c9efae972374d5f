"""zip archives."""

import contextlib
import itertools
import os
import stat
import struct
from collections.abc import Iterator
from typing import IO, cast
from zipfile import BadZipFile, ZipExtFile, ZipFile, ZipInfo

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.formats.compression import CHUNK, DECODING_ERRORS, metered
from bcsurvey.sources.promises import link_in_archive
from bcsurvey.sources.region import Member, Region, RegionFile
from bcsurvey.sources.units import Part

MAGICS = (b"PK\x03\x04", b"PK\x05\x06")

_ENCRYPTED = 1
_STORED, _DEFLATED = 0, 8
# zipfile bounds its output only for deflate, so other methods get their input in small steps.
_SMALL_STEP = 64
_LONGEST_TARGET = 4096


def members(file: Region, part: Part) -> Iterator[Member]:
    with _translated_errors():
        archive = ZipFile(cast(IO[bytes], _LimitedFile(file)))
    for position, entry in itertools.islice(enumerate(archive.infolist()), part.start, None):
        file.allowance.spend_member()
        if entry.filename.endswith("/"):
            continue
        chunks = metered(_chunks(archive, entry), file.allowance)
        content: Region | InputError | str = Region.of_stream(chunks, file.allowance)
        if entry.flag_bits & _ENCRYPTED:
            content = InputError(Code.UNSUPPORTED, "it is encrypted")
        elif stat.S_ISLNK(entry.external_attr >> 16):
            content = _link(entry.filename, chunks)
        yield Member(position, entry.filename, entry.compress_size, content)


def _link(name: str, content: Iterator[bytes]) -> InputError | str:
    try:
        return link_in_archive(name, os.fsdecode(next(content, b"")[:_LONGEST_TARGET]))
    except InputError as error:
        return error


class _LimitedFile(RegionFile):
    def read(self, size: int = -1) -> bytes:
        if size > CHUNK:  # zipfile reads only the directory in one piece.
            self.region.allowance.limits.check("table_bytes", size, "the zip directory")
        return super().read(size)


def _chunks(archive: ZipFile, entry: ZipInfo) -> Iterator[bytes]:
    step = CHUNK if entry.compress_type in (_STORED, _DEFLATED) else _SMALL_STEP
    with _translated_errors(), cast(ZipExtFile, archive.open(entry)) as member:
        member.MIN_READ_SIZE = step
        while chunk := member.read1(step):
            yield chunk


@contextlib.contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise InputError(Code.UNSUPPORTED, f"zip: {error}") from None
    except (BadZipFile, OverflowError, ValueError, struct.error, *DECODING_ERRORS) as error:
        raise damaged(f"the zip archive is truncated or corrupt: {error}") from None
