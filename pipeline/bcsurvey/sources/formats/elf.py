"""ELF objects, executables and shared libraries, of either width and byte order."""

import re
import struct
from collections.abc import Iterator

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.region import Region

MAGIC = b"\x7fELF"

_BITCODE_NAME = re.compile(rb"\.llvm(?:bc|\.lto)\0")
_BYTE_ORDERS = {1: "<", 2: ">"}
# By class. Of the file: e_shoff, e_shnum, e_shstrndx.
# Of a section: sh_name, sh_type, sh_flags, sh_offset, sh_size, sh_link.
_LAYOUTS = {1: ("32xI12xHH", "III4xIII12x"), 2: ("40xQ12xHH", "IIQ8xQQI20x")}
_SHN_XINDEX = 0xFFFF
_SHT_NOBITS = 8
_SHF_COMPRESSED = 0x800


def sections(file: Region) -> Iterator[Region]:
    width, byte_order = file.unpack("4xBB", 0, "the ELF header")
    if width not in _LAYOUTS or byte_order not in _BYTE_ORDERS:
        raise damaged("the ELF header names no known class and byte order")
    header, section = (_BYTE_ORDERS[byte_order] + layout for layout in _LAYOUTS[width])
    start, count, names_index = file.unpack(header, 0, "the ELF header")
    if start == 0:
        return
    if count == 0 or names_index == _SHN_XINDEX:  # Too large for the header, so in section 0.
        *_, size, link = file.unpack(section, start, "the section table")
        count = count or size
        names_index = link if names_index == _SHN_XINDEX else names_index
    if names_index >= count:
        raise damaged("the section that should hold the section names does not exist")
    stride = struct.calcsize(section)
    table = file.read(start, count * stride, "the section table")
    *_, offset, size, _ = struct.unpack_from(section, table, names_index * stride)
    names = file.read(offset, size, "the table of section names")
    wanted = {match.start() for match in _BITCODE_NAME.finditer(names)}
    if not wanted:
        return
    for name, kind, flags, offset, size, _ in struct.iter_unpack(section, table):
        if name in wanted and kind != _SHT_NOBITS:
            if flags & _SHF_COMPRESSED:
                remedy = "undo that with `llvm-objcopy --compress-sections=.llvm*=none`"
                raise InputError(Code.UNSUPPORTED, f"the bitcode section is compressed; {remedy}")
            yield file.window(offset, size, "the bitcode section")
