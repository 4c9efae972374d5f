"""Holds a run's metrics against the limits in the configuration."""

import math
from collections.abc import Sequence

import polars as pl

from bcsurvey.gate.metrics import unknown_metric
from bcsurvey.settings.check import Threshold

FAILING = ("exceeded", "unknown")

_SCHEMA = pl.Schema(
    {
        "status": pl.String,
        "metric": pl.String,
        "limit": pl.String,
        **dict.fromkeys(("old", "new", "change", "percent"), pl.Float64),
        "basis": pl.String,
        "unit": pl.String,
    }
)


def judge(
    thresholds: Sequence[Threshold], metrics: pl.DataFrame, *, is_whole: bool
) -> pl.DataFrame:
    """A row for each limit, those that fail first. `metrics` is from `compare_totals`.

    Only in a run that `is_whole` does the lack of a metric show that its name is mistyped.
    """
    known = metrics.rows_by_key("metric", named=True, include_key=True, unique=True)
    rows = []
    for threshold in thresholds:
        if is_whole and threshold.metric not in known:
            raise unknown_metric(threshold.metric, known)
        row = known.get(threshold.metric, {"metric": threshold.metric, "old": None, "new": None})
        for name, limit in threshold.limits.items():
            status = _status(name, limit, row["old"], row["new"])
            rows.append(row | {"status": status, "limit": f"{name} = {limit:,.12g}"})
    rows.sort(key=lambda row: row["status"] not in FAILING)
    return pl.DataFrame(rows, _SCHEMA)


def _status(name: str, limit: float, old: float | None, new: float | None) -> str:
    if new is None:
        return "unknown"  # A gate that cannot see must not open.
    if name == "max":
        figure = new
    elif name == "min":
        figure, limit = -new, -limit
    elif old is None:
        return "no baseline"
    else:
        figure = new - old if "increase" in name else old - new
        if name.endswith("percent"):
            limit *= old / 100
    return "ok" if figure <= limit or math.isclose(figure, limit) else "exceeded"
