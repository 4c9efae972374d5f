"""Adds the estimates to `costs`, from the counts that the other analyses stored."""

import contextlib
from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.cost.model import Fit, load_model, predictors
from bcsurvey.analyses.cost.spec import DECIMALS, CostSettings
from bcsurvey.analyses.shared import COSTS
from bcsurvey.errors import NotAnalysedError
from bcsurvey.queries.folds import Tables
from bcsurvey.settings import Settings


def conclude(run_tables: Tables, config: Settings) -> Iterator[tuple[str, pl.LazyFrame]]:
    scale = config.of(CostSettings).machine_scale
    for tool, fits in load_model().items():
        with contextlib.suppress(NotAnalysedError):
            counts = predictors(run_tables, tool)
            yield COSTS.name, pl.concat(_estimates(counts, *fit, scale) for fit in fits.items())


def _estimates(counts: pl.LazyFrame, measure: str, fit: Fit, machine_scale: float) -> pl.LazyFrame:
    scale, decimals = (machine_scale, DECIMALS) if fit.unit == "seconds" else (1, 0)
    low, value, high = ((bound * scale).round(decimals) for bound in fit.bounds(pl.col("work")))
    return counts.with_columns(work=fit.work).select(
        "module_id",
        "migration",
        measure=pl.lit(measure),
        # Of work that was not counted to its end, only the lower end of the range is known.
        value=pl.when("exact").then(value).otherwise(low),
        low=low,
        high=pl.when("exact").then(high),
        unit=pl.lit(fit.unit),
        basis=pl.when("exact").then(pl.lit("estimate")).otherwise(pl.lit("lower-bound")),
    )
