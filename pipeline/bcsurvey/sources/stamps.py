"""Tells whether a local file may have changed, without reading more than its start."""

import contextlib
import os
from pathlib import Path

import xxhash

from bcsurvey.sources.faults import FileLimitError, InputError
from bcsurvey.sources.files import LocalFile
from bcsurvey.sources.formats import ar
from bcsurvey.sources.limits import Allowance, Limits


def local_stamp(path: str, status: os.stat_result) -> str:
    stamp = _times(status)
    try:
        if _is_thin_archive(path):
            stamp += ":" + _members_digest(path)
    except OSError:
        stamp += ":unreadable"
    return stamp


def _times(status: os.stat_result) -> str:
    # Copying tools and build systems restore the modification time; none can set the change time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _is_thin_archive(path: str) -> bool:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(descriptor, len(ar.THIN_MAGIC)) == ar.THIN_MAGIC
    finally:
        os.close(descriptor)


def _members_digest(path: str) -> str:
    digest = xxhash.xxh3_64()
    with (
        contextlib.suppress(InputError, FileLimitError),
        LocalFile(path, Allowance(Limits())) as archive,
    ):
        for entry in ar.entries(archive):
            with contextlib.suppress(OSError):
                digest.update(_times((Path(path).parent / entry.name).stat()).encode())
            digest.update(b"\n")
    return digest.hexdigest()
