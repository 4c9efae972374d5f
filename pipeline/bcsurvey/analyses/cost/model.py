"""The cost model: each measure is a sum of counts times coefficients, none of them negative.

`benchmarks/fit_costs.py` writes the coefficients to `model.json`.
"""

from pathlib import Path

import msgspec
import polars as pl

from bcsurvey.analyses.spirv import spec as spirv
from bcsurvey.queries.folds import Tables

MODEL_FILE = Path(__file__).with_name("model.json")


class Factors(msgspec.Struct, frozen=True):
    """One end of a range. A tool's start-up is known far better than its work on a module."""

    base: float
    work: float


class Fit(msgspec.Struct, frozen=True):
    """One measure of one tool."""

    unit: str
    base: float  # What an empty module costs.
    coefficients: dict[str, float]  # By column of `predictors`.
    low: Factors
    high: Factors

    @property
    def work(self) -> pl.Expr:
        """What a module costs beyond `base`."""
        terms = (pl.col(name) * weight for name, weight in self.coefficients.items())
        return pl.sum_horizontal(terms, ignore_nulls=False)

    def bounds(self, work: pl.Expr) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
        """The low end of the range, the estimate, and the high end."""
        low, high = (self.base * end.base + work * end.work for end in (self.low, self.high))
        return low, self.base + work, high


Model = dict[str, dict[str, Fit]]
"""By tool, and then by measure."""


def load_model() -> Model:
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=Model)


def predictors(tables: Tables, tool: str) -> pl.LazyFrame:
    """A row for each module and `migration` that the tool does. If not `exact`, counts are low."""
    modules = tables("modules").join(tables("workload"), on="module_id")
    if tool == "mlir-22":  # It stands for every profile.
        imports = tables("mlir").with_columns(migration=pl.format("mlir-{}", "profile"))
        return modules.join(imports, on="module_id")
    if tool == "spirv":  # llc lowers the variables anew in every function.
        functions = pl.col("functions").cast(pl.Float64)
        constants = pl.sum_horizontal("data_elements", "characters", "constant_members")
        return modules.join(tables("spirv_modules"), on="module_id", how="semi").with_columns(
            migration=pl.lit(spirv.MIGRATION),
            exact=True,
            variable_copies=functions * pl.col("variables"),
            constant_copies=functions * constants,
        )
    plans = tables("tbaa_plans").with_columns(migration=pl.format("tbaa-{}", "to"), exact=True)
    return modules.join(plans, on="module_id")
