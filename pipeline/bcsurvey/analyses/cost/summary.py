"""What each migration costs in all."""

import polars as pl

from bcsurvey.analyses.cost.plan import human_cost, ranked_plan
from bcsurvey.analyses.cost.spec import PEAK_MEASURES, CostSettings
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.queries.summary import Metric, Summary

BOUNDS = ("value", "low", "high")
_ENDINGS = {"": "value", "_low": "low", "_high": "high"}
_MEASURE = pl.col("measure")


def _measures(tables: Tables) -> pl.LazyFrame:
    return tables("costs").with_columns(
        *(pl.col(name).alias(f"greatest_{name}") for name in BOUNDS),
        unknown=pl.col("value").is_null().cast(pl.Int64),
        lower_bounds=(pl.col("basis") == "lower-bound").cast(pl.Int64),
        estimates=(pl.col("basis") == "estimate").cast(pl.Int64),
    )


def _machine_rows(tables: Tables) -> pl.LazyFrame:
    chosen = {
        "time": _MEASURE.str.ends_with("_seconds"),
        "peak_memory": _MEASURE == "peak_bytes",
        "output": _MEASURE == "output_bytes",
    }
    is_open = (pl.col("basis") == "lower-bound") | pl.col("value").is_null()
    return (
        tables("costs")
        .filter(pl.any_horizontal(chosen.values()))
        .with_columns(
            lower_bounds=is_open.cast(pl.Int64),
            **{
                name + end: pl.when(is_it).then(bound)
                for name, is_it in chosen.items()
                for end, bound in _ENDINGS.items()
            },
        )
    )


MEASURES = Fold(
    "cost_measures",
    _measures,
    ("migration", "measure", "unit"),
    (*BOUNDS, "unknown", "lower_bounds", "estimates"),
    [f"greatest_{name}" for name in BOUNDS],
    is_disjoint=True,
)
MACHINE = Fold(
    "costs",
    _machine_rows,
    ("migration",),
    [*(name + end for name in ("time", "output") for end in _ENDINGS), "lower_bounds"],
    [f"peak_memory{end}" for end in _ENDINGS],
    once=_MEASURE == "peak_bytes",
)


SUMMARY = Summary(
    "migration",
    rollups=(MACHINE,),
    derived={
        "plan": lambda view: ranked_plan(view.table).lazy(),
        "human_costs": lambda view: human_cost(
            view.table, view.scan_config.of(CostSettings)
        ).lazy(),
    },
    metrics=(
        Metric(
            "costs",
            pl.format("{}.{}", "migration", "measure"),
            pl.col("value"),
            by=("migration", "measure", "unit"),
            unit=pl.col("unit"),
            basis=pl.col("basis"),
            is_peak=_MEASURE.is_in(PEAK_MEASURES),
            better="lower",
        ),
    ),
)
