"""Why a module is thought to be in a link."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from bcsurvey.analyses.programs.spec import PROGRAMS
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.reports.scope import Scope
from bcsurvey.text.names import short_name, short_path

_MOST_STEPS = 6
_LINKS = {
    "program": "the program of {}",
    "library": "the library of {}",
    "loose": "the {}",
    "configured": "`{}` of the configuration",
}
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
        steps: list[str] = []
        row = self._row(program, module_id)
        while row and len(steps) < _MOST_STEPS:
            asker = self._row(program, row["needed_by"]) if row["needed_by"] is not None else {}
            steps.append(_step(row, asker))
            row = asker
        return "; ".join(steps)

    def in_brief(self, program: str, here: int, there: int) -> str:
        """The link, and what it needs of two modules."""
        rows = self._rows.filter(program=program)
        starts = rows.filter(pl.col("reason").is_in(["main", "library"]), object=program)
        name = short_path(starts["path"][0] if len(starts) else program)
        sides = {"here": self._row(program, here), "there": self._row(program, there)}
        needs = [
            f"`{short_name(row['symbol'])}` from {side}"
            for side, row in sides.items()
            if row.get("symbol")
        ]
        return (
            _LINKS[rows["kind"][0]].format(name)
            + ", which needs " * bool(needs)
            + " and ".join(needs)
        )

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
            module_id=COUNTED_ID,
            object="source",
            path=pl.when(is_shorter).then("source").otherwise("key"),
        )
        .unique("module_id", keep="first")
    )
