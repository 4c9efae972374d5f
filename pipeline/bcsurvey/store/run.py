"""Reading a stored run."""

import functools
from collections.abc import Mapping
from typing import Any

import msgspec
import polars as pl

from bcsurvey.analyses.census.spec import MODULES
from bcsurvey.analyses.registry import ANALYSES, BY_NAME, CHOICES, TABLES, chosen
from bcsurvey.config import Config
from bcsurvey.errors import NotAnalysedError, SurveyError
from bcsurvey.schema import Table
from bcsurvey.sources.inputs import Input
from bcsurvey.store.copies import with_copies_marked
from bcsurvey.store.integrity import is_quick_to_check, table_checksum, unsound_part
from bcsurvey.store.layout import PLAN, part_path
from bcsurvey.store.manifest import Manifest, counted_batches, read_manifest
from bcsurvey.store.parquet import stored_schema
from bcsurvey.store.parts import part_sizes
from bcsurvey.store.receipts import Tally, read_receipt, read_receipts
from bcsurvey.store.storage import Storage, storage_at

_LARGE_BYTES = 16 << 30  # Of bitcode.
_LARGE_MODULES = 250_000


class Run:
    """A stored run. An unfinished one shows the batches that were committed when it was opened."""

    def __init__(self, storage: Storage, manifest: Manifest, parts: set[str] | None = None) -> None:
        self.manifest = manifest
        self._storage = storage
        self._parts = parts  # Those that count; None for all.
        self._checked: set[str] = set()

    def __repr__(self) -> str:
        state = "" if self.manifest.complete else ", unfinished"
        return f"<Run {self.path}: {self.manifest.modules} modules{state}>"

    @property
    def path(self) -> str:
        """The folder or URL as given, without credentials."""
        return self._storage.name

    @property
    def location(self) -> str:
        """What opens it again. Unlike `path`, it may hold credentials."""
        return self._storage.location

    @functools.cached_property
    def config(self) -> Config:
        """The scan's configuration, less any setting that this release no longer has."""
        known = _known(self.manifest.config, msgspec.to_builtins(Config()))
        return msgspec.convert(known, Config)

    @property
    def analyses(self) -> tuple[str, ...]:
        """The names of those that ran, supporting ones included."""
        return tuple(name for name in BY_NAME if name in self.manifest.analysis_versions)

    @property
    def is_large(self) -> bool:
        """Whether a table may be too large for memory."""
        return self.manifest.bitcode_bytes > _LARGE_BYTES or self.manifest.modules > _LARGE_MODULES

    def has(self, table: str) -> bool:
        return table in self.manifest.tables

    def table(self, name: str) -> pl.LazyFrame:
        """A table, or a roll-up as `corpus/NAME`. A column newer than the run is null."""
        if not self.has(name):
            raise self._absence(name)
        parts = self._sound_parts(name)
        files = [part_path(name, p) for p in parts if self._parts is None or p in self._parts]
        if not files and not self.manifest.complete and name in TABLES:
            return _empty(TABLES[name]).lazy()
        if not files:
            raise SurveyError(f"{self.path}: the table `{name}` has lost its files. Scan again.")
        frame = self._storage.scan(files)
        frame = _with_declared_columns(frame, name) if name in TABLES else frame
        is_unmarked = self._parts is not None or self.manifest.format_version == 1
        return with_copies_marked(frame) if name == MODULES.name and is_unmarked else frame

    def _absence(self, table: str) -> SurveyError:
        if table not in TABLES:
            known = ", ".join(self.manifest.tables)
            return SurveyError(f"{self.path}: there is no table `{table}`. The run has: {known}")
        owners = [each.name for each in ANALYSES if TABLES[table] in each.tables]
        needed = dict.fromkeys([*owners, "graphs"] if TABLES[table].is_graph else owners)
        if not (lacking := [name for name in needed if name not in self.analyses]):
            return NotAnalysedError(f"{self.path} is older than the table `{table}`. Scan again.")
        choices = [next(c for c in (name, *CHOICES) if _brings(c, name)) for name in lacking]
        return NotAnalysedError(
            f"{self.path} has no table `{table}`, since its scan left out {' and '.join(lacking)}. "
            f"Scan again with `--only {','.join(choices)}` to add it."
        )

    def _sound_parts(self, table: str) -> dict[str, int]:
        parts = part_sizes(self._storage, table)
        size, checksum = sum(parts.values()), self.manifest.table_checksums.get(table)
        is_sound = self.manifest.table_bytes.get(table) in (None, size)
        if is_sound and checksum and table not in self._checked:
            is_quick = is_quick_to_check(self._storage, size)
            is_sound = not is_quick or table_checksum(self._storage, table, parts) == checksum
        if not is_sound:
            lost = self._unsound_part(table, parts)
            raise SurveyError(f"{self.path}: {lost} is missing, cut short or changed. Scan again.")
        self._checked.add(table)
        return parts

    def _unsound_part(self, table: str, sizes: Mapping[str, int]) -> str:
        others = set(sizes)
        for receipt in read_receipts(self._storage):
            is_resized = receipt.parts.get(table) != sizes.get(receipt.batch)
            if is_resized or unsound_part(self._storage, receipt, [table]):
                return part_path(table, receipt.batch)
            others.discard(receipt.batch)
        suspects = " or ".join(part_path(table, part) for part in sorted(others))
        return suspects or f"a file of the table `{table}`"

    def unfinished(self) -> pl.LazyFrame:
        """The `source` and `size_bytes` of each file that the latest scan has yet to finish."""
        if self.manifest.complete:
            return pl.LazyFrame(schema={"source": pl.String, "size_bytes": pl.Int64})
        done = pl.Series(dtype=pl.Int64)
        for receipt in read_receipts(self._storage):
            if self._parts is None or receipt.batch in self._parts:
                done.append(pl.Series([entry.stamp for entry in receipt.entries], dtype=pl.Int64))
        plan = self._storage.scan([PLAN])
        left = plan.join(pl.LazyFrame({"stamp": done}), on="stamp", how="anti")
        return left.group_by("source").agg(pl.col("size_bytes").sum()).sort("source")


def open_run(path: Input) -> Run:
    """The run in a folder or at a URL."""
    storage = storage_at(path)
    manifest = read_manifest(storage)
    batches = None
    if not manifest.complete:
        batches = counted_batches(storage, manifest)
        receipts = filter(None, (read_receipt(storage, batch) for batch in batches))
        manifest = manifest.with_counts(sum((Tally.of(r.entries) for r in receipts), Tally()))
    run = Run(storage, manifest, batches)
    if not manifest.complete or manifest.format_version == 1:
        copies = run.table(MODULES.name).select(pl.col("duplicate_of").count()).collect().item()
        run.manifest = msgspec.structs.replace(manifest, copies=copies)
    return run


def _brings(choice: str, analysis: str) -> bool:
    return choice in CHOICES and BY_NAME[analysis] in chosen(choice)


def _known(stored: Mapping[str, Any], defaults: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {
        section: {key: value for key, value in stored.get(section, {}).items() if key in keys}
        for section, keys in defaults.items()
    }


@functools.cache
def _empty(table: Table) -> pl.DataFrame:
    return pl.Schema(stored_schema(table.schema)).to_frame()


def _with_declared_columns(frame: pl.LazyFrame, name: str) -> pl.LazyFrame:
    stored = frame.collect_schema()
    added = [
        pl.lit(None, _empty(TABLES[name]).schema[column]).alias(column)
        for column in TABLES[name].schema.names
        if column not in stored
    ]
    return frame.with_columns(added) if added else frame
