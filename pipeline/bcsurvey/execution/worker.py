"""Scans one batch and commits it."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bcsurvey.analyses.census.spec import FAILURES, SKIPPED
from bcsurvey.analyses.survey import Chunk, Surveyor, chunks, failure_rows, module_id
from bcsurvey.execution.analysing import analysed
from bcsurvey.execution.batches import PlannedBatch, place_of, stamp_of
from bcsurvey.execution.faults import failure_of
from bcsurvey.execution.index import Index, read_index
from bcsurvey.execution.job import Job
from bcsurvey.execution.loans import Loans, identity_of
from bcsurvey.execution.relabelling import Move, Relabeller
from bcsurvey.processes.server import renew_deadline
from bcsurvey.sources.items import Failure, Item, ModuleBytes, Skipped
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.reading import is_thin_archive, read
from bcsurvey.sources.units import Unit
from bcsurvey.store.layout import part_path
from bcsurvey.store.lock import require_lock
from bcsurvey.store.parts import Parts, staged_parts
from bcsurvey.store.receipts import Receipt, Tally, UnitRecord, read_receipt, write_receipt

Analyse = Callable[[Job, frozenset[str], list[Item]], Chunk]

_WINDOW_BYTES = 48 << 20  # Read ahead, to find identical modules and rows to borrow.


class _Kept:
    """What a process keeps from one batch of a scan to the next."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @functools.cached_property
    def surveyor(self) -> Surveyor:
        job = self._job
        return Surveyor(job.config, graphs="graphs" in job.names, analyses=job.analyses)

    @functools.cached_property
    def index(self) -> Index:
        return read_index(self._job.storage)


_kept: dict[str, _Kept] = {}  # By scan.


def _kept_for(job: Job) -> _Kept:
    return _kept.setdefault(job.scan_id, _Kept(job))


def forget(job: Job) -> None:
    _kept.pop(job.scan_id, None)


def analyse(job: Job, done: frozenset[str], group: list[Item]) -> Chunk:
    """The rows of those analyses that are not yet `done`."""
    return _kept_for(job).surveyor(group, done)


def scan_batch(
    job: Job, batch: PlannedBatch, analyse: Analyse = analyse, fatal: Mapping[int, Failure] = {}
) -> Tally:
    """`fatal` has, by place, the units that must not be read again. Running it twice is safe."""
    if receipt := read_receipt(job.storage, batch.name):
        return Tally.of(receipt.entries)
    with staged_parts(job.storage, batch.name) as parts:
        scan = _BatchScan(job, parts, analyse)
        units = {place_of(unit): unit for unit in batch.units}
        scan.records += scan.loans.keep_unchanged(batch.earlier, units)
        for record in scan.records:
            del units[record.place]
        for window in chunks(scan.modules(units, fatal), _WINDOW_BYTES):
            scan.process(window)
            del window  # Or it would take up memory beside the next.
        scan.loans.copy_rows(parts)
        _write_the_unread(scan.records, parts)
        _commit(job, batch, parts, scan.records)
    return Tally.of(scan.records, reused=scan.loans.reused_modules)


def read_unit(unit: Unit, limits: Limits) -> Iterator[Item]:
    try:
        for item in read(unit, limits):
            renew_deadline()
            yield item
    except Exception as error:  # noqa: BLE001 - a fault of ours, or no memory. It costs one unit.
        yield unit_failure(unit, error)


def unit_failure(unit: Unit, error: Exception) -> Failure:
    return failure_of(unit.source, unit.key or unit.source.rpartition("/")[2], error)


class _Twins(NamedTuple):
    """Identical modules, of which the first is analysed for all."""

    identity: str
    modules: list[ModuleBytes]


class _BatchScan:
    """Reads units, has rows written for their modules, and records what each unit gave."""

    def __init__(self, job: Job, parts: Parts, analyse: Analyse) -> None:
        self.records: list[UnitRecord] = []
        self.loans = Loans(job, _kept_for(job).index)
        self._job = job
        self._parts = parts
        self._analyse = analyse
        self._owners: dict[str, UnitRecord] = {}  # Of the modules with no outcome yet, by source.

    def modules(
        self, units: Mapping[int, Unit], fatal: Mapping[int, Failure]
    ) -> Iterator[ModuleBytes]:
        limits = self._job.config.limits
        for place, unit in units.items():
            record = UnitRecord(place, stamp_of(unit), [], unit.origin)
            self.records.append(record)
            has_members = False
            for item in [fatal[place]] if place in fatal else read_unit(unit, limits):
                has_members |= item.source != unit.source
                if isinstance(item, ModuleBytes):
                    self._owners[item.source] = record
                    yield item
                else:
                    record.add_unread(item)
            record.is_thin_archive = has_members and is_thin_archive(unit, limits)

    def process(self, window: list[ModuleBytes]) -> None:
        by_identity = defaultdict(list)
        for module in window:
            by_identity[identity_of(module)].append(module)
        self.loans.find({identity: len(same[0].data) for identity, same in by_identity.items()})
        by_done = defaultdict(list)
        for twins in map(_Twins._make, by_identity.items()):
            by_done[self.loans.analyses_of(twins.identity)].append(twins)
        for done, all_twins in by_done.items():
            if done >= self._job.names:
                for twins in all_twins:
                    self._credit(twins)
            else:
                self._analyse_firsts(all_twins, done)

    def _analyse_firsts(self, all_twins: list[_Twins], done: frozenset[str]) -> None:
        by_first = {twins.modules[0].source: twins for twins in all_twins}
        firsts = (twins.modules[0] for twins in all_twins)
        for group, chunk in analysed(firsts, functools.partial(self._analyse, self._job, done)):
            failures = chunk.tables.pop(FAILURES.name).to_pylist()
            unread: list[Failure | Skipped] = [
                *(Failure(**row) for row in failures),
                *chunk.skipped,
            ]
            for outcome in unread:
                self._discredit(by_first.pop(outcome.source), outcome)
            sound = [by_first[first.source] for first in group if first.source in by_first]
            self._write(chunk, sound)
            for twins in sound:
                self._credit(twins)
            del group, chunk  # Or they would take up memory beside the next.

    def _write(self, chunk: Chunk, sound: Sequence[_Twins]) -> None:
        for_copies = Relabeller(
            Move.of(module_id(twins.modules[0].source), copy)
            for twins in sound
            for copy in twins.modules[1:]
        )
        for table, rows in chunk.tables.items():
            renew_deadline()
            self._parts.write(table, rows)
            for piece in for_copies(table, rows):
                self._parts.write(table, piece)

    def _credit(self, twins: _Twins) -> None:
        for module in twins.modules:
            record = self._owners.pop(module.source)
            record.add_module(module_id(module.source), twins.identity, len(module.data))
            self.loans.borrow(twins.identity, module)

    def _discredit(self, twins: _Twins, outcome: Failure | Skipped) -> None:
        for module in twins.modules:
            outcome = outcome._replace(source=module.source)
            if isinstance(outcome, Failure):
                outcome = outcome._replace(key=module.key)
            self._owners.pop(module.source).add_unread(outcome)


def _write_the_unread(records: list[UnitRecord], parts: Parts) -> None:
    if failures := [failure for record in records for failure in record.failures]:
        parts.write(*failure_rows(failures))
    if sources := [source for record in records for source in record.skipped_sources]:
        reasons = [reason for record in records for reason in record.skipped]
        parts.write(*SKIPPED.rows(source=sources, reason=reasons))


def _commit(job: Job, batch: PlannedBatch, parts: Parts, records: list[UnitRecord]) -> None:
    checksums = parts.checksums()
    require_lock(job.storage, job.scan_id)
    sizes = parts.publish()
    # A worker that died during this same commit may have had rows for other tables.
    job.storage.remove(part_path(table, batch.name) for table in job.tables if table not in sizes)
    receipt = Receipt(batch.name, job.recipe, sizes, records, checksums, job.names)
    write_receipt(job.storage, receipt)
