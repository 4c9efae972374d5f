"""The first and the last things that a scan does to its run."""

import contextlib
import datetime
import os

import msgspec
import polars as pl
import pyarrow as pa

from bcsurvey import __version__
from bcsurvey.analyses.census.spec import MODULES
from bcsurvey.analyses.registry import TABLES, part_of
from bcsurvey.errors import SurveyError
from bcsurvey.execution.job import Job
from bcsurvey.execution.planning import Plan
from bcsurvey.reports.rollups import rollups
from bcsurvey.schema import Analysis
from bcsurvey.sources import remote
from bcsurvey.sources.names import spell
from bcsurvey.store import layout
from bcsurvey.store.lock import require_lock
from bcsurvey.store.manifest import Manifest, read_manifest, write_manifest
from bcsurvey.store.parquet import stored_schema
from bcsurvey.store.parts import part_sizes, staged_parts, sweep
from bcsurvey.store.receipts import Tally, committed_batches
from bcsurvey.store.run import Run
from bcsurvey.store.storage import STAGING, Storage

_BEFORE_THE_MANIFEST = {layout.LOCK, layout.PLAN, STAGING}  # All that a killed scan can leave.
_INPUTS_QUOTED = 3
_IN_MEMORY_BYTES = 64 << 20  # For less bitcode, starting a streaming query is most of its cost.


def previous_manifest(storage: Storage, inputs: list[str]) -> Manifest | None:
    """That of the run to be continued; None for a new one. Anything else there is an error."""
    files = storage.sizes("").keys()
    if files <= _BEFORE_THE_MANIFEST:
        return None
    if layout.MANIFEST not in files:
        raise SurveyError(f"{storage.name} is neither a run nor empty. Choose another folder.")
    manifest = read_manifest(storage)
    # After a scan that found nothing, the user will mend the inputs and keep the folder.
    has_results = manifest.modules if manifest.complete else committed_batches(storage)
    is_same = set(manifest.inputs) == set(inputs) or (
        _located(manifest.inputs, manifest.directory) == _located(inputs, _directory())
    )
    if has_results and not is_same:
        more = " ..." if len(manifest.inputs) > _INPUTS_QUOTED else ""
        raise SurveyError(
            f"{storage.name} is a run of other inputs: "
            f"{' '.join(manifest.inputs[:_INPUTS_QUOTED])}{more}\n"
            f"Scan into a new folder; `--reuse {storage.name}` keeps what has the same key."
        )
    return manifest


def new_manifest(
    job: Job, inputs: list[str], label: str | None, previous: Manifest | None
) -> Manifest:
    if label is None and previous:
        label = previous.label
    return Manifest(
        tool_version=__version__,
        analysis_versions=job.versions,
        config=msgspec.to_builtins(job.config),
        label=label and label.encode(errors="backslashreplace").decode(),
        inputs=inputs,
        directory=_directory(),
        started=_now(),
        tables=job.tables,
        omitted_tables=[name for name in TABLES if name not in job.tables],
    )


def begin(job: Job, manifest: Manifest, previous: Manifest | None, plan: Plan) -> None:
    """Marks the run as unfinished, and leaves in it only the batches that are needed."""
    storage = job.storage
    require_lock(storage, job.scan_id)
    plan.store()
    write_manifest(storage, manifest)
    storage.clear_staging()
    if previous:
        rolled_up = map(layout.rollup_table, storage.sizes(layout.ROLLUPS))
        sweep(storage, {*TABLES, *rolled_up, *previous.tables}, plan.needed())


def finish(job: Job, manifest: Manifest, batches: set[str], tally: Tally) -> Run:
    """Adds what is known only of the whole corpus, and marks the run as complete."""
    require_lock(job.storage, job.scan_id)
    sweep(job.storage, job.tables, batches)
    manifest = manifest.with_counts(tally)
    run = Run(job.storage, manifest)
    is_small = manifest.bitcode_bytes < _IN_MEMORY_BYTES
    with pl.Config(engine_affinity="in-memory") if is_small else contextlib.nullcontext():
        _check_modules(run)
        for analysis in job.analyses:
            with contextlib.suppress(SurveyError):  # It needs a table that was not chosen.
                _conclude(job, run, analysis)
        _fill_empty_tables(job)
        tables = manifest.tables + _roll_up(job, run)
    sizes = {table: sum(part_sizes(job.storage, table).values()) for table in tables}
    manifest = msgspec.structs.replace(
        manifest, tables=tables, table_bytes=sizes, complete=True, finished=_now()
    )
    require_lock(job.storage, job.scan_id)
    write_manifest(job.storage, manifest)
    job.storage.remove([layout.PLAN])
    return Run(job.storage, manifest)


def _check_modules(run: Run) -> None:
    modules = run.table(MODULES.name)
    ids = modules.select("module_id").collect().to_series().sort()
    if repeated := ids.filter(ids == ids.shift()).head(1).to_list():
        sources = modules.filter(pl.col("module_id") == repeated[0]).select("source").collect()
        raise SurveyError(
            f"these modules have the same id: {', '.join(sources.to_series().sort())}\n"
            "An id is a hash of the path, so rename one of them."
        )
    if len(ids) != run.manifest.modules:
        raise SurveyError(
            f"{run.path} has {len(ids)} modules where its workers wrote {run.manifest.modules}"
        )


def _conclude(job: Job, run: Run, analysis: Analysis) -> None:
    if not (corpus := part_of(analysis, "corpus")):
        return
    with staged_parts(job.storage, layout.conclusion_name(analysis.name)) as parts:
        if hasattr(corpus, "conclude_share"):
            results = corpus.conclude_share(run.table, job.config, lambda _: pl.lit(True))
        else:
            results = corpus.conclude(run.table, job.config)
        for table, frame in results:
            schema = stored_schema(TABLES[table].schema)
            for rows in frame.select(schema.names).collect_batches():
                if table in job.tables and len(rows):
                    parts.write(table, pa.table(rows.to_arrow()).cast(schema))
        parts.publish()


def _fill_empty_tables(job: Job) -> None:
    """So that each has a file, and with it a schema."""
    with staged_parts(job.storage, layout.EMPTY) as parts:
        for table in job.tables:
            if not part_sizes(job.storage, table):
                parts.write(table, stored_schema(TABLES[table].schema).empty_table())
        parts.publish()


def _roll_up(job: Job, run: Run) -> list[str]:
    with staged_parts(job.storage, layout.WHOLE) as parts:
        with contextlib.suppress(SurveyError):  # Reports can do without them.
            for name, frame in rollups(run).items():
                parts.sink(layout.rollup_table(name), frame)
        return list(parts.publish())


def _located(inputs: list[str], directory: str) -> set[str]:
    return {
        name.rstrip("/") if remote.is_url(name) else os.path.normpath(os.path.join(directory, name))
        for name in inputs
    }


def _directory() -> str:
    return spell(os.getcwd())


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)
