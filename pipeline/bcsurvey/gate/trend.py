"""Metrics across a series of runs."""

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from bcsurvey.analyses.summaries import summaries
from bcsurvey.errors import SurveyError
from bcsurvey.gate.changes import VERDICTS, Verdict, of_move, verdict_of
from bcsurvey.gate.metrics import (
    BY_SEVERITY,
    FAILURES,
    MODULES,
    NOTABLE,
    changes,
    judged,
    totals,
    unknown_metric,
)
from bcsurvey.gate.sides import RunSource, Side, differences, name_of, opened, shared_analyses
from bcsurvey.queries.summary import Tone
from bcsurvey.reports.blocks import Block, Chart, Paragraph, Points, Table, Unit
from bcsurvey.reports.document import Document
from bcsurvey.sources.globs import matches
from bcsurvey.store.run import Run

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 40
_MOST_CHARTS = 12
_MOST_COLUMNS = 4  # With this few metrics, each gets a column in the table of runs.
_TONES: dict[str, Tone] = {"worse": "error", "better": "good", "changed": "plain"}
_PREVIOUS = pl.col("value").forward_fill().shift().over("metric")
_SHOWN_UNITS: dict[str, Unit] = {"bytes": "bytes", "seconds": "seconds", "share": "share"}


@dataclass(frozen=True)
class Trend:
    """Runs in the order given. `history` has a row for each run and metric."""

    runs: list[Run]
    warnings: list[str]
    history: pl.DataFrame

    @property
    def verdict(self) -> Verdict:
        """Of the last run against the first."""
        return verdict_of(set(_summary(self.history).rows["verdict"]))

    def document(self, top: int | None = 10) -> Document:
        """`top` cuts the list of runs to the latest ones. The metrics cover all."""
        series = self.history.partition_by("metric", maintain_order=True)
        blocks: list[Block] = [
            VERDICTS[self.verdict],
            Points(_moves(self.history, top)),
            *(Paragraph(warning, "warning") for warning in self.warnings),
            Table("history", "History", self.history, is_data_only=True),
            _summary(self.history),
            self._runs(series if len(series) <= _MOST_COLUMNS else [], top),
            *(_chart(each.tail(_MOST_BARS)) for each in series[:_MOST_CHARTS]),
        ]
        title = f"Trend from {name_of(self.runs[0])} to {name_of(self.runs[-1])}"
        return Document(title, blocks, {"verdict": self.verdict, "warnings": self.warnings})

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
    shared = shared_analyses(*series)
    figures = pl.concat(
        _totals(run, shared).with_columns(position=pl.lit(position, pl.Int64))
        for position, run in enumerate(series)
    )
    own = summaries({name for run in series for name in run.analyses}).values()
    headlines = [pattern for summary in own for pattern in summary.trend]
    names = _chosen(figures["metric"].unique().sort(), metrics, headlines)
    # Every run gets a row for every metric, so that one that it lacks shows as unknown.
    history = (
        pl.DataFrame({"metric": names})
        .join(
            figures.select("metric", "unit", "better").unique("metric"),
            "metric",
            maintain_order="left",
        )
        .join(_described(series), how="cross", maintain_order="left_right")
        .join(figures.drop("unit", "better"), ["metric", "position"], "left", maintain_order="left")
        .select(
            "position", "run", "started", "complete", "metric", "value", "unit", "basis", "better"
        )
    )
    history = _with_moves(history, figures)
    warnings = [
        f"{name_of(run)} is incomplete, so its figures are too low."
        for run in series
        if not run.manifest.complete
    ]
    warnings += [text for pair in itertools.pairwise(series) for text in differences(*pair)]
    if any(set(run.analyses) - {*shared, "graphs"} for run in series):
        warnings.append("Counts of errors and warnings cover only what every run analysed.")
    return Trend(series, warnings, history)


def _totals(run: Run, shared: list[str]) -> pl.DataFrame:
    """Findings of a severity count only what all runs analysed, or the total would jump."""
    whole = totals(Side(run, run.analyses))
    if set(run.analyses) <= {*shared, "graphs"}:
        return whole
    is_mixed = pl.col("metric").is_in(BY_SEVERITY)
    part = totals(Side(run, shared)).filter(is_mixed).with_columns(basis=pl.lit("lower-bound"))
    return pl.concat([whole.remove(is_mixed), part])


def _with_moves(history: pl.DataFrame, figures: pl.DataFrame) -> pl.DataFrame:
    """Adds `moved`, since the run before, and `net`, since the first: better, worse or changed."""
    value = pl.col("value")
    context = figures.group_by("position").agg(
        modules=value.filter(metric=MODULES).first(), failures=value.filter(metric=FAILURES).first()
    )
    rows = history.join(context, "position", maintain_order="left")

    def since(earlier: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        was, modules, failures = (
            earlier(pl.when(value.is_not_null()).then(name)).over("metric")
            for name in ("value", "modules", "failures")
        )
        step, way = value - was, judged(value - was)
        # Time and bytes follow the size of the corpus, and what fails takes its faults with it.
        follows = step.sign() == (pl.col("modules") - modules).sign()
        is_own = (pl.col("unit") == "share") | ~follows
        is_notable = (pl.col("unit") == "count") | (is_own & (step.abs() >= NOTABLE * was))
        is_hidden = (way == "better") & (pl.col("failures") > failures)
        told = pl.when(is_notable & ~is_hidden).then(way)
        return pl.when(step != 0).then(told.fill_null("changed"))

    moves = rows.with_columns(
        moved=since(lambda figure: figure.forward_fill().shift()),
        net=since(lambda figure: figure.first()),
    )
    return moves.drop("modules", "failures")


def _moves(history: pl.DataFrame, top: int | None) -> list[Paragraph]:
    """A sentence for each run at which a figure moved: the worse, then the better, latest first."""
    moves = history.with_columns(was=_PREVIOUS).drop_nulls("moved")
    order = pl.col("moved").cast(pl.Enum(list(_TONES))), -pl.col("position")
    shown = moves.sort(order, maintain_order=True).head(top or moves.height)
    said = [
        Paragraph(
            of_move(row["metric"], row["was"], row["value"], row["unit"])
            + f" at {row['run']}"
            + ("." if row["moved"] == "changed" else f", which is {row['moved']}."),
            _TONES[row["moved"]],
        )
        for row in shown.iter_rows(named=True)
    ]
    rest = moves.height - shown.height
    return [*said, *[Paragraph(f"{rest:,} more moves are in the table `history`.")] * bool(rest)]


def _chosen(known: pl.Series, patterns: Sequence[str], headlines: list[str]) -> list[str]:
    names: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns or headlines:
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
        verdict=pl.col("net").last().replace("changed", None),
        last_moved=pl.col("run").filter(pl.col("moved").is_not_null()).last(),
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
