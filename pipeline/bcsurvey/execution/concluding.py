"""The tasks that work on the whole corpus, once every batch is committed."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import msgspec
import polars as pl
import pyarrow as pa

from bcsurvey.analyses.census.spec import MODULES
from bcsurvey.analyses.registry import BY_NAME, TABLES, part_of
from bcsurvey.analyses.summaries import rollups
from bcsurvey.errors import SurveyError
from bcsurvey.execution.faults import describe
from bcsurvey.execution.job import Job
from bcsurvey.queries.view import View
from bcsurvey.store import layout
from bcsurvey.store.copies import copies_among
from bcsurvey.store.lock import require_lock
from bcsurvey.store.manifest import Manifest
from bcsurvey.store.parquet import read_row_groups, stored_schema
from bcsurvey.store.parts import Parts, part_sizes, staged_parts
from bcsurvey.store.receipts import read_receipt, write_receipt
from bcsurvey.store.run import Run

_IN_MEMORY_BYTES = 64 << 20  # For less bitcode, starting a streaming query is most of its cost.
_PARTS_AT_ONCE = 8  # Remote storage is slow to answer.


class Share(NamedTuple):
    """One of the equal pieces of an analysis's corpus-wide step."""

    analysis: str
    number: int
    of: int
    polars_version: str = pl.__version__  # The client's. Another may hash keys differently.

    def has(self, key: pl.Expr) -> pl.Expr:
        return key.hash() % self.of == self.number if self.of > 1 else pl.lit(True)


def mark_copies(job: Job, manifest: Manifest) -> int:
    """Fills `duplicate_of` in the stored parts, and gives the number of copies."""
    run = Run(job.storage, manifest)
    with _engine_for(manifest):
        _check_ids(run)
        copies = copies_among(run.table(MODULES.name)).sort("module_id").collect()
    with ThreadPoolExecutor(_PARTS_AT_ONCE) as threads:
        batches = part_sizes(job.storage, MODULES.name)
        list(threads.map(functools.partial(_mark_part, job, copies), batches))
    return len(copies)


def conclude(job: Job, manifest: Manifest, share: Share) -> str | None:
    """Stores a share's rows, or says why that failed."""

    def write(parts: Parts) -> None:
        corpus = part_of(BY_NAME[share.analysis], "corpus")
        assert corpus
        if hasattr(corpus, "conclude_share"):
            frames = corpus.conclude_share(run.table, job.config, share.has)
        else:
            frames = corpus.conclude(run.table, job.config)
        for table, frame in frames:
            if table in job.tables:
                schema = stored_schema(TABLES[table].schema)
                for rows in _pieces(frame.select(schema.names), manifest):
                    parts.write(table, pa.table(rows.to_arrow()).cast(schema))

    if share.of > 1 and share.polars_version != pl.__version__:
        raise SurveyError(f"polars is {share.polars_version} here but {pl.__version__} on a worker")
    run = Run(job.storage, manifest)
    return _attempt(job, manifest, layout.conclusion_name(share.analysis, share.number), write)


def roll_up(job: Job, manifest: Manifest) -> str | None:
    """Stores the totals over the corpus, or says why that failed."""

    def write(parts: Parts) -> None:
        frames = rollups(View(run.table, job.config, run.analyses))
        if manifest.bitcode_bytes < _IN_MEMORY_BYTES:  # Together, they share their reading.
            collected = pl.collect_all(frames.values())
            frames = {name: rows.lazy() for name, rows in zip(frames, collected, strict=True)}
        for name, frame in frames.items():
            parts.sink(layout.rollup_table(name), frame)

    run = Run(job.storage, manifest)
    return _attempt(job, manifest, layout.WHOLE, write)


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


def _pieces(frame: pl.LazyFrame, manifest: Manifest) -> Iterator[pl.DataFrame]:
    is_small = manifest.bitcode_bytes < _IN_MEMORY_BYTES
    return iter([frame.collect()] if is_small else frame.collect_batches())


def _check_ids(run: Run) -> None:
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
