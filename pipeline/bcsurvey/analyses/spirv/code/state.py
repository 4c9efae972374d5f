"""What the visit of a module knows, and how it notes a blocker."""

from bcsurvey.analyses.spirv.lowering.state import problem_of_needing
from bcsurvey.analyses.spirv.names import rule_for
from bcsurvey.analyses.spirv.problems import NAMES_ITS_SYMBOL, Problem
from bcsurvey.analyses.spirv.usage.ledger import Uses, worsen
from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS
from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT, AttributeKind
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.kernels import I16, I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault


class Blocker(Row):
    """The first place in a module that has some problem of code."""

    extension: I64  # Need: the one that is missing, or 0.
    user: I32  # A global.
    instruction: I32
    symbol: I32  # The global that it is about, or NONE.
    problem: U8


class Symbol(Row):
    """What is known of a global."""

    last_user: I32
    first_use: I32  # In `Visit.references`.
    culprit: I32  # The global that has `problem`.
    rule: I16  # What `rule_for` gives.
    problem: U8  # The worst of its own and, after `spread_to_users`, of all that it uses.


class SymbolUse(Row):
    user: I32
    following: I32  # The next use of the same global.


class Visit(Struct):
    batch: Batch
    uses: Uses
    pending: Vector[I32]
    is_reached: Vector[bool]  # By block of the current function.
    marks: Vector[U8]  # By operand of the current function.
    type_traits: Vector[U8]  # By type plus one.

    globals_begin: int
    last_length: int  # How many instructions the last function has.
    has_nonlazybind: bool
    symbols: Vector[Symbol]
    references: Vector[SymbolUse]
    values_begin: int
    traits: Vector[U8]  # Trait, by value.
    is_typed: Vector[bool]  # By value: llc deduces what it points to.
    blockers: Vector[Blocker]
    blocker_rows: IntMap


@kernel
def begin_visit(visit: Visit, module: Module) -> None:
    visit.globals_begin, visit.values_begin = module.globals_begin, module.values_begin
    visit.traits.assign(module.values_end - module.values_begin, 0)
    visit.references.clear()
    visit.blockers.clear()
    map_clear(visit.blocker_rows)
    visit.has_nonlazybind = _has_nonlazybind(visit.batch, module)
    visit.symbols.clear()
    for index in range(module.globals_begin, module.globals_end):
        row = visit.batch.globals[index]
        if row.instructions_end:
            visit.last_length = row.instructions_end - row.instructions_begin
        symbol = visit.symbols.push()
        symbol.last_user, symbol.first_use, symbol.rule = NONE, NONE, rule_for(visit.batch, index)


@inlined
def _has_nonlazybind(batch: Batch, module: Module) -> bool:
    count = 0
    for index in range(module.attribute_groups_begin, module.attribute_groups_end):
        group = batch.attribute_groups[index]
        end = group.attributes_end if group.slot == FUNCTION_SLOT else 0
        for row in range(group.attributes_begin, end):
            count += batch.attributes[row].kind == AttributeKind.NON_LAZY_BIND
    return count > 0


@inlined
def symbol_of(visit: Visit, index: int) -> Symbol:
    return visit.symbols[index - visit.globals_begin]


@inlined
def refer(visit: Visit, index: int) -> None:
    """Notes that the current global calls or names another."""
    symbol = symbol_of(visit, index)
    if symbol.last_user != visit.uses.user:
        reference = visit.references.push()
        reference.user, reference.following = visit.uses.user, symbol.first_use
        symbol.last_user, symbol.first_use = visit.uses.user, len(visit.references) - 1


@kernel
def block(visit: Visit, problem: int, symbol: int) -> None:
    _note(visit, problem, symbol, 0)


@kernel
def need(visit: Visit, needs: int, problem: int, symbol: int) -> None:
    """`problem` holds unless the extensions among the needs are enabled."""
    target = visit.uses.plain.target
    visit.uses.needs |= needs
    lack = problem_of_needing(target, needs)
    if lack == Problem.NEEDS_EXTENSION:
        _note(visit, problem, symbol, needs & EXTENSIONS & ~target.enabled)
    elif lack != Problem.NONE:
        _note(visit, Problem.UNAVAILABLE, symbol, 0)


@inlined
def _note(visit: Visit, problem: int, symbol: int, extension: int) -> None:
    uses, count = visit.uses, len(visit.blockers)
    worsen(uses, problem, NONE, symbol)
    key = (symbol if problem in NAMES_ITS_SYMBOL else NONE) << 8 | problem
    if map_setdefault(visit.blocker_rows, key, count) == count:
        blocker = visit.blockers.push()
        blocker.problem, blocker.extension, blocker.symbol = problem, extension, symbol
        blocker.user, blocker.instruction = uses.user, uses.instruction


@kernel
def spread_to_users(visit: Visit) -> None:
    """A global is taken up again only when its problem grows worse, which is seldom."""
    pending = visit.pending
    for index in range(visit.globals_begin, visit.globals_begin + len(visit.symbols)):
        if symbol_of(visit, index).problem != Problem.NONE:
            pending.append(index)
    while len(pending):
        used = symbol_of(visit, pending.pop())
        use = used.first_use
        while use != NONE:
            reference = visit.references[use]
            user = symbol_of(visit, reference.user)
            if used.problem > user.problem:
                user.problem, user.culprit = used.problem, used.culprit
                pending.append(reference.user)
            use = reference.following
