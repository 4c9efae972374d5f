"""Gives the rows of one module to another, which is identical but lies elsewhere."""

from collections.abc import Iterator, Sequence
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


def moved(table: str, rows: pa.Table, moves: Sequence[Move]) -> Iterator[pa.Table]:
    """For each move, the rows of its old module as those of the new one."""
    # Piece by piece, since Arrow would have to merge their labels.
    pieces = (piece for piece in rows.to_batches() if len(piece))
    return (_moved(table, pa.Table.from_batches([piece]), moves) for piece in pieces)


def _moved(table: str, rows: pa.Table, moves: Sequence[Move]) -> pa.Table:
    old_ids, new_ids = np.array([move[:2] for move in moves], np.int64).T
    ids = rows["module_id"].to_numpy()
    # A module's rows lie in a few runs, so only runs are looked up.
    starts = np.append(0, np.flatnonzero(ids[1:] != ids[:-1]) + 1)
    lengths = np.diff(starts, append=len(ids))
    order = np.argsort(old_ids, kind="stable")
    first, end = (np.searchsorted(old_ids[order], ids[starts], side) for side in ("left", "right"))
    takers = end - first
    move_of_run = order[_ranges(first, takers)]
    taken = lengths.repeat(takers)
    if (takers > 1).any():
        rows = rows.take(_ranges(starts.repeat(takers), taken))
    elif not takers.all():
        rows = rows.filter((takers > 0).repeat(lengths))
    columns: dict[str, Any] = {"module_id": new_ids[move_of_run].repeat(taken)}
    if table == MODULES.name:
        own = [moves[number] for number in move_of_run.repeat(taken).tolist()]
        for name in ("source", "key"):
            pairs = zip(own, rows[name].to_pylist(), strict=True)
            columns[name] = [getattr(move, name) or old for move, old in pairs]
    for name, values in columns.items():
        field = rows.field(name)
        rows = rows.set_column(rows.column_names.index(name), field, pa.array(values, field.type))
    return rows


def _ranges(starts: Indices, lengths: Indices) -> Indices:
    """The ranges, one after another."""
    return np.arange(lengths.sum()) + (starts - (lengths.cumsum() - lengths)).repeat(lengths)
