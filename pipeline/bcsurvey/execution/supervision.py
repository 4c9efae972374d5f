"""What a Dask worker does with a batch: it has a child process scan it.

So no input can take a worker down, and Dask never has to guess which task did. When the child
dies, the batch is scanned once more, slowly and carefully enough to tell which input is to blame.
"""

import contextlib
import functools
import threading

from msgspec.structs import replace

from bcsurvey.analyses.survey import Chunk, Surveyor, prepare
from bcsurvey.errors import SurveyError
from bcsurvey.execution.batches import PlannedBatch, place_of
from bcsurvey.execution.faults import describe, isolate
from bcsurvey.execution.job import Job
from bcsurvey.execution.worker import content_of, scan_batch, unit_failure
from bcsurvey.processes.pool import CrashError, Pool
from bcsurvey.processes.server import renew_deadline
from bcsurvey.sources.items import Failure, Item, ModuleBytes
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.splitting import split
from bcsurvey.sources.units import Unit
from bcsurvey.store.receipts import Tally

_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",  # The scan is parallel already. Arrow sizes its pool by this.
    # One allocator, which gives large blocks back. In its heap they would leave holes, and the
    # process would creep past 500 MB over some gigabytes of input.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
}
_SETUP_SECONDS = 300  # For a new process to start, and to compile where there is no cache.

_pools: dict[str, Pool] = {}  # By scan.
_pools_lock = threading.Lock()
_surveyors: dict[str, Surveyor] = {}  # In a child, which serves one scan and reuses its memory.


def pool_of(job: Job) -> Pool:
    with _pools_lock:
        if job.scan_id not in _pools:
            for pool in _pools.values():  # Of scans whose client may have been killed.
                pool.close_idle()
            _pools[job.scan_id] = Pool(functools.partial(prepare, job.analyses), _ENVIRONMENT)
        return _pools[job.scan_id]


def end_children(job: Job) -> None:
    pool_of(job).close()


def split_apart(job: Job, unit: Unit, size: int) -> list[Unit]:
    seconds = job.config.execution.timeout_seconds
    with contextlib.suppress(CrashError):  # Reading it will fail too, and be reported.
        return pool_of(job).call(split, unit, size, job.config.limits, seconds=seconds).value
    return [unit]


def scan_apart(job: Job, batch: PlannedBatch) -> Tally:
    pool, seconds = pool_of(job), job.config.execution.timeout_seconds
    with contextlib.suppress(CrashError):
        return pool.call(_scan, job, batch, seconds=seconds).value
    try:
        pool.call(
            prepare, job.analyses, seconds=_SETUP_SECONDS
        )  # If even this fails, no input is to blame.
        fatal = _fatal_to_read(job, batch.units)
        return pool.call(_scan_carefully, job, batch, fatal, seconds=seconds + _SETUP_SECONDS).value
    except CrashError as error:
        raise SurveyError(f"a worker's process keeps dying: {describe(error)}") from None


def _fatal_to_read(job: Job, units: list[Unit]) -> dict[int, Failure]:
    def attempt(group: list[Unit]) -> dict[int, Failure]:
        seconds = job.config.execution.timeout_seconds
        pool_of(job).call(_read_all, group, job.config.limits, seconds=seconds)
        return {}

    def blame(unit: Unit, error: Exception) -> dict[int, Failure]:
        return {place_of(unit): unit_failure(unit, error)}

    outcomes = isolate(attempt, units, blame, CrashError)
    return {place: failure for outcome in outcomes for place, failure in outcome.items()}


def _read_all(units: list[Unit], limits: Limits) -> None:
    for unit in units:
        content_of(unit, limits)


def _scan(job: Job, batch: PlannedBatch) -> Tally:
    return scan_batch(job, batch, functools.partial(_analyse, job))


def _scan_carefully(job: Job, batch: PlannedBatch, fatal: dict[int, Failure]) -> Tally:
    """Leaves the analyses to a further child, whose death is then an exception like any other."""

    def analyse(group: list[Item]) -> Chunk:
        renew_deadline()
        seconds = job.config.execution.timeout_seconds
        return pool.call(_analyse, job, list(map(_picklable, group)), seconds=seconds).value

    with contextlib.closing(Pool(functools.partial(prepare, job.analyses))) as pool:
        return scan_batch(job, batch, analyse, fatal)


def _analyse(job: Job, group: list[Item]) -> Chunk:
    if job.scan_id not in _surveyors:
        _surveyors[job.scan_id] = job.surveyor()
    return _surveyors[job.scan_id](group)


def _picklable(item: Item) -> Item:
    return replace(item, data=bytes(item.data)) if isinstance(item, ModuleBytes) else item
