"""One screen: what is in the corpus, what is dangerous, what it costs, and where to begin."""

from collections.abc import Iterator
from dataclasses import replace
from textwrap import shorten

import polars as pl

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.reports.document import Block, Facts, Paragraph, Table, Verbatim
from bcsurvey.reports.names import short_path
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import costs, findings, mlir, modules, recursion, spirv, tbaa
from bcsurvey.settings.report import SECTIONS

_MOST_DANGERS = 5
_MOST_STEPS = 3
_LONGEST_MESSAGE = 200
_NOTE = "Time is on one core; `costs` has ranges. Work is causes times the hours assumed in [cost]."


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    headlines = [section.headline(scope) for section in (modules, recursion, tbaa, mlir, spirv)]
    figures = [pair for headline in headlines for pair in headline.figures.items()]
    rows = pl.DataFrame(figures, {"figure": pl.String, "value": pl.Int64}, orient="row")
    yield Table("figures", "Headline figures", rows, is_data_only=True)
    yield Facts([fact for headline in headlines for fact in headline.facts])
    yield Paragraph("The MLIR verdicts cover metadata and the SPIR-V ones types, not instructions.")
    if scope.by:
        yield replace(modules.by_group(scope), name="groups")
    dangers = findings.by_code(scope, "What is dangerous", remedies=False)
    grave = dangers.rows.filter(pl.col("severity") != "note")
    yield replace(dangers, name="dangers", rows=grave, sums=(), most_rows=_MOST_DANGERS)
    yield replace(
        costs.by_migration(scope, "What a migration costs"), name="migrations", note=_NOTE
    )
    yield from _first_steps(scope)


def _first_steps(scope: Scope) -> Iterator[Block]:
    """Each migration's first fix, then each one's second, and so on."""
    plan = costs.plan(scope).sort("step", -costs.URGENCY).collect()
    rows = plan.head(_MOST_STEPS).select(
        "migration", "code", "subject", "modules", unblocks="unblocked", of="blocked"
    )
    if rows.height:
        advice = _advice(scope, *rows["code", "subject"].row(0))
        yield Table("first_steps", "Where to begin", rows, {"subject": "name"}, note=advice)
    elif scope.has_every_finding and scope.run.manifest.modules:
        yield Paragraph("No finding blocks a migration.", "good")


def _advice(scope: Scope, code: str, subject: str | None) -> str:
    """The remedy, after a place and a message unless the cause is every finding of its code."""
    causes = scope.fold(findings.CAUSES).filter(pl.col("subject").eq_missing(subject), code=code)
    location, message = causes.select(pl.min("location", "message")).collect().row(0)
    parts = (
        f"First, {code}, as at {short_path(location)}:" if location else f"First, {code}:",
        shorten(message or "", _LONGEST_MESSAGE, placeholder=" ..."),
        FINDING_CODES[code].remedy if code in FINDING_CODES else "",
    )
    return " ".join(filter(None, parts))


def further_commands(scope: Scope) -> Verbatim:
    return Verbatim(
        [
            scope.command("report") + f" [{'|'.join(SECTIONS[1:])}]",
            scope.command("report", "-o", "report.html"),
            scope.command("explain") + " CODE|TYPE|MODULE",
        ]
    )
