"""Ends TBAA conflicts. Types under different roots may always alias, so one side gets its own."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import xxhash

from bcsurvey.analyses.tbaa_conflicts.separation import separate
from bcsurvey.bitcode.access import element, length
from bcsurvey.bitcode.strings import string_bytes
from bcsurvey.fixing.repair import Change, Loaded, Repair, Rewrite
from bcsurvey.kernels import I32, NONE, Struct, Vector, entry, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put
from bcsurvey.models.tbaa.build import read_model
from bcsurvey.models.tbaa.model import Model
from bcsurvey.rewriting.edits import Edits, add_string, add_text, add_tuple, set_operand
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.store.run import Run


class _Move(Struct):
    edits: Edits
    model: Model
    names: Vector[I32]  # For each of the module's types: the string of its new root, or NONE.
    roots: IntMap  # From old nodes to new ones.
    elements: Vector[I32]


@dataclass(frozen=True)
class LinkRepair(Repair):
    sides: Mapping[str, str | None]  # By content hash: the name of a module's side, if it moves.

    @classmethod
    def planned(cls, run: Run) -> "LinkRepair":
        """A side is named after its modules, so that no other call makes the same root."""
        modules = run.table("modules").select("module_id", "content_hash").collect()
        moving = separate(run.table).join(modules, on="module_id")
        sides: dict[str, str | None] = dict.fromkeys(modules["content_hash"])
        for (hashes,) in (
            moving.group_by("side").agg(pl.col("content_hash").unique().sort()).drop("side").rows()
        ):
            sides.update(dict.fromkeys(hashes, xxhash.xxh3_64_hexdigest("".join(hashes).encode())))
        return cls(sides)

    def wants(self, module: ModuleBytes) -> bool:
        """One that the scan could not read is read again, to say why."""
        return self.sides.get(module.content_hash, "") is not None

    def rewriter(self, loaded: Loaded) -> Callable[[int], Rewrite]:
        model = read_model(loaded.batch, np.arange(len(loaded.modules)))
        return functools.partial(self._rewrite, loaded, _Move(edits=loaded.edits, model=model))

    def _rewrite(self, loaded: Loaded, move: _Move, index: int) -> Rewrite:
        summary, batch = move.model.summaries[index], loaded.batch
        types = move.model.types.array[summary.types_begin : summary.types_end]
        # No link merges a distinct root with another module's.
        is_root = (types["root"] == np.arange(summary.types_begin, summary.types_end)) & ~types[
            "is_distinct"
        ]
        if not (side := self.sides.get(loaded.modules[index].content_hash)):
            raise RefusedError("it was not there, or not the same, when the inputs were scanned")
        suffix = f" (side {side})".encode()
        move.names.assign(len(types), NONE)
        for row in np.flatnonzero(is_root).tolist():
            name = string_bytes(batch, int(types["name"][row])) or b"anonymous"
            move.names[row] = add_text(batch, name + suffix)
        _move_roots(move, index)
        if move.roots.count == 0:
            return Rewrite()
        tags = summary.tagged_instructions + summary.copies
        return Rewrite(loaded.write(index), (Change.SEPARATE_ROOT.made(tags),))


@entry
def _move_roots(move: _Move, module: int) -> None:
    """The old roots stay as they are: one such as `!{}` may serve other metadata too."""
    model, summary = move.model, move.model.summaries[module]
    map_clear(move.roots)
    for row in range(len(move.names)):
        if move.names[row] != NONE:
            move.elements.assign(1, add_string(move.edits, move.names[row]))
            root = add_tuple(move.edits, move.elements)
            map_put(move.roots, model.types[summary.types_begin + row].node, root)
    for row in range(summary.types_begin, summary.types_end):
        _redirect(move, model.types[row].node)
    for row in range(summary.tags_begin, summary.tags_end):
        _redirect(move, model.tags[row].node)


@kernel
def _redirect(move: _Move, node: int) -> None:
    batch = move.edits.batch
    for position in range(length(batch, node)):
        root = map_get(move.roots, element(batch, node, position))
        if root != NONE:
            set_operand(move.edits, node, position, root)
