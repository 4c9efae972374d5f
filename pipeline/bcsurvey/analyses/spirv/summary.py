"""How the corpus fares in SPIR-V."""

import polars as pl

from bcsurvey.analyses.spirv import problems
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.queries.summary import Fact, Headline, Summary, Tone, Verdicts
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import tally

_GPU_TRIPLE = "^(spir|amdgcn|r600|nvptx|air|dxil)"


def _needs(tables: Tables) -> pl.LazyFrame:
    columns = {"extension": "extensions", "capability": "capabilities"}
    return pl.concat(
        tables("spirv_modules")
        .select("module_id", kind=pl.lit(kind), need=pl.col(column).str.split(" "))
        .explode("need")
        .filter(pl.col("need") != "")
        for kind, column in columns.items()
    )


OUTCOMES = Fold(
    "spirv",
    lambda tables: tables("spirv_modules"),
    ("outcome",),
    ("blocked_functions", "types", "stage_dependent_types"),
    is_disjoint=True,
)
NEEDS = Fold("spirv_needs", _needs, ("kind", "need"))
FUNCTIONS = Fold(
    "spirv_functions",
    lambda tables: tables("spirv_functions").with_columns(
        functions=pl.lit(1, pl.Int64), kernels=pl.col("is_kernel").cast(pl.Int64)
    ),
    ("outcome", "problem"),
    ("functions", "kernels"),
)


def headline(view: View) -> Headline:
    counts = dict.fromkeys(problems.OUTCOMES, 0)
    counts |= {row["outcome"] or "unknown": row["modules"] for row in view.totals(OUTCOMES)}
    total = sum(counts.values())
    passing = sum(counts[name] for name in problems.PASSING)
    others = tally((name, n) for name, n in counts.items() if name != "valid")
    tone: Tone = "good" if counts["valid"] == total else "warning"
    fact = Fact("SPIR-V", f"{passing:,} of {total:,} modules have no known blocker", others, tone)
    is_for_gpu = view.table("modules").select(pl.col("triple").str.contains(_GPU_TRIPLE).any())
    return Headline(
        [fact],
        {f"spirv_{name}": count for name, count in counts.items()},
        is_wanted=is_for_gpu.collect().item(),
    )


SUMMARY = Summary(
    "migration",
    headline,
    rollups=(NEEDS,),
    verdicts=Verdicts(
        "spirv_modules",
        target=pl.lit("spirv"),
        title=pl.lit("SPIR-V"),
        column="outcome",
        order=problems.OUTCOMES,
        passing=problems.PASSING,
        passes="lower{s} to",
    ),
)
