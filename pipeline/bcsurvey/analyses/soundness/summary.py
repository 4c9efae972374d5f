"""How many modules LLVM refuses or strips."""

import polars as pl

from bcsurvey.queries.summary import Fact, Headline, Metric, Summary
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import counted

_OUTCOME = pl.col("outcome")


def headline(view: View) -> Headline:
    """Silent unless there is such a module."""
    counts = view.table("soundness").select(
        refused=(_OUTCOME == "refused").sum(), stripped=(_OUTCOME == "stripped").sum()
    )
    refused, stripped = counts.collect().row(0)
    parts = [f"refuses {counted(refused, 'module')}"] * (refused > 0)
    parts += [f"strips the debug info of {counted(stripped, 'module')}"] * (stripped > 0)
    fact = Fact("LLVM 22", " and ".join(parts), tone="error" if refused else "warning")
    figures = {"refused_modules": refused, "stripped_modules": stripped}
    return Headline([fact] if parts else [], figures)


SUMMARY = Summary(
    "fault",
    headline,
    warnings_fail=True,
    metrics=[
        Metric(
            "soundness", pl.lit(f"soundness.{name}"), _OUTCOME.eq(name).cast(int), better="lower"
        )
        for name in ("refused", "stripped")
    ],
)
