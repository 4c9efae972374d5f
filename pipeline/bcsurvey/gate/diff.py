"""What changed between two runs."""

from dataclasses import dataclass

import polars as pl

from bcsurvey.analyses.cost.spec import DECIMALS
from bcsurvey.analyses.registry import ANALYSIS_OF, is_about_links
from bcsurvey.analyses.summaries import summaries
from bcsurvey.errors import SurveyError
from bcsurvey.gate import changes as sentences
from bcsurvey.gate.changes import VERDICTS, Verdict, verdict_of
from bcsurvey.gate.growth import growth_ranking
from bcsurvey.gate.matching import Pairing, failures_lacking
from bcsurvey.gate.metrics import (
    BY_SEVERITY,
    FAILURES,
    MODULES,
    NOTABLE,
    analysis_of,
    changes,
    compare_totals,
    judged,
    per_module,
    totals,
    unknown_metric,
)
from bcsurvey.gate.sides import RunSource, Side, differences, name_of, opened, shared_analyses
from bcsurvey.gate.tables import failures_ranking, findings_ranking, for_review
from bcsurvey.queries.summary import Fact, Tone
from bcsurvey.reports.blocks import Block, Facts, Paragraph, Points, Table, Unit
from bcsurvey.reports.document import Document
from bcsurvey.reports.ranking import Ranking, tabulate
from bcsurvey.store.run import Run
from bcsurvey.text.quantities import counted

DEFAULT_METRIC = "modules.size_bytes"

_WAYS = {"error": "worse", "warning": "worse", "good": "better"}
_MOST_MOVES = 3
_OLD, _NEW = pl.col("old"), pl.col("new")
_HAS_CHANGED = _OLD.ne_missing(_NEW)


@dataclass(frozen=True)
class Diff:
    """Two runs compared. Rows of modules and of findings have the module's `key` and `source`."""

    old: Run
    new: Run
    by: str  # The metric that the three tables of modules show.
    warnings: list[str]
    changes: list[Paragraph]  # What got worse and better, in sentences, each with its `tone`.
    coverage: list[Paragraph]
    counts: dict[str, int]  # Of modules: added, removed, changed, unchanged, and any unknown.
    metrics: pl.DataFrame
    changed_modules: pl.LazyFrame
    added_modules: pl.LazyFrame
    removed_modules: pl.LazyFrame
    new_findings: pl.LazyFrame
    resolved_findings: pl.LazyFrame
    new_failures: pl.LazyFrame
    resolved_failures: pl.LazyFrame
    growth: list[Ranking]

    @property
    def verdict(self) -> Verdict:
        return verdict_of({_WAYS.get(sentence.tone) for sentence in self.changes})

    def document(self, top: int | None = 10) -> Document:
        modules = ", ".join(f"{count:,} {state}" for state, count in self.counts.items())
        blocks: list[Block | Ranking] = [
            VERDICTS[self.verdict],
            Points(self.changes),
            *self.coverage,
            *(Paragraph(warning, "warning") for warning in self.warnings),
            Facts([Fact("Modules", modules)]),
            Table("metrics", "All metrics", self.metrics, is_data_only=True),
            _changed_metrics(self.metrics, top),
            findings_ranking("new_findings", "New findings", self.new_findings),
            findings_ranking("resolved_findings", "Resolved findings", self.resolved_findings),
            failures_ranking("new_failures", "Newly failed inputs", self.new_failures),
            failures_ranking("resolved_failures", "No longer failing", self.resolved_failures),
            *self._module_rankings(),
            *self.growth,
        ]
        return Document(
            f"Changes from {name_of(self.old)} to {name_of(self.new)}",
            [for_review(block) for block in tabulate(blocks, top)],
            {"verdict": self.verdict, "modules": self.counts, "warnings": self.warnings},
        )

    def _module_rankings(self) -> list[Ranking]:
        metric = self.metrics.filter(metric=self.by).row(0, named=True)
        figures = ["old", "new", "change"]
        units: dict[str, Unit] = {"key": "path", "percent": "share"}
        if metric["unit"] in ("bytes", "seconds"):
            units |= dict.fromkeys(figures, metric["unit"])

        def ranking(state: str, rows: pl.LazyFrame, columns: list[str]) -> Ranking:
            has_change = "change" in columns
            return Ranking(
                f"{state}_modules",
                f"{state.title()} modules, by {self.by}",
                rows.select("key", *columns, *(["percent"] if has_change else [])),
                order=[pl.col(columns[-1]).abs()],
                sums=columns if metric["adds_up"] else (),
                shares={"percent": ("change", "old")} if has_change and metric["adds_up"] else {},
                units=units,
                signed=["change", "percent"],
            )

        return [
            ranking("changed", self.changed_modules, figures),
            ranking("added", self.added_modules, ["new"]),
            ranking("removed", self.removed_modules, ["old"]),
        ]


def diff(old: RunSource, new: RunSource, *, by: str = DEFAULT_METRIC) -> Diff:
    """Compares what both runs analysed. Modules match by `key`, and are listed with metric `by`."""
    runs = opened(old), opened(new)
    before, after = (Side(run, shared_analyses(*runs)) for run in runs)
    if analysis_of(by) not in after.analyses:
        raise SurveyError(f"`{by}` cannot be compared: both runs must analyse {analysis_of(by)}")
    pairing = Pairing(before, after)
    metrics = _metrics(pairing)
    if by not in metrics["metric"]:
        raise unknown_metric(by, metrics["metric"])
    was, now = per_module(before, by), per_module(after, by)
    changed = (
        pairing.beside(was, now)
        .filter(pl.col("is_rebuilt") | _HAS_CHANGED)
        .sort("old_id")
        .unique("module_id", keep="first")
        .select("old", "new", "module_id", **changes(_OLD, _NEW))
        .collect()
    )
    resolved, arisen = _findings(pairing)
    failed = failures_lacking(after.table("failures"), before.table("failures"))
    mended = failures_lacking(before.table("failures"), after.table("failures"))
    said = [
        *sentences.of_new_failures(failed, pairing),
        *sentences.of_findings(arisen, after, is_new=True),
        *sentences.of_modules(pairing),
        *sentences.of_findings(resolved, before, is_new=False),
        *sentences.of_inputs(mended, "no longer fail{s}", "good"),
    ]
    has_same_modules = not (len(pairing.added) or metrics.filter(metric=MODULES)["change"].item())
    if has_same_modules and not any(sentence.tone in _WAYS for sentence in said):
        said += _notable_moves(metrics, after)
    return Diff(
        *runs,
        by,
        warnings=[*differences(*runs), *pairing.warnings()],
        changes=sentences.worst_first(said),
        coverage=[before.coverage("Old"), after.coverage("New")],
        counts={
            "added": len(pairing.added),
            "removed": len(pairing.removed),
            "changed": changed.height,
            "unchanged": pairing.pairs["new_id"].n_unique() - changed.height,
            **({"unknown": len(pairing.unknown)} if len(pairing.unknown) else {}),
        },
        metrics=metrics,
        changed_modules=after.with_keys(changed.lazy()),
        added_modules=after.with_keys(_of(now, pairing.added).rename({"value": "new"})),
        removed_modules=before.with_keys(_of(was, pairing.removed).rename({"value": "old"})),
        new_findings=arisen,
        resolved_findings=resolved,
        new_failures=failed,
        resolved_failures=mended,
        growth=[
            growth_ranking(pairing, each)
            for summary in summaries(after.analyses).values()
            for each in summary.growth
        ],
    )


def _notable_moves(metrics: pl.DataFrame, side: Side) -> list[Paragraph]:
    """The metrics that moved most for the worse, and for the better."""
    is_notable = (pl.col("percent").abs() >= NOTABLE).fill_null(True)
    moved = metrics.filter(is_notable).sort(-pl.col("percent").abs(), "metric")
    swaying = [name for name in side.analyses if sentences.sways_verdict(name, side)]
    # The count of a severity is left to those of its codes, which have an analysis.
    own = [m for m in moved["metric"] if m not in BY_SEVERITY and analysis_of(m) in swaying]
    moved = moved.filter(pl.col("metric").is_in(own))
    figures = ["metric", "old", "new", "unit"]
    tones: dict[str, Tone] = {"worse": "warning", "better": "good"}
    return [
        Paragraph(f"{sentences.of_move(*row)}.", tone)
        for verdict, tone in tones.items()
        for row in moved.filter(verdict=verdict).select(figures).head(_MOST_MOVES).rows()
    ]


def _of(rows: pl.LazyFrame, modules: pl.Series) -> pl.LazyFrame:
    return rows.filter(pl.col("module_id").is_in(modules.implode()))


def _findings(pairing: Pairing) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """What could not be looked for is not resolved: in a module that failed, or in a link of it."""
    resolved, arisen = pairing.findings(
        pairing.old.table("findings"), pairing.new.table("findings")
    )
    if len(pairing.unknown):
        of_links = pl.col("code").is_in(list(filter(is_about_links, ANALYSIS_OF)))
        resolved = resolved.remove(pl.col("module_id").is_in(pairing.unknown.implode()) | of_links)
    return pairing.old.with_keys(resolved), pairing.new.with_keys(arisen)


def _metrics(pairing: Pairing) -> pl.DataFrame:
    """A total is not judged by what it lost to modules that failed."""
    metrics = compare_totals(totals(pairing.old), totals(pairing.new)).with_columns(
        in_added=_part_in(pairing.new, pairing.added),
        in_removed=_part_in(pairing.old, pairing.removed),
        in_unknown=_part_in(pairing.old, pairing.unknown),
    )
    is_failures = pl.col("metric") == FAILURES
    hidden = (
        pl.when(is_failures | pl.lit(pairing.unknown.is_empty())).then(0).otherwise("in_unknown")
    )
    return metrics.with_columns(verdict=judged((pl.col("change") + hidden).round(DECIMALS)))


def _part_in(side: Side, modules: pl.Series) -> pl.Expr:
    """How much of each metric lies in some modules, for the metrics that add up."""
    if modules.is_empty():
        return pl.when("adds_up").then(0.0)

    def table(name: str) -> pl.LazyFrame:
        return side.table(name).clear() if name == "failures" else _of(side.table(name), modules)

    part = totals(side, table)
    value = pl.col("metric").replace_strict(part["metric"], part["value"], default=0.0)
    return pl.when("adds_up").then(value)


def _changed_metrics(metrics: pl.DataFrame, top: int | None) -> Table:
    """Those with a verdict come first and the unknown last, each by how far it moved."""
    order = (pl.col("change", "verdict").is_null(), -pl.col("percent").abs(), "metric")
    changed = metrics.filter(_HAS_CHANGED).sort(*order)
    shown = changed if top is None else changed.head(top)
    figures = ("old", "new", "change", "in_added", "in_removed", "in_unknown")
    units: dict[str, Unit] = dict.fromkeys(figures, "by-row")
    return Table(
        "changed_metrics",
        "Metrics that changed",
        shown.select("metric", *figures[:3], "percent", "verdict", *figures[3:], "basis", "unit"),
        units | {"percent": "share"},
        signed=["change", "percent"],
        note=f"{counted(metrics.height - changed.height, 'metric')} did not change.",
        left_out=changed.height - shown.height,
        data_only_columns=[name for name in figures[3:] if not metrics[name].abs().sum()],
    )
