"""How much code there is, and how much of it is repeated."""

import polars as pl

from bcsurvey.queries.summary import Fact, Growth, Headline, Metric, Summary, sums_of
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import counted

IS_REPEAT = pl.col("body_hash").is_not_null() & ~pl.col("body_hash").is_first_distinct()


def headline(view: View) -> Headline:
    functions = view.table("functions")
    figures = functions.select(
        functions=pl.len(),
        instructions=pl.sum("instructions"),
        recursive_functions=pl.sum("recursive"),
    )
    # A grouping can spill to disk, which `IS_REPEAT` cannot.
    bodies = functions.drop_nulls("body_hash").group_by("body_hash").len()
    repeats = bodies.select(repeated_functions=(pl.col("len") - 1).sum())
    total = pl.concat(pl.collect_all([figures, repeats]), how="horizontal").row(0, named=True)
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
    growth=(
        Growth(
            "grown_functions", "Functions that grew or shrank", "functions", "name", "instructions"
        ),
    ),
)
