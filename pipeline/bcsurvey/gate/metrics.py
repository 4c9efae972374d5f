"""The figures that runs are compared by, such as `tbaa.accesses` or `mlir-22.output_bytes`."""

import difflib
from collections.abc import Collection, Iterable, Iterator

import polars as pl

from bcsurvey.analyses.cost.spec import DECIMALS
from bcsurvey.analyses.registry import ANALYSIS_OF, BY_NAME
from bcsurvey.analyses.summaries import summaries
from bcsurvey.errors import SurveyError
from bcsurvey.gate.sides import Side
from bcsurvey.queries.folds import Tables
from bcsurvey.queries.summary import COUNT, EXACT, Metric, Share, Verdicts
from bcsurvey.schema import SEVERITIES

_BASES = ("exact", "estimate", "lower-bound")  # A total has the last that any part has.
FAILURES, MODULES = "failures.count", "modules.count"
BY_SEVERITY = [f"findings.{severity}" for severity in SEVERITIES]
NOTABLE = 0.01
"""A smaller share of a total is what any edit moves, and gives no verdict."""

_FINDINGS = tuple(
    Metric("findings", pl.format("findings.{}", by), by=(by,), better="lower")
    for by in ("severity", "code")
)


def analysis_of(metric: str) -> str:
    """A metric's name begins with that of its analysis or table, or ends in a finding code."""
    family, _, rest = metric.partition(".")
    if family == "findings":
        return ANALYSIS_OF.get(rest, "census")
    owners = [name for name in BY_NAME if f"{family}-".replace("_", "-").startswith(f"{name}-")]
    owners += [name for name, each in BY_NAME.items() if any(t.name == family for t in each.tables)]
    return max(owners, key=len, default="census")


def totals(side: Side, tables: Tables | None = None) -> pl.DataFrame:
    """Each `metric` with its `unit`, `value` and `basis`, which way is `better`, and whether it
    `adds_up` over modules. `tables` may give a part of the side's.
    """
    tables = tables or side.table
    failures = tables("failures").select(_count_of(pl.lit(FAILURES), pl.len()))
    queries = [_reduced(metric, tables(metric.table), ()) for metric in _metrics(side)]
    found = pl.concat(pl.collect_all([*queries, failures]))
    # What was counted and never met is zero. Any other metric that is missing is unknown.
    counted = _counted_metrics(side.analyses, found["metric"])
    zeros = pl.DataFrame({"metric": list(counted)}).select(_count_of(pl.col("metric"), pl.lit(0)))
    whole = pl.concat([found, zeros]).unique("metric", keep="first", maintain_order=True)
    whole = pl.concat([whole, *(_share(whole, share) for share in _shares(side))])
    own = [name for name in whole["metric"] if analysis_of(name) in side.analyses]
    better = pl.col("metric").replace_strict(
        counted, default=pl.col("better"), return_dtype=pl.String
    )
    return whole.filter(pl.col("metric").is_in(own)).with_columns(better=better).sort("metric")


def compare_totals(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Every metric of either run. Its `basis` is the less certain of the two."""
    both = new.join(
        old,
        on=["metric", "unit", "adds_up", "better"],
        nulls_equal=True,
        how="full",
        coalesce=True,
        suffix="_old",
    )
    return both.select(
        "metric",
        old="value_old",
        new="value",
        **changes(pl.col("value_old"), pl.col("value")),
        unit="unit",
        basis=pl.max_horizontal(pl.col("basis", "basis_old").cast(pl.Enum(_BASES))).cast(pl.String),
        adds_up="adds_up",
        better="better",
    ).sort("metric")


def judged(change: pl.Expr) -> pl.Expr:
    """`better` or `worse`, by the column `better`; null for no change, or one that is neither."""
    is_better = (change > 0) == (pl.col("better") == "higher")
    return pl.when(change != 0).then(
        is_better.replace_strict({True: "better", False: "worse"}, default=None)
    )


def per_module(side: Side, metric: str) -> pl.LazyFrame:
    """Every `module_id` with its `value` of a metric."""
    if metric in (FAILURES, *(share.name for share in _shares(side))):
        raise SurveyError(f"`{metric}` is a figure of a whole run, and no module has one")
    values = pl.concat(
        _reduced(each, side.table(each.table).filter(each.name == metric), ("module_id",))
        for each in _metrics(side)
        if each.by or pl.select(each.name).item() == metric
    )
    is_counted = metric in _counted_metrics(side.analyses, pl.Series([metric]))
    return (
        side.table("modules")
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


def _metrics(side: Side) -> Iterator[Metric]:
    yield from _FINDINGS
    for summary in summaries(side.analyses).values():
        yield from (metric for metric in summary.metrics if side.run.has(metric.table))
        if verdicts := summary.verdicts:
            name = pl.format("{}.modules.{}", verdicts.target, verdicts.column)
            yield Metric(verdicts.table, name, by=tuple(name.meta.root_names()))


def _shares(side: Side) -> list[Share]:
    return [share for summary in summaries(side.analyses).values() for share in summary.shares]


def _reduced(metric: Metric, rows: pl.LazyFrame, keys: tuple[str, ...]) -> pl.LazyFrame:
    value = pl.col("(value)")
    figures = [
        value.sum().alias("sum"),
        value.max().alias("max"),
        value.null_count().alias("unknown"),
        pl.len(),
        *((pl.col("(basis)") == basis).any().alias(basis) for basis in _BASES[1:]),
    ]
    rows = rows.with_columns(
        metric.value.cast(pl.Float64).alias("(value)"), metric.basis.alias("(basis)")
    )
    by = [*keys, *metric.by]
    parts = (rows.group_by(by).agg(figures) if by else rows.select(figures)).with_columns(
        metric=metric.name, unit=metric.unit, is_peak=metric.is_peak
    )
    # Naming the groups is cheaper than naming the rows, but several may get one name.
    whole = parts.drop_nulls("metric").group_by(*keys, "metric", "unit", "is_peak")
    is_known = (pl.col("unknown") < pl.col("len")) | (pl.col("len") == 0)
    total = pl.when("is_peak").then("max").otherwise("sum")
    return whole.agg(pl.sum("sum", "unknown", "len"), pl.max("max", *_BASES[1:])).select(
        *keys,
        "metric",
        "unit",
        value=pl.when(is_known).then(total.round(DECIMALS)),
        basis=pl.when(pl.col("lower-bound") | (pl.col("unknown") > 0))
        .then(pl.lit("lower-bound"))
        .when("estimate")
        .then(pl.lit("estimate"))
        .otherwise(EXACT),
        adds_up=~pl.col("is_peak"),
        better=pl.lit(metric.better, pl.String),
    )


def _count_of(metric: pl.Expr, count: pl.Expr) -> list[pl.Expr]:
    return [
        metric.alias("metric"),
        COUNT.alias("unit"),
        count.cast(pl.Float64).alias("value"),
        EXACT.alias("basis"),
        (metric != FAILURES).alias("adds_up"),
        pl.lit("lower").alias("better"),
    ]


def _counted_metrics(analyses: Collection[str], found: pl.Series) -> dict[str, str | None]:
    """Those that count findings or verdicts, each with the way that is better."""
    codes = [code for code, owner in ANALYSIS_OF.items() if owner in analyses]
    counted: dict[str, str | None] = {f"findings.{name}": "lower" for name in (*SEVERITIES, *codes)}
    counted["findings.note"] = None
    own = summaries(analyses)
    for target in found.str.extract(r"^([^.]*)\.modules\.").drop_nulls().unique():
        if (summary := own.get(analysis_of(target))) and summary.verdicts:
            counted |= _verdict_counts(target, summary.verdicts)
    return counted


def _verdict_counts(target: str, verdicts: Verdicts) -> dict[str, str | None]:
    ways = dict.fromkeys(verdicts.passing) | {verdicts.order[0]: "higher"}
    return {f"{target}.modules.{name}": ways.get(name, "lower") for name in verdicts.order}


def _share(whole: pl.DataFrame, share: Share) -> pl.DataFrame:
    part, total = (whole.filter(metric=metric) for metric in (share.part, share.whole))
    return part.with_columns(
        metric=pl.lit(share.name),
        unit=pl.lit("share"),
        value=pl.col("value") / pl.lit(total["value"].max() or None, pl.Float64),
        adds_up=False,
        better=pl.lit(share.better, pl.String),
    )
