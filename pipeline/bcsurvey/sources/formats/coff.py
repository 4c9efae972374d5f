"""COFF objects, `/bigobj` ones, and the PE images linked from them."""

import re
import struct
from collections.abc import Iterator

from bcsurvey.sources.faults import damaged
from bcsurvey.sources.formats.sections import LONGEST_NAME, NAME, Section
from bcsurvey.sources.region import Region

_BIGOBJ_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_IMAGE_MAGIC, _PE_SIGNATURE = b"MZ", b"PE\0\0"
# NumberOfSections, PointerToSymbolTable, NumberOfSymbols; in the first, SizeOfOptionalHeader.
_HEADER, _BIGOBJ_HEADER = "<2xH4xIIH2x", "<44xIII"
_SYMBOL_SIZE, _BIGOBJ_SYMBOL_SIZE = 18, 20
_SECTION = struct.Struct("<8sI4xII16x")  # Name, VirtualSize, SizeOfRawData, PointerToRawData.
_SECTION_NAME = re.compile(rb"[./][!-~]+\0*")
_CUT_NAMES = {b".llvm.of": b".llvm.offloading", b".hip_fat": b".hip_fatbin"}  # In an image.
_XCOFF_MAGIC = b"\x01\xdf"  # AIX's objects, whose header is the same but big-endian.


def is_coff(head: bytes) -> bool:
    return _is_object(head) or _is_bigobj(head) or _image_header(head) > 0


def sections(file: Region) -> Iterator[Section]:
    head = file.peek(0, 512)
    if _is_bigobj(head):
        count, symbols, symbol_count = file.unpack(_BIGOBJ_HEADER, 0, "the COFF header")
        start = struct.calcsize(_BIGOBJ_HEADER)
        strings = symbols + symbol_count * _BIGOBJ_SYMBOL_SIZE
    else:
        start = _image_header(head)
        count, symbols, symbol_count, optional = file.unpack(_HEADER, start, "the COFF header")
        start += struct.calcsize(_HEADER) + optional
        strings = symbols + symbol_count * _SYMBOL_SIZE
    table = file.read(start, count * _SECTION.size, "the section table")
    for name, used_size, size, offset in _SECTION.iter_unpack(table):
        if name.startswith(b"/") and (digits := name[1:].rstrip(b"\0")).isdigit():
            name = file.peek(strings + int(digits), LONGEST_NAME)
            if len(name) < LONGEST_NAME and b"\0" not in name:
                raise damaged("a section's name has no end: the file is truncated or corrupt")
        if found := NAME.match(_CUT_NAMES.get(name, name) + b"\0"):
            file.allowance.spend_member()
            content = file.window(offset, min(size, used_size or size), "the bitcode section")
            yield Section(found[1].decode(), content)


def _is_object(head: bytes) -> bool:
    """It has no magic, and machines keep being added, so it is told by a header that adds up."""
    start = struct.calcsize(_HEADER)
    if len(head) < start + _SECTION.size or head.startswith(_XCOFF_MAGIC):
        return False
    count, symbols, _, optional = struct.unpack_from(_HEADER, head)
    name, _, _, data = _SECTION.unpack_from(head, start)
    if optional or not count or not _SECTION_NAME.fullmatch(name):
        return False
    return all(offset == 0 or offset >= start + count * _SECTION.size for offset in (symbols, data))


def _is_bigobj(head: bytes) -> bool:
    return head.startswith(b"\0\0\xff\xff") and head[12:28] == _BIGOBJ_CLASS


def _image_header(head: bytes) -> int:
    """Where the COFF header of a PE image starts; 0 in any other file."""
    offset = int.from_bytes(head[0x3C:0x40], "little")
    is_image = head.startswith(_IMAGE_MAGIC) and head.startswith(_PE_SIGNATURE, offset)
    return offset + len(_PE_SIGNATURE) if is_image else 0
