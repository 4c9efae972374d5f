"""Joins the kernels' rules with LLVM's own check."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import numpy.typing as npt

from bcsurvey.bitcode.batch import Batch
from bcsurvey.llvm.verifier import Opinion, opinion_of
from bcsurvey.models.soundness.defects import MESSAGES, OLD_CORO_END_MESSAGE, Defect
from bcsurvey.models.soundness.rules import check_modules, new_checker
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.limits import Limits

_VOID_CORO_END = 22  # The first release.


class Outcome(IntEnum):
    SOUND = 0  # As far as it was checked.
    STRIPPED = 1
    REFUSED = 2  # With an error.
    ABORTS = 3  # Refused too, by ending the process.


_OUTCOMES = {"strips": Outcome.STRIPPED, "refuses": Outcome.REFUSED, "aborts": Outcome.ABORTS}


@dataclass(frozen=True)
class Soundness:
    """Each array has one element for each module of a batch."""

    checked: npt.NDArray[Any]  # Rows of `rules.Checked`.
    opinions: dict[int, Opinion]  # By module, where LLVM was asked.
    lost_debug_info: npt.NDArray[np.bool_]  # LLVM stripped it as it assembled the text.

    def outcomes(self, release: int = 22) -> npt.NDArray[np.int8]:
        """What that release of LLVM does. For an older one, 22's opinion has to stand in."""
        checked = self.checked
        outcomes = ((checked["defect"] != Defect.NONE) | self.lost_debug_info).astype(np.int8)
        for module, opinion in self.opinions.items():
            outcomes[module] = _OUTCOMES.get(opinion.action, outcomes[module])
        if release >= _VOID_CORO_END:
            refused = checked["calls_old_coro_end"]
            outcomes[refused] = Outcome.REFUSED + checked["has_version"][refused]
        return np.asarray(outcomes)

    def reason(self, module: int) -> str:
        """LLVM 22's own words for a module that is not sound."""
        row, opinion = self.checked[module], self.opinions.get(module)
        if row["calls_old_coro_end"]:
            return OLD_CORO_END_MESSAGE
        if opinion and (opinion.action in ("refuses", "aborts") or row["defect"] == Defect.NONE):
            return opinion.reason
        return MESSAGES.get(row["defect"], "")


def common_soundness(batch: Batch) -> Soundness:
    """By the kernels' rules alone."""
    checker = new_checker(batch)
    check_modules(checker)
    return Soundness(checker.modules.array.copy(), {}, np.zeros(len(batch.modules), bool))


def soundness(
    batch: Batch, sources: Sequence[ModuleBytes], llvm_check: str, limits: Limits
) -> Soundness:
    """`llvm_check` is the setting: which modules LLVM is asked about."""
    checked = common_soundness(batch).checked
    is_asked = {"all": True, "none": False}.get(llvm_check, ~checked["has_known_front_end"])
    # LLVM 22 would stop at the old intrinsic, which says nothing of an older release.
    asked = np.flatnonzero(is_asked & ~checked["calls_old_coro_end"]).tolist()
    opinions = {module: _ask(sources[module].data, limits) for module in asked}
    lost = np.array([source.dropped_debug_info is not None for source in sources], bool)
    return Soundness(checked, opinions, lost)


def _ask(data: bytes | memoryview, limits: Limits) -> Opinion:
    memory = limits.expansion_bytes + limits.expansion_ratio * len(data)
    return opinion_of(bytes(data), limits.llvm_seconds, memory)
