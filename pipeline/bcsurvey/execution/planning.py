"""Decides what a scan has to do."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterator

import pyarrow as pa

from bcsurvey.execution.batches import (
    Earlier,
    Page,
    PlannedBatch,
    batches_of,
    pages_of,
    stamp_of,
    weight_of,
)
from bcsurvey.execution.history import History
from bcsurvey.execution.index import write_index
from bcsurvey.execution.job import Job
from bcsurvey.execution.workers import Workers, results
from bcsurvey.processes.pool import CrashError
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.listing import list_folder
from bcsurvey.sources.splitting import split
from bcsurvey.sources.units import Folder, Unit
from bcsurvey.store.layout import PLAN, batch_name
from bcsurvey.store.parquet import PartWriter
from bcsurvey.store.receipts import Tally

_PLAN_SCHEMA = pa.schema({"source": pa.string(), "size_bytes": pa.int64(), "stamp": pa.int64()})
_LISTED_AT_ONCE = 10_000
_PARTS_PER_BATCH = 4  # An archive is cut finer than a batch, for the small batches at the end.


class ScanPlan:
    """The units of a scan, grouped by the earlier batch that has rows for them."""

    def __init__(
        self, job: Job, entries: list[Unit | Folder], workers: Workers, counted: Container[str]
    ) -> None:
        self._job = job
        self._history = History(job, workers, counted)
        self._pages: defaultdict[Earlier | None, list[Page]] = defaultdict(list)
        self._batch_bytes = job.config.execution.batch_bytes
        self._part_bytes = max(self._batch_bytes // _PARTS_PER_BATCH, 1)
        self._large: list[Unit] = []
        self._add_listed([entry for entry in entries if isinstance(entry, Unit)])
        for units in _listed(workers, [entry for entry in entries if isinstance(entry, Folder)]):
            self._add_listed(units)

    @property
    def is_empty(self) -> bool:
        """Whether the inputs hold no file at all."""
        return not (self._pages or self._large)

    @property
    def weight(self) -> int:
        """The work that may be needed, in bytes."""
        pages = [page for _, pages in self._to_do() for page in pages]
        return sum(page.weight for page in pages) + sum(map(weight_of, self._large))

    def split_large(self, workers: Workers) -> None:
        settings = self._job.config
        fair_weight = self.weight / workers.count()
        cut = functools.partial(_split, self._part_bytes, fair_weight, settings.limits)
        for unit, parts in workers.map(cut, self._large, settings.execution.timeout_seconds):
            # After a crash, reading it will fail too, and be reported.
            self._add([unit] if isinstance(parts, CrashError) else parts)
        self._large = []

    def kept(self) -> dict[str, Tally]:
        """The run's batches that stay as they are."""
        return {earlier.batch: tally for earlier, tally in self._history.intact().items()}

    def batches(self, workers: int) -> list[PlannedBatch]:
        """Those to scan. One that revises an earlier batch has only units that were in it."""
        fresh = batches_of(self._pages.get(None, []), self._batch_bytes, workers)
        revisions = [PlannedBatch(pages, earlier) for earlier, pages in self._to_do() if earlier]
        return [
            batch._replace(name=batch_name(self._job.scan_id, number))
            for number, batch in enumerate([*revisions, *fresh])
        ]

    def store(self) -> None:
        """Writes down what is to be done, so that an unfinished run can say what it lacks."""
        with self._job.storage.staging() as new_file:
            staged = new_file()
            writer = PartWriter(staged, _PLAN_SCHEMA)
            for units in (page.units for _, pages in self._to_do() for page in pages):
                sources, sizes = [unit.source for unit in units], [unit.size for unit in units]
                writer.write(
                    pa.table([sources, sizes, list(map(stamp_of, units))], schema=_PLAN_SCHEMA)
                )
            writer.close()
            self._job.storage.publish(staged, PLAN)

    def store_index(self) -> None:
        write_index(self._job.storage, self._history.keys())

    def _add_listed(self, units: list[Unit]) -> None:
        self._large += [unit for unit in units if weight_of(unit) > self._part_bytes]
        self._add([unit for unit in units if weight_of(unit) <= self._part_bytes])

    def _add(self, units: list[Unit]) -> None:
        groups = defaultdict(list)
        for unit, earlier in zip(units, self._history.claim(units), strict=True):
            groups[earlier].append(unit)
        for earlier, group in groups.items():
            self._pages[earlier] += pages_of(group, self._batch_bytes)

    def _to_do(self) -> Iterator[tuple[Earlier | None, list[Page]]]:
        intact = self._history.intact()
        return ((earlier, pages) for earlier, pages in self._pages.items() if earlier not in intact)


def _split(size: int, fair_weight: float, limits: Limits, unit: Unit) -> list[Unit]:
    """A file that is more than one worker's fair share of the scan is spread over several."""
    return split(unit, size, limits, max(1, round(weight_of(unit) / fair_weight)))


def _listed(workers: Workers, folders: list[Folder]) -> Iterator[list[Unit]]:
    """Every unit under the folders, some at a time."""
    while folders:
        step = -(-len(folders) // workers.count())
        groups = [folders[start : start + step] for start in range(0, len(folders), step)]
        folders = []
        for units, rest in results(workers, _list_some, groups):
            folders += rest
            yield units


def _list_some(folders: list[Folder]) -> tuple[list[Unit], list[Folder]]:
    """Lists a task's worth, depth first. Gives the units found, and the folders still to list."""
    units: list[Unit] = []
    pending = folders[::-1]
    listed = 0
    while pending and listed < _LISTED_AT_ONCE:
        entries = list_folder(pending.pop())
        units += [entry for entry in entries if isinstance(entry, Unit)]
        pending += [entry for entry in reversed(entries) if isinstance(entry, Folder)]
        listed += len(entries) + 1
    return units, pending[::-1]
