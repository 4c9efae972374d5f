"""How much code there is, and how much of it is repeated."""

import polars as pl

from bcsurvey.queries.summary import Fact, Headline, Metric, Summary, sums_of
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import counted

IS_REPEAT = pl.col("body_hash").is_not_null() & ~pl.col("body_hash").is_first_distinct()


def headline(view: View) -> Headline:
    figures = view.table("functions").select(
        functions=pl.len(),
        instructions=pl.sum("instructions"),
        repeated_functions=IS_REPEAT.sum(),
        recursive_functions=pl.sum("recursive"),
    )
    total = figures.collect().row(0, named=True)
    if not total["functions"]:
        return Headline([Fact("Code", "No function has a body")], total)
    value = f"{total['repeated_functions']:,} of {total['functions']:,} functions repeat another"
    detail = counted(total["recursive_functions"], "recursive function")
    return Headline([Fact("Code", value, detail)], total)


SUMMARY = Summary(
    "content",
    headline,
    metrics=(
        *sums_of("code", "blocks", "calls", "recursive_functions"),
        Metric("opcodes", pl.format("opcodes.{}", "opcode"), pl.col("count"), by=("opcode",)),
    ),
)
