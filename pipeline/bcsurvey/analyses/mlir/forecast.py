"""Runs the replay over some modules of a batch, and reads its results as columns."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from bcsurvey.analyses.mlir.checks.alias_types import AliasTypes
from bcsurvey.analyses.mlir.checks.loading import intrinsics, loading
from bcsurvey.analyses.mlir.checks.state import Code
from bcsurvey.analyses.mlir.replay.modules import Loading, Replay, replay_modules
from bcsurvey.analyses.mlir.replay.tally import KINDS
from bcsurvey.analyses.mlir.roots.blocks import Blocks
from bcsurvey.analyses.mlir.roots.records import Records
from bcsurvey.analyses.mlir.roots.search import Roots
from bcsurvey.analyses.mlir.rules.book import RuleBook, rule_book
from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Failure, Problem, Stage
from bcsurvey.analyses.mlir.rules.profiles import DEBUG_NODES, Profile
from bcsurvey.analyses.mlir.spec import MlirSettings, Verdict
from bcsurvey.analyses.mlir.trip.attributes import Attributes
from bcsurvey.analyses.mlir.trip.exporter import Exporter
from bcsurvey.analyses.mlir.trip.importer import Importer
from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, Reach
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.bitcode.strings import string_column
from bcsurvey.graph.walk import Walker
from bcsurvey.kernels import NONE, U8, U32, Vector
from bcsurvey.models.soundness.model import Soundness, common_soundness
from bcsurvey.models.tbaa.build import read_model
from bcsurvey.models.tbaa.model import Model

Array = npt.NDArray[Any]

KIND_NAMES = ("null", *(Kind(n).llvm_name if n in list(Kind) else str(n) for n in range(1, KINDS)))
IS_DEBUG_KIND = np.isin(np.arange(KINDS), list(DEBUG_NODES))
# MLIR prints the other attributes where they are used.
HAS_OWN_LINE = np.isin(
    np.arange(KINDS), [NULL_TYPE, *(DEBUG_NODES - {Kind.SUBRANGE, Kind.GENERIC_SUBRANGE})]
)


KEEPS = Keep.OPERANDS | Keep.CONSTANTS | Keep.ATTRIBUTES

_CUT_SHORT = (Problem.OVER_BUDGET, Problem.UNBREAKABLE_CYCLE)
_PASSES = len(Stage)  # In place of the stage of a problem that is no failure.


class Subject(NamedTuple):
    """A batch, with the models of it that a forecast reads."""

    batch: Batch
    tbaa: Model
    soundness: Soundness


def subject_of(batch: Batch, checked: Soundness | None = None) -> Subject:
    """For use outside a scan. By default LLVM itself checks no module."""
    tbaa = read_model(batch, np.arange(len(batch.modules)))
    return Subject(batch, tbaa, checked or common_soundness(batch))


def verdict_of(failure: Failure) -> Verdict:
    if failure.stage >= Stage.BUDGET:
        return Verdict.OVER_BUDGET if failure.stage == Stage.BUDGET else Verdict.EXPORT_ERROR
    return Verdict.IMPORT_CRASH if failure.error is None else Verdict.IMPORT_ERROR


@functools.cache
def _failure_tables(profile: Profile) -> tuple[Array, Array]:
    """The stage and the verdict of each Problem."""
    stages, verdicts = np.full(len(Problem), _PASSES), np.zeros(len(Problem), np.int8)
    for problem, failure in profile.failures.items():
        stages[problem], verdicts[problem] = failure.stage, verdict_of(failure)
    return stages, verdicts


@dataclass(frozen=True)
class Forecast:
    """Every array has one element for each of `modules`, which the replay's rows index."""

    subject: Subject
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

    @functools.cached_property
    def culprits(self) -> Array:
        return self.replay.reach.ledger.culprits.array

    @functools.cached_property
    def blockers(self) -> Array:
        """The culprits that stop a trip, by module, each module's in the order of its trip."""
        rows = self.culprits
        stages = _failure_tables(self.book.profile)[0][rows["problem"]]
        order = np.lexsort((rows["symbol"] * (stages == Stage.CONVERSION), stages, rows["module"]))
        return np.asarray(rows[order[(stages[order] != _PASSES) & ~rows["is_repeat"][order]]])

    @functools.cached_property
    def verdicts(self) -> Array:
        return self.verdicts_without((), self.losses)

    def verdicts_without(self, cured: Sequence[Problem], losses: Array) -> Array:
        rows = self.blockers[~_among(cured)[self.blockers["problem"]]]
        first = rows[np.diff(rows["module"], prepend=NONE) != 0]
        verdicts = (losses > 0) * Verdict.LOSSY
        verdicts[first["module"]] = _failure_tables(self.book.profile)[1][first["problem"]]
        return np.asarray(verdicts)

    def has(self, problems: Sequence[Problem]) -> Array:
        """Whether each module has any of them."""
        found = np.zeros(len(self.modules), bool)
        found[self.culprits["module"][_among(problems)[self.culprits["problem"]]]] = True
        return found

    @functools.cached_property
    def exact(self) -> Array:
        return np.asarray(~self.has(_CUT_SHORT) & ~self.totals["is_rebuilt"])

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


def _among(problems: Sequence[Problem]) -> Array:
    table = np.zeros(len(Problem), bool)
    table[list(problems)] = True
    return table


def forecast(
    subject: Subject, modules: Array, profile: Profile, settings: MlirSettings
) -> Forecast:
    batch, book = subject.batch, rule_book(profile)
    filled = Vector.of(U32, np.zeros(len(book.rules.defaults), np.uint32))
    reach, attributes = Reach(batch=batch, rules=book.rules, filled=filled), Attributes()
    blocks = Blocks(walker=Walker(graph=batch.control_flow), function=NONE)
    code = Code(
        batch=batch,
        reach=reach,
        blocks=blocks,
        intrinsics=Vector.of(U8, intrinsics(batch, profile)),
    )
    replay = Replay(
        reach=reach,
        roots=Roots(reach=reach, blocks=blocks, records=Records(reach=reach, blocks=blocks)),
        importer=Importer(reach=reach, attributes=attributes),
        exporter=Exporter(reach=reach, attributes=attributes),
        code=code,
        alias_types=AliasTypes(model=subject.tbaa),
        budget=settings.budget,
        budget_per_node=settings.budget_per_node,
    )
    rows = np.zeros(len(modules), np.dtype(Loading.c_struct))
    for name, column in loading(batch, subject.soundness, profile).items():
        rows[name] = column[modules]
    replay_modules(replay, Vector.of(Loading, rows))
    return Forecast(subject, book, replay, modules)
