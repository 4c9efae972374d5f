"""WebAssembly objects and programs, which keep bitcode in a custom section."""

from collections.abc import Iterator

from bcsurvey.sources.faults import damaged
from bcsurvey.sources.region import Region

MAGIC = b"\0asm"

_HEADER_SIZE = 8
_CUSTOM_SECTION = b"\0"
_BITCODE_NAME = b".llvmbc"
_LONGEST_LEB128 = 5


def sections(file: Region) -> Iterator[Region]:
    offset = _HEADER_SIZE
    while kind := file.peek(offset, 1):
        file.allowance.spend_member()
        size, offset = _leb128(file, offset + 1)
        section = file.window(offset, size, "a section")
        offset += size
        if kind == _CUSTOM_SECTION:
            length, start = _leb128(section, 0)
            if length == len(_BITCODE_NAME) and section.peek(start, length) == _BITCODE_NAME:
                yield section.window(start + length, size - start - length, "the bitcode section")


def _leb128(region: Region, offset: int) -> tuple[int, int]:
    """A number, and the offset after it."""
    value = 0
    for index, byte in enumerate(region.peek(offset, _LONGEST_LEB128)):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, offset + index + 1
    raise damaged("a length has no end: the file is truncated or corrupt")
