"""The tasks that work on the whole corpus, once every batch is committed."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import msgspec
import polars as pl
import pyarrow as pa

from bcsurvey.analyses.census.spec import MODULES
from bcsurvey.analyses.registry import BY_NAME, TABLES, part_of
from bcsurvey.analyses.summaries import HEADLINES, MANY_MODULES, headline_rows, rollups
from bcsurvey.errors import SurveyError
from bcsurvey.execution.faults import describe
from bcsurvey.execution.job import Job
from bcsurvey.execution.portions import Portion
from bcsurvey.queries.view import View
from bcsurvey.schema import LABEL
from bcsurvey.store import layout
from bcsurvey.store.copies import copies_among, repeats
from bcsurvey.store.lock import require_lock
from bcsurvey.store.manifest import Manifest
from bcsurvey.store.parquet import read_row_groups, stored_schema
from bcsurvey.store.parts import Parts, part_sizes, rollup_tables, staged_parts
from bcsurvey.store.receipts import read_receipt, write_receipt
from bcsurvey.store.run import Run

_IN_MEMORY_BYTES = 64 << 20  # For less bitcode, starting a streaming query is most of its cost.
_PIECE_ROWS = 1 << 17
_PARTS_AT_ONCE = 8  # Remote storage is slow to answer.


def mark_copies(job: Job, manifest: Manifest) -> int:
    """Fills `duplicate_of` in the stored parts, and gives the number of copies."""
    run = Run(job.storage, manifest)
    with _engine_for(manifest):
        modules = run.table(MODULES.name)
        _check_ids(run, modules)
        copies = copies_among(modules).sort("module_id").collect()
    if len(copies) or modules.select(pl.count("duplicate_of")).collect().item():
        with ThreadPoolExecutor(_PARTS_AT_ONCE) as threads:
            batches = part_sizes(job.storage, MODULES.name)
            list(threads.map(functools.partial(_mark_part, job, copies), batches))
    return len(copies)


def conclude(job: Job, manifest: Manifest, analysis: str, portion: Portion) -> str | None:
    """Stores a portion's rows, or says why that failed."""

    def write(parts: Parts) -> None:
        corpus = part_of(BY_NAME[analysis], "corpus")
        assert corpus
        for table, frame in corpus.conclude(portion.tables(job, manifest), job.config):
            if table in job.tables:
                for rows in _pieces(
                    portion.renumbered(table, frame), TABLES[table].schema, manifest
                ):
                    parts.write(table, rows)

    return _attempt(job, manifest, layout.conclusion_name(analysis, portion.number), write)


def roll_up(job: Job, manifest: Manifest) -> str | None:
    """Stores the totals over the corpus, or says why that failed."""

    def write(parts: Parts) -> None:
        frames = rollups(view)
        if manifest.bitcode_bytes < _IN_MEMORY_BYTES:  # Together, they share their reading.
            collected = pl.collect_all(frames.values())
            frames = {name: rows.lazy() for name, rows in zip(frames, collected, strict=True)}
        for name, frame in frames.items():
            parts.sink(layout.rollup_table(name), frame)

    def write_headlines(parts: Parts) -> None:
        tables = rollup_tables(job.storage)
        stored = Run(job.storage, msgspec.structs.replace(manifest, tables=tables))
        view.folded = {table.rpartition("/")[2]: stored.table(table) for table in tables}
        parts.sink(layout.rollup_table(HEADLINES), headline_rows(view))

    run = Run(job.storage, manifest)
    view = View(run.table, job.config, run.analyses, run.is_large)
    cause = _attempt(job, manifest, layout.WHOLE, write)
    if cause or manifest.modules <= MANY_MODULES:
        return cause
    return _attempt(job, manifest, layout.WHOLE, write_headlines)


def _attempt(job: Job, manifest: Manifest, name: str, write: Callable[[Parts], None]) -> str | None:
    with _engine_for(manifest), staged_parts(job.storage, name) as parts:
        try:
            write(parts)
        except OSError:  # Such as a full disk, after which the scan can be resumed.
            raise
        except (Exception, pl.exceptions.PanicException) as error:  # noqa: BLE001
            return describe(error)
        require_lock(job.storage, job.scan_id)
        parts.publish()
    return None


def _engine_for(manifest: Manifest) -> contextlib.AbstractContextManager[object]:
    is_small = manifest.bitcode_bytes < _IN_MEMORY_BYTES
    return pl.Config(engine_affinity="in-memory") if is_small else contextlib.nullcontext()


def _pieces(frame: pl.LazyFrame, declared: pa.Schema, manifest: Manifest) -> Iterator[pa.Table]:
    """What a step gives as categories stays so, which is quicker to write and to read."""
    frame, schema = frame.select(declared.names), stored_schema(declared)
    is_small = manifest.bitcode_bytes < _IN_MEMORY_BYTES
    for rows in [frame.collect()] if is_small else frame.collect_batches(chunk_size=_PIECE_ROWS):
        columns = (
            column.with_type(LABEL) if kind in (pl.Categorical, pl.Enum) else column
            for column, kind in zip(schema, rows.dtypes, strict=True)
        )
        yield rows.to_arrow().cast(pa.schema(columns))


def _check_ids(run: Run, modules: pl.LazyFrame) -> None:
    ids = modules.select("module_id").collect().to_series()
    if repeated := repeats(ids).head(1).to_list():
        sources = modules.filter(pl.col("module_id") == repeated[0]).select("source").collect()
        raise SurveyError(
            f"these modules have the same id: {', '.join(sources.to_series().sort())}\n"
            "An id is a hash of the path, so rename one of them."
        )
    if len(ids) != run.manifest.modules:
        raise SurveyError(
            f"{run.path} has {len(ids)} modules where its workers wrote {run.manifest.modules}"
        )


def _mark_part(job: Job, copies: pl.DataFrame, batch: str) -> None:
    with job.storage.open(layout.part_path(MODULES.name, batch)) as file:
        rows = pa.concat_tables(read_row_groups(file, MODULES.schema))
    marks = pa.nulls(len(rows), pa.int64())
    if len(copies):
        ids = pl.Series(rows["module_id"])
        nearest = copies[copies["module_id"].search_sorted(ids).clip(0, len(copies) - 1)]
        is_copy = pl.col("module_id") == ids
        marks = nearest.select(pl.when(is_copy).then("duplicate_of")).to_series().to_arrow()
    if rows["duplicate_of"].equals(pa.chunked_array([marks])):
        return
    receipt = read_receipt(job.storage, batch)
    column = rows.column_names.index("duplicate_of")
    with staged_parts(job.storage, batch) as parts:
        parts.write(MODULES.name, rows.set_column(column, rows.field(column), marks))
        checksums = parts.checksums()
        require_lock(job.storage, job.scan_id)
        sizes = parts.publish()
    if receipt:
        changes = {"parts": receipt.parts | sizes, "checksums": receipt.checksums | checksums}
        write_receipt(job.storage, msgspec.structs.replace(receipt, **changes))
