"""Cuts bitcode into modules by the lengths of its top-level blocks.

It follows LLVM's `getBitcodeFileContents`, and also accepts whole files joined, as linkers do.
"""

import struct
from collections.abc import Generator, Iterator
from typing import NamedTuple

from bcsurvey.sources.faults import Code, InputError
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.region import Region

MAGIC = b"BC\xc0\xde"
WRAPPER_MAGIC = b"\xde\xc0\x17\x0b"
_MAGIC_STARTS = MAGIC[0], WRAPPER_MAGIC[0]

_MODULE, _IDENTIFICATION, _STRTAB, _SYMTAB = 8, 13, 23, 25
_ENTER_SUBBLOCK = 1
_BLOCK_HEADER = struct.Struct("<II")  # Abbreviation (2 bits) and block id (8); length in words.
_TRAILING_BYTES = 8  # LLVM ignores so many, since Apple's `ar` pads its members.
_AS_WRITTEN = ([_IDENTIFICATION, _MODULE, _SYMTAB, _STRTAB], [_IDENTIFICATION, _MODULE, _STRTAB])
_EMBEDDED_OBJECT = b"llvm.embedded.object"
_MOST_AT_ONCE = 32 << 20  # More may be many modules joined, which need not be in memory together.

_Blocks = tuple[bytes, bytes, int | None]  # Identification, module, and their offset in the file.


class CutModule(NamedTuple):
    data: bytes  # A bitcode file of its own.
    offset: int | None  # As in `ModuleBytes`.


def is_plain_module(data: bytes, limits: Limits) -> bool:
    """Whether it is one module just as LLVM writes it, with no other embedded.

    `modules` would give the same bytes, but it copies the blocks and takes far more calls.
    """
    if not data.startswith(MAGIC) or len(data) > limits.module_bytes:
        return False
    blocks, last, end = _top_blocks(data)
    return end == len(data) and blocks in _AS_WRITTEN and data.find(_EMBEDDED_OBJECT, last) < 0


def plain_module(region: Region) -> CutModule | None:
    """The region itself, if it is such a module."""
    limits = region.allowance.limits
    if region.size > min(_MOST_AT_ONCE, limits.module_bytes):
        return None
    if not is_plain_module(data := region.peek(0, region.size), limits) or len(data) < region.size:
        return None
    region.allowance.spend_member()
    return CutModule(data, region.in_file(len(MAGIC)))


def embeds_objects(module: bytes) -> bool:
    """Whether its string table, which comes last, names the global that holds GPU code."""
    _, last, _ = _top_blocks(module)
    return module.find(_EMBEDDED_OBJECT, last) >= 0


def _top_blocks(data: bytes) -> tuple[list[int], int, int]:
    """Their ids, and where the last one starts and ends."""
    blocks: list[int] = []
    last = end = len(MAGIC)
    latest = len(data) - _BLOCK_HEADER.size
    while end <= latest and data[end] & 3 == _ENTER_SUBBLOCK:
        word, length = _BLOCK_HEADER.unpack_from(data, end)
        blocks.append(word >> 2 & 0xFF)
        last, end = end, end + _BLOCK_HEADER.size + 4 * length
    return blocks, last, end


def modules(region: Region, is_wrapped: bool = False) -> Iterator[CutModule]:
    offset = 0
    while head := region.peek(offset, _TRAILING_BYTES + 1):
        if head.startswith(MAGIC):
            offset = yield from _file(region, offset + len(MAGIC))
        elif head.startswith(WRAPPER_MAGIC) and not is_wrapped:
            start, size = region.unpack("<8xII4x", offset, "the bitcode wrapper")
            if start < struct.calcsize("<8xII4x"):
                raise _damaged("the wrapper's offset points into its header")
            yield from modules(region.window(offset + start, size, "the wrapped bitcode"), True)
            offset += start + size
        elif head[0] == 0:
            offset = region.after_zeros(offset)
        elif offset and len(head) <= _TRAILING_BYTES and head[0] not in _MAGIC_STARTS:
            return
        else:
            raise _damaged(f"what lies at byte {offset} is neither a block nor a bitcode file")


def _file(region: Region, offset: int) -> Generator[CutModule, None, int]:
    """The modules that follow one magic number, and then the offset at which they end."""
    waiting: list[_Blocks] = []  # A string table serves all earlier modules that lack one.
    identification = symtab = b""
    held = count = 0
    head = region.peek(offset, _BLOCK_HEADER.size)
    while head and head[0] & 3 == _ENTER_SUBBLOCK:
        word, length = _BLOCK_HEADER.unpack(head.ljust(_BLOCK_HEADER.size, b"\0"))
        block_id, size = word >> 2 & 0xFF, _BLOCK_HEADER.size + 4 * length
        held += size
        block = _block(region, offset, size, held)
        offset += size
        # At the end of compressed data this verifies its checksum, before the module is given.
        head = region.peek(offset, _BLOCK_HEADER.size)
        if block_id == _IDENTIFICATION:
            identification = block
        elif block_id == _MODULE:
            region.allowance.spend_member()
            start = region.in_file(offset - size - len(identification))
            waiting.append((identification, block, start))
            identification = b""
            count += 1
        elif block_id == _SYMTAB:
            symtab = block
        elif block_id == _STRTAB:
            yield from _completed(waiting, symtab + block if len(waiting) == 1 else block)
            symtab, held = b"", 0
    if identification or not count:
        raise _damaged("a module block is missing: the bitcode is truncated or corrupt")
    if symtab:
        raise _damaged("the string table is missing: the bitcode is truncated or corrupt")
    yield from _completed(waiting, b"")
    return offset


def _block(region: Region, offset: int, size: int, held: int) -> bytes:
    if offset + size <= region.size:
        region.allowance.limits.check("module_bytes", len(MAGIC) + held, "the module")
        if len(block := region.peek(offset, size)) == size:
            return block
    raise _damaged(f"the block at byte {offset} has no end: the bitcode is truncated or corrupt")


def _completed(waiting: list[_Blocks], tables: bytes) -> Iterator[CutModule]:
    """Empties the list, so that none is held twice."""
    waiting.reverse()
    while waiting:
        offset = waiting[-1][2]
        yield CutModule(b"".join((MAGIC, *waiting.pop()[:2], tables)), offset)


def _damaged(message: str) -> InputError:
    return InputError(Code.DAMAGED_BITCODE, message)
