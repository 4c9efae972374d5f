"""What earlier scans have committed, and which of it still holds."""

import functools
import logging
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from bcsurvey.execution.batches import Earlier, place_of, stamp_of
from bcsurvey.execution.faults import may_pass
from bcsurvey.execution.index import Keys, keys_of
from bcsurvey.execution.job import Job
from bcsurvey.execution.workers import Workers, results
from bcsurvey.sources.units import Unit
from bcsurvey.store.integrity import unsound_part
from bcsurvey.store.receipts import Tally, committed_batches, read_receipt

_log = logging.getLogger(__name__)


class _Usable(NamedTuple):
    """A batch of the same recipe whose parts are sound."""

    earlier: Earlier
    can_stay: bool  # If none of its units has changed.
    units: int
    tally: Tally
    places: npt.NDArray[np.int64]  # Of the units that need no other try.
    stamps: npt.NDArray[np.int64]
    keys: Keys


class History:
    """An index of all usable receipts, at about 40 bytes a file and 8 a module."""

    def __init__(self, job: Job, workers: Workers, counted: Container[str]) -> None:
        """`counted` are the batches that make up the run, without those that they replaced."""
        earlier = [Earlier(batch, False) for batch in committed_batches(job.storage)]
        if job.reused:
            earlier += [Earlier(batch, True) for batch in committed_batches(job.reused)]
        found = list(results(workers, functools.partial(_inspect, job), earlier))
        for flaw in sorted({each for each in found if isinstance(each, str)}):
            _log.info(flaw)
        # A unit belongs to the first batch that has it.
        self._batches = sorted(
            (each for each in found if isinstance(each, _Usable)),
            key=lambda each: (each.earlier.is_reused, each.earlier.batch not in counted, each[0]),
        )
        nothing = np.empty(0, np.int64)
        places = np.concatenate([nothing, *(batch.places for batch in self._batches)])
        stamps = np.concatenate([nothing, *(batch.stamps for batch in self._batches)])
        counts = np.array([len(batch.places) for batch in self._batches], np.int64)
        owners = np.arange(len(counts), dtype=np.int32).repeat(counts)
        self._places, first = np.unique(places, return_index=True)
        self._stamps, self._owners = stamps[first], owners[first]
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
            if batch.can_stay and unchanged == batch.units
        }

    def keys(self) -> dict[Earlier, Keys]:
        return {batch.earlier: batch.keys for batch in self._batches}


def _inspect(job: Job, earlier: Earlier) -> _Usable | str:
    """What planning needs of a batch, or else why it is of no use."""
    storage = earlier.storage(job)
    if not (receipt := read_receipt(storage, earlier.batch)):
        return f"{storage.name} has a damaged receipt, whose results are not reused."
    if receipt.recipe != job.recipe:
        return f"{storage.name} has results of other settings or versions: not reused."
    if part := unsound_part(storage, receipt, job.tables):
        return f"{storage.name}: {part} is missing, cut short or changed: not reused."
    settled = [record for record in receipt.entries if not may_pass(record.failures)]
    tally = Tally.of(receipt.entries)
    tally.reused_modules = tally.modules
    return _Usable(
        earlier,
        can_stay=receipt.analyses == job.names and not earlier.is_reused,
        units=len(receipt.entries),
        tally=tally,
        places=np.array([record.place for record in settled], np.int64),
        stamps=np.array([0 if each.is_thin_archive else each.stamp for each in settled], np.int64),
        keys=keys_of(key for record in receipt.entries for key, _ in record.identified()),
    )
