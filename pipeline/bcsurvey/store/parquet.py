"""Writes Parquet. This is the largest cost of a scan, and every choice about it is made here."""

from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

MIN_GROUP_ROWS = 1 << 17
MAX_GROUP_ROWS = 1 << 20

_PAGE_ROWS = 1 << 16

# Ids that lie near the one before. For other numbers, plain values and LZ4 are the quickest.
_NEARBY = ("src", "node_id", "type_id")
_INCOMPRESSIBLE = (*_NEARBY, "dst")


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


class PartWriter:
    """One Parquet file, whose rows arrive in pieces of any size."""

    def __init__(self, file: Path | IO[bytes], schema: pa.Schema) -> None:
        columns = {_path(column.name, column.type): column.type for column in schema}
        self._writer = pq.ParquetWriter(
            file,
            schema,
            compression={path: "none" if path in _INCOMPRESSIBLE else "lz4" for path in columns},
            use_dictionary=[path for path, kind in columns.items() if _stored_type(kind) != kind],
            column_encoding={path: "DELTA_BINARY_PACKED" for path in columns if path in _NEARBY},
            max_rows_per_page=_PAGE_ROWS,
            write_batch_size=_PAGE_ROWS,
            write_statistics=["module_id"],  # Enough to find one module's rows quickly.
            store_schema=False,  # Or labels would be read back as categories.
        )
        self._waiting: list[pa.Table] = []

    def write(self, rows: pa.Table) -> None:
        schema = self._writer.schema
        self._waiting.append(rows if rows.schema == schema else rows.cast(schema))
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
            self._writer.write_table(pa.concat_tables(waiting), row_group_size=MAX_GROUP_ROWS)
