"""Builds bar charts from folded rows."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from bcsurvey.queries.columns import known_sum
from bcsurvey.reports.blocks import Chart
from bcsurvey.reports.scope import Scope

MOST_BARS = 9


def group_label(scope: Scope) -> pl.Expr:
    return pl.concat_str(scope.groups, separator=", ").alias("label")


def bars(
    title: str, rows: pl.LazyFrame, label: pl.Expr, series: Mapping[str, pl.Expr], **look: Any
) -> Chart:
    """A bar for each of the largest labels, and one for the rest. `look` is for `Chart`."""
    sums = [known_sum(name) for name in series]
    totals = rows.select(label.alias("label"), **series).group_by("label").agg(sums)
    ranked = totals.sort(-pl.sum_horizontal(list(series)), "label").collect()
    if ranked.height <= MOST_BARS:
        return Chart(title, ranked, **look)
    rest = ranked.slice(MOST_BARS - 1)
    last = rest.select(pl.lit(f"[{rest.height:,} more]").alias("label"), *sums)
    return Chart(title, pl.concat([ranked.head(MOST_BARS - 1), last]), **look)


def modules_where(condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then("modules").otherwise(0)
