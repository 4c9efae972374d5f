"""`select`: the modules of a run that meet a condition."""

import logging

import polars as pl
import xxhash

from bcsurvey.errors import SurveyError
from bcsurvey.extraction.conditions import matching
from bcsurvey.sources.inputs import Input
from bcsurvey.store.run import Run, open_run

_log = logging.getLogger(__name__)


def select(
    run: Run | Input,
    where: str | None = None,
    *,
    unique: bool = False,
    sample: int | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The rows of `modules` that meet the SQL condition `where`, in the order of `source`.

    `unique` keeps one of each set of identical modules. `sample` then draws at most that many; the
    same `seed` gives the same ones.
    """
    if sample is not None and sample < 0:
        raise SurveyError("`sample` cannot be negative")
    run = opened(run)
    if not run.manifest.complete:
        _log.warning("%s is unfinished, so only the modules scanned so far are chosen", run.path)
    modules = run.table("modules")
    if where is not None:
        modules = modules.filter(pl.col("module_id").is_in(matching(run, where).implode()))
    if unique:  # The one that the run counts, where that meets the condition.
        counted_first = modules.sort(pl.col("duplicate_of").is_not_null(), "source")
        modules = counted_first.unique("content_hash", keep="first")
    if sample is not None:
        names = modules.select("module_id", "key", "source").collect()
        drawn = names.with_columns(_lots(names["key"], seed)).bottom_k(sample, by=["lot", "source"])
        modules = modules.filter(pl.col("module_id").is_in(drawn["module_id"].implode()))
    return modules.sort("source").collect()


def opened(run: Run | Input) -> Run:
    return run if isinstance(run, Run) else open_run(run)


def _lots(keys: pl.Series, seed: int) -> pl.Series:
    """polars' own hash and sampling change between releases, and with the order of the rows."""
    lots = (xxhash.xxh3_64_intdigest(f"{seed}:{key}".encode()) for key in keys)
    return pl.Series("lot", lots, pl.UInt64)
