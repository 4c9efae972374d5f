"""Finds the values of an uncompressed column where they lie in the file.

pyarrow holds about three pages at once, and writes 1,024 rows to a page, however large. In a
ComPile shard that is most of the file.
"""

import itertools
import zlib
from array import array
from collections.abc import Iterator

from bcsurvey.sources.faults import damaged
from bcsurvey.sources.formats.parquet.thrift import ColumnMetaData, Cursor, PageHeader
from bcsurvey.sources.region import Region

_UNCOMPRESSED = 0
_PLAIN, _PLAIN_DICTIONARY, _RLE, _BIT_PACKED, _RLE_DICTIONARY = 0, 2, 3, 4, 8
_VALUE_ENCODINGS = {_PLAIN, _PLAIN_DICTIONARY, _RLE_DICTIONARY}
_CHECKSUM_STEP = 1 << 20


def can_read(column: ColumnMetaData) -> bool:
    value_encodings = set(column.encodings) - {_RLE, _BIT_PACKED}
    return column.codec == _UNCOMPRESSED and value_encodings <= _VALUE_ENCODINGS


def values(file: Region, column: ColumnMetaData, is_nullable: bool) -> Iterator[Region]:
    """The byte arrays of a column chunk, in order. A null is an empty one."""
    start = column.dictionary_page_offset or column.data_page_offset
    pages = Cursor(file.window(start, column.total_compressed_size, "a Parquet column"))
    dictionary = _Dictionary(pages.region, 0)
    while pages.offset < pages.region.size:
        header = pages.struct(PageHeader)
        page = pages.take(header.compressed_page_size)
        if header.crc is not None:
            _verify(page, header.crc)
        if header.dictionary_page_header:
            dictionary = _Dictionary(page, header.dictionary_page_header.num_values)
        else:
            yield from _page_values(Cursor(page), header, dictionary, is_nullable)


class _Dictionary:
    """Finds entries as they are asked for, which is mostly in order, so the page is read once."""

    def __init__(self, page: Region, count: int) -> None:
        self._page, self._count = page, count
        self._offsets = array("q", [0])

    def entry(self, index: int) -> Region:
        if index >= self._count:
            raise damaged("a Parquet value is not in its dictionary")
        while len(self._offsets) <= index:
            cursor = Cursor(self._page, self._offsets[-1])
            _byte_array(cursor)
            self._offsets.append(cursor.offset)
        return _byte_array(Cursor(self._page, self._offsets[index]))


def _page_values(
    page: Cursor, header: PageHeader, dictionary: _Dictionary, is_nullable: bool
) -> Iterator[Region]:
    v1, v2 = header.data_page_header, header.data_page_header_v2
    if not (data := v2 or v1) or data.encoding not in _VALUE_ENCODINGS:
        raise damaged("a Parquet page is not encoded as the footer says")
    presence: Iterator[int] = itertools.repeat(1)
    if is_nullable:
        if v1 and v1.definition_level_encoding != _RLE:
            raise damaged("a Parquet page marks its nulls in an obsolete way")
        levels = page.take(v2.definition_levels_byte_length) if v2 else _byte_array(page)
        presence = _hybrid(_in_memory(levels), 1)
    indices = _indices(page)
    for _ in range(data.num_values):
        if not next(presence):
            yield page.take(0)
        else:
            yield _byte_array(page) if data.encoding == _PLAIN else dictionary.entry(next(indices))


def _byte_array(cursor: Cursor) -> Region:
    return cursor.take(cursor.integer(4))


def _indices(page: Cursor) -> Iterator[int]:
    width = page.integer(1)
    yield from _hybrid(_in_memory(page.take(page.region.size - page.offset)), width)


def _in_memory(region: Region) -> Cursor:
    """For what is read in turn with the values, which would spoil the file's read-ahead."""
    return Cursor(Region.of_bytes(region.read(0, region.size, "a Parquet page"), region.allowance))


def _hybrid(cursor: Cursor, width: int) -> Iterator[int]:
    """Runs, and bit-packed groups of eight. Reading past their end is damage."""
    while True:
        length, is_packed = divmod(cursor.varint(), 2)
        if is_packed:
            for _ in range(length):
                group = cursor.integer(width)
                yield from (group >> width * index & (1 << width) - 1 for index in range(8))
        else:
            value = cursor.integer((width + 7) // 8)
            yield from (value for _ in range(length))


def _verify(page: Region, expected: int) -> None:
    checksum = 0
    for offset in range(0, page.size, _CHECKSUM_STEP):
        checksum = zlib.crc32(page.peek(offset, _CHECKSUM_STEP), checksum)
    if checksum != expected & 0xFFFFFFFF:
        raise damaged("a Parquet page fails its CRC check")
