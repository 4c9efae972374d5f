"""Ranges of a file, and the bytes that take their place."""

import bisect
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bcsurvey.rewriting.errors import RefusedError


class Splice(NamedTuple):
    begin: int
    end: int
    content: bytes


Splices = Sequence[Splice]
"""In order, and apart."""

Descend = Callable[[bytes, Splices], bytes]
"""Rewrites a part of a container, which may be a container itself."""


def spliced(data: bytes, splices: Splices) -> bytes:
    view, pieces, kept = memoryview(data), list[bytes | memoryview](), 0
    for begin, end, content in splices:
        pieces += view[kept:begin], content
        kept = end
    return b"".join((*pieces, view[kept:]))


def within(splices: Splices, begin: int, size: int) -> Splices:
    """Those in a part of the file, counted from its start."""
    first, last = (
        bisect.bisect_left(splices, at, key=lambda each: each.begin) for at in (begin, begin + size)
    )
    return [
        Splice(each.begin - begin, each.end - begin, each.content) for each in splices[first:last]
    ]


def check_all_placed(placed: int, splices: Splices) -> None:
    if placed != len(splices):
        raise RefusedError("it holds bitcode in a place that cannot be written back")
