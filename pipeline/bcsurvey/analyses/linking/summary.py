"""Whether the links are safe."""

import polars as pl

from bcsurvey.analyses.programs.spec import CAUSES, PROGRAMS
from bcsurvey.queries.summary import Fact, Headline, Metric, Summary, Tone
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import counted

_LINK_NOUNS = {
    "program": "program",
    "library": "library link",
    "configured": "configured link",
    "loose": "assumed link",
}


def headline(view: View) -> Headline:
    links, causes = pl.collect_all(
        [
            view.table(PROGRAMS.name)
            .group_by("kind")
            .agg(pl.n_unique("program_id"), pl.all("followed")),
            view.table(CAUSES.name)
            .filter(pl.col("severity") != "note")
            .group_by("code", "cause")
            .agg(is_error=(pl.col("severity") == "error").any(), assumed=pl.all("assumed")),
        ]
    )
    kinds = dict(links.select("kind", "program_id").rows())
    checked = ", ".join(
        counted(kinds[kind], noun) for kind, noun in _LINK_NOUNS.items() if kind in kinds
    )
    if not links["followed"].all():
        checked += ", of which some are cut short by the budget"
    is_known = view.has_every_finding and bool(kinds)
    if len(causes):
        tone: Tone = "error" if causes["is_error"].any() else "warning"
        verdict = "Unsafe if linked" if causes["assumed"].all() else "Unsafe to link"
        fact = Fact("Linking", f"{verdict}: {counted(len(causes), 'cause')}", f"in {checked}", tone)
    elif is_known:
        fact = Fact("Linking", "No fault found", f"in {checked}", "good")
    else:
        fact = Fact("Linking", "Not known", "links are checked when a whole scan ends")
    figures = {
        "link_programs": kinds.get("program", 0) if kinds else None,
        "link_causes": len(causes) if is_known else None,
    }
    return Headline([fact], figures)


SUMMARY = Summary(
    "fault",
    headline,
    metrics=(
        Metric(
            CAUSES.name,
            pl.lit("linking.faults"),
            (pl.col("severity") != "note").cast(pl.Int64) * pl.col("subject").is_not_null(),
            better="lower",
        ),
        Metric(
            PROGRAMS.name, pl.lit("linking.programs"), (pl.col("reason") == "main").cast(pl.Int64)
        ),
    ),
    trend=("linking.faults",),
    warnings_fail=True,
)
