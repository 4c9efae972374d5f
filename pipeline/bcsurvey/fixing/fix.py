"""`fix`: repairs the inputs for a goal, and scans the result to see what is still in its way."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import polars as pl
from msgspec.structs import replace

from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.analyses.programs.places import claims_on
from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.config import Config, ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.execution.progress import Listener
from bcsurvey.execution.scan import scan
from bcsurvey.fixing.pipeline import Pipeline, open_pipeline
from bcsurvey.fixing.repair import Edit, Repair
from bcsurvey.fixing.worker import Outcome
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.names import possible_files, spell, unspell
from bcsurvey.store.run import Run

if TYPE_CHECKING:
    from distributed import Client

Goal = Literal["link", "mlir-22", "mlir-19"]

_PLANNED, _STAGED = 0.35, 0.65  # How much of the work is done by then.
_PASSING = ("clean", "lossy")
_Groups = dict[str, list[str]]  # The sources in each of `[tbaa.link_groups]`.


class Fixed(NamedTuple):
    """What became of one module, or of a file that holds none."""

    source: str
    status: Literal["fixed", "copied", "blocked", "failed", "skipped"]  # Copied: it needed nothing.
    output: Path | None = None  # The file that holds it, or in a dry run would.
    message: str | None = None  # Why it is blocked, failed or was skipped.
    edits: tuple[Edit, ...] = ()


def fix(
    inputs: Input | Iterable[Input],
    output: str | os.PathLike[str],
    *,
    goal: Goal,
    dry_run: bool = False,
    client: "Client | str | None" = None,
    workers: int | None = None,
    config: ConfigSource = None,
    progress: Listener = lambda _: None,
) -> list[Fixed]:
    """Writes each file of `inputs` into the folder `output`, with its metadata repaired for `goal`.

    Give all the files of a link in one call. No file is overwritten, and a dry run leaves none.
    `client`, `workers` and `progress` are as for `scan`.
    """
    if goal not in get_args(Goal):
        raise SurveyError(f"cannot fix for {goal!r}: choose one of {', '.join(get_args(Goal))}")
    settings = load_config(config)
    if goal != "link":
        profiles = (goal.removeprefix("mlir-"),)
        settings = replace(settings, mlir=replace(settings.of(MlirSettings), profiles=profiles))
    with open_pipeline(inputs, output, settings, client, workers) as pipeline:
        planned = _PLANNED if goal == "link" else 0
        repair, groups = _plan(pipeline, goal, _phase(progress, 0, planned))
        with pipeline.open_workers() as pool:
            outcomes = pipeline.stage(pool, repair, _phase(progress, planned, _STAGED))
        if groups:
            pipeline = dataclasses.replace(pipeline, config=_regrouped(pipeline, groups, outcomes))
        outcomes, obstacles = rescan(pipeline, goal, outcomes, _phase(progress, _STAGED, 1))
        if not dry_run:
            pipeline.publish(outcomes)
    return [_result(pipeline, each, obstacles.get(each.source)) for each in outcomes]


def _plan(pipeline: Pipeline, goal: Goal, progress: Listener) -> tuple[Repair, _Groups]:
    """Each goal's kernels are imported, and so compiled, only when it is asked for."""
    if goal != "link":
        from bcsurvey.fixing.mlir.repair import MlirRepair

        return MlirRepair(pipeline.config.of(MlirSettings)), {}
    from bcsurvey.fixing.link import LinkRepair

    try:
        run = _scan(pipeline, pipeline.inputs, "before", goal, progress)
    except SurveyError as error:  # As when no input can be read. Staging says why, for each.
        return LinkRepair({}, str(error)), {}
    modules = run.table("modules").select("source", "key").collect()
    claims = claims_on(modules, pipeline.config.of(TbaaSettings).link_groups)
    return LinkRepair.planned(run), dict(claims.group_by("group").agg("source").iter_rows())


def _regrouped(pipeline: Pipeline, groups: _Groups, outcomes: list[Outcome]) -> Config:
    """The user's patterns are for the inputs, so the groups are told where those now lie."""
    staged = {
        each.source: spell(str(pipeline.staging / each.path)) + each.member
        for each in outcomes
        if each.path
    }
    link_groups = {
        name: tuple(staged[source] for source in sources if source in staged)
        for name, sources in groups.items()
    }
    settings = replace(pipeline.config.of(TbaaSettings), link_groups=link_groups)
    return replace(pipeline.config, tbaa=settings)


def _phase(progress: Listener, begin: float, end: float) -> Listener:
    return lambda done: progress(done._replace(fraction=begin + (end - begin) * done.fraction))


def _scan(
    pipeline: Pipeline, inputs: Sequence[Input], name: str, goal: Goal, progress: Listener
) -> Run:
    only = "linking" if goal == "link" else "mlir"
    location, config = pipeline.scratch / name, pipeline.config
    run = scan(
        inputs,
        location,
        pipeline.client,
        workers=pipeline.workers,
        config=config,
        only=only,
        progress=progress,
    )
    if run.manifest.failed_steps:
        raise SurveyError(f"the scan {name} the repair failed: {run.manifest.failed_steps}")
    return run


def rescan(
    pipeline: Pipeline, goal: Goal, outcomes: list[Outcome], progress: Listener
) -> tuple[list[Outcome], dict[str, str]]:
    """The outcomes less any file that cannot be read again, and by source what blocks a module."""
    if not any(each.size for each in outcomes):
        return outcomes, {}
    run = _scan(pipeline, [pipeline.staging], "after", goal, progress)
    files = {str(pipeline.staging / each.path): each.file for each in outcomes if each.path}

    def by_source(rows: pl.LazyFrame) -> Iterator[tuple[str, str, str]]:
        for staged, message in rows.select("source", "message").collect().iter_rows():
            # There is none for what a worker left half written as it died.
            for prefix in (each for each in possible_files(staged) if unspell(each) in files):
                file = files[unspell(prefix)]
                source = file + staged.removeprefix(prefix)
                yield file, source, message.replace(f"{pipeline.staging}/", "")

    obstacles = defaultdict(list)
    for _, source, message in by_source(_obstacles(run, goal)):
        obstacles[source].append(message)
    broken = {
        file: Outcome(file, "failed", message=f"what was written cannot be read: {message}")
        for file, _, message in by_source(run.table("failures"))
    }
    sound = [each for each in outcomes if each.file not in broken]
    return [*sound, *broken.values()], {key: "\n".join(each) for key, each in obstacles.items()}


def _obstacles(run: Run, goal: Goal) -> pl.LazyFrame:
    """A `source` and a `message` for each."""
    message = pl.format("{}: {}", "code", "message")
    findings = run.table("findings").sort("code", "message")
    if goal == "link":
        rows = findings.filter(pl.col("severity") != "note").select("module_id", message=message)
    else:
        codes = [each.code for each in FINDING_CODES.values() if each.blocks]
        is_cause = (pl.col("severity") == "error") | pl.col("code").is_in(codes)
        one_of_each = findings.filter(is_cause).unique(
            ("module_id", "code"), keep="first", maintain_order=True
        )
        causes = one_of_each.select("module_id", message=message)
        blocked = run.table("mlir").filter(~pl.col("verdict").is_in(_PASSING))
        rows = blocked.join(causes, on="module_id", how="left", maintain_order="right").select(
            "module_id", message=pl.coalesce("message", pl.col("verdict").cast(pl.String))
        )
    # What is found across modules is on only one of several identical ones.
    sources = run.table("modules").select("source", module_id=COUNTED_ID)
    return rows.join(sources, on="module_id", maintain_order="left")


def _result(pipeline: Pipeline, outcome: Outcome, obstacles: str | None) -> Fixed:
    status = "blocked" if obstacles else "fixed" if outcome.status == "changed" else outcome.status
    message = obstacles or outcome.message
    return Fixed(outcome.source, status, pipeline.destination(outcome), message, outcome.edits)
