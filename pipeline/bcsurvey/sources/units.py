"""The pieces of work that inputs are broken into. They are small and can be pickled."""

import os
from typing import NamedTuple

import msgspec


class Part(NamedTuple):
    """The members of an archive whose positions lie in a range. The format defines positions."""

    start: int = 0
    stop: int | None = None
    renamed: tuple[tuple[int, str], ...] = ()  # Position and name of those that repeat a name.
    file_size: int = 0  # The unit's own size is that of the part.
    share: int = 0  # Which of the `shares` it gets, when the range's members are dealt out.
    shares: int = 1
    with_licences: bool = False  # Whether to read those of the members too.


WHOLE = Part()


class Unit(msgspec.Struct, frozen=True, gc=False):
    """A file, or a part of one. Never store its `path` or `url`."""

    source: str
    key: str  # Empty if the file is the only input.
    origin: str  # The `source` of the input that it was found under.
    path: str  # Absolute, or a path in the file system of `url`.
    url: str | None  # The remote input as given, credentials and all.
    size: int
    stamp: str  # Changes whenever the file may have.
    skip: str | None = None  # Why it is not to be opened.
    part: Part | None = None
    version: str = ""  # Of a remote file, such as its ETag. No other version is read.
    selection: tuple[str, ...] = ()  # The sources in it that are to be read; by default, all.

    def __repr__(self) -> str:
        return f"Unit({self.source!r})"  # Dask logs the arguments of a task that fails.


class Folder(msgspec.Struct, frozen=True):
    """A folder that is yet to be listed. The fields shared with `Unit` mean the same."""

    source: str
    key: str
    origin: str
    path: str
    url: str | None
    covered: frozenset[str]  # Real paths that are read anyway, so links into them are not.
    excluded: frozenset[str]  # Real paths and URLs of folders to leave out.

    def __repr__(self) -> str:
        return f"Folder({self.source!r})"


def local_stamp(status: os.stat_result) -> str:
    # Copying tools and build systems restore the modification time; none can set the change time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
