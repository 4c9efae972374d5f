"""tar archives: v7, ustar, GNU and pax.

The standard library's `tarfile` takes a damaged or missing header for the end of the archive, and
needs longer for a header than a small module takes to analyse.
"""

import os
import re
import zlib
from collections.abc import Iterator

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.promises import link_in_archive
from bcsurvey.sources.region import Member, Region
from bcsurvey.sources.units import Part

BLOCK = 512

_NAME, _SIZE, _CHECKSUM = slice(0, 100), slice(124, 136), slice(148, 156)
_TYPE, _TARGET, _MAGIC, _PREFIX = slice(156, 157), slice(157, 257), slice(257, 263), slice(345, 500)
_POSIX_MAGIC, _GNU_MAGIC = b"ustar\0", b"ustar "
_FILES, _LINKS, _FOLDER = (b"0", b"\0", b"7"), (b"1", b"2"), b"5"
_GNU_SPARSE, _PAX = b"S", b"x"
_GNU_LONG_NAMES = {b"L": b"path", b"K": b"linkpath"}  # As pax calls them.
_IGNORED = (b"g", b"V", b"D")  # Global attributes, a label, a listing.
_SPARSE_IS_EXTENDED, _EXTENSION_IS_EXTENDED = 482, 504
_OCTAL = re.compile(rb" *([0-7]*)[ \0]*")
_PAX_RECORD = re.compile(rb"(\d{1,12}) ([^=]+)=")
_LONGEST_NAME = 4096
_ADLER_PRIME = 65521
_ZEROS = bytes(BLOCK)


def is_tar(head: bytes) -> bool:
    return head[_MAGIC] in (_POSIX_MAGIC, _GNU_MAGIC) or _is_header(head)


def members(file: Region, part: Part) -> Iterator[Member]:
    position = offset = part.start
    attributes: dict[bytes, bytes] = {}  # From the headers that precede a member's own.
    has_ended = False
    while header := file.peek(offset, BLOCK):
        # Reading on finds archives that were joined, and the checksum of a compressed one.
        if has_ended := _ZEROS.startswith(header):
            position = offset = offset + len(header)
            continue
        if not _is_header(header) or (size := _size(header, attributes)) < 0:
            raise damaged(f"the tar header at byte {offset} is truncated or corrupt")
        file.allowance.spend_member()
        kind = header[_TYPE]
        data = _data_offset(file, offset, header)
        offset = data + size + -size % BLOCK
        if kind in _GNU_LONG_NAMES:
            attributes[_GNU_LONG_NAMES[kind]] = file.read(data, size, "a member's name")
        elif kind == _PAX:
            attributes |= _pax_attributes(file.read(data, size, "a pax header"))
        elif kind not in _IGNORED:
            name = _name(header, attributes)
            if kind != _FOLDER and not name.endswith("/"):
                content = file.window(data, size, f"the member {name!r}")
                yield Member(position, name, size, _refusal(name, header, attributes) or content)
            position, attributes = offset, {}
    if not has_ended:
        raise damaged("the tar archive has no end marker: it is truncated")


def _is_header(block: bytes) -> bool:
    if len(block) != BLOCK or (checksum := _number(block[_CHECKSUM])) < 0:
        return False
    counted = block[: _CHECKSUM.start] + b" " * 8 + block[_CHECKSUM.stop :]
    # Half of Adler-32 is the sum of the bytes, modulo a prime, and far quicker than `sum`.
    return checksum % _ADLER_PRIME == zlib.adler32(counted, 0) & 0xFFFF


def _number(field: bytes) -> int:
    """Octal, or GNU's base 256 for 8 GB and more; -1 for anything else."""
    if field.startswith(b"\x80"):
        return int.from_bytes(field[1:])
    return int(digits[1] or b"0", 8) if (digits := _OCTAL.fullmatch(field)) else -1


def _size(header: bytes, attributes: dict[bytes, bytes]) -> int:
    kind = header[_TYPE]
    if kind in _LINKS or kind == _FOLDER:
        return 0
    if kind in _FILES and (size := attributes.get(b"size")):
        return int(size) if size.isdigit() and len(size) < 20 else -1
    return _number(header[_SIZE])


def _data_offset(file: Region, offset: int, header: bytes) -> int:
    is_extended = header[_TYPE] == _GNU_SPARSE and header[_SPARSE_IS_EXTENDED]
    while is_extended:
        offset += BLOCK
        is_extended = file.read(offset, BLOCK, "a map of holes")[_EXTENSION_IS_EXTENDED]
    return offset + BLOCK


def _name(header: bytes, attributes: dict[bytes, bytes]) -> str:
    name = attributes.get(b"GNU.sparse.name") or attributes.get(b"path")
    if not name:
        prefix = header[_PREFIX].partition(b"\0")[0] if header[_MAGIC] == _POSIX_MAGIC else b""
        name = prefix + b"/" + header[_NAME] if prefix else header[_NAME]
    return os.fsdecode(name[:_LONGEST_NAME].partition(b"\0")[0].removeprefix(b"./") or b"/")


def _pax_attributes(records: bytes) -> dict[bytes, bytes]:
    attributes = {}
    offset = 0
    while offset < len(records):
        record = _PAX_RECORD.match(records, offset)
        if not record or (offset := offset + int(record[1])) <= record.end():
            raise damaged("a pax header is corrupt")
        key = record[2]
        if key in (b"path", b"linkpath", b"size", b"GNU.sparse.name", b"GNU.sparse.size"):
            attributes[key] = records[record.end() : offset - 1]
    return attributes


def _refusal(name: str, header: bytes, attributes: dict[bytes, bytes]) -> InputError | str | None:
    kind = header[_TYPE]
    if kind == _GNU_SPARSE or b"GNU.sparse.name" in attributes or b"GNU.sparse.size" in attributes:
        return InputError(Code.UNSUPPORTED, "it is stored with holes; archive without `--sparse`")
    if kind in _LINKS:
        target = attributes.get(b"linkpath", header[_TARGET])[:_LONGEST_NAME]
        return link_in_archive(name, os.fsdecode(target.partition(b"\0")[0]))
    return None if kind in _FILES else "special file"
