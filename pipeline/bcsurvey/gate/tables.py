"""The blocks that `diff` and `check` both show."""

import polars as pl

from bcsurvey.gate.matching import FINDING_IDENTITY
from bcsurvey.gate.provenance import name_of
from bcsurvey.reports.coverage import coverage
from bcsurvey.reports.document import Paragraph
from bcsurvey.reports.ranking import Ranking
from bcsurvey.schema import SEVERITIES
from bcsurvey.store.run import Run

GRAVITY = -pl.col("severity").replace_strict(SEVERITIES, range(len(SEVERITIES)))


def coverage_of(role: str, run: Run) -> Paragraph:
    text, tone = coverage(run, 0)
    return Paragraph(f"{role}, {name_of(run)}: {text.removeprefix('Coverage: ')}", tone)


def with_keys(rows: pl.LazyFrame, run: Run) -> pl.LazyFrame:
    """Adds each module's `key` and `source`."""
    return rows.join(run.table("modules").select("module_id", "key", "source"), on="module_id")


def by_root_cause(findings: pl.LazyFrame) -> pl.LazyFrame:
    """One row for each cause, with the count of its `modules` and the first as an example."""
    example = pl.col("key", "source", "message", "file", "line")
    return findings.group_by(FINDING_IDENTITY).agg(
        example.sort_by("key", "source", "message").first(),
        modules=pl.col("module_id").n_unique().cast(pl.Int64),
    )


def findings_ranking(name: str, title: str, findings: pl.LazyFrame) -> Ranking:
    rows = by_root_cause(findings).select(
        "severity", "code", "subject", "modules", first_module="key", message="message"
    )
    return Ranking(
        name,
        title,
        rows,
        order=[GRAVITY, "modules"],
        sums=["modules"],
        units={"subject": "name", "first_module": "path"},
    )


def failures_ranking(name: str, title: str, failures: pl.LazyFrame) -> Ranking:
    rows = failures.select("source", "code", "message")
    return Ranking(name, title, rows, order=["source"], units={"source": "path"})
