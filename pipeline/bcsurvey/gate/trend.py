"""Metrics across a series of runs."""

import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from bcsurvey.errors import SurveyError
from bcsurvey.gate.metrics import changes, totals, unknown_metric
from bcsurvey.gate.provenance import RunSource, differences, name_of, opened
from bcsurvey.reports.dimensions import matches
from bcsurvey.reports.document import Block, Chart, Document, Paragraph, Table, Unit
from bcsurvey.store.run import Run

HEADLINES = (
    "modules.count",
    "modules.size_bytes",
    "failures.count",
    "findings.error",
    "findings.warning",
    "recursion.data_recursive_composites",
    "tbaa.tagged_share",
    "mlir-*.import_seconds",
    "mlir-*.output_bytes",
)

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 40
_MOST_CHARTS = 12
_MOST_COLUMNS = 4  # With this few metrics, each gets a column in the table of runs.
_SHOWN_UNITS: dict[str, Unit] = {"bytes": "bytes", "seconds": "seconds", "share": "share"}


@dataclass(frozen=True)
class Trend:
    """Runs in the order given. `history` has a row for each run and metric."""

    runs: list[Run]
    warnings: list[str]
    history: pl.DataFrame

    def document(self, top: int | None = 10) -> Document:
        """`top` cuts the list of runs to the latest ones. The metrics cover all."""
        series = self.history.partition_by("metric", maintain_order=True)
        blocks: list[Block] = [
            *(Paragraph(warning, "warning") for warning in self.warnings),
            Table("history", "History", self.history, is_data_only=True),
            _summary(self.history),
            self._runs(series if len(series) <= _MOST_COLUMNS else [], top),
            *(_chart(each.tail(_MOST_BARS)) for each in series[:_MOST_CHARTS]),
        ]
        title = f"Trend from {name_of(self.runs[0])} to {name_of(self.runs[-1])}"
        return Document(title, blocks, {"warnings": self.warnings})

    def _runs(self, series: list[pl.DataFrame], top: int | None) -> Table:
        rows = pl.DataFrame(
            {
                "run": name_of(run),
                "started": f"{run.manifest.started:%Y-%m-%d %H:%M} UTC",
                "complete": run.manifest.complete,
                "modules": run.manifest.modules,
                "failed": run.manifest.failures,
                "skipped": sum(run.manifest.skipped.values()),
            }
            for run in self.runs
        ).with_columns(each["value"].alias(each["metric"][0]) for each in series)
        units = {each["metric"][0]: unit for each in series if (unit := _unit(each))}
        if top is None or rows.height <= top:
            return Table("runs", "Runs", rows, units)
        return Table("runs", f"The last {top} of {rows.height:,} runs", rows.tail(top), units)


def trend(runs: Iterable[RunSource], metrics: Sequence[str] = ()) -> Trend:
    """Follows `metrics`, in which `*` matches any text; by default, the headline ones."""
    series = [opened(run) for run in ([runs] if isinstance(runs, str | os.PathLike) else runs)]
    if not series:
        raise SurveyError("a trend needs at least one run")
    figures = pl.concat(
        totals(run.table).with_columns(position=pl.lit(position, pl.Int64))
        for position, run in enumerate(series)
    )
    names = _chosen(figures["metric"].unique().sort(), metrics)
    # Every run gets a row for every metric, so that one that it lacks shows as unknown.
    history = (
        pl.DataFrame({"metric": names})
        .join(figures.select("metric", "unit").unique("metric"), "metric", maintain_order="left")
        .join(_described(series), how="cross", maintain_order="left_right")
        .join(figures.drop("unit"), ["metric", "position"], "left", maintain_order="left")
        .select("position", "run", "started", "complete", "metric", "value", "unit", "basis")
    )
    warnings = [
        f"{name_of(run)} is incomplete, so its figures are too low."
        for run in series
        if not run.manifest.complete
    ]
    warnings += [text for pair in itertools.pairwise(series) for text in differences(*pair)]
    return Trend(series, warnings, history)


def _chosen(known: pl.Series, patterns: Sequence[str]) -> list[str]:
    names: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns or HEADLINES:
        found = known.to_frame().filter(matches(pl.col("metric"), [pattern]))["metric"]
        if patterns and found.is_empty():
            raise unknown_metric(pattern, known)
        names.extend(found)
    return list(dict.fromkeys(names))


def _described(runs: list[Run]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "position": position,
            "run": name_of(run),
            "started": run.manifest.started.isoformat(timespec="seconds"),
            "complete": run.manifest.complete,
        }
        for position, run in enumerate(runs)
    )


def _summary(history: pl.DataFrame) -> Table:
    value = pl.col("value")
    rows = history.group_by("metric", maintain_order=True).agg(
        first=value.first(),
        last=value.last(),
        **changes(value.first(), value.last()),
        course=value.tail(_MOST_BARS),
        basis=pl.col("basis").last(),
        unit=pl.col("unit").last(),
    )
    courses = pl.Series("course", [_sparkline(values) for values in rows["course"]], pl.String)
    units: dict[str, Unit] = dict.fromkeys(("first", "last", "change"), "by-row")
    return Table(
        "metrics",
        "Metrics",
        rows.with_columns(courses),
        units | {"percent": "share"},
        signed=["change", "percent"],
    )


def _sparkline(values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    scale = (len(_BARS) - 1) / (high - low) if high > low else 0
    return "".join("?" if v is None else _BARS[round((v - low) * scale)] for v in values)


def _chart(series: pl.DataFrame) -> Chart:
    return Chart(series["metric"][0], series.select("run", "value"), _unit(series))


def _unit(series: pl.DataFrame) -> Unit | None:
    return _SHOWN_UNITS.get(series["unit"][0])
