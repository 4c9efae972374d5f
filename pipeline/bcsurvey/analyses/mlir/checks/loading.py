"""What a batch's strings mean to a profile. They are few and repeat, so Python reads them."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from bcsurvey.analyses.mlir.rules.problems import Intrinsic, Problem
from bcsurvey.analyses.mlir.rules.profiles import Profile
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.strings import string_column
from bcsurvey.models.soundness.defects import Defect
from bcsurvey.models.soundness.model import Outcome, Soundness

Array = npt.NDArray[Any]

OVERLOAD = r"\.([afipv][0-9]|nxv[0-9]|bf16|ppcf128|sl?_|isVoid).*"
"""The end of an intrinsic's name that spells its types."""

_FLOAT_WIDTHS = ("16", "32", "64", "80", "128")
_LOAD_PROBLEMS = np.zeros(len(Outcome), np.uint8)
_LOAD_PROBLEMS[Outcome.STRIPPED] = Problem.STRIPPED_BY_LLVM
_LOAD_PROBLEMS[Outcome.REFUSED] = Problem.REFUSED_BY_LLVM
_LOAD_PROBLEMS[Outcome.ABORTS] = Problem.ABORTS_LLVM


def intrinsics(batch: Batch, profile: Profile) -> Array:
    """An Intrinsic for each global."""
    symbols = batch.globals.array
    rows = np.flatnonzero(symbols["is_intrinsic"])
    meanings = np.zeros(len(symbols), np.uint8)
    meanings[rows] = _by_text(batch, symbols["name"][rows], _intrinsic, profile)
    return meanings


def loading(batch: Batch, soundness: Soundness, profile: Profile) -> dict[str, Array]:
    """The fields of `replay.Loading`, for each module."""
    modules = batch.modules.array
    problems = _LOAD_PROBLEMS[soundness.outcomes(profile.release)]
    has_wrong_version = soundness.checked["defect"] == Defect.WRONG_VERSION
    problems[has_wrong_version & (problems == Problem.STRIPPED_BY_LLVM)] = Problem.WRONG_VERSION
    dropped = _by_text(batch, modules["data_layout"], _dropped_entries, profile)
    # Whatever first wrote a text module, it was our own LLVM that made the bitcode.
    is_newer = _by_text(batch, modules["producer"], _is_newer, profile) * ~modules["from_text"]
    return {
        "module": np.arange(len(modules)),
        "problem": problems,
        "dropped_entries": np.maximum(dropped, 0),
        "has_odd_float": dropped < 0,
        "is_newer": is_newer,
    }


def _by_text(
    batch: Batch, strings: Array, meaning: Callable[[str, Profile], int], profile: Profile
) -> Array:
    texts = string_column(batch, strings).dictionary_encode("encode")
    meanings = [meaning(text or "", profile) for text in texts.dictionary.to_pylist()]
    return np.asarray(np.array(meanings, np.int64)[texts.indices.to_numpy()])


@functools.lru_cache(maxsize=4096)
def _intrinsic(name: str, profile: Profile) -> Intrinsic:
    stem = re.sub(OVERLOAD, "", name).removeprefix("llvm.")
    return profile.code.intrinsics.get(stem, profile.code.other_intrinsics)


@functools.lru_cache(maxsize=256)
def _dropped_entries(layout: str, profile: Profile) -> int:
    """How many a data layout loses; negative if it has a float that MLIR has no type for."""
    entries = re.findall(r"(?:^|-)([A-Za-z]+)([0-9]*)", layout)
    if any(name == "f" and width not in _FLOAT_WIDTHS for name, width in entries):
        return -1
    return sum(name not in profile.code.layout_entries.split() for name, _ in entries)


def _is_newer(producer: str, profile: Profile) -> bool:
    found = re.match(r"LLVM([0-9]{1,4})\.", producer)
    return found is not None and int(found[1]) > profile.release
