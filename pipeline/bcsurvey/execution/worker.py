"""Scans one batch and commits it."""

from collections.abc import Iterator, Mapping

import msgspec
import xxhash

from bcsurvey.analyses.census.spec import FAILURES
from bcsurvey.analyses.survey import Chunk, module_id
from bcsurvey.execution.analysing import Analyse, analysed
from bcsurvey.execution.batches import PlannedBatch, place_of, stamp_of
from bcsurvey.execution.faults import failure_of, may_pass
from bcsurvey.execution.job import Job
from bcsurvey.processes.server import renew_deadline
from bcsurvey.sources.items import Failure, Item, ModuleBytes
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.reading import is_thin_archive, read
from bcsurvey.sources.units import Unit
from bcsurvey.store.layout import part_path, receipt_path
from bcsurvey.store.lock import require_lock
from bcsurvey.store.parts import Parts, staged_parts
from bcsurvey.store.receipts import Entry, Receipt, Tally, read_receipt, write_receipt


def scan_batch(
    job: Job, batch: PlannedBatch, analyse: Analyse, fatal: Mapping[int, Failure] = {}
) -> Tally:
    """`fatal` has, by place, the units that must not be read again. Running it twice is safe."""
    if receipt := read_receipt(job.storage, batch.name):
        return Tally.of(receipt.entries)
    units = {place_of(unit): unit for unit in batch.units}
    with staged_parts(job.storage, batch.name) as parts:
        kept = _carry_over(job, batch, {p: u for p, u in units.items() if p not in fatal}, parts)
        reading = _Reading(job.config.limits)
        for entry in kept:
            del units[entry.place]
        for group, chunk in analysed(reading.items(units, fatal), analyse):
            reading.credit(group, chunk)
            _write(chunk, parts)
            del group, chunk  # Or they would take up memory beside the next.
        _commit(job, batch, parts, kept + reading.entries)
    return Tally.of(kept, reused=True) + Tally.of(reading.entries)


def content_of(unit: Unit, limits: Limits) -> int:
    """Reads a unit for its hash alone."""
    digest = xxhash.xxh3_64()
    for item in _read(unit, limits):
        _digest(item, digest)
    return digest.intdigest()


def unit_failure(unit: Unit, error: Exception) -> Failure:
    return failure_of(unit.source, unit.key or unit.source.rpartition("/")[2], error)


class _Reading:
    """Reads units, and records in an entry what each one gave."""

    def __init__(self, limits: Limits) -> None:
        self.entries: list[Entry] = []
        self._limits = limits
        self._owners: dict[str, Entry] = {}  # Of the modules that have no outcome yet, by source.

    def items(self, units: Mapping[int, Unit], fatal: Mapping[int, Failure]) -> Iterator[Item]:
        for place, unit in units.items():
            entry, digest = Entry(place, stamp_of(unit), 0, unit.origin), xxhash.xxh3_64()
            self.entries.append(entry)
            has_members = False
            for item in [fatal[place]] if place in fatal else _read(unit, self._limits):
                _digest(item, digest)
                has_members |= item.source != unit.source
                if isinstance(item, ModuleBytes):
                    self._owners[item.source] = entry
                elif isinstance(item, Failure):
                    entry.failures.append(item)
                else:
                    entry.skipped.append(item.reason)
                yield item
            entry.content = digest.intdigest()
            entry.is_thin_archive = has_members and is_thin_archive(unit, self._limits)

    def credit(self, group: list[Item], chunk: Chunk) -> None:
        failed = {row["source"]: Failure(**row) for row in chunk.tables[FAILURES.name].to_pylist()}
        skipped = dict(chunk.skipped)
        for module in (item for item in group if isinstance(item, ModuleBytes)):
            entry = self._owners.pop(module.source)
            if module.source in failed:
                entry.failures.append(failed[module.source])
            elif module.source in skipped:
                entry.skipped.append(skipped[module.source])
            else:
                entry.modules.append(module_id(module.source))
                entry.bitcode_bytes += len(module.data)


def _read(unit: Unit, limits: Limits) -> Iterator[Item]:
    try:
        yield from read(unit, limits)
    except Exception as error:  # noqa: BLE001 - a fault of ours, or no memory. It costs one unit.
        yield unit_failure(unit, error)


def _digest(item: Item, digest: xxhash.xxh3_64) -> None:
    renew_deadline()
    if isinstance(item, ModuleBytes):
        source, key, data, *labels = msgspec.structs.astuple(item)
        digest.update(data)
        digest.update(msgspec.msgpack.encode((source, key, labels)))
    else:
        digest.update(repr(item).encode())


def _write(chunk: Chunk, parts: Parts) -> None:
    renew_deadline()
    for table, rows in chunk.tables.items():
        if len(rows):
            parts.write(table, rows)
    renew_deadline()


def _carry_over(
    job: Job, batch: PlannedBatch, units: Mapping[int, Unit], parts: Parts
) -> list[Entry]:
    """Copies the earlier batch's rows for the units that have not changed. Gives their entries."""
    storage = batch.earlier and (job.reused if batch.earlier.is_reused else job.storage)
    if not (batch.earlier and storage and (old := read_receipt(storage, batch.earlier.batch))):
        return []
    kept = [
        msgspec.structs.replace(entry, stamp=stamp_of(unit), origin=unit.origin)
        for entry in old.entries
        if (unit := units.get(entry.place)) and _is_unchanged(unit, entry, job.config.limits)
    ]
    if len(kept) == len(old.entries):
        for table in old.parts:
            parts.copy(table, storage, old.batch)
        return kept
    if ids := [module for entry in kept for module in entry.modules]:
        for table in old.parts.keys() - {FAILURES.name}:
            parts.copy_modules(table, storage, old.batch, ids)
            renew_deadline()
    if failures := [failure for entry in kept for failure in entry.failures]:
        columns = dict(zip(Failure._fields, map(list, zip(*failures, strict=True)), strict=True))
        parts.write(*FAILURES.rows(**columns))
    return kept


def _is_unchanged(unit: Unit, entry: Entry, limits: Limits) -> bool:
    """A build rewrites most files as they were, so a new stamp alone does not settle it."""
    if may_pass(entry.failures):
        return False
    has_same_stamp = stamp_of(unit) == entry.stamp and not entry.is_thin_archive
    return has_same_stamp or content_of(unit, limits) == entry.content


def _commit(job: Job, batch: PlannedBatch, parts: Parts, entries: list[Entry]) -> None:
    parts.close()
    require_lock(job.storage, job.scan_id)
    sizes = parts.publish()
    # A worker that died during this same commit may have had rows for other tables.
    job.storage.remove(part_path(table, batch.name) for table in job.tables if table not in sizes)
    if batch.earlier and not batch.earlier.is_reused:  # First, so that no row ever counts twice.
        job.storage.remove([receipt_path(batch.earlier.batch)])
    write_receipt(job.storage, Receipt(batch.name, job.recipe, sizes, entries))
