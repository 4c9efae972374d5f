"""What is dangerous, by kind and by root cause."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.queries.columns import rank
from bcsurvey.queries.findings import CAUSES, CODES
from bcsurvey.reports.blocks import Block, Paragraph
from bcsurvey.reports.charts import bars
from bcsurvey.reports.explanations.lookup import Blocks
from bcsurvey.reports.explanations.spellings import spellings
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.schema import SEVERITIES

_WORST_FIRST = (
    rank("severity", SEVERITIES),
    ~pl.col("code").str.starts_with("spirv-"),  # Most programs have these, and few are ported.
    "modules",
)


def by_code(scope: Scope, title: str, prefix: str = "", *, remedies: bool = True) -> Ranking:
    """The codes that start with `prefix`, each with its commonest subject or its remedy."""
    keys = [*scope.by, *CODES.keys]
    subjects = (
        scope.fold(CAUSES, scope.by)
        .group_by(keys)
        .agg(
            subjects=pl.len().cast(pl.Int64),
            commonest=pl.col("subject").filter(pl.col("modules") == pl.max("modules")).min(),
        )
    )
    remedy = {code: kind.remedy for code, kind in FINDING_CODES.items()}
    last = pl.col("code").replace_strict(remedy, default=None).alias("remedy")

    def described(rows: pl.LazyFrame) -> pl.LazyFrame:
        rows = rows.filter(pl.col("code").str.starts_with(prefix)).join(subjects, on=keys)
        return rows.select(
            *keys, "modules", "findings", "subjects", last if remedies else "commonest"
        )

    return scope.ranking(
        CODES,
        title,
        _WORST_FIRST,
        then=described,
        name=prefix.replace("-", "_") + CODES.name,
        sums=("findings", "subjects"),
        units={"commonest": "name"},
    )


def by_cause(scope: Scope, title: str, prefix: str = "") -> Ranking:
    return scope.ranking(
        CAUSES,
        title,
        _WORST_FIRST,
        then=lambda rows: rows.filter(pl.col("code").str.starts_with(prefix)),
        name=prefix.replace("-", "_") + CAUSES.name,
        note="The message is that of one of the modules.",
    )


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    series: dict[str, pl.Expr] = {
        name: pl.when(severity=name).then("findings").otherwise(0) for name in SEVERITIES
    }
    tones = ("error", "warning", "plain")
    yield bars("Findings by code", scope.fold(CODES), pl.col("code"), series, tones=tones)
    yield by_cause(scope, "Findings by root cause")
    yield by_code(scope, "Findings by kind")
    yield Paragraph(f"For what a finding means: {scope.command('explain', 'CODE')}")


def about_name(scope: Scope, subject: str) -> Blocks:
    if names := spellings(scope.fold(CAUSES), "subject", subject):
        ranking = by_cause(scope, "About it")
        yield replace(ranking, rows=ranking.rows.filter(pl.col("subject").is_in(names)))


def about_module(scope: Scope, _module: dict[str, Any]) -> Blocks:
    yield replace(by_cause(scope, "Findings"), note="")
