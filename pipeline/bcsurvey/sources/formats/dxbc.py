"""DirectX shader containers, whose DXIL part is bitcode in the format of LLVM 3.7."""

import struct
from collections.abc import Iterator

from bcsurvey.sources.formats.sections import Section
from bcsurvey.sources.region import Region

MAGIC = b"DXBC"

_HEADER = "<28xI"  # The count of parts; their offsets follow.
_PART_HEADER = "<4sI"  # Name and size.
_BITCODE_HEADER_OFFSET = 8  # In the part's data. The bitcode's offset counts from here.


def sections(file: Region) -> Iterator[Section]:
    (count,) = file.unpack(_HEADER, 0, "the DXBC header")
    table = file.read(struct.calcsize(_HEADER), 4 * count, "the table of parts")
    parts = {}
    for (offset,) in struct.iter_unpack("<I", table):
        file.allowance.spend_member()
        name, size = file.unpack(_PART_HEADER, offset, "a part")
        if name in (b"ILDB", b"DXIL"):
            parts[name] = file.window(offset + struct.calcsize(_PART_HEADER), size, "a part")
    # ILDB is the same shader before its debug info was stripped.
    if part := parts.get(b"ILDB") or parts.get(b"DXIL"):
        offset, size = part.unpack("<8xII", _BITCODE_HEADER_OFFSET, "the DXIL header")
        bitcode = part.window(_BITCODE_HEADER_OFFSET + offset, size, "the DXIL bitcode")
        yield Section(".llvmbc", bitcode)
