"""Runs the replay over some modules of a batch, and reads its results as columns."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from bcsurvey.analyses.mlir.replay import Replay, replay_modules
from bcsurvey.analyses.mlir.results.ledger import Problem
from bcsurvey.analyses.mlir.results.tally import KINDS
from bcsurvey.analyses.mlir.roots.blocks import Blocks
from bcsurvey.analyses.mlir.roots.records import Records
from bcsurvey.analyses.mlir.roots.search import Roots
from bcsurvey.analyses.mlir.rules.book import RuleBook, rule_book
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.profiles import DEBUG_NODES, Profile
from bcsurvey.analyses.mlir.spec import MlirSettings, Verdict
from bcsurvey.analyses.mlir.trip.attributes import Attributes
from bcsurvey.analyses.mlir.trip.exporter import Exporter
from bcsurvey.analyses.mlir.trip.importer import Importer
from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, Reach
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.bitcode.strings import string_column
from bcsurvey.graph.walk import Walker
from bcsurvey.kernels import I32, Vector

Array = npt.NDArray[Any]

KIND_NAMES = ("null", *(Kind(n).llvm_name if n in list(Kind) else str(n) for n in range(1, KINDS)))
IS_DEBUG_KIND = np.isin(np.arange(KINDS), list(DEBUG_NODES))
# MLIR prints the other attributes where they are used.
HAS_OWN_LINE = np.isin(
    np.arange(KINDS), [NULL_TYPE, *(DEBUG_NODES - {Kind.SUBRANGE, Kind.GENERIC_SUBRANGE})]
)


def problem_set(*problems: Problem) -> int:
    return sum(1 << problem for problem in problems)


REFUSED_TBAA = problem_set(Problem.SIZE_AWARE_TBAA, Problem.UNSUPPORTED_TBAA)
_CUT_SHORT = problem_set(Problem.OVER_BUDGET, Problem.UNBREAKABLE_CYCLE)
_CAUSES = {
    Verdict.IMPORT_ERROR: REFUSED_TBAA
    | problem_set(Problem.ASSIGNMENT_TRACKING, Problem.DISPLACED_LANDING_PAD),
    Verdict.IMPORT_CRASH: problem_set(
        Problem.UNBREAKABLE_CYCLE, Problem.TOO_DEEP, Problem.MISSING_FIELD
    ),
    Verdict.OVER_BUDGET: problem_set(Problem.OVER_BUDGET),
    Verdict.EXPORT_ERROR: problem_set(
        Problem.STATIC_MEMBER,
        Problem.UNRESOLVED_CYCLE,
        Problem.UNBOUND_SELF_REFERENCE,
        Problem.UNREADABLE_SCOPE,
        Problem.AMBIGUOUS_LIST,
        Problem.EMPTY_VECTOR,
        Problem.NAMELESS_TBAA_ROOT,
        Problem.WIDE_SWITCH,
    ),
}
_VERDICTS, _CAUSE_SETS = np.array(list(_CAUSES.items())).T


def verdicts(problems: Array, losses: Array) -> Array:
    """The highest that applies."""
    met = problems[:, np.newaxis] & _CAUSE_SETS != 0
    return np.asarray(np.maximum((met * _VERDICTS).max(axis=1), (losses > 0) * Verdict.LOSSY))


@dataclass(frozen=True)
class Forecast:
    """Every array has one element for each of `modules`, which the replay's rows index."""

    book: RuleBook
    replay: Replay
    modules: Array

    @functools.cached_property
    def totals(self) -> Array:
        return self.replay.tally.totals.array

    @functools.cached_property
    def kinds(self) -> Array:
        return self.replay.tally.kinds.array.reshape(-1, KINDS)

    @functools.cached_property
    def entries(self) -> Array:
        return self.replay.reach.ledger.entries.array

    @property
    def problems(self) -> Array:
        return self.totals["problems"]

    @functools.cached_property
    def verdicts(self) -> Array:
        return verdicts(self.problems, self.losses)

    @functools.cached_property
    def exact(self) -> Array:
        return np.asarray((self.problems & _CUT_SHORT == 0) & ~self.totals["is_rebuilt"])

    @functools.cached_property
    def attributes(self) -> Array:
        is_counted = HAS_OWN_LINE | self.book.profile.is_lossless
        return np.asarray(self.kinds["attributes"][:, is_counted].sum(axis=1))

    @functools.cached_property
    def losses(self) -> Array:
        return self.lost(self.entries["loss"] >= 0)

    @functools.cached_property
    def dropped_records(self) -> Array:
        return self.lost(self.entries["loss"] <= Lost.NO_VARIABLE)

    def lost(self, chosen: Array) -> Array:
        """The sum of some of the ledger's entries."""
        counts = self.entries["count"] * chosen
        return np.bincount(self.entries["module"], counts, len(self.modules)).astype(np.int64)

    def text(self, strings: Array) -> pa.Array:
        return string_column(self.replay.reach.batch, strings)

    @functools.cached_property
    def cycles(self) -> pa.Array:
        blamer = self.replay.blamer
        offsets = np.concatenate([[0], blamer.cycle_ends.array]).astype(np.int32)
        names = self.text(blamer.cycle_names.array).fill_null("...")
        if len(names):  # Compiling the pattern is most of the work.
            names = pc.replace_substring_regex(names, "<.+>$", "<...>")
        return pc.binary_join(pa.ListArray.from_arrays(offsets, names), " -> ")


def forecast(batch: Batch, modules: Array, profile: Profile, settings: MlirSettings) -> Forecast:
    book = rule_book(profile)
    reach, attributes = Reach(batch=batch, rules=book.rules), Attributes()
    blocks = Blocks(walker=Walker(graph=batch.control_flow))
    replay = Replay(
        reach=reach,
        roots=Roots(reach=reach, blocks=blocks, records=Records(reach=reach, blocks=blocks)),
        importer=Importer(reach=reach, attributes=attributes),
        exporter=Exporter(reach=reach, attributes=attributes),
        budget=settings.budget,
        budget_per_node=settings.budget_per_node,
    )
    replay_modules(replay, Vector.of(I32, modules))
    return Forecast(book, replay, modules)
