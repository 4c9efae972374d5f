"""WebAssembly objects and programs, which keep bitcode in a custom section."""

from collections.abc import Iterator

from bcsurvey.sources.formats.sections import Section
from bcsurvey.sources.region import Region

MAGIC = b"\0asm"

_HEADER_SIZE = 8
_CUSTOM_SECTION = b"\0"
_BITCODE_NAME = b".llvmbc"


def sections(file: Region) -> Iterator[Section]:
    offset = _HEADER_SIZE
    while kind := file.peek(offset, 1):
        file.allowance.spend_member()
        size, offset = file.leb128(offset + 1)
        section = file.window(offset, size, "a section")
        offset += size
        if kind == _CUSTOM_SECTION:
            length, start = section.leb128(0)
            if length == len(_BITCODE_NAME) and section.peek(start, length) == _BITCODE_NAME:
                start += length
                yield Section(".llvmbc", section.window(start, size - start, "the bitcode section"))
