"""The offload binaries in a host's bitcode, which are the bytes of `@llvm.embedded.object`.

LLVM writes such a constant as an array of 8-bit fields, which may start at any bit. So a binary is
found by its header, at each of eight shifts, and no record need be decoded.
"""

import re
import struct
from collections.abc import Iterator

from bcsurvey.sources.formats import offload
from bcsurvey.sources.limits import Allowance
from bcsurvey.sources.region import Member, Region

_HEADER_BYTES = struct.calcsize(offload.BINARY_HEADER)
_MAGIC = int.from_bytes(offload.BINARY_MAGIC, "little")
_WHOLE_BYTES = [(_MAGIC << shift).to_bytes(5, "little")[1:4] for shift in range(8)]  # By shift.
_VERSIONS = range(1, 256)


def members(module: bytes, allowance: Allowance) -> Iterator[Member]:
    end = 0
    for bit in sorted(_possible_starts(module)):
        header = _bytes_at(module, bit, _HEADER_BYTES)
        if bit >= end and len(header) == _HEADER_BYTES and header.startswith(offload.BINARY_MAGIC):
            version, size, _ = struct.unpack(offload.BINARY_HEADER, header)
            if version in _VERSIONS:
                binary = _bytes_at(module, bit, max(size, _HEADER_BYTES))
                yield from offload.members(Region.of_bytes(binary, allowance))
                end = bit + 8 * len(binary)


def _possible_starts(module: bytes) -> Iterator[int]:
    for shift, needle in enumerate(_WHOLE_BYTES):
        for found in re.compile(re.escape(needle)).finditer(module, 1):
            yield 8 * (found.start() - 1) + shift


def _bytes_at(module: bytes, bit: int, size: int) -> bytes:
    start, shift = divmod(bit, 8)
    spanned = module[start : start + size + 1]
    return (int.from_bytes(spanned, "little") >> shift).to_bytes(len(spanned), "little")[:size]
