"""Adding parts to a run's tables, and sweeping away those that do not count."""

import contextlib
import shutil
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from bcsurvey.store.integrity import checksum_of
from bcsurvey.store.layout import ROLLUPS, part_name, part_path, receipt_path, rollup_table
from bcsurvey.store.parquet import PartWriter
from bcsurvey.store.receipts import committed_batches
from bcsurvey.store.storage import NewFile, Storage

if TYPE_CHECKING:
    import polars as pl


class Parts:
    """Files of one name in several tables. None is in the run until `publish`."""

    def __init__(self, storage: Storage, name: str, new_file: NewFile) -> None:
        self._storage = storage
        self._name = name
        self._new_file = new_file
        self._files: dict[str, Path] = {}
        self._writers: dict[str, PartWriter] = {}

    def __contains__(self, table: str) -> bool:
        return table in self._files

    def write(self, table: str, rows: pa.Table) -> None:
        if not len(rows):
            return
        if table not in self._writers:
            self._writers[table] = PartWriter(self._file(table), rows.schema)
        self._writers[table].write(rows)

    def write_empty(self, table: str, schema: pa.Schema) -> None:
        PartWriter(self._file(table), schema).close()

    def sink(self, table: str, query: "pl.LazyFrame") -> None:
        """Writes a whole part, in polars's own types."""
        import polars as pl

        try:
            query.sink_parquet(self._file(table), compression="lz4")
        except pl.exceptions.ComputeError as error:  # How polars reports a full disk.
            if cause := str(error).partition("IO error: ")[2]:
                raise OSError(cause) from error
            raise

    def copy(self, table: str, storage: Storage, path: str) -> None:
        """Takes over another part as it is."""
        with storage.open(path) as old, self._file(table).open("wb") as new:
            shutil.copyfileobj(old, new)

    def checksums(self) -> dict[str, str]:
        self.close()
        checksums = {}
        for table, path in self._files.items():
            with path.open("rb") as file:
                checksums[table] = checksum_of(file)
        return checksums

    def close(self) -> None:
        with contextlib.ExitStack() as writers:
            while self._writers:
                writers.callback(self._writers.popitem()[1].close)

    def publish(self) -> dict[str, int]:
        """Moves the files into the run, and gives their sizes by table."""
        self.close()
        sizes = {table: file.stat().st_size for table, file in self._files.items()}
        for table, file in self._files.items():
            self._storage.publish(file, part_path(table, self._name))
        return sizes

    def _file(self, table: str) -> Path:
        if table not in self._files:
            self._files[table] = self._new_file()
        return self._files[table]


@contextlib.contextmanager
def staged_parts(storage: Storage, name: str) -> Iterator[Parts]:
    with storage.staging() as new_file, contextlib.closing(Parts(storage, name, new_file)) as parts:
        yield parts


def part_sizes(storage: Storage, table: str) -> dict[str, int]:
    """By name, in order, and without any file of the user's own."""
    files = sorted(storage.sizes(table).items())
    return {name: size for file, size in files if (name := part_name(file))}


def rollup_tables(storage: Storage) -> list[str]:
    """Those that have a part. A file manager or the user may have put anything beside them."""
    tables = []
    for table in sorted(map(rollup_table, storage.sizes(ROLLUPS))):
        with contextlib.suppress(OSError):
            tables += [table] if part_sizes(storage, table) else []
    return tables


def sweep(storage: Storage, tables: Iterable[str], batches: Container[str]) -> None:
    """Removes every receipt and part but those of the batches."""
    discard(storage, tables, lambda name: name not in batches)


def discard(storage: Storage, tables: Iterable[str], is_unwanted: Callable[[str], bool]) -> None:
    storage.remove(map(receipt_path, filter(is_unwanted, committed_batches(storage))))
    for table in tables:
        if unwanted := list(filter(is_unwanted, part_sizes(storage, table))):
            storage.remove(part_path(table, part) for part in unwanted)
            storage.remove_if_empty(table)
