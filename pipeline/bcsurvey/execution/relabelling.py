"""Gives the rows of one module to another, which is identical but lies elsewhere."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.census.spec import MODULES
from bcsurvey.analyses.survey import module_id
from bcsurvey.sources.items import ModuleBytes

Indices = npt.NDArray[Any]


class Move(NamedTuple):
    old_id: int
    new_id: int
    source: str | None = None  # Of the new place. None, like `key`, if the module stays as it is.
    key: str | None = None

    @classmethod
    def of(cls, old_id: int, module: ModuleBytes) -> "Move":
        return cls(old_id, module_id(module.source), module.source, module.key)


class Relabeller:
    """For each move, gives the rows of its old module as those of the new one."""

    def __init__(self, moves: Iterable[Move]) -> None:
        self._moves = sorted(moves, key=lambda move: move.old_id)
        self._old_ids = np.array([move.old_id for move in self._moves], np.int64)
        self._new_ids = np.array([move.new_id for move in self._moves], np.int64)

    def __call__(self, table: str, rows: pa.Table) -> Iterator[pa.Table]:
        # Piece by piece, since Arrow would have to merge their labels.
        pieces = (piece for piece in rows.to_batches() if len(piece) and self._moves)
        return (self._moved(table, pa.Table.from_batches([piece])) for piece in pieces)

    def _moved(self, table: str, rows: pa.Table) -> pa.Table:
        ids = rows["module_id"].to_numpy()
        # A module's rows lie in a few runs, so only runs are looked up.
        starts = np.append(0, np.flatnonzero(ids[1:] != ids[:-1]) + 1)
        lengths = np.diff(starts, append=len(ids))
        first = np.searchsorted(self._old_ids, ids[starts], "left")
        takers = np.searchsorted(self._old_ids, ids[starts], "right") - first
        moves, taken = _ranges(first, takers), lengths.repeat(takers)
        if (takers > 1).any():
            rows = rows.take(_ranges(starts.repeat(takers), taken))
        elif not takers.all():
            rows = rows.filter((takers > 0).repeat(lengths))
        if (self._new_ids[moves] != self._old_ids[moves]).any():
            rows = _with(rows, "module_id", self._new_ids[moves].repeat(taken))
        if table == MODULES.name:
            own = [self._moves[number] for number in moves.tolist()]
            for name in ("source", "key"):
                pairs = zip(own, rows[name].to_pylist(), strict=True)
                rows = _with(rows, name, [getattr(move, name) or old for move, old in pairs])
        return rows


def _with(rows: pa.Table, name: str, values: Any) -> pa.Table:
    field = rows.field(name)
    return rows.set_column(rows.column_names.index(name), field, pa.array(values, field.type))


def _ranges(starts: Indices, lengths: Indices) -> Indices:
    """The ranges, one after another."""
    shifts: Indices = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    return shifts + np.arange(len(shifts))
