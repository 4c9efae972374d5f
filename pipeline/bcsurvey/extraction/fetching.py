"""`read_modules`: the bytes of selected modules, checked against the run."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from bcsurvey.errors import SurveyError
from bcsurvey.extraction.selection import opened, select
from bcsurvey.sources.corpus import fetch_all
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.items import Failure, Licence
from bcsurvey.store.run import Run

Where = str | pl.DataFrame | None
"""An SQL condition, or rows of `modules` such as `select` gives. None is every module."""

_COLUMNS = ("source", "key", "module_id", "content_hash", "language", "package")
_MOST_NAMED = 10


class Module(NamedTuple):
    """A module of a run. `data` is bare bitcode, with the `content_hash` that the run has."""

    module_id: int
    source: str
    data: bytes
    language: str | None
    package: str | None
    licence: Licence | None  # If it is a row of a ComPile shard.


class Missing(NamedTuple):
    """A module that its input no longer gives."""

    source: str
    message: str


def read_modules(
    run: Run | Input, where: Where = None, *, directory: Input | None = None
) -> Iterator[Module]:
    """The modules that `where` selects, one at a time, each input being read once.

    Relative sources count from `directory`, by default where the scan ran. If inputs have changed
    or gone, all other modules are given, and then a `SurveyError` names them.
    """
    run = opened(run)
    return _or_error(fetched(run, rows_of(run, where), directory))


def rows_of(run: Run, where: Where) -> pl.DataFrame:
    rows = where if isinstance(where, pl.DataFrame) else select(run, where)
    if lacking := [column for column in _COLUMNS if column not in rows]:
        raise SurveyError(f"the selection lacks these columns of `modules`: {', '.join(lacking)}")
    return rows.select(_COLUMNS).unique("source", maintain_order=True)


def fetched(run: Run, rows: pl.DataFrame, directory: Input | None) -> Iterator[Module | Missing]:
    positions = {source: position for position, source in enumerate(rows["source"])}
    for item in fetch_all(positions, run.config.limits, directory or run.manifest.directory):
        source, _, module_id, content_hash, language, package = rows.row(positions[item.source])
        if isinstance(item, Failure):
            yield Missing(source, item.message)
        elif item.content_hash != content_hash:
            yield Missing(source, "it has changed since the scan")
        else:
            yield Module(module_id, source, bytes(item.data), language, package, item.licence)


def _or_error(outcomes: Iterator[Module | Missing]) -> Iterator[Module]:
    missing = []
    for outcome in outcomes:
        if isinstance(outcome, Missing):
            missing.append(f"{outcome.source}: {outcome.message}")
        else:
            yield outcome
    if missing:
        more = [f"and {len(missing) - _MOST_NAMED} more"] * (len(missing) > _MOST_NAMED)
        raise SurveyError("\n".join([*missing[:_MOST_NAMED], *more]))
