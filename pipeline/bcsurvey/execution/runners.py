"""Where the steps of a scan run. Callers cannot tell the ways apart, except by the time taken."""

import functools
from collections.abc import Iterable, Iterator
from typing import Protocol

from bcsurvey.execution.batches import PlannedBatch
from bcsurvey.execution.job import Job
from bcsurvey.execution.worker import scan_batch
from bcsurvey.sources.listing import list_folder
from bcsurvey.sources.splitting import split
from bcsurvey.sources.units import Folder, Unit
from bcsurvey.store.receipts import Tally

_LISTED_AT_ONCE = 10_000


class Runner(Protocol):
    def count_workers(self) -> int: ...

    def list_all(self, folders: list[Folder]) -> Iterator[list[Unit]]:
        """Every unit under the folders, some at a time."""

    def split_all(self, units: list[Unit], size: int) -> Iterator[list[Unit]]: ...

    def scan_all(self, batches: Iterable[PlannedBatch]) -> Iterator[tuple[PlannedBatch, Tally]]:
        """Commits the batches, in any order."""


class InProcess:
    def __init__(self, job: Job) -> None:
        self._job = job

    def count_workers(self) -> int:
        return 1

    def list_all(self, folders: list[Folder]) -> Iterator[list[Unit]]:
        while folders:
            units, folders = list_some(folders)
            yield units

    def split_all(self, units: list[Unit], size: int) -> Iterator[list[Unit]]:
        return (split(unit, size, self._job.config.limits) for unit in units)

    def scan_all(self, batches: Iterable[PlannedBatch]) -> Iterator[tuple[PlannedBatch, Tally]]:
        surveyor = functools.cache(self._job.surveyor)  # With no batch, no kernel is loaded.
        return ((batch, scan_batch(self._job, batch, surveyor())) for batch in batches)


def list_some(folders: list[Folder]) -> tuple[list[Unit], list[Folder]]:
    """Lists a task's worth, depth first. Gives the units found, and the folders still to list."""
    units: list[Unit] = []
    pending = folders[::-1]
    listed = 0
    while pending and listed < _LISTED_AT_ONCE:
        entries = list_folder(pending.pop())
        units += [entry for entry in entries if isinstance(entry, Unit)]
        pending += [entry for entry in reversed(entries) if isinstance(entry, Folder)]
        listed += len(entries)
    return units, pending[::-1]
