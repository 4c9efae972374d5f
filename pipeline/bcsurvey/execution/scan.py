"""`scan`: plans the work, has it done, and completes the run."""

import contextlib
import functools
import importlib
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from bcsurvey.analyses.registry import part_of
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.execution import lifecycle, outcome
from bcsurvey.execution.job import Job, recipe_of
from bcsurvey.execution.planning import ScanPlan
from bcsurvey.execution.progress import Listener, Progress
from bcsurvey.execution.supervision import scan_all
from bcsurvey.execution.worker import forget
from bcsurvey.execution.workers import InProcess, Workers, check_choice, open_workers
from bcsurvey.sources.inputs import Input, expand, input_name
from bcsurvey.store.layout import new_scan_id
from bcsurvey.store.lock import busy, locked
from bcsurvey.store.manifest import counted_batches, read_manifest
from bcsurvey.store.receipts import Tally
from bcsurvey.store.storage import Storage, storage_at

if TYPE_CHECKING:
    from distributed import Client

    from bcsurvey.store.run import Run

_LANDMARKS = 20  # Inputs enough to tell whether a worker sees the same files.


def scan(
    inputs: Input | Iterable[Input],
    output: Input,
    client: "Client | str | None" = None,
    *,
    workers: int | None = None,
    config: ConfigSource = None,
    label: str | None = None,
    only: str | Iterable[str] | None = None,
    graphs: bool = True,
    reuse: "Run | Input | None" = None,
    progress: Listener = lambda _: None,
) -> "Run":
    """Analyses every module of the inputs into the run `output`, or brings that run up to date.

    `client` is a Dask client or a scheduler's address. Without one, `workers` processes are used:
    1 means this one, and the default is a child for each core that the input can keep busy.
    `only` names the analyses to run, and `graphs=False` leaves out the tables of nodes and edges.
    `reuse` names another run to copy results from. `progress` is called after each batch.

    An input that fails is a row of `failures`. It is a `SurveyError` if all of them do.
    """
    check_choice(client, workers)
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise SurveyError("there are no inputs")
    names = [input_name(name) for name in given]
    reuse = reuse if isinstance(reuse, str | os.PathLike | None) else reuse.location
    settings, storage, reused = load_config(config), storage_at(output), _run_to_reuse(reuse)
    runs = [output] if reuse is None else [output, reuse]
    entries = expand(given, exclude=runs)
    origins = {entry.origin: entry.url or entry.path for entry in entries}
    if client is None and any("memory://" in os.fspath(name) for name in (*origins, *runs)):
        workers = 1  # No other process can see it.

    with outcome.naming(storage), contextlib.ExitStack() as stack:
        previous = lifecycle.previous_manifest(storage, names)  # Before the lock touches anything.
        at_stake = previous if previous and lifecycle.has_results(storage, previous) else None
        only = settings.execution.only if only is None else only
        analyses = lifecycle.selection(only, graphs, at_stake)
        job = Job(new_scan_id(), storage, reused, settings, analyses, recipe_of(settings))
        stack.callback(forget, job)
        admit = functools.partial(job.admit, list(origins.values())[:_LANDMARKS])
        cluster = None
        if client is not None:
            cluster = stack.enter_context(open_workers(client, None, setup=admit))
        stack.enter_context(locked(storage, job.scan_id))
        if lifecycle.previous_manifest(storage, names) != previous:
            raise busy(storage)

        counted = counted_batches(storage, previous) if previous else set()
        plan = ScanPlan(job, entries, cluster or InProcess(), counted)
        if plan.is_empty:
            raise SurveyError(outcome.no_bitcode(names))
        with outcome.resumable(storage), contextlib.ExitStack() as children:
            pool = cluster or children.enter_context(_local_workers(job, workers, plan.weight))
            plan.split_large(pool)
            manifest = lifecycle.new_manifest(job, names, label, previous, plan)
            replaced = lifecycle.begin(job, manifest, plan)
            added, tally = _execute(job, plan, pool, progress)

        from bcsurvey.execution.finishing import finish, local_workers
        from bcsurvey.store.run import Run

        manifest, batches = manifest.with_counts(tally), {*manifest.kept_batches, *added}
        if at_stake and not manifest.modules:
            complaint = outcome.no_module(Run(storage, manifest, batches), is_stored=False)
            lifecycle.take_back(job, replaced, added)
            raise SurveyError(f"{complaint}\n{storage.name} is left as it was.")
        with outcome.resumable(storage), local_workers(workers, manifest, previous) as local:
            run = finish(job, cluster or local, manifest, batches)
    if at_stake:
        lifecycle.note_move(at_stake, names)
    barren = [origin for origin in origins if origin not in tally.origins]
    outcome.announce(run, at_stake, barren, reused)
    return run


def _run_to_reuse(location: Input | None) -> Storage | None:
    if location is None:
        return None
    storage = storage_at(location)
    read_manifest(storage)  # It must be a run, and of a format that we know.
    return storage


def _local_workers(
    job: Job, count: int | None, weight: int
) -> contextlib.AbstractContextManager[Workers]:
    if not weight:
        return contextlib.nullcontext(InProcess())
    return open_workers(None, count, weight=weight, setup=job.prepare)


def _load_finishing(job: Job) -> None:
    """polars and the code that uses it take longer to import than a small batch takes to scan."""
    importlib.import_module("bcsurvey.execution.finishing")
    for analysis in job.analyses:
        part_of(analysis, "corpus")
        part_of(analysis, "summary")


def _execute(
    job: Job, plan: ScanPlan, workers: Workers, listener: Listener
) -> tuple[set[str], Tally]:
    """Gives the names of the new batches, and the sums over the whole run."""
    batches = plan.batches(workers.count())
    before, added = sum(plan.kept().values(), Tally()), Tally()
    done, total = 0, plan.weight
    listener(Progress(before.modules, 0, 0.0))
    with ThreadPoolExecutor(1) as meanwhile:  # Not before now: a thread would forbid forks.
        meanwhile.submit(_load_finishing, job)  # An error shows again when it is imported for use.
        for batch, tally in scan_all(job, workers, batches):
            added += tally
            done += batch.weight
            listener(Progress(before.modules + added.modules, added.bitcode_bytes, done / total))
    return {batch.name for batch in batches}, before + added
