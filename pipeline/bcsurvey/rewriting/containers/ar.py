"""`ar` archives. Their symbols stay as they are, so an index needs only its offsets moved."""

import itertools
from collections.abc import Mapping

import numpy as np

from bcsurvey.rewriting.containers.splices import Descend, Splices, check_all_placed, within
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.formats import ar
from bcsurvey.sources.region import Region

_HEADER_SIZE = 60
_SIZE_FIELD = slice(48, 58)


def write_archive(data: bytes, file: Region, splices: Splices, descend: Descend) -> bytes:
    headers = list(ar.headers(file))
    ends = [*(header.position for header in headers[1:]), len(data)]
    members, placed = [], 0
    for header, end in zip(headers, ends, strict=True):
        inner = within(splices, header.start, header.size)
        placed += len(inner)
        content = data[header.start : header.start + header.size] if inner else None
        members.append(
            data[header.position : end]
            if content is None
            else _member(data[header.position : header.start], descend(content, inner))
        )
    check_all_placed(placed, splices)
    positions = itertools.accumulate(map(len, members), initial=len(ar.MAGIC))
    moved = dict(zip((header.position for header in headers), positions, strict=False))
    for index, header in enumerate(headers):
        if header.is_table:
            is_second = index > 0 and headers[index - 1].name == header.name
            members[index] = _with_offsets(members[index], header, is_second, moved)
    return b"".join((ar.MAGIC, *members))


def _member(head: bytes, content: bytes) -> bytes:
    """`head` is the header, and in BSD's format the name."""
    size = len(head) - _HEADER_SIZE + len(content)
    fields = bytearray(head)
    fields[_SIZE_FIELD] = b"%-10d" % size
    return b"".join((fields, content, b"\n" * (size % 2)))


def _with_offsets(
    table: bytes, header: ar.Header, is_second: bool, moved: Mapping[int, int]
) -> bytes:
    changed = bytearray(table)
    content = memoryview(changed)[header.start - header.position :][: header.size]
    try:
        offsets = _offsets(content, header.name, is_second)
        offsets[:] = [moved[offset] for offset in offsets.tolist()]
    except (KeyError, ValueError):
        raise RefusedError("its symbol index is damaged. `llvm-ranlib` makes a new one") from None
    except OverflowError:
        raise RefusedError("it would outgrow the 4 GB that its symbol index can address") from None
    return bytes(changed)


def _offsets(content: memoryview, name: str, is_second: bool) -> np.ndarray:
    """A view of the members' positions in a table."""
    if name.startswith("__.SYMDEF"):  # BSD: the size in bytes, and then pairs of name and position.
        word = np.dtype("<u8" if "_64" in name else "<u4")
        if int(np.frombuffer(content, word, 1)[0]) > len(content):
            word = word.newbyteorder()
        size = int(np.frombuffer(content, word, 1)[0])
        return np.frombuffer(content, word, size // word.itemsize, word.itemsize)[1::2]
    if name not in ("/", "/SYM64/"):  # The others name no positions.
        return np.empty(0, np.uint32)
    # Microsoft adds a second table, which lists each member once.
    word = np.dtype(">u8" if name == "/SYM64/" else "<u4" if is_second else ">u4")
    return np.frombuffer(content, word, int(np.frombuffer(content, word, 1)[0]), word.itemsize)
