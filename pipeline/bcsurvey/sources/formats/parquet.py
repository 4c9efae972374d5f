"""Parquet shards in the layout of the ComPile data set: one module a row."""

import contextlib
from collections.abc import Iterator
from typing import Any

from bcsurvey.sources.faults import Code, InputError, damaged
from bcsurvey.sources.region import Member, Region, RegionFile
from bcsurvey.sources.units import Part

MAGIC = b"PAR1"

_CONTENT, _LANGUAGE, _PACKAGE = "content", "language", "package_source"
_MOST_ROWS_AT_ONCE = 32
_BUFFER_BYTES = 1 << 20  # Without a buffer, pyarrow reads a row group's whole column at once.


def row_groups(file: Region) -> Iterator[Member]:
    """The pieces that a shard can be split into, found without reading them."""
    with _translated_errors():
        metadata = _open(file).metadata
        for index in range(metadata.num_row_groups):
            yield Member(index, str(index), metadata.row_group(index).total_byte_size, "")


def members(file: Region, part: Part) -> Iterator[Member]:
    import pyarrow as pa

    with _translated_errors():
        shard = _open(file)
        types = {field.name: field.type for field in shard.schema_arrow}
        counts = [shard.metadata.row_group(n).num_rows for n in range(shard.num_row_groups)]
    if types.get(_CONTENT) not in (pa.binary(), pa.large_binary(), pa.binary_view()):
        return
    columns = [name for name in (_CONTENT, _LANGUAGE, _PACKAGE) if name in types]
    row = sum(counts[: part.start])
    for group in range(len(counts))[part.start : part.stop]:
        end = row + counts[group]
        try:
            for values in _rows(file, shard, group, columns):
                yield _member(file, group, f"row-{row}", values)
                row += 1
            if row != end:
                raise damaged("the row group does not hold the rows that the footer counts")
        except InputError as error:
            yield Member(group, f"row-group-{group}", 0, error)
        row = end


def _open(file: Region) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(
        RegionFile(file),
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        page_checksum_verification=True,
    )


def _rows(file: Region, shard: Any, group: int, columns: list[str]) -> Iterator[dict[str, Any]]:
    with _translated_errors():
        metadata = shard.metadata.row_group(group)
        size = max(1, metadata.total_byte_size)
        file.allowance.spend_expanded(size)
        rows = max(1, min(_MOST_ROWS_AT_ONCE, metadata.num_rows * _BUFFER_BYTES // size))
        for batch in shard.iter_batches(rows, [group], columns, use_threads=False):
            yield from batch.to_pylist()


def _member(file: Region, group: int, name: str, values: dict[str, Any]) -> Member:
    file.allowance.spend_member()
    data = values.get(_CONTENT) or b""
    content = Region.of_bytes(data, file.allowance)
    language, package = (_text(values.get(column)) for column in (_LANGUAGE, _PACKAGE))
    return Member(group, name, len(data), content, True, language, package)


def _text(value: object) -> str | None:
    return None if value is None else str(value)


@contextlib.contextmanager
def _translated_errors() -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except pa.ArrowNotImplementedError as error:
        raise InputError(Code.UNSUPPORTED, f"Parquet: {error}") from None
    except (pa.ArrowException, OSError, ValueError) as error:
        raise damaged(f"the Parquet file is truncated or corrupt: {error}") from None
