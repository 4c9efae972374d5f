"""Has the batches scanned, and finds the input to blame when a process dies on one."""

import contextlib
import functools
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from bcsurvey.analyses.survey import Chunk
from bcsurvey.errors import SurveyError
from bcsurvey.execution.batches import PlannedBatch, place_of
from bcsurvey.execution.faults import describe, isolate
from bcsurvey.execution.job import Job
from bcsurvey.execution.worker import analyse, read_unit, scan_batch, unit_failure
from bcsurvey.execution.workers import Workers
from bcsurvey.processes.pool import CrashError, Pool
from bcsurvey.sources.items import Failure, Item, ModuleBytes
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.units import Unit
from bcsurvey.store.receipts import Tally

_SETUP_SECONDS = 300  # For a new process to start, and to compile where there is no cache.


def scan_all(
    job: Job, workers: Workers, batches: Iterable[PlannedBatch]
) -> Iterator[tuple[PlannedBatch, Tally]]:
    """Commits the batches, in any order."""
    seconds = job.config.execution.timeout_seconds
    broken = []
    for batch, tally in workers.map(functools.partial(scan_batch, job), batches, seconds):
        if isinstance(tally, CrashError):
            broken.append(batch)
        else:
            yield batch, tally
    carefully = functools.partial(_scan_carefully, job)
    for batch, tally in workers.map(carefully, broken):
        if isinstance(tally, CrashError):
            raise SurveyError(f"a worker's process keeps dying: {describe(tally)}")
        yield batch, tally


def _scan_carefully(job: Job, batch: PlannedBatch) -> Tally:
    """Leaves all that is risky to a further child, whose death is an exception like any other.

    This process has no time limit, since it mostly waits for that one.
    """
    seconds = job.config.execution.timeout_seconds

    def try_reading(units: list[Unit]) -> dict[int, Failure]:
        pool.call(_read_all, units, job.config.limits, seconds=seconds)
        return {}

    def blame(unit: Unit, error: Exception) -> dict[int, Failure]:
        return {place_of(unit): unit_failure(unit, error)}

    def analyse_apart(job: Job, done: frozenset[str], group: list[Item]) -> Chunk:
        return pool.call(analyse, job, done, list(map(_picklable, group)), seconds=seconds).value

    with contextlib.closing(Pool(job.prepare)) as pool:
        try:
            pool.call(job.prepare, seconds=_SETUP_SECONDS)
        except CrashError as error:  # Then no input is to blame.
            raise SurveyError(f"a worker's process keeps dying: {describe(error)}") from None
        outcomes = isolate(try_reading, batch.units, blame, CrashError)
        fatal = {place: failure for outcome in outcomes for place, failure in outcome.items()}
        return scan_batch(job, batch, analyse_apart, fatal)


def _read_all(units: list[Unit], limits: Limits) -> None:
    for unit in units:
        for _ in read_unit(unit, limits):
            pass


def _picklable(item: Item) -> Item:
    return replace(item, data=bytes(item.data)) if isinstance(item, ModuleBytes) else item
