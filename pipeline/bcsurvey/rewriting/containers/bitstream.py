"""Bitcode files: one module or several, bare or in a wrapper."""

import struct

from bcsurvey.bitcode.codes import BlockId
from bcsurvey.rewriting.containers.splices import (
    Splice,
    Splices,
    check_all_placed,
    spliced,
    within,
)
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.formats.bitstream import MAGIC

_BLOCK_HEADER = struct.Struct("<II")  # Abbreviation (2 bits) and block id (8); length in words.
_WRAPPED = struct.Struct("<II")  # Offset and size.
_WRAPPED_AT = 8
_WRAPPER_ALIGNMENT = 16  # Apple's archives rely on it.


def module_splice(file: bytes, offset: int, old: bytes | memoryview, new: bytes) -> Splice:
    """`old` and `new` are files of one module each. The old one's blocks lie at `offset`."""
    start = len(MAGIC)
    if file.startswith(old[start:], offset):
        return Splice(offset, offset + len(old) - start, new[start:])
    # Its string table is shared. One that has grown comes along, and serves those before it too.
    old_end, new_end = _module_end(old), _module_end(new)
    if not file.startswith(old[start:old_end], offset):
        raise RefusedError("it changed while it was being read")
    is_table_same = old[old_end:] == new[new_end:]
    return Splice(offset, offset + old_end - start, new[start : new_end if is_table_same else None])


def _module_end(data: bytes | memoryview) -> int:
    end, block = len(MAGIC), None
    while block != BlockId.MODULE:
        word, length = _BLOCK_HEADER.unpack_from(data, end)
        end, block = end + _BLOCK_HEADER.size + 4 * length, word >> 2 & 0xFF
    return end


def write_wrapper(data: bytes, splices: Splices) -> bytes:
    start, size = _WRAPPED.unpack_from(data, _WRAPPED_AT)
    inner = within(splices, start, size)
    check_all_placed(len(inner), splices)
    wrapped = spliced(data[start : start + size], inner)
    head = bytearray(data[:start])
    _WRAPPED.pack_into(head, _WRAPPED_AT, start, len(wrapped))
    padding = bytes((size - len(wrapped)) % _WRAPPER_ALIGNMENT)
    return b"".join((head, wrapped, padding, data[start + size :]))
