"""What changed between two runs."""

from dataclasses import dataclass

import polars as pl

from bcsurvey.gate.matching import compare_findings, failures_lacking, mismatch, pair_modules
from bcsurvey.gate.metrics import changes, compare_totals, per_module, totals, unknown_metric
from bcsurvey.gate.provenance import RunSource, differences, name_of, opened
from bcsurvey.gate.tables import coverage_of, failures_ranking, findings_ranking, with_keys
from bcsurvey.queries.summary import Fact
from bcsurvey.reports.document import Block, Document, Facts, Paragraph, Table, Unit
from bcsurvey.reports.ranking import Ranking, tabulate
from bcsurvey.store.run import Run
from bcsurvey.text.quantities import counted

DEFAULT_METRIC = "modules.size_bytes"

_OLD, _NEW = pl.col("old"), pl.col("new")
_HAS_CHANGED = _OLD.ne_missing(_NEW)


@dataclass(frozen=True)
class Diff:
    """Two runs compared. Rows of modules and of findings have the module's `key` and `source`."""

    old: Run
    new: Run
    by: str  # The metric that the three tables of modules show.
    warnings: list[str]
    counts: dict[str, int]  # Of modules: added, removed, changed and unchanged.
    metrics: pl.DataFrame
    changed_modules: pl.LazyFrame
    added_modules: pl.LazyFrame
    removed_modules: pl.LazyFrame
    new_findings: pl.LazyFrame
    resolved_findings: pl.LazyFrame
    new_failures: pl.LazyFrame
    resolved_failures: pl.LazyFrame

    def document(self, top: int | None = 10) -> Document:
        modules = ", ".join(f"{count:,} {state}" for state, count in self.counts.items())
        blocks: list[Block | Ranking] = [
            coverage_of("Old", self.old),
            coverage_of("New", self.new),
            *(Paragraph(warning, "warning") for warning in self.warnings),
            Facts([Fact("Modules", modules)]),
            Table("metrics", "All metrics", self.metrics, is_data_only=True),
            _changed_metrics(self.metrics, top),
            findings_ranking("new_findings", "New findings", self.new_findings),
            findings_ranking("resolved_findings", "Resolved findings", self.resolved_findings),
            failures_ranking("new_failures", "Newly failed inputs", self.new_failures),
            failures_ranking("resolved_failures", "No longer failing", self.resolved_failures),
            *self._module_rankings(),
        ]
        return Document(
            f"Changes from {name_of(self.old)} to {name_of(self.new)}",
            tabulate(blocks, top),
            {"modules": self.counts, "warnings": self.warnings},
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
    """Compares two runs. Modules match by their `key`, and are listed with the metric `by`."""
    old, new = opened(old), opened(new)
    pairs = pair_modules(old.table("modules"), new.table("modules"))
    added = pairs.filter(pl.col("old_id").is_null()).select(module_id="new_id")
    removed = pairs.filter(pl.col("new_id").is_null()).select(module_id="old_id")
    metrics = compare_totals(totals(old.table), totals(new.table)).with_columns(
        in_added=_part_in(new, added), in_removed=_part_in(old, removed)
    )
    if by not in metrics["metric"]:
        raise unknown_metric(by, metrics["metric"])
    before = per_module(old.table, by).rename({"value": "old"})
    after = per_module(new.table, by).rename({"value": "new"})
    matched = (
        pairs.lazy()
        .join(before, left_on="old_id", right_on="module_id")
        .join(after, left_on="new_id", right_on="module_id")
        .filter(pl.col("is_rebuilt") | _HAS_CHANGED)
        .select("old", "new", module_id="new_id", **changes(_OLD, _NEW))
        .collect()
    )
    resolved, arisen = compare_findings(old.table("findings"), new.table("findings"), pairs)
    kept = pairs.height - added.height - removed.height
    return Diff(
        old,
        new,
        by,
        warnings=[*differences(old, new), *mismatch(pairs)],
        counts={
            "added": added.height,
            "removed": removed.height,
            "changed": matched.height,
            "unchanged": kept - matched.height,
        },
        metrics=metrics,
        changed_modules=with_keys(matched.lazy(), new),
        added_modules=with_keys(after.join(added.lazy(), on="module_id"), new),
        removed_modules=with_keys(before.join(removed.lazy(), on="module_id"), old),
        new_findings=with_keys(arisen, new),
        resolved_findings=with_keys(resolved, old),
        new_failures=failures_lacking(new.table("failures"), old.table("failures")),
        resolved_failures=failures_lacking(old.table("failures"), new.table("failures")),
    )


def _part_in(run: Run, modules: pl.DataFrame) -> pl.Expr:
    """How much of each metric lies in some modules, for the metrics that add up."""

    def table(name: str) -> pl.LazyFrame:
        rows = run.table(name)
        if name == "failures" or modules.is_empty():
            return rows.clear()
        return rows.filter(pl.col("module_id").is_in(modules["module_id"].implode()))

    part = totals(table)
    value = pl.col("metric").replace_strict(part["metric"], part["value"], default=0.0)
    return pl.when("adds_up").then(value)


def _changed_metrics(metrics: pl.DataFrame, top: int | None) -> Table:
    """Those that left zero come first, then those that moved most, and last the unknown."""
    order = (pl.col("change").is_null(), -pl.col("percent").abs(), "metric")
    changed = metrics.filter(_HAS_CHANGED).sort(order)
    shown = changed if top is None else changed.head(top)
    figures = ("old", "new", "change", "in_added", "in_removed")
    units: dict[str, Unit] = dict.fromkeys(figures, "by-row")
    return Table(
        "changed_metrics",
        "Metrics that changed",
        shown.select("metric", *figures[:3], "percent", *figures[3:], "basis", "unit"),
        units | {"percent": "share"},
        signed=["change", "percent"],
        note=f"{counted(metrics.height - changed.height, 'metric')} did not change.",
        left_out=changed.height - shown.height,
    )
