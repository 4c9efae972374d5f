"""Ends TBAA conflicts. Types under different roots may always alias, so one side gets its own."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import xxhash

from bcsurvey.analyses.tbaa_conflicts.results.separation import separate
from bcsurvey.bitcode.strings import string_bytes
from bcsurvey.fixing.repair import Change, Loaded, Repair, Rewrite
from bcsurvey.fixing.tbaa.separating import Separator, loosen_tags, move_roots
from bcsurvey.kernels import NONE, U8, Vector
from bcsurvey.models.tbaa.build import read_model
from bcsurvey.rewriting.edits import add_text
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.store.run import Run


class Cure(NamedTuple):
    """For one module."""

    side: str | None = None  # The name of its side, if that moves.
    # The rest is for a module that is linked already, and conflicts with itself.
    has_two_formats: bool = False
    contested: tuple[int, ...] = ()  # Type nodes.


@dataclass(frozen=True)
class LinkRepair(Repair):
    cures: Mapping[str, Cure]  # By content hash, for every module that was scanned.
    why_unscanned: str = "it was not there, or not the same, when the inputs were scanned"

    @classmethod
    def planned(cls, run: Run) -> "LinkRepair":
        modules = run.table("modules").select("module_id", "content_hash").collect()
        hashes = dict(modules.iter_rows())
        cures = dict.fromkeys(hashes.values(), Cure())
        cures.update((hashes[module], cure) for module, cure in _inner_cures(run).items())
        sides = defaultdict(set)
        for module, side in separate(run.table).select("module_id", "side").iter_rows():
            sides[side].add(hashes[module])
        for members in sides.values():
            # Named after its modules, so that no other call makes the same root.
            name = xxhash.xxh3_64_hexdigest("".join(sorted(members)).encode())
            cures.update((member, cures[member]._replace(side=name)) for member in members)
        return cls(cures)

    def wants(self, module: ModuleBytes) -> bool:
        """One that the scan could not read is read again, to say why."""
        return self.cures.get(module.content_hash) != Cure()

    def rewriter(self, loaded: Loaded) -> Callable[[int], Rewrite]:
        model = read_model(loaded.batch, np.arange(len(loaded.modules)))
        separator = Separator(edits=loaded.edits, model=model)

        def rewrite(index: int) -> Rewrite:
            cure = self.cures.get(loaded.modules[index].content_hash)
            if cure is None:
                raise RefusedError(self.why_unscanned)
            edits = []
            if cure.has_two_formats:
                note = f"size-aware in {loaded.modules[index].content_hash[:16]}"
                edits.append(Change.SEPARATE_ROOT.made(_move(separator, index, note, True)))
            if cure.contested:
                edits.append(Change.LOOSENED_TAG.made(_loosen(separator, index, cure.contested)))
            if cure.side:
                edits.append(
                    Change.SEPARATE_ROOT.made(_move(separator, index, f"side {cure.side}"))
                )
            return Rewrite(loaded.write(index), tuple(edits))

        return rewrite


def _inner_cures(run: Run) -> dict[int, Cure]:
    is_format = pl.col("cause") == "format"
    conflicts = (
        run.table("tbaa_conflicts")
        # Both sides of a shared root have one fingerprint, though they lie in two modules.
        .remove(pl.col("cause").is_in(["different-definitions", "shared-root"]))
        .filter(pl.col("severity") != "note")
        .group_by("module_id")
        .agg(
            is_inner=pl.col("other_fingerprint").is_in(pl.col("fingerprint").implode()).any(),
            has_two_formats=is_format.any(),
            contested=pl.col("type_id").filter(~is_format),
        )
        .filter("is_inner")
    )
    rows = conflicts.collect().iter_rows()
    return {module: Cure(None, formats, tuple(nodes)) for module, _, formats, nodes in rows}


def _move(separator: Separator, module: int, note: str, only_size_aware: bool = False) -> int:
    batch, summary = separator.edits.batch, separator.model.summaries[module]
    rows = np.arange(summary.types_begin, summary.types_end)
    types = separator.model.types.array[rows]
    # No link merges a distinct root with another module's.
    is_moved = (types["root"] == rows) & ~types["is_distinct"]
    separator.names.assign(len(types), NONE)
    for row in np.flatnonzero(is_moved).tolist():
        name = string_bytes(batch, int(types["name"][row])) or b"anonymous"
        separator.names[row] = add_text(batch, name + f" ({note})".encode())
    return move_roots(separator, module, only_size_aware)


def _loosen(separator: Separator, module: int, contested: tuple[int, ...]) -> int:
    model, summary = separator.model, separator.model.summaries[module]
    nodes = model.types.array["node"][summary.types_begin : summary.types_end]
    first = model.batch.modules[module].metadata_begin
    separator.is_contested = Vector.of(U8, np.isin(nodes - first, contested))
    return loosen_tags(separator, module)
