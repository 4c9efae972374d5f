"""The figures that runs are compared by, such as `tbaa.accesses` or `mlir-22.output_bytes`."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from bcsurvey.analyses.cost.spec import DECIMALS, PEAK_MEASURES
from bcsurvey.analyses.mlir.spec import VERDICTS
from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.errors import SurveyError
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import SEVERITIES

_BASES = ("exact", "estimate", "lower-bound")  # A total has the last that any part has.

_EXACT = pl.lit("exact")
_COUNT = pl.lit("count")
_ONE = pl.lit(1)


@dataclass(frozen=True)
class _Family:
    """Metrics that come from one table: one for each value of the columns `by`, if it has any."""

    table: str
    name: pl.Expr  # This, `unit` and `is_peak` may use only the columns `by`.
    value: pl.Expr = _ONE
    by: tuple[str, ...] = ()
    unit: pl.Expr = _COUNT
    basis: pl.Expr = _EXACT
    is_peak: pl.Expr = pl.lit(False)  # noqa: RUF009


def _columns(table: str, *names: str) -> Iterator[_Family]:
    return (_Family(table, pl.lit(f"{table}.{name}"), pl.col(name)) for name in names)


def _counted_by(table: str, name: str, *by: str) -> _Family:
    return _Family(table, pl.format(name, *by), by=by)


_MIGRATION_FAMILIES = (
    _counted_by("mlir", "mlir-{}.modules.{}", "profile", "verdict"),
    _Family(
        "costs",
        pl.format("{}.{}", "migration", "measure"),
        pl.col("value"),
        by=("migration", "measure", "unit"),
        unit=pl.col("unit"),
        basis=pl.col("basis"),
        is_peak=pl.col("measure").is_in(PEAK_MEASURES),
    ),
)

_FAMILIES = (
    _Family("modules", pl.lit("modules.count")),
    _Family("modules", pl.lit("modules.size_bytes"), pl.col("size_bytes"), unit=pl.lit("bytes")),
    *_columns("modules", "functions", "instructions", "nodes"),
    _counted_by("findings", "findings.{}", "severity"),
    _counted_by("findings", "findings.{}", "code"),
    *_columns("recursion", "composites", "composites_on_cycles", "data_recursive_composites"),
    *_columns("recursion", "recursive_structs"),
    _Family(
        "recursion",
        pl.lit("recursion.largest_component"),
        pl.col("largest_component"),
        is_peak=pl.lit(True),
    ),
    *_columns("tbaa", "accesses", "tagged_accesses", "char_accesses", "invalid_tags", "pairs"),
    _Family(
        "tbaa",
        pl.lit("tbaa.separated_pairs"),
        pl.col("separated_pairs"),
        basis=pl.when("exact").then(_EXACT).otherwise(pl.lit("lower-bound")),
    ),
    *_MIGRATION_FAMILIES,
)

_FAILURES = "failures.count"
_SHARES = {
    "tbaa.tagged_share": ("tbaa.tagged_accesses", "tbaa.accesses"),
    "tbaa.separated_share": ("tbaa.separated_pairs", "tbaa.pairs"),
}


def totals(tables: Tables) -> pl.DataFrame:
    """Each `metric` with its `unit`, `value` and `basis`, and whether it `adds_up` over modules."""
    failures = tables("failures").select(_count_of(pl.lit(_FAILURES), pl.len()))
    queries = [_reduced(family, tables(family.table), ()) for family in _FAMILIES]
    found = pl.concat(pl.collect_all([*queries, failures]))
    # What was counted and never met is zero. Any other metric that is missing is unknown.
    zeros = pl.DataFrame({"metric": _counted_metrics(found["metric"])}).select(
        _count_of(pl.col("metric"), pl.lit(0))
    )
    whole = pl.concat([found, zeros]).unique("metric", keep="first")
    return pl.concat([whole, *(_share(whole, name) for name in _SHARES)]).sort("metric")


def compare_totals(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Every metric of either run. Its `basis` is the less certain of the two."""
    both = new.join(old, on=["metric", "unit", "adds_up"], how="full", coalesce=True, suffix="_old")
    return both.select(
        "metric",
        old="value_old",
        new="value",
        **changes(pl.col("value_old"), pl.col("value")),
        unit="unit",
        basis=pl.max_horizontal(pl.col("basis", "basis_old").cast(pl.Enum(_BASES))).cast(pl.String),
        adds_up="adds_up",
    ).sort("metric")


def per_module(tables: Tables, metric: str) -> pl.LazyFrame:
    """Every `module_id` with its `value` of a metric."""
    if metric in (*_SHARES, _FAILURES):
        raise SurveyError(f"`{metric}` is a figure of a whole run, and no module has one")
    named = [family for family in _FAMILIES if metric.startswith(f"{family.table}.")]
    values = pl.concat(
        _reduced(family, tables(family.table).filter(family.name == metric), ("module_id",))
        for family in named or _MIGRATION_FAMILIES
    )
    is_counted = metric in _counted_metrics(pl.Series([metric]))
    return (
        tables("modules")
        .join(values.select("module_id", "value"), on="module_id", how="left")
        .select("module_id", pl.col("value").fill_null(0) if is_counted else "value")
    )


def unknown_metric(name: str, known: Iterable[str]) -> SurveyError:
    closest = ", ".join(difflib.get_close_matches(name, set(known), cutoff=0))
    return SurveyError(
        f"there is no metric `{name}` here. The closest are {closest};"
        " `bcsurvey trend RUN --metric '*'` lists all."
    )


def changes(old: pl.Expr, new: pl.Expr) -> dict[str, pl.Expr]:
    """The columns `change` and `percent`, which is a fraction and unknown for a start of zero."""
    change = (new - old).round(DECIMALS * 2)
    return {"change": change, "percent": pl.when(old != 0).then(change / old)}


def _reduced(family: _Family, rows: pl.LazyFrame, keys: tuple[str, ...]) -> pl.LazyFrame:
    value = pl.col("(value)")
    figures = [
        value.sum().alias("sum"),
        value.max().alias("max"),
        value.null_count().alias("unknown"),
        pl.len(),
        *((pl.col("(basis)") == basis).any().alias(basis) for basis in _BASES[1:]),
    ]
    rows = rows.with_columns(
        family.value.cast(pl.Float64).alias("(value)"), family.basis.alias("(basis)")
    )
    by = [*keys, *family.by]
    is_known = (pl.col("unknown") < pl.col("len")) | (pl.col("len") == 0)
    total = pl.when(family.is_peak).then("max").otherwise("sum")
    return (rows.group_by(by).agg(figures) if by else rows.select(figures)).select(
        *keys,
        metric=family.name,
        unit=family.unit,
        value=pl.when(is_known).then(total.round(DECIMALS)),
        basis=pl.when(pl.col("lower-bound") | (pl.col("unknown") > 0))
        .then(pl.lit("lower-bound"))
        .when("estimate")
        .then(pl.lit("estimate"))
        .otherwise(_EXACT),
        adds_up=~family.is_peak,
    )


def _count_of(metric: pl.Expr, count: pl.Expr) -> list[pl.Expr]:
    return [
        metric.alias("metric"),
        _COUNT.alias("unit"),
        count.cast(pl.Float64).alias("value"),
        _EXACT.alias("basis"),
        (metric != _FAILURES).alias("adds_up"),
    ]


def _counted_metrics(found: pl.Series) -> list[str]:
    profiles = found.str.extract(r"^(mlir-.*\.modules)\.").drop_nulls().unique()
    return [
        *(f"findings.{name}" for name in (*SEVERITIES, *FINDING_CODES)),
        *(f"{profile}.{verdict}" for profile in profiles for verdict in VERDICTS),
    ]


def _share(whole: pl.DataFrame, name: str) -> pl.DataFrame:
    part, total = (whole.filter(metric=metric) for metric in _SHARES[name])
    share = pl.col("value") / pl.lit(total["value"].item() or None, pl.Float64)
    return part.with_columns(metric=pl.lit(name), unit=pl.lit("share"), value=share, adds_up=False)
