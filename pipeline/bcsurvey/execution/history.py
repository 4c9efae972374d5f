"""What earlier scans have committed, and which of it still holds."""

import logging
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bcsurvey.execution.batches import Earlier, place_of, stamp_of
from bcsurvey.execution.faults import may_pass
from bcsurvey.execution.job import Job
from bcsurvey.sources.units import Unit
from bcsurvey.store.layout import part_path
from bcsurvey.store.receipts import Receipt, Tally, read_receipts
from bcsurvey.store.storage import Storage

_log = logging.getLogger(__name__)


class _Committed(NamedTuple):
    earlier: Earlier
    units: int
    tally: Tally


class History:
    """An index of all usable receipts, at 20 bytes a unit."""

    def __init__(self, job: Job) -> None:
        self._batches: list[_Committed] = []
        places, stamps, owners = array("q"), array("q"), array("i")
        for storage, is_reused in ((job.storage, False), (job.reused, True)):
            for receipt in _usable_receipts(storage, job) if storage else ():
                entries = [entry for entry in receipt.entries if not may_pass(entry.failures)]
                places.extend(entry.place for entry in entries)
                stamps.extend(0 if entry.is_thin_archive else entry.stamp for entry in entries)
                owners.extend([len(self._batches)] * len(entries))
                earlier, tally = Earlier(receipt.batch, is_reused), Tally.of(entries, reused=True)
                self._batches.append(_Committed(earlier, len(receipt.entries), tally))
        # A unit belongs to the first batch that has it, so the run's own come before those reused.
        self._places, first = np.unique(places, return_index=True)
        self._stamps, self._owners = np.asarray(stamps)[first], np.asarray(owners)[first]
        self._unchanged = np.zeros(len(self._batches), np.int64)

    def claim(self, units: Sequence[Unit]) -> list[Earlier | None]:
        """The batch that has rows for each unit. Claim a unit once."""
        if not (units and self._places.size):
            return [None] * len(units)
        places = np.array([place_of(unit) for unit in units], np.int64)
        stamps = np.array([stamp_of(unit) for unit in units], np.int64)
        found = np.searchsorted(self._places, places).clip(max=self._places.size - 1)
        is_known, owners = self._places[found] == places, self._owners[found]
        np.add.at(self._unchanged, owners[is_known & (self._stamps[found] == stamps)], 1)
        return [
            self._batches[n].earlier if n >= 0 else None for n in np.where(is_known, owners, -1)
        ]

    def intact(self) -> dict[Earlier, Tally]:
        """The run's own batches whose every unit was claimed, and unchanged."""
        return {
            batch.earlier: batch.tally
            for batch, unchanged in zip(self._batches, self._unchanged, strict=True)
            if unchanged == batch.units and not batch.earlier.is_reused
        }


def _usable_receipts(storage: Storage, job: Job) -> Iterator[Receipt]:
    """Those of the same recipe whose parts are all there, and whole."""
    recipe = job.recipe
    sizes = {
        f"{table}/{file}": size
        for table in job.tables
        for file, size in storage.sizes(table).items()
    }
    flaws = set()
    for receipt in read_receipts(storage):
        paths = {part_path(table, receipt.batch): size for table, size in receipt.parts.items()}
        if receipt.recipe != recipe:
            flaws.add("of other settings or versions")
        elif not paths.items() <= sizes.items():
            flaws.add("whose files are missing or damaged")
        else:
            yield receipt
    for flaw in sorted(flaws):
        _log.info("%s has results %s: not reused.", storage.name, flaw)
