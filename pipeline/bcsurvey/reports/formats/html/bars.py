"""The lengths and labels of a chart's bars."""

import math
from collections.abc import Callable
from typing import NamedTuple

from bcsurvey.reports.blocks import Chart
from bcsurvey.text.quantities import quantity

_LENGTHS: dict[str, Callable[[float], float]] = {
    "linear": float,
    "logarithmic": math.log1p,
    "shares": bool,
}


class Bar(NamedTuple):
    label: str
    total: str
    parts: list[tuple[float, str]]  # The width in percent, and the tooltip.


def bars(chart: Chart) -> list[Bar]:
    series = chart.rows.columns[1:]
    length = _LENGTHS[chart.scale]
    totals = [sum(filter(None, values)) for _, *values in chart.rows.rows()]
    longest = length(max(totals, default=0))
    drawn = []
    for label, *values in chart.rows.rows():
        known = [value for value in values if value is not None]
        percent_each = 100 * length(sum(known)) / longest / sum(known) if any(known) else 0
        parts = [
            (round((value or 0) * percent_each, 2), f"{name}: {quantity(value, chart.unit)}")
            for name, value in zip(series, values, strict=True)
        ]
        total = quantity(sum(known) if known else None, chart.unit)
        drawn.append(Bar(quantity(label, "path"), total, parts))
    return drawn
