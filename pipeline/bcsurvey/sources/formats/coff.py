"""COFF objects, `/bigobj` ones, and the PE images linked from them."""

import struct
from collections.abc import Iterator

from bcsurvey.sources.region import Region

# i386, ARM, ARMNT, AMD64, ARM64EC, ARM64X and ARM64.
_MACHINES = {0x14C, 0x1C0, 0x1C4, 0x8664, 0xA641, 0xA64E, 0xAA64}
_BIGOBJ_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_IMAGE_MAGIC, _PE_SIGNATURE = b"MZ", b"PE\0\0"
# NumberOfSections, PointerToSymbolTable, NumberOfSymbols; in the first, SizeOfOptionalHeader.
_HEADER, _BIGOBJ_HEADER = "<2xH4xIIH2x", "<44xIII"
_SYMBOL_SIZE, _BIGOBJ_SYMBOL_SIZE = 18, 20
_SECTION = struct.Struct("<8sI4xII16x")  # Name, VirtualSize, SizeOfRawData, PointerToRawData.
_BITCODE_NAMES = (b".llvmbc\0", b".llvm.lto\0")


def is_coff(head: bytes) -> bool:
    # An object has no magic: only a machine, no optional header, and then a section's name.
    is_object = (
        int.from_bytes(head[:2], "little") in _MACHINES
        and head[16:18] == b"\0\0"
        and head[20:21] in (b".", b"/")
    )
    return is_object or _is_bigobj(head) or _image_header(head) > 0


def sections(file: Region) -> Iterator[Region]:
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
            name = file.peek(strings + int(digits), max(map(len, _BITCODE_NAMES)))
        if name.startswith(_BITCODE_NAMES):
            yield file.window(offset, min(size, used_size or size), "the bitcode section")


def _is_bigobj(head: bytes) -> bool:
    return head.startswith(b"\0\0\xff\xff") and head[12:28] == _BIGOBJ_CLASS


def _image_header(head: bytes) -> int:
    """Where the COFF header of a PE image starts; 0 in any other file."""
    offset = int.from_bytes(head[0x3C:0x40], "little")
    is_image = head.startswith(_IMAGE_MAGIC) and head.startswith(_PE_SIGNATURE, offset)
    return offset + len(_PE_SIGNATURE) if is_image else 0
