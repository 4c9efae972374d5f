"""Writes Parquet. This is the largest cost of a scan, and every choice about it is made here."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

MIN_GROUP_ROWS = 1 << 17
MAX_GROUP_ROWS = 1 << 20

_PAGE_ROWS = 1 << 16

# Ids that lie near the one before. For other numbers, plain values and LZ4 are the quickest.
_NEARBY = ("src", "position", "node_id", "type_id")


def stored_schema(schema: pa.Schema) -> pa.Schema:
    """The columns as readers see them: labels are plain text."""
    return pa.schema(column.with_type(_stored_type(column.type)) for column in schema)


def _stored_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind):
        return pa.list_(_stored_type(kind.value_type))
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _path(name: str, kind: pa.DataType) -> str:
    """What the writer's options call a column."""
    return _path(f"{name}.list.element", kind.value_type) if pa.types.is_list(kind) else name


def _is_incompressible(path: str) -> bool:
    return path in (*_NEARBY, "dst") or path.endswith("_hash")


def _labels(schema: pa.Schema) -> list[str]:
    return [_path(each.name, each.type) for each in schema if _stored_type(each.type) != each.type]


def read_row_groups(file: IO[bytes], schema: pa.Schema) -> Iterator[pa.Table]:
    """A part's rows, with the labels of its table's `schema` dictionary-encoded."""
    part = pq.ParquetFile(file, read_dictionary=_labels(schema))
    return (part.read_row_group(n, use_threads=False) for n in range(part.num_row_groups))


class PartWriter:
    """One Parquet file, whose rows arrive in pieces of any size."""

    def __init__(self, file: Path | IO[bytes], schema: pa.Schema) -> None:
        columns = [_path(column.name, column.type) for column in schema]
        self._schema = schema
        self._writer = pq.ParquetWriter(
            file,
            schema,
            compression={path: "none" if _is_incompressible(path) else "lz4" for path in columns},
            use_dictionary=_labels(schema),
            column_encoding={path: "DELTA_BINARY_PACKED" for path in columns if path in _NEARBY},
            max_rows_per_page=_PAGE_ROWS,
            write_batch_size=_PAGE_ROWS,
            write_statistics=["module_id"],  # Enough to find one module's rows quickly.
            store_schema=False,  # Or labels would be read back as categories.
        )
        self._waiting: list[pa.Table] = []

    def write(self, rows: pa.Table) -> None:
        self._waiting.append(rows if rows.schema == self._schema else rows.cast(self._schema))
        if sum(map(len, self._waiting)) >= MIN_GROUP_ROWS:
            self._flush()

    def close(self) -> None:
        try:
            self._flush()
        finally:
            self._writer.close()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            # With several dictionaries in a row group, pyarrow would fall back on plain text.
            rows = pa.concat_tables(waiting).unify_dictionaries()
            self._writer.write_table(rows, row_group_size=MAX_GROUP_ROWS)
