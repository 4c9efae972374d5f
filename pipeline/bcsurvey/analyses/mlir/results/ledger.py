"""What a replay has to tell: losses and problems, for all the modules of a batch."""

from enum import IntEnum, auto

from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.bitcode.access import file_of, kind_of, name_of, reference, scalar
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import I16, I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault


class Problem(IntEnum):
    """What is wrong with a module. `findings.py` words each one."""

    NONE = 0
    SIZE_AWARE_TBAA = auto()
    UNSUPPORTED_TBAA = auto()
    ASSIGNMENT_TRACKING = auto()
    DISPLACED_LANDING_PAD = auto()
    UNBREAKABLE_CYCLE = auto()
    TOO_DEEP = auto()
    MISSING_FIELD = auto()
    OVER_BUDGET = auto()
    STATIC_MEMBER = auto()
    UNRESOLVED_CYCLE = auto()
    UNBOUND_SELF_REFERENCE = auto()
    UNREADABLE_SCOPE = auto()
    AMBIGUOUS_LIST = auto()
    EMPTY_VECTOR = auto()
    NAMELESS_TBAA_ROOT = auto()
    WIDE_SWITCH = auto()
    TYPE_COPIES = auto()
    WRONG_VERSION = auto()
    INVALID_DEBUG_INFO = auto()


class LossCount(Row):
    """A loss in a module."""

    count: I64
    module: I32
    name: I32  # String: of the attachment or the named metadata.
    example: I32  # String: the name of a node that lost it, where one is known.
    loss: I16


class Culprit(Row):
    """A problem, and the node that it is blamed on."""

    figure: I64  # A number for the message.
    line: I64
    module: I32
    owner: I32  # String: the name of the type that the node is a member of.
    name: I32  # String.
    file: I32  # String.
    cycle: I32  # Which of the blamer's cycles shows it, or NONE.
    kind: I16
    problem: U8


class Ledger(Struct):
    entries: Vector[LossCount]
    culprits: Vector[Culprit]
    # The rest is about the module in hand.
    module: int
    problems: int  # A set.
    counts: Vector[I64]  # By loss,
    examples: Vector[I32]  # and likewise: a node.
    entry_of_name: IntMap


@kernel
def open_ledger(ledger: Ledger, module: int, loss_count: int) -> None:
    ledger.module = module
    ledger.problems = 0
    ledger.counts.assign(loss_count, 0)
    ledger.examples.assign(loss_count, NONE)
    map_clear(ledger.entry_of_name)


@inlined
def lose(ledger: Ledger, loss: int, node: int) -> None:
    ledger.counts[loss] += 1
    ledger.examples[loss] = node


@kernel
def lose_named(ledger: Ledger, loss: int, name: int) -> None:
    index = map_setdefault(ledger.entry_of_name, name << 16 | loss, len(ledger.entries))
    if index == len(ledger.entries):
        _add_entry(ledger, loss, name, NONE)
    ledger.entries[index].count += 1


@kernel
def blame(ledger: Ledger, batch: Batch, problem: int, node: int) -> Culprit:
    ledger.problems |= 1 << problem
    scope = reference(batch, node, Field.SCOPE)
    culprit = ledger.culprits.push()
    culprit.module = ledger.module
    culprit.problem = problem
    culprit.kind = kind_of(batch, node)
    culprit.owner = name_of(batch, scope) if kind_of(batch, scope) == Kind.COMPOSITE_TYPE else NONE
    culprit.name = name_of(batch, node)
    culprit.file = file_of(batch, node)
    culprit.line = scalar(batch, node, Field.LINE)
    culprit.cycle = NONE
    return culprit


@inlined
def has_problem(ledger: Ledger, problem: int) -> bool:
    return ledger.problems >> problem & 1 != 0


@kernel
def close_ledger(ledger: Ledger, batch: Batch) -> None:
    for loss in range(Lost.NOTHING + 1, len(ledger.counts)):
        if ledger.counts[loss] != 0:
            _add_entry(ledger, loss, NONE, name_of(batch, ledger.examples[loss]))
            ledger.entries.last().count = ledger.counts[loss]


@kernel
def _add_entry(ledger: Ledger, loss: int, name: int, example: int) -> None:
    entry = ledger.entries.push()
    entry.module = ledger.module
    entry.loss = loss
    entry.name = name
    entry.example = example
