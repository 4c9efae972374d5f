"""What the sub-element walks take."""

import polars as pl

from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.queries.summary import Fact, Headline, Summary
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import counted


def _walks(tables: Tables) -> pl.LazyFrame:
    return tables("walks").with_columns(over_budget=(~pl.col("exact")).cast(pl.Int64))


WALKS = Fold(
    "walks", _walks, ("graph", "mode"), ("visits", "over_budget"), ("depth",), is_disjoint=True
)


def headline(view: View) -> Headline:
    visits = [
        f"{'at least ' * bool(row['over_budget'])}{counted(row['visits'], 'visit')}"
        for row in view.totals(WALKS)
        if (row["graph"], row["mode"]) == ("types", "mutable-only")
    ]
    return Headline([Fact("Walk", f"The IR types take {each}") for each in visits], {})


SUMMARY = Summary("content", headline)
