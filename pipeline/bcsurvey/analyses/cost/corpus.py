"""Adds the estimates to `costs`, from the counts that the other analyses stored."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.cost.model import Fit, Tables, load_model, predictors
from bcsurvey.analyses.cost.spec import DECIMALS
from bcsurvey.analyses.shared import COSTS
from bcsurvey.config import Config


def conclude(run_tables: Tables, config: Config) -> Iterator[tuple[str, pl.LazyFrame]]:
    for tool, fits in load_model().items():
        yield COSTS.name, _estimates(predictors(run_tables, tool), fits, config.cost.machine_scale)


def _estimates(counts: pl.LazyFrame, fits: dict[str, Fit], machine_scale: float) -> pl.LazyFrame:
    def of_fit(field: str) -> pl.Expr:
        return pl.col("measure").replace_strict({m: getattr(fit, field) for m, fit in fits.items()})

    def rounded(amount: pl.Expr) -> pl.Expr:
        is_time = of_fit("unit") == "seconds"
        scaled = (amount * machine_scale).round(DECIMALS)
        return pl.when(is_time).then(scaled).otherwise(amount.round())

    value = pl.col("value")
    low, high = rounded(value * of_fit("low")), rounded(value * of_fit("high"))
    keys = ["module_id", "migration", "exact"]
    return (
        counts.select(*keys, **{measure: fit.value for measure, fit in fits.items()})
        .unpivot(index=keys, variable_name="measure")
        .with_columns(
            # Of work that was not counted to its end, only the lower end of the range is known.
            value=pl.when("exact").then(rounded(value)).otherwise(low),
            low=low,
            high=pl.when("exact").then(high),
            unit=of_fit("unit"),
            basis=pl.when("exact").then(pl.lit("estimate")).otherwise(pl.lit("lower-bound")),
        )
    )
