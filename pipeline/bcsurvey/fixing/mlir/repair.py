"""Repairs modules for a trip through MLIR."""

import bisect
import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from bcsurvey.analyses.mlir import obstacles as forecast
from bcsurvey.analyses.mlir.obstacles import Obstacles, Problem
from bcsurvey.analyses.mlir.rules.profiles import PROFILES
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.bitcode.attribute_kinds import AttributeKind
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.reader import Reader
from bcsurvey.fixing.mlir import code, nodes
from bcsurvey.fixing.mlir.cycles import break_cycles
from bcsurvey.fixing.mlir.declarations import Cuts
from bcsurvey.fixing.mlir.depth import shorten_chains
from bcsurvey.fixing.mlir.references import References
from bcsurvey.fixing.repair import Change, Loaded, Repair, Rewrite
from bcsurvey.fixing.tbaa.conversion import Converter, content_salts
from bcsurvey.fixing.tbaa.evidence import gather
from bcsurvey.fixing.tbaa.library import pack
from bcsurvey.fixing.tbaa.trees import Tree
from bcsurvey.models.tbaa.build import read_model
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.rewriting import writer
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.items import ModuleBytes

_Repaired = tuple[bytes, Counter[Change]]  # With no changes, the bytes mean nothing.

_MOST_ROUNDS = 8
# An import that is only just within the budget takes a minute and gigabytes, so cuts aim lower.
_BUDGET_DIVISOR, _STEPS_PER_NODE = 100, 10
_ROOT_NOTES = {True: "was size-aware", False: "named for MLIR"}

_OF_TBAA = {
    Problem.SIZE_AWARE_TBAA,
    Problem.UNSUPPORTED_TBAA,
    Problem.NAMELESS_TBAA_ROOT,
    Problem.MERGED_TBAA_ROOTS,
}
_OF_CYCLES = {Problem.UNBREAKABLE_CYCLE, Problem.UNRESOLVED_CYCLE, Problem.UNBOUND_SELF_REFERENCE}
_OF_GRAPH = _OF_CYCLES | {Problem.TOO_DEEP, Problem.OVER_BUDGET}
_REPAIRS = nodes.REPAIRS | code.REPAIRS
# Repairing these brings nothing else to light, which spares most modules a second round.
_FINAL = _OF_TBAA | {Problem.STATIC_MEMBER}


@dataclass(frozen=True)
class MlirRepair(Repair):
    settings: MlirSettings  # With the one profile that is the goal.

    keeps = writer.KEEPS | forecast.KEEPS

    def rewriter(self, loaded: Loaded) -> Callable[[int], Rewrite]:
        first = _Round(loaded, self.settings)

        def rewrite(index: int) -> Rewrite:
            current, row, module, changes = first, index, loaded.modules[index], Counter[Change]()
            for _ in range(_MOST_ROUNDS):
                data, made = current.repair(row)
                if not made:
                    break
                changes += made
                module = replace(module, data=data)
                if current.problems(row) <= _FINAL:
                    break
                current, row = _Round(_load(module), self.settings), 0
            edits = tuple(change.made(changes[change]) for change in Change if changes[change])
            if edits and module.from_text:
                _check_printable(loaded, index, self.settings)
            return Rewrite(bytes(module.data), edits) if edits else Rewrite()

        return rewrite


class _Round:
    """One forecast of a batch, and the repairs that it calls for."""

    def __init__(self, loaded: Loaded, settings: MlirSettings) -> None:
        self._loaded, self._settings = loaded, settings
        culprits = _forecast(loaded, settings).culprits
        culprits = culprits[np.isin(culprits["problem"], [*_REPAIRS, *_OF_TBAA, *_OF_GRAPH])]
        culprits = culprits[np.argsort(culprits["module"], kind="stable")]
        starts = np.searchsorted(culprits["module"], np.arange(1, len(loaded.modules)))
        self._culprits = np.split(culprits, starts)
        retagged = np.unique(culprits["module"][np.isin(culprits["problem"], list(_OF_TBAA))])
        self._tbaa = _Tbaa(loaded, retagged.tolist()) if len(retagged) else None

    def problems(self, index: int) -> set[int]:
        return set(self._culprits[index]["problem"].tolist())

    def repair(self, index: int) -> _Repaired:
        problems, culprits = self.problems(index), self._culprits[index]
        if problems & _OF_GRAPH:
            data, changes = _repair_graph(self._loaded.modules[index], problems, self._settings)
            if changes:
                return data, changes
        editor, changes = _editor(self._loaded, index, self._settings), Counter[Change]()
        for problem in sorted(problems & _REPAIRS.keys()):
            changes += _REPAIRS[Problem(problem)](editor, culprits[culprits["problem"] == problem])
        if self._tbaa and problems & _OF_TBAA:
            changes += self._tbaa.convert(index, problems & _OF_TBAA == {Problem.SIZE_AWARE_TBAA})
        return self._loaded.write(index) if changes else b"", changes


class _Tbaa:
    """A type becomes the same struct-path node in any batch, so all may share their roots."""

    def __init__(self, loaded: Loaded, modules: list[int]) -> None:
        self._model = read_model(loaded.batch, content_salts(loaded))
        self._converter = Converter(loaded, self._model)
        tree = Tree(Format.STRUCT_PATH, gather(self._model, modules, ())[1].values())
        self._library = functools.cache(lambda each: pack(tree, _ROOT_NOTES[each]).unpacked())

    def convert(self, module: int, only_size_aware: bool) -> Counter[Change]:
        formats = self._model.summaries[module].formats
        present = {each == Format.SIZE_AWARE for each in Format if formats >> each & 1}
        changes = Counter[Change]()
        for are_size_aware in [True] if only_size_aware else sorted(present):
            library = {are_size_aware: self._library(are_size_aware)}
            tags, widened = self._converter.convert(module, library)
            changes[Change.CONVERTED_TAG if are_size_aware else Change.NAMED_ROOT] += tags
            changes[Change.WIDENED_TAG] += widened
        return changes


def _repair_graph(module: ModuleBytes, problems: set[int], settings: MlirSettings) -> _Repaired:
    """Repairs one kind of problem, since that leaves the batch's graph out of date."""
    budget = max(settings.budget // _BUDGET_DIVISOR, 1)
    strict = replace(
        settings, budget=budget, budget_per_node=min(settings.budget_per_node, _STEPS_PER_NODE)
    )
    loaded = _load(module)
    references = References(_editor(loaded, 0, strict), _forecast(loaded, strict).roots.tolist())
    for causes, repair in ((_OF_CYCLES, break_cycles), ({Problem.TOO_DEEP}, shorten_chains)):
        if problems & causes and (changes := repair(references)):
            return loaded.write(0), changes
    if Problem.OVER_BUDGET not in problems:
        return b"", Counter()
    cuts = Cuts(references)

    def cut(count: int) -> _Repaired:
        fresh = _load(module)
        made = cuts.make(_editor(fresh, 0, strict), count)
        return fresh.write(0), +Counter({Change.DECLARED_TYPE: made})

    def is_enough(count: int) -> bool:
        found = _forecast(_load(replace(module, data=cut(count)[0])), strict)
        return Problem.OVER_BUDGET not in found.culprits["problem"]

    return cut(bisect.bisect_left(range(len(cuts)), True, key=is_enough))


def _check_printable(loaded: Loaded, index: int, settings: MlirSettings) -> None:
    """Our LLVM upgrades text as it reads it, `nocapture` to `captures(none)` for one."""
    batch, profile = loaded.batch, PROFILES[settings.profiles[0]]
    module, last = batch.modules[index], AttributeKind[profile.code.last_attribute.upper()]
    groups = batch.attribute_groups.array[
        module.attribute_groups_begin : module.attribute_groups_end
    ]
    spans = groups[["attributes_begin", "attributes_end"]].tolist()
    if any((batch.attributes.array["kind"][begin:end] > last).any() for begin, end in spans):
        raise RefusedError(
            f"it is text, and would be printed in a syntax too new for MLIR {profile.release}."
            f" Give the bitcode that `llvm-as-{profile.release}` makes of it"
        )


def _load(module: ModuleBytes) -> Loaded:
    loaded = Loaded(Reader(MlirRepair.keeps | Keep.GRAPH), [module])
    for error in loaded.unread.values():
        raise RefusedError(f"what was written cannot be read: {error}")
    return loaded


def _forecast(loaded: Loaded, settings: MlirSettings) -> Obstacles:
    """Only for a batch that has not been edited."""
    modules = np.arange(len(loaded.modules))
    return forecast.obstacles(loaded.batch, modules, settings.profiles[0], settings)


def _editor(loaded: Loaded, index: int, settings: MlirSettings) -> nodes.Editor:
    return nodes.Editor(loaded.edits, index, PROFILES[settings.profiles[0]])
