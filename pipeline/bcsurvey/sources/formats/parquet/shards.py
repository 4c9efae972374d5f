"""The rows of a shard, as members. pyarrow reads the schema, and what `pages` does not."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.formats.parquet import pages
from bcsurvey.sources.formats.parquet.thrift import RowGroup, footer
from bcsurvey.sources.region import Member, Region, RegionFile
from bcsurvey.sources.units import Part

MAGIC = b"PAR1"

_CONTENT, _LANGUAGE, _PACKAGE = "content", "language", "package_source"
_MOST_CONTENTS_AT_ONCE, _LABELS_AT_ONCE = 32, 256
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
            yield from _rows(file, shard, index, groups[index], first_rows[index])
        except InputError as error:
            yield Member(index, f"row-group-{index}", 0, error)


def _open(file: Region) -> Any:
    """pyarrow's reader; None for a file with other columns."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _translated_errors():
        shard = pq.ParquetFile(
            RegionFile(file),
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        content = {field.name: field.type for field in shard.schema_arrow}.get(_CONTENT)
    if isinstance(content, pa.DictionaryType):
        content = content.value_type
    return shard if content in (pa.binary(), pa.large_binary(), pa.binary_view()) else None


def _rows(file: Region, shard: Any, index: int, group: RowGroup, first: int) -> Iterator[Member]:
    contents = _contents(file, shard, index, group)
    languages, packages = _labels(shard, index, _LANGUAGE), _labels(shard, index, _PACKAGE)
    for row in range(first, first + group.num_rows):
        file.allowance.spend_member()
        if (content := next(contents, None)) is None:
            raise damaged("the row group holds fewer rows than the footer counts")
        labels = next(languages, None), next(packages, None)
        yield Member(index, f"row-{row}", content.size, content, True, *labels)
    if next(contents, None):
        raise damaged("the row group holds more rows than the footer counts")


def _contents(file: Region, shard: Any, index: int, group: RowGroup) -> Iterator[Region]:
    with _translated_errors():
        position = [column.path for column in shard.schema].index(_CONTENT)
        column = group.columns[position].meta_data
        if pages.can_read(column):
            is_nullable = shard.schema.column(position).max_definition_level > 0
            yield from pages.values(file, column, is_nullable)
            return
        size = max(1, column.total_uncompressed_size)
        file.allowance.spend_expanded(size)
        rows = max(1, min(_MOST_CONTENTS_AT_ONCE, group.num_rows * _BUFFER_BYTES // size))
        for batch in shard.iter_batches(rows, [index], [_CONTENT], use_threads=False):
            for data in batch.column(0).to_pylist():
                yield Region.of_bytes(data or b"", file.allowance)


def _labels(shard: Any, index: int, column: str) -> Iterator[str | None]:
    with _translated_errors():
        if column in shard.schema_arrow.names:
            for batch in shard.iter_batches(_LABELS_AT_ONCE, [index], [column], use_threads=False):
                for value in batch.column(0).to_pylist():
                    yield None if value is None else str(value)


@contextlib.contextmanager
def _translated_errors() -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except pa.ArrowNotImplementedError as error:
        raise InputError(Code.UNSUPPORTED, f"Parquet: {error}") from None
    except (pa.ArrowException, IndexError, OSError, ValueError) as error:
        raise damaged(f"the Parquet file is truncated or corrupt: {error}") from None
