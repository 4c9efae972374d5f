"""What clang packs GPU code in: offload bundles, plain or compressed, and offload binaries.

A linker joins them, with zeros between. Each member is named for its target.
"""

import os
import struct
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from isal.igzip_lib import DECOMP_ZLIB, IgzipDecompressor

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.formats.compression import CHUNK, DECODING_ERRORS, metered, zstd
from bcsurvey.sources.formats.sections import BUNDLED_TARGET, LONGEST_NAME, Section
from bcsurvey.sources.region import Member, Region

BUNDLE_MAGIC = BUNDLED_TARGET.encode()
COMPRESSED_MAGIC = b"CCOB"
BINARY_MAGIC = b"\x10\xff\x10\xad"
MAGICS = (BUNDLE_MAGIC, COMPRESSED_MAGIC, BINARY_MAGIC)

_BUNDLE_HEADER = "<24xQ"  # The count of entries.
_BUNDLE_ENTRY = "<QQQ"  # Offset, size, and the length of the name that follows.
_COMPRESSED_HEADERS = {1: "<8xI8x", 2: "<12xI8x", 3: "<16xQ8x"}  # By version: the expanded size.
_DECOMPRESSORS: dict[int, Callable[[], Any]] = {
    0: lambda: IgzipDecompressor(DECOMP_ZLIB),
    1: zstd.ZstdDecompressor,
}
BINARY_HEADER = "<4xIQQ8x"  # Version, size, and the entry's offset.
_BINARY_ENTRY = "<H6xQQQQ"  # Kind of image; offset and count of strings; image offset and size.
_BITCODE_IMAGE = 2
_TRAILING_BYTES = 8  # Apple's `ar` pads its members.

_Members = Generator[Member, None, int]
"""The members of one container, and then its size."""


def members(file: Region) -> Iterator[Member]:
    offset = 0
    while head := file.peek(offset, len(BUNDLE_MAGIC)):
        rest = file.window(offset, file.size - offset, "a bundle")
        if head.startswith(BUNDLE_MAGIC):
            offset += yield from _bundle(rest)
        elif head.startswith(COMPRESSED_MAGIC):
            offset += yield from _compressed_bundle(rest)
        elif head.startswith(BINARY_MAGIC):
            offset += yield from _binary(rest)
        elif len(head) <= _TRAILING_BYTES and not head.strip(b"\n"):
            return
        else:
            raise damaged(f"what lies at byte {offset} is no offload bundle or offload binary")
        offset = file.after_zeros(offset)


def in_sections(sections: Iterable[Section]) -> Iterator[Member]:
    for position, (name, content) in enumerate(sections):
        if not name.startswith(BUNDLED_TARGET) and content.peek(0, 32).startswith(MAGICS):
            yield from members(content)
        elif content.size > 1:  # The host's section holds one byte, for the object itself.
            yield Member(position, name.removeprefix(BUNDLED_TARGET), content.size, content)


def _bundle(file: Region) -> _Members:
    (count,) = file.unpack(_BUNDLE_HEADER, 0, "the bundle's header")
    offset, entries = struct.calcsize(_BUNDLE_HEADER), []
    for _ in range(count):
        file.allowance.spend_member()
        start, size, length = file.unpack(_BUNDLE_ENTRY, offset, "an entry of the bundle")
        offset += struct.calcsize(_BUNDLE_ENTRY)
        if length > LONGEST_NAME:
            raise damaged("the name of a target in the bundle is too long")
        entries.append((start, size, os.fsdecode(file.read(offset, length, "a target's name"))))
        offset += length
    for start, size, target in sorted(entries):
        if size:  # The host's entry may be empty.
            if start < offset:
                raise damaged(f"the code for {target!r} overlaps another part of the bundle")
            yield Member(start, target, size, file.window(start, size, f"the code for {target!r}"))
            offset = start + size
    return offset


def _compressed_bundle(file: Region) -> _Members:
    version, method = file.unpack("<4xHH", 0, "the compressed bundle's header")
    if version not in _COMPRESSED_HEADERS or method not in _DECOMPRESSORS:
        cause = f"it is a compressed bundle of version {version} and method {method}"
        raise InputError(Code.UNSUPPORTED, cause)
    (size,) = file.unpack(_COMPRESSED_HEADERS[version], 0, "the compressed bundle's header")
    offset = struct.calcsize(_COMPRESSED_HEADERS[version])
    decompressor = _DECOMPRESSORS[method]()

    def chunks() -> Iterator[bytes]:
        nonlocal offset  # Version 1 does not say where its data ends.
        while not decompressor.eof:
            data = file.read(offset, max(1, min(CHUNK, file.size - offset)), "the bundle")
            offset += len(data)
            try:
                yield decompressor.decompress(data, CHUNK)
                while not (decompressor.eof or decompressor.needs_input):
                    yield decompressor.decompress(b"", CHUNK)
            except DECODING_ERRORS as error:
                raise damaged(f"the compressed bundle is corrupt: {error}") from None

    with Region.of_stream(metered(chunks(), file.allowance), file.allowance).seekable() as bundle:
        if bundle.size != size or bundle.peek(0, len(BUNDLE_MAGIC)) != BUNDLE_MAGIC:
            raise damaged("the compressed bundle does not expand to what its header says")
        yield from _bundle(bundle)
    return offset - len(decompressor.unused_data)


def _binary(file: Region) -> _Members:
    version, size, entry = file.unpack(BINARY_HEADER, 0, "the offload binary's header")
    if version != 1:
        raise InputError(Code.UNSUPPORTED, f"it is an offload binary of version {version}")
    file = file.window(0, size, "the offload binary")
    file.allowance.spend_member()
    kind, strings, count, start, length = file.unpack(_BINARY_ENTRY, entry, "the image's entry")
    described = {}
    for key, value in struct.iter_unpack("<QQ", file.read(strings, 16 * count, "the strings")):
        file.allowance.spend_member()
        described[_string(file, key)] = _string(file, value)
    target = "-".join(filter(None, map(described.get, ("triple", "arch")))) or "image"
    content = file.window(start, length, f"the code for {target!r}")
    yield Member(start, target, length, content, is_module=kind == _BITCODE_IMAGE)
    return file.size


def _string(file: Region, offset: int) -> str:
    return os.fsdecode(file.peek(offset, LONGEST_NAME).partition(b"\0")[0])
