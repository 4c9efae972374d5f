"""AIX's big archives, whose members are a linked list."""

import os
import struct
from collections.abc import Iterator

from bcsurvey.sources.faults import damaged
from bcsurvey.sources.region import Member, Region

MAGIC = b"<bigaf>\n"

_HEADER = "68x20s20s20x"  # The offsets of the first member and of the last.
_MEMBER_HEADER = "20s20s68x4s"  # Size, the next member's offset, and the length of the name.
_END_OF_HEADER = b"`\n"


def members(file: Region) -> Iterator[Member]:
    position, last = _numbers(file, _HEADER, 0)
    seen, room = set(), file.size
    while position or last:
        file.allowance.spend_member()
        size, following, length = _numbers(file, _MEMBER_HEADER, position)
        start = position + struct.calcsize(_MEMBER_HEADER)
        name = os.fsdecode(file.read(start, length, "a member's name"))
        start += length + length % 2
        if file.peek(start, len(_END_OF_HEADER)) != _END_OF_HEADER:
            raise damaged(f"the ar header at byte {position} is truncated or corrupt")
        content = file.window(start + len(_END_OF_HEADER), size, f"the member {name!r}")
        if position in seen or (room := room - size) < 0:
            raise damaged(f"the member at byte {position} overlaps an earlier one")
        seen.add(position)
        yield Member(position, name, size, content)
        if position == last:
            return
        position = following


def _numbers(file: Region, layout: str, offset: int) -> list[int]:
    fields = [field.strip() for field in file.unpack(layout, offset, "an ar header")]
    if not all(map(bytes.isdigit, fields)):
        raise damaged(f"the ar header at byte {offset} is truncated or corrupt")
    return list(map(int, fields))
