"""What each migration costs machines and people, and which fix to make first."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import polars.selectors as cs

from bcsurvey.analyses.cost.plan import ASSUMPTION, human_cost, ranked_plan
from bcsurvey.analyses.cost.spec import PEAK_MEASURES, CostSettings
from bcsurvey.analyses.cost.summary import BOUNDS, MACHINE, MEASURES
from bcsurvey.queries.columns import rank
from bcsurvey.reports.blocks import Block, Unit
from bcsurvey.reports.charts import bars, group_label
from bcsurvey.reports.explanations.lookup import Blocks, optional
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope

_ESTIMATES = "Machine costs are estimates: time on one core, and the memory of the largest module."

BOUND_UNITS = dict.fromkeys(BOUNDS, "by-row")
ESTIMATES_FIRST = (pl.col("unit").is_in(["seconds", "bytes"]), "migration", "measure")
FAMILY = pl.col("migration").str.split("-").list.first()
URGENCY = rank("migration", ["tbaa", "mlir", "spirv"])  # Unsafe TBAA does harm already.
_PLACE_IN_MIGRATION = -pl.col("time").rank("min", descending=True).over("migration").cast(pl.Int64)
_IS_PEAK = pl.col("measure").is_in(PEAK_MEASURES)
_MACHINE_UNITS: dict[str, Unit] = {"time": "seconds", "peak_memory": "bytes", "output": "bytes"}
_RANGE_UNITS = {n + end: unit for n, unit in _MACHINE_UNITS.items() for end in ("_low", "_high")}


def plan(scope: Scope) -> pl.LazyFrame:
    stored = scope.rollup("plan")
    return ranked_plan(scope.table).lazy() if stored is None else stored


def human_costs(scope: Scope) -> pl.LazyFrame:
    settings = scope.config.of(CostSettings)
    stored = scope.rollup("human_costs") if settings == scope.scan_config.of(CostSettings) else None
    return human_cost(scope.table, settings).lazy() if stored is None else stored


def with_basis(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Folded `MEASURES`, as totals. One that lacks a module's share is only a lower bound."""
    is_open = pl.col("unknown") + pl.col("lower_bounds") > 0
    totals = {n: pl.when(_IS_PEAK).then(f"greatest_{n}").otherwise(n) for n in BOUNDS}
    totals["high"] = pl.when(~is_open).then(totals["high"])
    basis = (
        pl.when(is_open)
        .then(pl.lit("lower-bound"))
        .when(pl.col("estimates") > 0)
        .then(pl.lit("estimate"))
        .otherwise(pl.lit("exact"))
    )
    parts = ["unknown", "lower_bounds", "estimates", *MEASURES.maxima]
    return rows.with_columns(**totals, basis=basis).drop(parts)


def _machine_columns(rows: pl.LazyFrame) -> pl.LazyFrame:
    basis = pl.when(pl.col("lower_bounds") > 0).then(pl.lit("lower-bound"))
    return rows.select(
        pl.exclude(*_MACHINE_UNITS, *_RANGE_UNITS, "lower_bounds"),
        *_MACHINE_UNITS,
        basis=basis.otherwise(pl.lit("estimate")),
    )


def _range_columns(rows: pl.LazyFrame) -> pl.LazyFrame:
    """A total with a part that is only a lower bound has no upper end."""
    highs = pl.when(pl.col("lower_bounds") == 0).then(cs.ends_with("_high"))
    keys = pl.exclude(*MACHINE.sums, *MACHINE.maxima, "modules")
    return rows.with_columns(highs).select(keys, *_RANGE_UNITS)


def by_migration(scope: Scope, title: str) -> Ranking:
    """Hours are shown for whole migrations only, since groups share their root causes."""

    def with_hours(rows: pl.LazyFrame) -> pl.LazyFrame:
        if scope.by:
            return _machine_columns(rows)
        work = human_costs(scope)
        hours = work.group_by(family="migration").agg(
            root_causes=pl.sum("causes"), assumed_work=pl.sum("hours")
        )
        rows = _machine_columns(rows).with_columns(family=FAMILY)
        rows = rows.join(hours, on="family", how="left").drop("family")
        return rows.with_columns(pl.col("root_causes", "assumed_work").fill_null(0))

    return scope.ranking(
        MACHINE,
        title,
        ["migration", "time"],
        then=with_hours,
        sums=(),
        units=_MACHINE_UNITS | {"assumed_work": "hours"},
        note=f"{_ESTIMATES} {ASSUMPTION}",
    )


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    groups = scope.fold(MACHINE, scope.groups)
    migrations = scope.fold(MACHINE).sort("migration").collect()["migration"]
    for name in migrations.head(1):
        chosen = groups.filter(migration=name)
        time = {"time": pl.col("time")}
        yield bars(f"Time for {name}, estimated", chosen, group_label(scope), time, unit="seconds")
    yield by_migration(scope, "What each migration costs")
    yield scope.ranking(
        MACHINE,
        "The ranges of those estimates",
        ["migration"],
        then=_range_columns,
        name="cost_ranges",
        sums=(),
        units=_RANGE_UNITS,
        note="A module's range holds at least 4 times in 5, once [cost] machine_scale is set. A"
        " total's is the sum of its modules'.",
    )
    yield Ranking(
        "plan",
        "What to fix first",
        plan(scope),
        [-pl.col("step"), URGENCY],
        units={"subject": "name"},
        nest=["migration"],
        note="A module is unblocked once all of its causes are fixed, so a step may unblock none.",
    )
    yield Ranking(
        "human_costs",
        "The work for people",
        human_costs(scope),
        ["hours"],
        sums=["causes", "hours"],
        units={"hours_each": "hours", "hours": "hours"},
        note=ASSUMPTION,
    )
    for name, title, by in (
        ("group_costs", "Where the machine time goes", scope.groups),
        ("module_costs", "The costliest modules", scope.by_and("module")),
    ):
        yield scope.ranking(
            MACHINE,
            title,
            [_PLACE_IN_MIGRATION, "time"],
            by,
            _machine_columns,
            name=name,
            units=_MACHINE_UNITS,
            nest=["migration"],
        )
    yield scope.ranking(
        MEASURES,
        "Every measure, estimates first",
        ESTIMATES_FIRST,
        then=with_basis,
        sums=(),
        units=BOUND_UNITS,
    )


def about_module(scope: Scope, _module: dict[str, Any]) -> Blocks:
    yield optional(
        scope.ranking(
            MEASURES, "Costs", ESTIMATES_FIRST, then=with_basis, sums=(), units=BOUND_UNITS
        )
    )
