"""`scan`: plans the work, has it done, and completes the run."""

import contextlib
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bcsurvey.analyses.registry import chosen
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.execution import lifecycle
from bcsurvey.execution.job import Job
from bcsurvey.execution.outcome import announce, naming, no_bitcode, resumable
from bcsurvey.execution.placement import given_runner, local_runner
from bcsurvey.execution.planning import Plan
from bcsurvey.execution.progress import Listener, Progress
from bcsurvey.execution.runners import Runner
from bcsurvey.sources.inputs import Input, expand, input_name
from bcsurvey.store.layout import new_scan_id
from bcsurvey.store.lock import locked
from bcsurvey.store.manifest import read_manifest
from bcsurvey.store.receipts import Tally
from bcsurvey.store.run import Run
from bcsurvey.store.storage import Storage, storage_at

if TYPE_CHECKING:
    from distributed import Client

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
    reuse: Run | Input | None = None,
    progress: Listener = lambda _: None,
) -> Run:
    """Analyses every module of the inputs into the run `output`, or brings that run up to date.

    `client` is a Dask client or a scheduler's address. Without one, `workers` processes are used:
    1 means this one, and the default is one for each core, or this one for small input.
    `only` names the analyses to run, and `graphs=False` leaves out the tables of nodes and edges.
    `reuse` names another run to copy unchanged results from. `progress` is called after each batch.

    An input that fails is a row of `failures`. It is a `SurveyError` if all of them do.
    """
    if workers is not None and (workers < 1 or client is not None):
        raise SurveyError("`workers` must be 1 or more, and cannot go with a client or scheduler")
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise SurveyError("there are no inputs")
    names = [input_name(name) for name in given]
    reuse = reuse.location if isinstance(reuse, Run) else reuse
    settings, storage, reused = load_config(config), storage_at(output), _run_to_reuse(reuse)
    entries = expand(given, exclude=[output] if reuse is None else [output, reuse])
    origins = {entry.origin: entry.url or entry.path for entry in entries}
    landmarks = list(origins.values())[:_LANDMARKS]
    analyses = chosen(settings.execution.only if only is None else only)
    versions = {each.name: each.version for each in analyses if graphs or each.name != "graphs"}
    job = Job(new_scan_id(), storage, reused, settings, versions, landmarks)

    with naming(storage), contextlib.ExitStack() as stack:
        lifecycle.previous_manifest(storage, names)  # Before even the lock touches the folder.
        runner = stack.enter_context(given_runner(job, client))
        stack.enter_context(locked(storage, job.scan_id))
        previous = lifecycle.previous_manifest(storage, names)
        manifest = lifecycle.new_manifest(job, names, label, previous)
        plan = Plan(job, entries, runner)
        if plan.is_empty:
            raise SurveyError(no_bitcode(names))
        with resumable(storage):
            with contextlib.ExitStack() as local:
                if client is None:
                    runner = local.enter_context(local_runner(job, workers, plan.weight))
                plan.split_large(runner)
                lifecycle.begin(job, manifest, previous, plan)
                batches, tally = _execute(plan, runner, progress)
            run = lifecycle.finish(job, manifest, batches, tally)
    announce(run, [origin for origin in origins if origin not in tally.origins], reused)
    return run


def _run_to_reuse(location: Input | None) -> Storage | None:
    if location is None:
        return None
    storage = storage_at(location)
    read_manifest(storage)  # It must be a run, and of a format that we know.
    return storage


def _execute(plan: Plan, runner: Runner, listener: Listener) -> tuple[set[str], Tally]:
    """Gives the names of all the run's batches, and their sums."""
    kept, batches = plan.kept(), plan.batches(runner.count_workers())
    before, added = sum(kept.values(), Tally()), Tally()
    done, total = 0, plan.weight
    listener(Progress(before.modules, 0, 0.0))
    for batch, tally in runner.scan_all(batches):
        added += tally
        done += batch.weight
        listener(Progress(before.modules + added.modules, added.bitcode_bytes, done / total))
    return {*kept, *(batch.name for batch in batches)}, before + added
