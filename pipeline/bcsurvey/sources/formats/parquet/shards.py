"""The rows of a shard, as members. pyarrow reads the schema, and what `pages` does not."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.formats import bitstream
from bcsurvey.sources.formats.parquet import pages
from bcsurvey.sources.formats.parquet.thrift import RowGroup, footer, footer_start
from bcsurvey.sources.items import Licence
from bcsurvey.sources.region import Member, Region, RegionFile
from bcsurvey.sources.units import Part

MAGIC = b"PAR1"
NO_MODULES = "Parquet file without rows in a binary column `content`"

_CONTENT, _LANGUAGE, _PACKAGE = "content", "language", "package_source"
_LICENCE = ("license_expression", "license_source", "license_files")
_MOST_CONTENTS_AT_ONCE, _LABELS_AT_ONCE = 32, 256
_ROWS_TRIED = 16  # Of another column, to see whether it holds the bitcode.
_BUFFER_BYTES = 1 << 20  # Without a buffer, pyarrow reads a row group's whole column at once.


def row_groups(file: Region) -> Iterator[Member]:
    """The pieces that a shard can be split into, found without reading them."""
    if _open(file) is None:  # It also raises what every part would report again.
        return
    for index, group in enumerate(footer(file).row_groups):
        yield Member(index, str(index), group.total_byte_size, "")


def members(file: Region, part: Part) -> Iterator[Member]:
    if (shard := _open(file)) is None:
        return
    groups = footer(file).row_groups
    first_rows = [0, *itertools.accumulate(group.num_rows for group in groups)]
    for index in range(len(groups))[part.start : part.stop]:
        try:
            rows = _rows(file, shard, index, groups[index], first_rows[index])
            yield from _licensed(rows, shard, index) if part.with_licences else rows
        except InputError as error:
            yield Member(index, f"row-group-{index}", 0, error)


def _open(file: Region) -> Any:
    """pyarrow's reader; None for other data, and for a footer alone, as `_metadata` is."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _translated_errors():
        shard = pq.ParquetFile(
            RegionFile(file),
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        columns = {field.name: field.type for field in shard.schema_arrow}
    if footer_start(file) == len(MAGIC):
        return None
    content = columns.get(_CONTENT)
    if isinstance(content, pa.DictionaryType):
        content = content.value_type
    binaries = (pa.binary(), pa.large_binary(), pa.binary_view())
    if content in binaries:
        return shard
    for name in (name for name, kind in columns.items() if kind in binaries):
        if _starts_with_bitcode(file, shard, name):
            cause = f"its bitcode is in the column {name!r}; rename that to {_CONTENT!r}"
            raise InputError(Code.UNSUPPORTED, cause)
    return None


def _starts_with_bitcode(file: Region, shard: Any, column: str) -> bool:
    groups = enumerate(footer(file).row_groups)
    values = (
        value for index, group in groups for value in _values(file, shard, index, group, column)
    )
    heads = (value.peek(0, len(bitstream.MAGIC)) for value in itertools.islice(values, _ROWS_TRIED))
    return any(head in (bitstream.MAGIC, bitstream.WRAPPER_MAGIC) for head in heads)


def _rows(file: Region, shard: Any, index: int, group: RowGroup, first: int) -> Iterator[Member]:
    contents = _values(file, shard, index, group, _CONTENT)
    languages, packages = _labels(shard, index, _LANGUAGE), _labels(shard, index, _PACKAGE)
    for row in range(first, first + group.num_rows):
        file.allowance.spend_member()
        if (content := next(contents, None)) is None:
            raise damaged("the row group holds fewer rows than the footer counts")
        labels = _text(next(languages, None)), _text(next(packages, None))
        yield Member(index, f"row-{row}", content.size, content, True, *labels)
    if next(contents, None):
        raise damaged("the row group holds more rows than the footer counts")


def _licensed(rows: Iterator[Member], shard: Any, index: int) -> Iterator[Member]:
    columns = [_labels(shard, index, name) for name in _LICENCE]
    for row in rows:
        expression, source, files = (next(column, None) for column in columns)
        if files is not None:
            files = tuple(map(_text, files if isinstance(files, list) else [files]))
        yield row._replace(licence=Licence(_text(expression), _text(source), files))


def _text(label: object) -> str | None:
    return None if label is None else str(label)


def _values(file: Region, shard: Any, index: int, group: RowGroup, name: str) -> Iterator[Region]:
    with _translated_errors():
        position = [column.path for column in shard.schema].index(name)
        column = group.columns[position].meta_data
        if pages.can_read(column):
            is_nullable = shard.schema.column(position).max_definition_level > 0
            yield from pages.values(file, column, is_nullable)
            return
        size = max(1, column.total_uncompressed_size)
        file.allowance.spend_expanded(size)
        rows = max(1, min(_MOST_CONTENTS_AT_ONCE, group.num_rows * _BUFFER_BYTES // size))
        for batch in shard.iter_batches(rows, [index], [name], use_threads=False):
            for data in batch.column(0).to_pylist():
                yield Region.of_bytes(data or b"", file.allowance)


def _labels(shard: Any, index: int, column: str) -> Iterator[Any]:
    with _translated_errors():
        if column in shard.schema_arrow.names:
            for batch in shard.iter_batches(_LABELS_AT_ONCE, [index], [column], use_threads=False):
                yield from batch.column(0).to_pylist()


@contextlib.contextmanager
def _translated_errors() -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except pa.ArrowNotImplementedError as error:
        raise InputError(Code.UNSUPPORTED, f"Parquet: {error}") from None
    except (pa.ArrowException, IndexError, OSError, ValueError) as error:
        raise damaged(f"the Parquet file is truncated or corrupt: {error}") from None
