"""A finding's meaning and remedy, and where the run has it."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.registry import ANALYSIS_OF, FINDING_CODES
from bcsurvey.queries.findings import CAUSES, CODES
from bcsurvey.queries.summary import Fact
from bcsurvey.reports.blocks import Block, Facts, Paragraph
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope


def blocks(scope: Scope, code: str) -> Iterator[Block | Ranking]:
    if code not in FINDING_CODES:
        return
    kind = FINDING_CODES[code]
    yield Facts([Fact("Severity", f"{kind.severity} at most")])
    yield Paragraph(kind.meaning)
    yield Paragraph(f"Remedy: {kind.remedy}")
    for goal in kind.fixed_by:
        yield Paragraph(f"`bcsurvey fix --for {goal}` removes the {kind.severity}s of this code.")
    if ANALYSIS_OF[code] not in scope.analyses:
        yield Paragraph("This run was not analysed for it.", "warning")
        return
    for name, title, fold, by, order in (
        ("causes", "Root causes in this run", CAUSES, [], "modules"),
        ("modules", "Modules with most of them", CODES, ["module"], "findings"),
    ):
        yield scope.ranking(
            fold,
            title,
            [order],
            by,
            lambda rows: rows.filter(pl.col("code") == code).drop("code"),
            name=name,
            nest=(),
        )
