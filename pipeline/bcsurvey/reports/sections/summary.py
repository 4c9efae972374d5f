"""One screen: what is wrong today, what is in the corpus, and what blocks a migration."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from textwrap import shorten

import polars as pl

from bcsurvey.analyses.registry import ANALYSIS_OF, BY_NAME, FINDING_CODES
from bcsurvey.analyses.summaries import (
    HEADLINES,
    headlines,
    migration_codes,
    stored_headlines,
    summaries,
)
from bcsurvey.queries.findings import CAUSES, CODES
from bcsurvey.queries.summary import Headline, Topic
from bcsurvey.reports.blocks import Block, Facts, Heading, Paragraph, Table, Verbatim
from bcsurvey.reports.interest import is_wanted
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import SECTIONS, costs, findings, modules
from bcsurvey.text.names import demangled, short_path

_MOST_DANGERS = 5
_MOST_STEPS = 3
_LONGEST_MESSAGE = 200
_NOTE = "Time is on one core; `costs` has ranges. Work is causes times the hours assumed in [cost]."

_Blocks = Iterator[Block | Ranking]


def blocks(scope: Scope) -> _Blocks:
    own = summaries(scope.analyses)
    stored = scope.rollup(HEADLINES) if scope.has_every_finding else None
    said = headlines(scope) if stored is None else stored_headlines(stored)
    figures = [pair for headline in said.values() for pair in headline.figures.items()]
    rows = pl.DataFrame(figures, {"figure": pl.String, "value": pl.Int64}, orient="row")
    yield Table("figures", "Headline figures", rows, is_data_only=True)
    said = {name: _linked(headline, name, scope) for name, headline in said.items()}
    yield Facts(said.pop("census").facts)
    if scope.by:
        yield replace(modules.by_group(scope), name="groups")

    def on(topic: Topic) -> dict[str, Headline]:
        return {name: headline for name, headline in said.items() if own[name].topic == topic}

    yield from _faults(scope, on("fault"))
    if facts := [fact for headline in on("content").values() for fact in headline.facts]:
        yield from (Heading("What is in it"), Facts(facts))
    wanted = [
        name for name, headline in on("migration").items() if is_wanted(scope.run, name, headline)
    ]
    yield from _migrations(scope, on("migration"), wanted)
    yield _next_commands(scope, wanted)


def _is_danger(scope: Scope) -> pl.Expr:
    codes = list(FINDING_CODES.keys() - set(migration_codes(scope.analyses)))
    return pl.col("code").is_in(codes) & (pl.col("severity") != "note")


def _faults(scope: Scope, said: Mapping[str, Headline]) -> _Blocks:
    if facts := [fact for headline in said.values() for fact in headline.facts]:
        yield from (Heading("What is wrong today"), Facts(facts))
    dangers = findings.by_code(scope, "Errors and warnings", remedies=False)
    rows = dangers.rows.filter(_is_danger(scope))
    yield replace(
        dangers, name="dangers", rows=rows, sums=(), most_rows=_MOST_DANGERS, is_optional=True
    )


def _migrations(scope: Scope, said: Mapping[str, Headline], wanted: list[str]) -> _Blocks:
    """One that nobody asked about gets a line. Programs get the tables of all."""
    if facts := [
        fact if name in wanted else fact._replace(detail="", tone="plain")
        for name, headline in said.items()
        for fact in headline.facts
    ]:
        yield from (Heading("What blocks a migration"), Facts(facts))
    if "cost" not in scope.analyses:
        return
    priced = replace(costs.by_migration(scope, "What it costs"), name="migrations", note=_NOTE)
    # Each migration's first fix, then each one's second, and so on.
    plan = costs.plan(scope).sort("step", -costs.URGENCY).collect()
    plan = plan.select(
        "migration",
        "code",
        "subject",
        "modules",
        unblocks="unblocked",
        of="blocked",
        fix_for="fix_for",
    )
    steps = Table("first_steps", "Where to begin", plan.head(_MOST_STEPS), {"subject": "name"})
    yield from (replace(priced, is_data_only=True), replace(steps, is_data_only=True))
    if not wanted:
        return
    is_shown = costs.FAMILY.is_in(wanted)
    yield replace(priced, name="wanted_migrations", rows=priced.rows.filter(is_shown))
    if (rows := plan.filter(is_shown).head(_MOST_STEPS)).height:
        advice = _advice(scope, *rows["code", "subject"].row(0))
        yield replace(steps, name="wanted_first_steps", rows=rows, note=advice)
    elif scope.has_every_finding and scope.run.manifest.modules:
        yield Paragraph("No finding blocks it.", "good")


def _advice(scope: Scope, code: str, subject: str | None) -> str:
    """The remedy, after a place and a message unless the cause is every finding of its code."""
    causes = scope.fold(CAUSES).filter(pl.col("subject").eq_missing(subject), code=code)
    examples = causes.select("location", "message").sort(pl.all(), nulls_last=True).head(1)
    location, message = next(examples.collect().iter_rows(), (None, None))
    parts = (
        f"First, {code}, as at {short_path(location)}:" if location else f"First, {code}:",
        shorten(demangled(message or ""), _LONGEST_MESSAGE, placeholder=" ..."),
        FINDING_CODES[code].remedy if code in FINDING_CODES else "",
    )
    return " ".join(filter(None, parts))


def _next_commands(scope: Scope, wanted: list[str]) -> Verbatim:
    """The section of the gravest trouble, and the page."""
    worst = scope.fold(CODES).filter(_is_danger(scope)).sort("severity", -pl.col("modules"), "code")
    sections = [
        *(_section_of(ANALYSIS_OF[code], scope) for code in worst.head(1).collect()["code"]),
        *["failures"] * bool(scope.run.manifest.failures),
        *wanted,
    ]
    page = scope.command("report", "-o", "report.html")
    if not sections:
        return Verbatim([f"Next: {page}"])
    return Verbatim([f"Next: {scope.command('report', sections[0])}", f"Then: {page}"])


def _linked(headline: Headline, analysis: str, scope: Scope) -> Headline:
    section = "modules" if analysis == "census" else _section_of(analysis, scope)
    return headline._replace(facts=[fact._replace(section=section) for fact in headline.facts])


def _section_of(analysis: str, scope: Scope) -> str:
    """Where its findings are shown."""
    if analysis in SECTIONS:
        return analysis
    is_about_links = "programs" in BY_NAME[analysis].needs
    return "linking" if is_about_links and "linking" in scope.analyses else "findings"
