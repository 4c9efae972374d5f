"""Repairs modules for a trip through MLIR."""

import bisect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from msgspec.structs import replace

from bcsurvey.analyses.mlir import obstacles as forecast
from bcsurvey.analyses.mlir.obstacles import Obstacles, Problem
from bcsurvey.analyses.mlir.rules.profiles import PROFILES
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.bitcode.reader import Reader
from bcsurvey.fixing.mlir import code, nodes
from bcsurvey.fixing.mlir.cycles import break_cycles
from bcsurvey.fixing.mlir.declarations import Cuts
from bcsurvey.fixing.mlir.references import References
from bcsurvey.fixing.repair import Change, Loaded, Repair, Rewrite
from bcsurvey.fixing.tbaa.conversion import Converter, content_salts
from bcsurvey.fixing.tbaa.evidence import gather
from bcsurvey.fixing.tbaa.library import Library, pack
from bcsurvey.fixing.tbaa.trees import Tree
from bcsurvey.models.tbaa.build import read_model
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.rewriting import writer
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.items import ModuleBytes

Culprits = npt.NDArray[Any]

_MOST_ROUNDS = 8
# An import that is only just within the budget takes a minute and gigabytes.
_SHARE_OF_BUDGET = 100

_OF_TBAA = {
    Problem.SIZE_AWARE_TBAA,
    Problem.UNSUPPORTED_TBAA,
    Problem.NAMELESS_TBAA_ROOT,
    Problem.MERGED_TBAA_ROOTS,
}
_OF_CYCLES = {Problem.UNBREAKABLE_CYCLE, Problem.UNRESOLVED_CYCLE, Problem.UNBOUND_SELF_REFERENCE}
_OF_SIZE = {Problem.OVER_BUDGET, Problem.TOO_DEEP}
_REPAIRS = nodes.REPAIRS | code.REPAIRS
# Repairing these brings nothing else to light, which spares most modules a second round.
_FINAL = _OF_TBAA | {Problem.STATIC_MEMBER}


@dataclass(frozen=True)
class MlirRepair(Repair):
    settings: MlirSettings  # With the one profile that is the goal.

    keeps = writer.KEEPS | forecast.KEEPS

    def rewriter(self, loaded: Loaded) -> Callable[[int], Rewrite]:
        first = _Round(self, loaded)

        def rewrite(index: int) -> Rewrite:
            current, module, changes = first, loaded.modules[index], Counter[Change]()
            for _ in range(_MOST_ROUNDS):
                data, made = current.repair(index)
                if not made:
                    break
                changes += made
                module = replace(module, data=data)
                if current.problems(index) <= _FINAL:
                    break
                current, index = _Round(self, self.load(module)), 0
            edits = tuple(change.made(changes[change]) for change in Change if changes[change])
            return Rewrite(bytes(module.data), edits) if edits else Rewrite()

        return rewrite

    def load(self, module: ModuleBytes) -> Loaded:
        loaded = Loaded(Reader(self.keeps), [module])
        for error in loaded.unread.values():
            raise RefusedError(f"what was written cannot be read: {error}")
        return loaded

    def obstacles(self, loaded: Loaded, modules: list[int], share: int = 1) -> Obstacles:
        settings = replace(self.settings, budget=max(self.settings.budget // share, 1))
        return forecast.obstacles(loaded.batch, np.array(modules), settings.profiles[0], settings)


class _Round:
    """One forecast of a batch, and the repairs that it calls for."""

    def __init__(self, repair: MlirRepair, loaded: Loaded) -> None:
        self._repair, self._loaded = repair, loaded
        self._profile = PROFILES[repair.settings.profiles[0]]
        culprits = repair.obstacles(loaded, list(range(len(loaded.modules)))).culprits
        known = [*_REPAIRS, *_OF_TBAA, *_OF_CYCLES, *_OF_SIZE]
        culprits = culprits[np.isin(culprits["problem"], known)]
        culprits = culprits[np.argsort(culprits["module"], kind="stable")]
        starts = np.searchsorted(culprits["module"], np.arange(1, len(loaded.modules)))
        self._culprits: list[Culprits] = np.split(culprits, starts)
        retagged = np.unique(culprits["module"][np.isin(culprits["problem"], list(_OF_TBAA))])
        if len(retagged):
            self._prepare_tbaa(retagged.tolist())

    def problems(self, index: int) -> set[int]:
        return set(self._culprits[index]["problem"].tolist())

    def repair(self, index: int) -> tuple[bytes, Counter[Change]]:
        problems, changes = self.problems(index), Counter[Change]()
        if problems & _OF_CYCLES:
            changes += break_cycles(self._references(self._loaded, index))
        elif problems & _OF_SIZE:
            data, changes[Change.DECLARED_TYPE] = self._cut(index, problems)
            if changes[Change.DECLARED_TYPE]:
                return data, changes
        module = nodes.Editor(self._loaded.edits, index, self._profile)
        culprits = self._culprits[index]
        for problem in sorted(problems & _REPAIRS.keys()):
            changes += _REPAIRS[Problem(problem)](module, culprits[culprits["problem"] == problem])
        if problems & _OF_TBAA:
            changes += self._convert_tbaa(index)
        return (self._loaded.write(index) if +changes else b""), +changes

    def _prepare_tbaa(self, modules: list[int]) -> None:
        """A type is converted the same way in any batch, so all may share their roots."""
        self._model = read_model(self._loaded.batch, content_salts(self._loaded))
        self._converter = Converter(self._loaded, self._model)
        tree = Tree(Format.STRUCT_PATH, gather(self._model, modules, ())[1].values())
        self._libraries: dict[bool, Library] = {}
        formats = np.bitwise_or.reduce(self._model.summaries.array["formats"][modules])
        for are_size_aware in _families(int(formats)):
            note = "was size-aware" if are_size_aware else "named for MLIR"
            self._libraries[are_size_aware] = pack(tree, note).unpacked()

    def _convert_tbaa(self, index: int) -> Counter[Change]:
        present = _families(self._model.summaries[index].formats)
        if self.problems(index) & _OF_TBAA == {Problem.SIZE_AWARE_TBAA}:
            present = [True]
        libraries = {each: self._libraries[each] for each in present}
        converted, widened = self._converter.convert(index, libraries)
        return Counter({Change.CONVERTED_TAG: converted, Change.WIDENED_TAG: widened})

    def _references(self, loaded: Loaded, index: int) -> References:
        roots = self._repair.obstacles(loaded, [index], _SHARE_OF_BUDGET).roots
        return References(nodes.Editor(loaded.edits, index, self._profile), roots.tolist())

    def _cut(self, index: int, problems: set[int]) -> tuple[bytes, int]:
        """Tries shorter and longer prefixes of the cuts, each on a fresh copy of the module."""
        module = self._loaded.modules[index]
        cuts = Cuts(self._references(self._repair.load(module), 0))

        def written(count: int) -> tuple[bytes, int]:
            loaded = self._repair.load(module)
            editor = nodes.Editor(loaded.edits, 0, self._profile)
            made = cuts.make(editor, count, Problem.TOO_DEEP in problems)
            return loaded.write(0), made

        def is_enough(count: int) -> bool:
            loaded = self._repair.load(replace(module, data=written(count)[0]))
            found = self._repair.obstacles(loaded, [0], _SHARE_OF_BUDGET)
            return Problem.OVER_BUDGET not in found.culprits["problem"]

        choices = range(len(cuts) if Problem.OVER_BUDGET in problems else 0)
        return written(bisect.bisect_left(choices, True, key=is_enough))


def _families(formats: int) -> list[bool]:
    """Whether they are size-aware, for the kinds of tag in a set of formats."""
    return sorted({each == Format.SIZE_AWARE for each in Format if formats >> each & 1})
