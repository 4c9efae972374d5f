"""The corpus-level tables that a finished run stores, under `corpus/`."""

import polars as pl

from bcsurvey.analyses import summaries
from bcsurvey.queries.view import View
from bcsurvey.store.run import Run


def rollups(run: Run) -> dict[str, pl.LazyFrame]:
    return summaries.rollups(View(run.table, run.config, run.analyses))
