"""What stands in the way of some modules, for those who would edit them."""

from typing import NamedTuple

from bcsurvey.analyses.mlir.forecast import KEEPS, Array, forecast, subject_of
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.rules.profiles import PROFILES
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.bitcode.batch import Batch

__all__ = ["KEEPS", "Obstacles", "Problem", "obstacles"]


class Obstacles(NamedTuple):
    """A `module` here is an index into the modules that were asked about."""

    culprits: Array  # Rows of `ledger.Culprit`: every offender, but only one node of one cycle.
    roots: Array  # The last module's metadata at which the import starts, in order.


def obstacles(batch: Batch, modules: Array, profile: str, settings: MlirSettings) -> Obstacles:
    """One problem can hide another, so ask again after each round of edits."""
    result = forecast(subject_of(batch), modules, PROFILES[profile], settings)
    return Obstacles(result.culprits.copy(), result.replay.roots.imported.nodes.array.copy())
