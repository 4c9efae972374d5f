"""A finding's meaning and remedy, and where the run has it."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.reports.document import Block, Fact, Facts, Paragraph
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import findings


def blocks(scope: Scope, code: str) -> Iterator[Block | Ranking]:
    if code not in FINDING_CODES:
        return
    kind = FINDING_CODES[code]
    yield Facts([Fact("Severity", f"{kind.severity} at most")])
    yield Paragraph(kind.meaning)
    yield Paragraph(f"Remedy: {kind.remedy}")
    for name, title, fold, by, order in (
        ("causes", "Root causes in this run", findings.CAUSES, [], "modules"),
        ("modules", "Modules with most of them", findings.CODES, ["module"], "findings"),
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
