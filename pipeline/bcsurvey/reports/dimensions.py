"""What modules are grouped by, and the conditions that choose them."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.errors import SurveyError
from bcsurvey.queries.columns import COMPILER
from bcsurvey.schema import SEVERITIES
from bcsurvey.settings import nearest
from bcsurvey.settings.report import DIMENSIONS, ROW_FILTERS, ReportSettings
from bcsurvey.sources.faults import Code
from bcsurvey.sources.globs import matches
from bcsurvey.text.names import as_stored

UNKNOWN = "[unknown]"
_UNGROUPED = "[other]"
_KNOWN_VALUES = {"severity": [*SEVERITIES], "code": [*FINDING_CODES, *Code]}


def common_folder(sources: pl.LazyFrame) -> str:
    """The deepest folder or container that holds every `source`, with its last `/` or `!`."""
    ends = sources.select(first=pl.min("source"), last=pl.max("source")).collect().row(0)
    prefix = os.path.commonprefix([end or "" for end in ends])  # noqa: RUF071 (cut below)
    return prefix[: max(prefix.rfind("/"), prefix.rfind("!")) + 1]


def dimension(name: str, settings: ReportSettings, root: Callable[[], str]) -> pl.Expr:
    """A dimension's value, from the columns of `modules`. `root` gives their common folder."""
    match name:
        case "module":
            value = pl.col("source")
        case "folder":  # A container counts as the folder of its members.
            value = pl.col("source").str.extract(r"(?s)^(.+)[/!]").fill_null(".")
        case "part":
            below = pl.col("source").str.strip_prefix(root())
            value = below.str.extract(r"(?s)^(/?[^/!]+)[/!]").fill_null(pl.lit(root() or "./"))
        case "group":
            value = _group(settings)
        case "target":
            value = pl.col("triple")
        case "compiler":
            value = COMPILER
        case _ if name in DIMENSIONS:
            value = pl.col(name)
        case _:
            raise SurveyError(f"cannot group by '{name}'; there are {', '.join(DIMENSIONS)}")
    return value.replace("", None).fill_null(UNKNOWN).alias(name)


def _group(settings: ReportSettings) -> pl.Expr:
    if not settings.groups:
        raise SurveyError("there are no groups; list them under [report.groups], with --config")
    return pl.coalesce(
        *(
            pl.when(matches(pl.col("source"), patterns) | matches(pl.col("key"), patterns)).then(
                pl.lit(name)
            )
            for name, patterns in settings.groups.items()
        ),
        pl.lit(_UNGROUPED),
    )


class Condition(NamedTuple):
    """`KEY=PATTERN` or `KEY!=PATTERN`."""

    key: str
    is_negated: bool
    pattern: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        keys = DIMENSIONS + ROW_FILTERS
        found = re.fullmatch(r"(?s)(\w+)(!?)=(.*)", as_stored(text))
        if found is None or found[1] not in keys:
            raise SurveyError(
                f"cannot filter by '{text}': write KEY=PATTERN or KEY!=PATTERN,"
                f" where KEY is one of {', '.join(keys)}"
            )
        key, pattern = found[1], found[3]
        known = _KNOWN_VALUES.get(key)
        if known and not pl.select(matches(pl.lit(pl.Series(known)), [pattern]).any()).item():
            raise SurveyError(f"no {key} matches '{pattern}'{nearest(pattern, known)}")
        return cls(key, bool(found[2]), pattern)

    def holds(self, value: pl.Expr) -> pl.Expr:
        return matches(value, [self.pattern]) != self.is_negated
