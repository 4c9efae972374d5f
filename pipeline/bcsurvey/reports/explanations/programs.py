"""Why a module is thought to be in a link."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from bcsurvey.analyses.programs.spec import PROGRAMS
from bcsurvey.reports.scope import Scope
from bcsurvey.text.names import short_name, short_path

_MOST_STEPS = 6
_FIRST_REASONS = {
    "main": "defines `main`",
    "folder": "is needed by no program, but this one needs half of its folder or more",
    "archive": "is in the archive",
    "library": "is in no program, and belongs with the modules of its folder by its symbols",
    "loose": "is in no program, and clashes with none of the others",
    "configured": "is named by `[tbaa.link_groups]`",
}


class Links:
    """Some links of a run, loaded at once."""

    def __init__(self, scope: Scope, programs: Iterable[str]) -> None:
        rows = scope.stored(PROGRAMS.name).filter(pl.col("program").is_in(list(programs)))
        self._rows = rows.join(objects(scope), on="module_id").collect()

    def why(self, program: str, module_id: int) -> str:
        """The steps from the module back to the link's first, such as the one with `main`."""
        return "; ".join(self._steps(program, module_id).values())

    def why_both(self, program: str, one: int, other: int) -> str:
        """The steps from each back to the first module that their ways share."""
        first, second = self._steps(program, one), self._steps(program, other)
        steps = [step for at, step in (first | second).items() if (at in first) != (at in second)]
        return "; ".join(steps or first.values())

    def _steps(self, program: str, module_id: int) -> dict[int, str]:
        steps: dict[int, str] = {}
        row = self._row(program, module_id)
        while row and len(steps) < _MOST_STEPS:
            asker = self._row(program, row["needed_by"]) if row["needed_by"] is not None else {}
            steps[row["module_id"]] = _step(row, asker)
            row = asker
        return steps

    def _row(self, program: str, module_id: int) -> dict[str, Any]:
        rows = self._rows.filter(program=program, module_id=module_id)
        return rows.row(0, named=True) if len(rows) else {}


def _step(row: dict[str, Any], asker: dict[str, Any]) -> str:
    path = short_path(row["path"])
    if not asker:
        return f"{path} {_FIRST_REASONS[row['reason']]}"
    other = short_path(asker["path"])
    if row["reason"] == "file":
        return f"{path} is in one file with {other}"
    remark = ", as others do" if row["assumed"] and not asker["assumed"] else ""
    return f"{path} defines `{short_name(row['symbol'])}` for {other}{remark}"


def objects(scope: Scope) -> pl.LazyFrame:
    """Each counted module's `object` and short `path`: the file, if it is also in an archive."""
    is_shorter = pl.col("source").str.len_bytes() < pl.col("key").str.len_bytes()
    return (
        scope.stored("modules")
        .sort(pl.col("source").str.count_matches("!"), "source")
        .select(
            "source_filename",
            module_id=pl.coalesce("duplicate_of", "module_id"),
            object="source",
            path=pl.when(is_shorter).then("source").otherwise("key"),
        )
        .unique("module_id", keep="first")
    )
