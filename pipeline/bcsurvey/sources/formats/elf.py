"""ELF objects, executables and shared libraries, of either width and byte order."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.formats.sections import NAME, Section
from bcsurvey.sources.region import Region

MAGIC = b"\x7fELF"

_BYTE_ORDERS = {1: "<", 2: ">"}
# By class: e_type, e_shoff, e_shnum and e_shstrndx; and the fields of `SectionHeader`.
_LAYOUTS = {1: ("16xH14xI12xHH", "III4xIII4xI4x"), 2: ("16xH22xQ12xHH", "IIQ8xQQI4xQ8x")}
_SHN_XINDEX = 0xFFFF
SHT_NOBITS = 8
_SHF_COMPRESSED = 0x800


class SectionHeader(NamedTuple):
    sh_name: int
    sh_type: int
    sh_flags: int
    sh_offset: int
    sh_size: int
    sh_link: int
    sh_addralign: int


class Layout(NamedTuple):
    byte_order: str  # As `struct` writes it.
    elf_class: int  # 1 for 32 bits, 2 for 64.
    e_type: int
    e_shoff: int
    table: bytes = b""
    names: bytes = b""

    @property
    def headers(self) -> Iterator[SectionHeader]:
        return map(SectionHeader._make, self.rows)

    @property
    def rows(self) -> Iterator[tuple[int, ...]]:
        """The same as plain tuples, which are far quicker to pass over."""
        return struct.iter_unpack(self.byte_order + _LAYOUTS[self.elf_class][1], self.table)


def layout(file: Region) -> Layout:
    width, byte_order = file.unpack("4xBB", 0, "the ELF header")
    if width not in _LAYOUTS or byte_order not in _BYTE_ORDERS:
        raise damaged("the ELF header names no known class and byte order")
    order = _BYTE_ORDERS[byte_order]
    header, section = (order + fields for fields in _LAYOUTS[width])
    kind, start, count, names_index = file.unpack(header, 0, "the ELF header")
    if start == 0:
        return Layout(order, width, kind, start)
    if count == 0 or names_index == _SHN_XINDEX:  # Too large for the header, so in section 0.
        first = SectionHeader(*file.unpack(section, start, "the section table"))
        count = count or first.sh_size
        names_index = first.sh_link if names_index == _SHN_XINDEX else names_index
    if names_index >= count:
        raise damaged("the section that should hold the section names does not exist")
    stride = struct.calcsize(section)
    table = file.read(start, count * stride, "the section table")
    strings = SectionHeader(*struct.unpack_from(section, table, names_index * stride))
    names = file.read(strings.sh_offset, strings.sh_size, "the table of section names")
    return Layout(order, width, kind, start, table, names)


def sections(file: Region) -> Iterator[Section]:
    elf = layout(file)
    wanted = {match.start(): match[1].decode() for match in NAME.finditer(elf.names)}
    rows = [row for row in elf.rows if row[0] in wanted] if wanted else []
    for header in map(SectionHeader._make, rows):
        if header.sh_type != SHT_NOBITS:
            file.allowance.spend_member()
            if header.sh_flags & _SHF_COMPRESSED:
                remedy = "undo that with `llvm-objcopy --compress-sections=.llvm*=none`"
                raise InputError(Code.UNSUPPORTED, f"the bitcode section is compressed; {remedy}")
            content = file.window(header.sh_offset, header.sh_size, "the bitcode section")
            yield Section(wanted[header.sh_name], content)
