"""Apple's Metal libraries, which hold a module for each function."""

import itertools
import os
from collections.abc import Iterator

from bcsurvey.sources.faults import damaged
from bcsurvey.sources.region import Member, Region

MAGIC = b"MTLB"

_HEADER = "<24xQ40xQQ"  # The function list's offset; the bitcode's offset and size.
_WORD = 4  # The size of a count, of a function's length and of a tag's name.
_TAG_HEADER = 6


def members(file: Region) -> Iterator[Member]:
    """A member runs up to the next, so that bitcode which no function names is read too."""
    functions, offset, size = file.unpack(_HEADER, 0, "the Metal library's header")
    bitcode = file.window(offset, size, "the library's bitcode")
    names = {0: "library"} if size else {}
    names |= _functions(file, functions)
    for start, stop in itertools.pairwise([*sorted(names), size]):
        content = bitcode.window(start, stop - start, f"the function {names[start]!r}")
        yield Member(start, names[start], content.size, content, is_module=True)


def _functions(file: Region, offset: int) -> Iterator[tuple[int, str]]:
    """The offset of each in the bitcode, and its name."""
    (count,) = file.unpack("<I", offset, "the list of functions")
    offset += _WORD
    for _ in range(count):
        (length,) = file.unpack("<I", offset, "the list of functions")
        tags = dict(_tags(file.window(offset + _WORD, length - _WORD, "a function's tags")))
        if b"NAME" not in tags or b"OFFT" not in tags:
            raise damaged("a function of the Metal library lacks its name or its offset")
        (start,) = tags[b"OFFT"].unpack("<16xQ", 0, "a function's offset")
        name = tags[b"NAME"].peek(0, tags[b"NAME"].size).partition(b"\0")[0]
        yield start, os.fsdecode(name)
        offset += length


def _tags(function: Region) -> Iterator[tuple[bytes, Region]]:
    offset = 0
    while (name := function.read(offset, _WORD, "a function's tags")) != b"ENDT":
        function.allowance.spend_member()
        (size,) = function.unpack("<H", offset + _WORD, "a function's tags")
        yield name, function.window(offset + _TAG_HEADER, size, "a function's tags")
        offset += _TAG_HEADER + size
