"""Adding parts to a run's tables, and sweeping away those that do not count."""

import contextlib
import shutil
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from bcsurvey.store.layout import part_name, part_path, receipt_path
from bcsurvey.store.parquet import PartWriter
from bcsurvey.store.receipts import committed_batches
from bcsurvey.store.storage import Storage

if TYPE_CHECKING:
    import polars as pl


class Parts:
    """Files of one name in several tables. None is in the run until `publish`."""

    def __init__(self, storage: Storage, name: str, folder: Path) -> None:
        self._storage = storage
        self._name = name
        self._folder = folder
        self._files: dict[str, Path] = {}
        self._writers: dict[str, PartWriter] = {}

    def write(self, table: str, rows: pa.Table) -> None:
        if table not in self._writers:
            self._writers[table] = PartWriter(self._file(table), rows.schema)
        self._writers[table].write(rows)

    def sink(self, table: str, query: "pl.LazyFrame") -> None:
        """Writes a whole part, in polars's own types."""
        import polars as pl

        try:
            query.sink_parquet(self._file(table), compression="lz4")
        except pl.exceptions.ComputeError as error:  # How polars reports a full disk.
            if cause := str(error).partition("IO error: ")[2]:
                raise OSError(cause) from error
            raise

    def copy(self, table: str, storage: Storage, part: str) -> None:
        """Takes over another part as it is."""
        with storage.open(part_path(table, part)) as old, self._file(table).open("wb") as new:
            shutil.copyfileobj(old, new)

    def copy_modules(self, table: str, storage: Storage, part: str, ids: list[int]) -> None:
        """Takes over some modules' rows from another part."""
        import pyarrow.compute as pc  # Slow to import, and only a revision needs it.

        wanted = pa.array(ids, pa.int64())
        with storage.open(part_path(table, part)) as old:
            for rows in pq.ParquetFile(old).iter_batches(use_threads=False):
                if kept := rows.filter(pc.is_in(rows["module_id"], wanted)):
                    self.write(table, pa.Table.from_batches([kept]))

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
        return self._files.setdefault(table, self._folder / str(len(self._files)))


@contextlib.contextmanager
def staged_parts(storage: Storage, name: str) -> Iterator[Parts]:
    with storage.staging() as folder, contextlib.closing(Parts(storage, name, folder)) as parts:
        yield parts


def part_sizes(storage: Storage, table: str) -> dict[str, int]:
    """By name, in order, and without any file of the user's own."""
    files = sorted(storage.sizes(table).items())
    return {name: size for file, size in files if (name := part_name(file))}


def sweep(storage: Storage, tables: Iterable[str], batches: Container[str]) -> None:
    """Removes every receipt and part but those of the batches."""
    storage.remove(receipt_path(name) for name in committed_batches(storage) if name not in batches)
    for table in tables:
        parts = part_sizes(storage, table)
        storage.remove(part_path(table, part) for part in parts if part not in batches)
        if not any(part in batches for part in parts):
            storage.remove_if_empty(table)
