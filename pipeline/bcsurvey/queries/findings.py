"""Findings by kind and by root cause."""

import polars as pl

from bcsurvey.queries.columns import LOCATION, ONE
from bcsurvey.queries.folds import Fold, Tables


def _findings(tables: Tables) -> pl.LazyFrame:
    return tables("findings").with_columns(LOCATION, findings=ONE)


CAUSES = Fold(
    "causes",
    _findings,
    ("severity", "code", "subject"),
    ("findings",),
    examples=("location", "message"),
)
CODES = Fold("codes", _findings, ("severity", "code"), ("findings",))
