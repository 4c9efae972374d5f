"""The footer and page headers, as far as they are needed. Names are those of `parquet.thrift`.

pyarrow parses them too, but aborts the process when asked about a column of a corrupt footer.
"""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Struct, field

from bcsurvey.sources.faults import damaged
from bcsurvey.sources.region import Region

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0)]

# The types of Thrift's compact protocol.
_STOP, _TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET = range(11)
_STRUCT = 12
_LONG_LIST = 15
_DEEPEST = 16


class ColumnMetaData(Struct):
    encodings: list[int] = field(name="2")
    codec: int = field(name="4")
    total_uncompressed_size: Count = field(name="6")
    total_compressed_size: Count = field(name="7")
    data_page_offset: Count = field(name="9")
    dictionary_page_offset: Count = field(name="11", default=0)


class ColumnChunk(Struct):
    meta_data: ColumnMetaData = field(name="3")


class RowGroup(Struct):
    columns: list[ColumnChunk] = field(name="1")
    total_byte_size: Count = field(name="2")
    num_rows: Count = field(name="3")


class FileMetaData(Struct):
    row_groups: list[RowGroup] = field(name="4")


class DataPageHeader(Struct):
    num_values: Count = field(name="1")
    encoding: int = field(name="2")
    definition_level_encoding: int = field(name="3")


class DictionaryPageHeader(Struct):
    num_values: Count = field(name="1")


class DataPageHeaderV2(Struct):
    num_values: Count = field(name="1")
    encoding: int = field(name="4")
    definition_levels_byte_length: Count = field(name="5")


class PageHeader(Struct):
    compressed_page_size: Count = field(name="3")
    crc: int | None = field(name="4", default=None)
    data_page_header: DataPageHeader | None = field(name="5", default=None)
    dictionary_page_header: DictionaryPageHeader | None = field(name="7", default=None)
    data_page_header_v2: DataPageHeaderV2 | None = field(name="8", default=None)


class Cursor:
    def __init__(self, region: Region, offset: int = 0) -> None:
        self.region, self.offset = region, offset

    def take(self, size: int) -> Region:
        window = self.region.window(self.offset, size, "a Parquet page or its header")
        self.offset += size
        return window

    def integer(self, size: int) -> int:
        data = self.region.read(self.offset, size, "a Parquet page or its header")
        self.offset += size
        return int.from_bytes(data, "little")

    def varint(self) -> int:
        value, self.offset = self.region.leb128(self.offset)
        return value

    def struct(self, layout: type[T]) -> T:
        try:
            return msgspec.convert(self._value(_STRUCT, 0), layout)
        except msgspec.ValidationError:
            raise damaged(f"a Parquet {layout.__name__} is corrupt") from None

    def _value(self, kind: int, depth: int) -> Any:
        """Integers, lists, and structs by field number. All else is passed over."""
        if kind in (_I16, _I32, _I64):
            zigzag = self.varint()
            return zigzag >> 1 ^ -(zigzag & 1)
        if kind in (_TRUE, _FALSE, _BYTE):
            return self.integer(1)
        if kind in (_BINARY, _DOUBLE):
            self.take(8 if kind == _DOUBLE else self.varint())
            return None
        if kind not in (_LIST, _SET, _STRUCT) or depth > _DEEPEST:
            raise damaged("the Parquet footer or a page header is corrupt")
        self.region.allowance.spend_member()
        return self._fields(depth + 1) if kind == _STRUCT else self._elements(depth + 1)

    def _fields(self, depth: int) -> dict[str, Any]:
        fields, number = {}, 0
        while (head := self.integer(1)) != _STOP:
            step, kind = divmod(head, 16)
            number = number + step if step else self._value(_I16, depth)
            if kind not in (_TRUE, _FALSE):  # A field's type is then its value.
                fields[str(number)] = self._value(kind, depth)
        return fields

    def _elements(self, depth: int) -> list[Any]:
        count, kind = divmod(self.integer(1), 16)
        count = self.varint() if count == _LONG_LIST else count
        return [self._value(kind, depth) for _ in range(count)]


def footer_start(file: Region) -> int:
    size, magic = file.unpack("<I4s", max(0, file.size - 8), "the Parquet footer")
    if magic != b"PAR1" or size > file.size - 8:
        raise damaged("the Parquet footer is missing: the file is truncated or corrupt")
    return int(file.size - 8 - size)


def footer(file: Region) -> FileMetaData:
    start = footer_start(file)
    data = file.read(start, file.size - 8 - start, "the Parquet footer")
    return Cursor(Region.of_bytes(data, file.allowance)).struct(FileMetaData)
