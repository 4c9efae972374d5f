"""What to do with a module that is in the wrong format."""

from typing import Any

import numpy as np
import numpy.typing as npt

from bcsurvey.analyses.tbaa.figures import Figures
from bcsurvey.models.tbaa.model import Model

ARRAY_SHARE = 0.25
"""Of a module's tagged accesses: with this many in structs that hold arrays, recompiling pays."""

ADVICE = ("convert", "rebuild-with-g", "recompile")
_CONVERT, _REBUILD, _RECOMPILE = range(3)

# The first that applies is given, in the order of `choose_reasons`.
REASONS = {
    "Some tags or type nodes are malformed, so it cannot be converted.": _RECOMPILE,
    "Many accesses are in structs that hold arrays, which only the compiler can type.": _RECOMPILE,
    "Some sizes are guessed, and debug info would give them.": _REBUILD,
    "Some sizes are guessed, even with debug info. Alias answers do not use them.": _CONVERT,
    "Tags of whole aggregates will alias everything. The rest keep their meaning.": _CONVERT,
    "Nothing has to be guessed.": _CONVERT,
}


def choose_reasons(model: Model, figures: Figures) -> npt.NDArray[Any]:
    """For each plan, a position in REASONS."""
    plans = figures.conversions.array
    summaries = model.summaries.array[plans["module"]]
    has_guesses = plans["sizes_guessed"] > 0
    tagged = figures.counts.array["tagged_accesses"][plans["module"]]
    applies = [
        plans["is_damaged"],
        plans["array_accesses"] > ARRAY_SHARE * tagged,
        has_guesses & ~summaries["has_debug_types"],
        has_guesses,
        plans["widened_tags"] > 0,
        np.ones(len(plans), bool),
    ]
    return np.asarray(np.argmax(applies, axis=0))
