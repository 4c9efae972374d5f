"""The summaries of a run's analyses, and the corpus-level tables that it stores for them."""

from collections.abc import Collection

import msgspec
import polars as pl

from bcsurvey.analyses.registry import ANALYSES, BY_NAME, part_of
from bcsurvey.queries.findings import CAUSES, CODES
from bcsurvey.queries.summary import Headline, Summary
from bcsurvey.queries.view import View

HEADLINES = "headlines"
MANY_MODULES = 20_000
"""A larger run stores its headlines, since some of them read a row for each function."""


def summaries(names: Collection[str]) -> dict[str, Summary]:
    """By analysis, in the order of the registry."""
    parts = {each.name: part_of(each, "summary") for each in ANALYSES if each.name in names}
    return {name: part.SUMMARY for name, part in parts.items() if part}


def migration_codes(names: Collection[str]) -> list[str]:
    """The findings that matter only to someone who migrates. The others are wrong today."""
    migrations = [name for name, each in summaries(names).items() if each.topic == "migration"]
    return [kind.code for name in migrations for kind in BY_NAME[name].findings]


def headlines(view: View) -> dict[str, Headline]:
    own = summaries(view.analyses).items()
    return {name: summary.headline(view) for name, summary in own if summary.headline}


def headline_rows(view: View) -> pl.LazyFrame:
    return pl.LazyFrame({"json": [msgspec.json.encode(headlines(view)).decode()]})


def stored_headlines(rows: pl.LazyFrame) -> dict[str, Headline]:
    return msgspec.json.decode(rows.collect().item(), type=dict[str, Headline])


def rollups(view: View) -> dict[str, pl.LazyFrame]:
    """Each in the order of its keys. Reports without `by` and `where` read these."""
    own = summaries(view.analyses).values()
    folds = [CAUSES, CODES, *(fold for summary in own for fold in summary.rollups)]
    return {
        **{fold.name: view.fold(fold).sort(fold.keys) for fold in folds},
        **{name: derive(view) for summary in own for name, derive in summary.derived.items()},
    }
