"""Adds what is known only of the whole corpus, and marks the run as complete."""

import contextlib
import functools
import logging
from collections.abc import Iterator

from msgspec.structs import replace

from bcsurvey.analyses.registry import TABLES, part_of
from bcsurvey.analyses.survey import failure_rows
from bcsurvey.execution import concluding
from bcsurvey.execution.faults import describe
from bcsurvey.execution.job import Job
from bcsurvey.execution.lifecycle import now
from bcsurvey.execution.portions import Portion, plan_portions
from bcsurvey.execution.workers import Children, InProcess, Workers, results
from bcsurvey.processes.pool import CrashError, Pool
from bcsurvey.schema import Analysis
from bcsurvey.sources.faults import Code
from bcsurvey.sources.items import Failure
from bcsurvey.store import layout
from bcsurvey.store.integrity import is_quick_to_check, table_checksum
from bcsurvey.store.lock import require_lock
from bcsurvey.store.manifest import Manifest, write_manifest
from bcsurvey.store.parquet import stored_schema
from bcsurvey.store.parts import part_sizes, rollup_tables, staged_parts, sweep
from bcsurvey.store.run import Run

_MOST_MODULES_IN_PROCESS = 250_000
_MODULES_PER_TIMEOUT = 100_000
_BYTES_PER_TIMEOUT = 10 << 30

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def local_workers(
    count: int | None, manifest: Manifest, previous: Manifest | None
) -> Iterator[Workers]:
    """One, since polars uses every core.

    A child must import it anew, which pays where a process may die: on a large corpus, and where
    the last scan did not finish.
    """
    is_risky = manifest.modules > _MOST_MODULES_IN_PROCESS or (previous and not previous.complete)
    if count == 1 or not is_risky:
        yield InProcess()
        return
    with contextlib.closing(Pool()) as pool:
        yield Children(pool, 1)


def finish(job: Job, workers: Workers, manifest: Manifest, batches: set[str]) -> Run:
    """`manifest` has the counts of the batches. Whatever else the run holds is removed."""
    storage = job.storage
    require_lock(storage, job.scan_id)
    sweep(storage, {*TABLES, *rollup_tables(storage)}, batches)
    (copies,) = results(workers, functools.partial(concluding.mark_copies, job), [manifest])
    manifest = replace(manifest, copies=copies)
    (portions,) = results(workers, functools.partial(plan_portions, job), [manifest])
    failed: dict[str, str] = {}
    for analysis in job.analyses:
        if cause := _conclude(job, workers, manifest, analysis, portions, failed):
            failed[analysis.name] = cause
    manifest = replace(manifest, failed_steps=failed, failures=manifest.failures + len(failed))
    _record(job, failed)
    roll_up = functools.partial(concluding.roll_up, job)
    for _, outcome in workers.map(roll_up, [manifest], _time_limit(job, manifest)):
        if outcome:
            _log.warning("Not all totals are stored, so reports take longer: %s", _cause(outcome))
    _fill_empty_tables(job)
    manifest = _completed(job, manifest)
    require_lock(storage, job.scan_id)
    write_manifest(storage, manifest)
    storage.remove([layout.PLAN, layout.INDEX])
    return Run(storage, manifest)


def _conclude(
    job: Job,
    workers: Workers,
    manifest: Manifest,
    analysis: Analysis,
    portions: list[Portion],
    failed: dict[str, str],
) -> str | None:
    """Runs an analysis's corpus-wide step. If that fails, it leaves no rows and gives the cause."""
    if not part_of(analysis, "corpus"):
        return None
    if lacking := [name for name in analysis.needs if name in failed]:
        return f"it needs that of {lacking[0]}"
    conclude = functools.partial(concluding.conclude, job, manifest, analysis.name)
    outcomes = workers.map(conclude, portions, _time_limit(job, manifest))
    if not (causes := [_cause(outcome) for _, outcome in outcomes if outcome]):
        return None
    parts = [layout.conclusion_name(analysis.name, portion.number) for portion in portions]
    job.storage.remove(layout.part_path(table, part) for table in job.tables for part in parts)
    return min(causes)


def _time_limit(job: Job, manifest: Manifest) -> int:
    """Unlike a batch's, such a step grows with the corpus."""
    more = manifest.modules // _MODULES_PER_TIMEOUT + manifest.bitcode_bytes // _BYTES_PER_TIMEOUT
    return job.config.execution.timeout_seconds * (1 + more)


def _cause(outcome: str | CrashError) -> str:
    return outcome if isinstance(outcome, str) else f"the process died: {describe(outcome)}"


def _record(job: Job, failed: dict[str, str]) -> None:
    """As failures, so that no gate takes the missing findings for none."""
    failures = []
    for name, cause in failed.items():
        step = f"corpus-wide step of {name}"
        _log.warning("The %s failed, so its results are missing: %s", step, cause)
        failures.append(Failure(step, step, Code.ANALYSIS_ERROR.value, cause))
    if failures:
        with staged_parts(job.storage, layout.FAILED_STEPS) as parts:
            parts.write(*failure_rows(failures))
            parts.publish()


def _fill_empty_tables(job: Job) -> None:
    """So that each has a file, and with it a schema."""
    with staged_parts(job.storage, layout.EMPTY) as parts:
        for table in job.tables:
            if not part_sizes(job.storage, table):
                parts.write_empty(table, stored_schema(TABLES[table].schema))
        parts.publish()


def _completed(job: Job, manifest: Manifest) -> Manifest:
    storage = job.storage
    parts = {table: part_sizes(storage, table) for table in (*job.tables, *rollup_tables(storage))}
    sizes = {table: sum(own.values()) for table, own in parts.items() if own}
    return replace(
        manifest,
        tables=list(sizes),
        table_bytes=sizes,
        table_checksums={
            table: table_checksum(storage, table, parts[table])
            for table, size in sizes.items()
            if is_quick_to_check(storage, size)
        },
        kept_batches=[],
        complete=True,
        finished=now(),
    )
