"""Mach-O files, and the universal files that hold one for each architecture."""

import struct
from collections.abc import Iterator

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.formats.sections import BITCODE_PATHS, Section
from bcsurvey.sources.region import Member, Region

_BYTE_ORDERS = {
    b"\xce\xfa\xed\xfe": "<",
    b"\xcf\xfa\xed\xfe": "<",
    b"\xfe\xed\xfa\xce": ">",
    b"\xfe\xed\xfa\xcf": ">",
}
MAGICS = tuple(_BYTE_ORDERS)

_HEADER_SIZES = {0xFEEDFACE: 28, 0xFEEDFACF: 32}
# By command, LC_SEGMENT and LC_SEGMENT_64. Of the segment: nsects.
# Of a section: sectname, segname, size, offset.
_SEGMENTS = {0x1: ("48xI4x", "16s16s4xII24x"), 0x19: ("64xI4x", "16s16s8xQI28x")}
_COMMAND_HEADER_SIZE = 8
_SECTIONS = {(b"__LLVM", b"__bitcode"): ".llvmbc", (b"__WLLVM", b"__llvm_bc"): BITCODE_PATHS}

# By magic: cputype, offset, size.
_SLICES = {b"\xca\xfe\xba\xbe": ">I4xII4x", b"\xca\xfe\xba\xbf": ">I4xQQ8x"}
_FIRST_JAVA_VERSION = 43  # Class files have the same magic, and their version as the count.
_ARCHITECTURES = {7: "i386", 12: "arm", 0x1000007: "x86_64", 0x100000C: "arm64"}


def sections(file: Region) -> Iterator[Section]:
    order = _BYTE_ORDERS[file.peek(0, 4)]
    magic, count = file.unpack(order + "I12xI", 0, "the Mach-O header")
    offset = _HEADER_SIZES[magic]
    for _ in range(count):
        file.allowance.spend_member()
        kind, size = file.unpack(order + "II", offset, "a load command")
        if size < _COMMAND_HEADER_SIZE:
            raise damaged("a load command is shorter than its own header")
        if kind in _SEGMENTS:
            command = file.window(offset, size, "a load command")
            yield from _segment(file, command, *(order + layout for layout in _SEGMENTS[kind]))
        offset += size


def _segment(file: Region, command: Region, header: str, section: str) -> Iterator[Section]:
    (count,) = command.unpack(header, 0, "a segment")
    size = count * struct.calcsize(section)
    table = command.read(struct.calcsize(header), size, "a section table")
    for name, segment, size, offset in struct.iter_unpack(section, table):
        full_name = segment.rstrip(b"\0"), name.rstrip(b"\0")
        if elf_name := _SECTIONS.get(full_name):
            yield Section(elf_name, file.window(offset, size, "the bitcode section"))
        elif full_name == (b"__LLVM", b"__bundle") and file.peek(offset, 4) == b"xar!":
            cause = "Apple's linker put the bitcode in a xar bundle; scan the objects instead"
            raise InputError(Code.UNSUPPORTED, cause)


def is_universal(head: bytes) -> bool:
    return head[:4] in _SLICES and int.from_bytes(head[4:8]) < _FIRST_JAVA_VERSION


def slices(file: Region) -> Iterator[Member]:
    magic, count = file.unpack(">4sI", 0, "the universal header")
    layout = _SLICES[magic]
    table = file.read(8, count * struct.calcsize(layout), "the table of architectures")
    for position, (cpu, offset, size) in enumerate(struct.iter_unpack(layout, table)):
        name = _ARCHITECTURES.get(cpu, f"cpu-{cpu:x}")
        yield Member(position, name, size, file.window(offset, size, f"the slice for {name}"))
