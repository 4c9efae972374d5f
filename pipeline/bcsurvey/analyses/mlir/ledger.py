"""What a replay has to tell: losses and problems, for all the modules of a batch."""

import numpy as np

from bcsurvey.analyses.mlir.rules.losses import Lost
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.bitcode.access import file_of, kind_of, name_of, reference, scalar
from bcsurvey.bitcode.batch import Batch, Global
from bcsurvey.bitcode.kinds import AttachmentKind, Field, GlobalKind, Kind
from bcsurvey.kernels import I16, I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix

_PER_MODULE = (
    *(problem for problem in Problem if problem > Problem.CHANGED_CASE),
    *(Problem.UNSUPPORTED_TBAA, Problem.NAMELESS_TBAA_ROOT, Problem.ASSIGNMENT_TRACKING),
    *(Problem.NAMELESS_SYMBOL, Problem.NAMELESS_SYMBOLS, Problem.NAMELESS_ADDRESS),
    *(Problem.ACCESS_GROUP, Problem.NAMED_ALIAS_SCOPE, Problem.SELF_POINTER),
    Problem.LANDING_PAD_ADDRESS,
)
_IS_PER_SYMBOL = ~np.isin(np.arange(len(Problem)), _PER_MODULE)
"""Whether each function or variable that has a problem gets a finding of its own."""


class LossCount(Row):
    """A loss in a module."""

    count: I64
    module: I32
    name: I32  # String: of the attachment or the named metadata.
    example: I32  # String: the name of a node that lost it, where one is known.
    loss: I16


class Culprit(Row):
    """A problem, and what it is blamed on. What does not apply is NONE."""

    figure: I64  # A number for the message; for code, how many places have the problem.
    line: I64
    module: I32
    node: I32
    symbol: I32  # A global.
    instruction: I32
    owner: I32  # String: the name of the type that the node is a member of.
    name: I32  # String: of the symbol, or else of the node.
    detail: I32  # String, such as the name of an intrinsic.
    file: I32  # String.
    cycle: I32  # Which of the blamer's cycles shows it.
    kind: I16
    problem: U8
    is_repeat: bool  # An earlier one speaks for it.


class Ledger(Struct):
    entries: Vector[LossCount]
    culprits: Vector[Culprit]
    # The rest is about the module in hand.
    module: int
    counts: Vector[I64]  # By loss.
    examples: Vector[I32]  # A node for each loss.
    entry_of_name: IntMap
    first_culprits: IntMap  # By a hash of what makes others repeat them.


@kernel
def open_ledger(ledger: Ledger, module: int, loss_count: int) -> None:
    ledger.module = module
    map_clear(ledger.first_culprits)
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
    """For a node of debug info."""
    scope = reference(batch, node, Field.SCOPE)
    culprit = _add_culprit(ledger, problem)
    culprit.node = node
    culprit.kind = kind_of(batch, node)
    culprit.owner = name_of(batch, scope) if kind_of(batch, scope) == Kind.COMPOSITE_TYPE else NONE
    culprit.name = name_of(batch, node)
    culprit.file = file_of(batch, node)
    culprit.line = scalar(batch, node, Field.LINE)
    return culprit


@kernel
def blame_code(
    ledger: Ledger, batch: Batch, problem: int, symbol: int, instruction: int, detail: int
) -> Culprit:
    key = mix(mix(0, detail << 8 | problem), symbol if _IS_PER_SYMBOL[problem] else NONE)
    first = map_setdefault(ledger.first_culprits, key, len(ledger.culprits))
    culprit = _add_culprit(ledger, problem)
    culprit.symbol = symbol
    culprit.instruction = instruction
    culprit.detail = detail
    ledger.culprits[first].figure += 1
    culprit.is_repeat = first < len(ledger.culprits) - 1
    if symbol != NONE and not culprit.is_repeat:
        _locate(culprit, batch, batch.globals[symbol])
    return culprit


@inlined
def _locate(culprit: Culprit, batch: Batch, symbol: Global) -> None:
    node = symbol.subprogram
    if symbol.kind == GlobalKind.VARIABLE:
        for index in range(symbol.attachments_begin, symbol.attachments_end):
            if batch.attachments[index].kind == AttachmentKind.DBG:
                node = reference(batch, batch.attachments[index].node, Field.VAR)
    culprit.line = scalar(batch, node, Field.LINE)
    if culprit.instruction != NONE and batch.instructions[culprit.instruction].line != 0:
        node = batch.instructions[culprit.instruction].scope
        culprit.line = batch.instructions[culprit.instruction].line
    culprit.name = symbol.name if has_text(batch, symbol.name) else NONE
    culprit.file = file_of(batch, node)


@inlined
def has_text(batch: Batch, string: int) -> bool:
    return string != NONE and batch.string_offsets[string] < batch.string_offsets[string + 1]


@inlined
def _add_culprit(ledger: Ledger, problem: int) -> Culprit:
    culprit = ledger.culprits.push()
    culprit.module = ledger.module
    culprit.problem = problem
    culprit.node = culprit.symbol = culprit.instruction = culprit.cycle = culprit.kind = NONE
    culprit.owner = culprit.name = culprit.detail = culprit.file = NONE
    return culprit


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
