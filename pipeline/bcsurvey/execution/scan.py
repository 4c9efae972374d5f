"""`scan`: plans the work, has it done, and completes the run."""

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from bcsurvey.analyses.census.spec import FAILURES
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.execution import lifecycle
from bcsurvey.execution.job import Job, analysis_versions
from bcsurvey.execution.planning import Plan
from bcsurvey.execution.progress import Listener, Progress
from bcsurvey.execution.runners import InProcess, Runner
from bcsurvey.execution.supervision import pool_of
from bcsurvey.printable import printable
from bcsurvey.sources.inputs import HOW_TO_EMIT, Input, expand, input_name
from bcsurvey.store.layout import new_scan_id
from bcsurvey.store.lock import locked
from bcsurvey.store.manifest import Manifest, read_manifest
from bcsurvey.store.receipts import Tally
from bcsurvey.store.run import Run
from bcsurvey.store.storage import storage_at
from bcsurvey.survey import prepare

if TYPE_CHECKING:
    from distributed import Client

SMALL_BYTES = 128 << 20
"""Less work than this is done before a local cluster would have paid for starting."""

_WORKER_MEMORY = 1 << 30
_NAMES_QUOTED = 5
_LANDMARKS = 20
_RESUME = "The run is unfinished; the same command resumes it."

_log = logging.getLogger(__name__)


def scan(
    inputs: Input | Iterable[Input],
    output: Input,
    client: "Client | str | None" = None,
    *,
    workers: int | None = None,
    config: ConfigSource = None,
    label: str | None = None,
    graphs: bool = True,
    reuse: Input | None = None,
    progress: Listener | None = None,
) -> Run:
    """Analyses every module of the inputs into the run `output`, or brings that run up to date.

    `client` is a Dask client or a scheduler's address. Without one, `workers` processes are used:
    1 means this one, and the default is one for each core, or this one for small input.
    `graphs=False` leaves out the tables of nodes and edges. `reuse` names another run to copy
    unchanged results from. `progress` is called after each batch.

    An input that fails is a row of `failures`. It is a `SurveyError` if all of them do.
    """
    if workers is not None and (workers < 1 or client is not None):
        raise SurveyError("the number of workers must be 1 or more, and goes with no scheduler")
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise SurveyError("there are no inputs")
    settings, storage = load_config(config), storage_at(output)
    reused = None if reuse is None else storage_at(reuse)
    if reused:
        read_manifest(reused)
    names = [input_name(name) for name in given]
    with _naming(storage.name):
        lifecycle.previous_manifest(storage, names)
    entries = expand(given, exclude=[output] if reuse is None else [output, reuse])
    origins = {entry.origin: entry.url or entry.path for entry in entries}
    landmarks = list(origins.values())[:_LANDMARKS]
    job = Job(new_scan_id(), storage, reused, settings, graphs, analysis_versions(), landmarks)

    with _naming(storage.name), _runner(job, client) as runner, locked(storage, job.scan_id):
        previous = lifecycle.previous_manifest(storage, names)  # It may have changed meanwhile.
        label = previous.label if previous and label is None else label
        manifest = lifecycle.new_manifest(job, names, label)
        plan = Plan(job, entries, runner)
        if plan.is_empty:
            raise SurveyError(_no_bitcode(names))
        if client is None and plan.weight:
            prepare()
        with contextlib.ExitStack() as stack:
            if client is None and (count := _local_workers(workers, plan.weight)):
                runner = stack.enter_context(_local_cluster(job, count))
            plan.split_large(runner)
            plan.store()
            stack.enter_context(_resumable())
            batches, tally = _execute(job, plan, runner, manifest, previous, progress)
        manifest = lifecycle.finish(job, manifest, batches, tally)
    run = Run(storage, manifest)
    _report_outcome(run, [origin for origin in origins if origin not in tally.origins])
    return run


def _execute(
    job: Job,
    plan: Plan,
    runner: Runner,
    manifest: Manifest,
    previous: Manifest | None,
    listener: Listener | None,
) -> tuple[set[str], Tally]:
    """Gives the names of all the run's batches, and their sums."""
    kept, batches = plan.kept(), plan.batches(runner.count_workers())
    revised = {batch.earlier.batch for batch in batches if batch.earlier}
    lifecycle.begin(job, manifest, previous, {*kept, *revised})
    before, added = sum(kept.values(), Tally()), Tally()
    done, total = 0, sum(batch.weight for batch in batches)
    if listener and batches:
        listener(Progress(before.modules, 0, 0.0))
    for batch, tally in runner.scan_all(batches):
        added += tally
        done += batch.weight
        if listener:
            listener(Progress(before.modules + added.modules, added.bitcode_bytes, done / total))
    return {*kept, *(batch.name for batch in batches)}, before + added


@contextlib.contextmanager
def _runner(job: Job, client: "Client | str | None") -> Iterator[Runner]:
    if client is None:
        yield InProcess(job)
        return
    from bcsurvey.execution.cluster import Cluster, connect

    with contextlib.ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(contextlib.closing(connect(client)))
        yield stack.enter_context(contextlib.closing(Cluster(client, job)))


def _local_workers(workers: int | None, weight: int) -> int:
    """How many processes to start. With none, the scan stays in this one."""
    if workers is not None:
        return workers if workers > 1 and weight else 0
    if weight < SMALL_BYTES:
        return 0
    from bcsurvey.execution.cluster import machine_size

    cores, memory = machine_size()
    return max(1, min(cores, memory // _WORKER_MEMORY, weight // (SMALL_BYTES // 4)))


@contextlib.contextmanager
def _local_cluster(job: Job, workers: int) -> Iterator[Runner]:
    with contextlib.closing(pool_of(job)) as children:
        children.start(workers)  # They start while Dask is imported.
        from bcsurvey.execution.cluster import Cluster, local_client

        with local_client(workers) as client, contextlib.closing(children):
            yield Cluster(client, job)


@contextlib.contextmanager
def _naming(run: str) -> Iterator[None]:
    """An input's errors are failures, so any other, such as a full disk, is about the run."""
    try:
        yield
    except OSError as error:
        notes = getattr(error, "__notes__", ())
        resume = f"\n{_RESUME}" if _RESUME in notes else ""
        raise SurveyError(f"{run}: {error.strerror or error}{resume}") from error


@contextlib.contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        error.add_note(_RESUME)
        raise


def _report_outcome(run: Run, barren: list[str]) -> None:
    manifest = run.manifest
    if manifest.modules == 0 and manifest.failures == 0:
        raise SurveyError(_no_bitcode(manifest.inputs))
    if manifest.modules == 0:
        failures = run.table(FAILURES.name).sort("source").head(_NAMES_QUOTED).collect()
        lines = [printable(f"{row['source']}: {row['message']}") for row in failures.to_dicts()]
        if more := manifest.failures - len(lines):
            lines.append(f"and {more} more, which are in the run's `failures` table")
        raise SurveyError("\n".join(["no module could be analysed.", *lines]))
    if barren:
        _log.warning("%s", _no_bitcode(barren))
    if manifest.reused_modules:
        _log.info("Reused %d of %d modules.", manifest.reused_modules, manifest.modules)


def _no_bitcode(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_QUOTED} more" if len(names) > _NAMES_QUOTED else ""
    return f"no bitcode in {printable(', '.join(names[:_NAMES_QUOTED]))}{more}.\n{HOW_TO_EMIT}"
