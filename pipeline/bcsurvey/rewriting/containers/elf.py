"""ELF objects with embedded bitcode. Their machine code stays as it is."""

import struct

from bcsurvey.rewriting.containers.splices import (
    Descend,
    Splice,
    Splices,
    check_all_placed,
    spliced,
    within,
)
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.formats import elf, sections
from bcsurvey.sources.region import Region

_ET_REL = 1
_WIDEST_ALIGNMENT = 4096
# By class: an offset's format, and where e_shoff and sh_offset lie. sh_size follows sh_offset.
_FIELDS = {1: ("I", 32, 16), 2: ("Q", 40, 24)}


def write_object(data: bytes, file: Region, splices: Splices, descend: Descend) -> bytes:
    layout = elf.layout(file)
    if layout.e_type != _ET_REL:
        raise RefusedError("it is a linked program or library. Fix the objects that it was made of")
    headers = list(layout.headers)
    alignment = min(max(1, *(header.sh_addralign for header in headers), 8), _WIDEST_ALIGNMENT)
    contents, sizes, placed = [], {}, 0
    for index, header in enumerate(headers):
        name = sections.NAME.match(layout.names, header.sh_name)
        if not name or name[1].decode() not in sections.BITCODE or header.sh_type == elf.SHT_NOBITS:
            continue
        begin, end = header.sh_offset, header.sh_offset + header.sh_size
        if inner := within(splices, begin, header.sh_size):
            content = descend(data[begin:end], inner)
            padding = bytes((header.sh_size - len(content)) % alignment)  # For what follows.
            contents.append(Splice(begin, end, content + padding))
            sizes[index] = len(content)
            placed += len(inner)
    check_all_placed(placed, splices)

    def moved(offset: int) -> int:
        before = (each for each in contents if each.end <= offset)
        return offset + sum(len(each.content) - (each.end - each.begin) for each in before)

    result = bytearray(spliced(data, sorted(contents)))
    word, e_shoff_at, sh_offset_at = _FIELDS[layout.elf_class]
    struct.pack_into(layout.byte_order + word, result, e_shoff_at, moved(layout.e_shoff))
    first, stride = moved(layout.e_shoff) + sh_offset_at, len(layout.table) // len(headers)
    place = struct.Struct(layout.byte_order + 2 * word)
    for index, header in enumerate(headers):
        size = sizes.get(index, header.sh_size)
        place.pack_into(result, first + index * stride, moved(header.sh_offset), size)
    return bytes(result)
