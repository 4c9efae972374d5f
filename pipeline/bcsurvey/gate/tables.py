"""The blocks that `diff` and `check` both show."""

from dataclasses import replace

import polars as pl

from bcsurvey.gate.matching import FINDING_IDENTITY
from bcsurvey.queries.columns import LOCATION
from bcsurvey.reports.blocks import Block, Table
from bcsurvey.reports.ranking import Ranking
from bcsurvey.schema import SEVERITIES

GRAVITY = -pl.col("severity").replace_strict(SEVERITIES, range(len(SEVERITIES)))


def for_review(block: Block) -> Block:
    """An empty table is not shown, and one cause does not fill the screen with like messages."""
    if isinstance(block, Table):
        return replace(
            block, is_data_only=block.is_data_only or block.rows.is_empty(), is_terse=True
        )
    return block


def by_root_cause(findings: pl.LazyFrame) -> pl.LazyFrame:
    """One row for each cause, with the count of its `modules` and one of them as an example."""
    example = pl.col("module_id", "key", "source", "message", "file", "line")
    return findings.group_by(FINDING_IDENTITY).agg(
        example.sort_by(pl.col("line").is_null(), "key", "source", "message").first(),
        modules=pl.col("module_id").n_unique().cast(pl.Int64),
    )


def findings_ranking(name: str, title: str, findings: pl.LazyFrame) -> Ranking:
    rows = by_root_cause(findings).select(
        "severity",
        "code",
        "subject",
        "modules",
        first_module="key",
        message="message",
        location=LOCATION,
    )
    return Ranking(
        name,
        title,
        rows,
        order=[GRAVITY, "modules"],
        units={"subject": "name", "first_module": "path", "location": "path"},
    )


def failures_ranking(name: str, title: str, failures: pl.LazyFrame) -> Ranking:
    rows = failures.select("source", "code", "message")
    return Ranking(name, title, rows, order=["source"], units={"source": "path"})
