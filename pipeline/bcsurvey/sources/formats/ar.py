"""`ar` archives, such as `.a`, `.lib` and `.rlib`: GNU, BSD, Microsoft and thin ones."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bcsurvey.sources.faults import InputError, damaged, unreadable
from bcsurvey.sources.files import LocalFile
from bcsurvey.sources.region import Member, Region
from bcsurvey.sources.units import Part

MAGIC = b"!<arch>\n"
THIN_MAGIC = b"!<thin>\n"

_HEADER_SIZE = 60
_HEADER = re.compile(rb"(.{16}).{32}(?=.{10}`\n) *(\d+) *`\n", re.DOTALL)  # Name and size.
_NAME_TABLE = b"//"
_SYMBOL_TABLES = (b"/", b"/SYM64/", b"/<ECSYMBOLS>/", b"/<XFGHASHMAP>/", b"/<HYBRIDMAP>/")
_BSD_SYMBOL_TABLE = "__.SYMDEF"
_GNU_LONG_NAME = re.compile(rb"/(\d+)(?::(\d+))? */?")  # Its offset in the table; the origin.
_BSD_LONG_NAME = re.compile(rb"#1/(\d+)")  # Its length: it precedes the data.
_LONGEST_NAME = 4096
_TABLE_ENTRY = re.compile(rb"([^\0\n]{0,%d}?)/?[\0\n]" % _LONGEST_NAME)


class Header(NamedTuple):
    position: int
    name: str
    start: int  # Of the data, unless the archive is thin.
    size: int
    origin: int | None  # In a thin archive: `name` is an archive, and this a position in it.
    is_table: bool = False  # Of symbols or of names, and so no member.


def members(file: Region, part: Part) -> Iterator[Member]:
    for header in _member_headers(file, part.start):
        content = file.window(header.start, header.size, f"the member {header.name!r}")
        yield Member(header.position, header.name, header.size, content)


def thin_members(file: Region, path: str) -> Iterator[Member]:
    """The files that the thin archive at `path` names."""
    for header in _member_headers(file, 0):
        member_path = Path(path).parent / header.name
        try:
            if not stat.S_ISREG(member_path.stat().st_mode):  # Merely opening a device may act.
                raise OSError("not a regular file")
            with LocalFile(str(member_path), file.allowance) as content:
                if header.origin is None:
                    yield Member(header.position, header.name, header.size, content)
                else:
                    yield _nested_member(content, header, header.origin)
        except OSError as error:
            yield Member(header.position, header.name, header.size, unreadable(error))
        except InputError as error:
            yield Member(header.position, header.name, header.size, error)


def headers(file: Region, start: int = 0) -> Iterator[Header]:
    """Those of the tables, and of the members from the position `start` on."""
    is_thin = file.peek(0, len(MAGIC)) == THIN_MAGIC
    names, has_members = b"", False
    position = len(MAGIC)
    while line := file.peek(position, _HEADER_SIZE):
        if not (fields := _HEADER.fullmatch(line)):
            raise damaged(f"the ar header at byte {position} is truncated or corrupt")
        name, size = fields[1].rstrip(), int(fields[2])
        data = position + _HEADER_SIZE
        file.allowance.spend_member()
        if name == _NAME_TABLE:
            if has_members:
                raise damaged(f"the table of names at byte {position} follows a member")
            names = file.read(data, size, "the table of member names")
        if name == _NAME_TABLE or name in _SYMBOL_TABLES:
            yield Header(position, name.decode(), data, size, None, is_table=True)
        else:
            if position < start:  # The tables come first, and have been read.
                position = start
                continue
            has_members = True
            header = _header(file, position, name, size, names)
            yield (
                header._replace(is_table=True)
                if header.name.startswith(_BSD_SYMBOL_TABLE)
                else header
            )
            size = 0 if is_thin else size
        if size:
            file.read(data + size - 1, 1, f"the member at byte {position}")
        position = data + size + size % 2


def _member_headers(file: Region, start: int) -> Iterator[Header]:
    return (header for header in headers(file, start) if not header.is_table)


def _header(file: Region, position: int, name: bytes, size: int, names: bytes) -> Header:
    start, origin = position + _HEADER_SIZE, None
    if reference := _GNU_LONG_NAME.fullmatch(name):
        if not (found := _TABLE_ENTRY.match(names, int(reference[1]))):
            raise damaged(f"the name of the member at byte {position} is not in the table")
        name, origin = found[1], int(reference[2]) if reference[2] else None
    elif reference := _BSD_LONG_NAME.fullmatch(name):
        if (length := int(reference[1])) > min(size, _LONGEST_NAME):
            raise damaged(f"the name of the member at byte {position} is too long")
        name = file.read(start, length, "a member's name")
        start, size = start + length, size - length
    else:
        name = name.removesuffix(b"/")
    return Header(position, os.fsdecode(name.partition(b"\0")[0]), start, size, origin)


def _nested_member(archive: Region, header: Header, origin: int) -> Member:
    """GNU ar adds an ordinary archive to a thin one member by member."""
    for member in members(archive, Part(origin)):
        return member._replace(position=header.position, name=f"{header.name}({member.name})")
    raise damaged(f"it has no member at byte {origin}")
