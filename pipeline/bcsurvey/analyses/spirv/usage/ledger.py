"""Records who uses each type of a module, and what the uses add up to.

A global lists only the types that it uses directly; `explain` finds the users of their parts. So
the work grows with the module, and not with its globals times its types.
"""

import numpy as np

from bcsurvey.analyses.spirv.lowering.order import holds_parts, lower_with_parts
from bcsurvey.analyses.spirv.lowering.rules import POINTERS, STRUCTS, emit_function
from bcsurvey.analyses.spirv.lowering.state import Lowerer, lowered_of, problem_of_needing
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_put
from bcsurvey.models.attribute_lists import ListSums, sum_by_list

_LISTED_KINDS = (*STRUCTS, TypeKind.OPAQUE, TypeKind.ARRAY, TypeKind.VECTOR, TypeKind.TARGET_EXT)
_IS_LISTED_KIND = np.isin(np.arange(256), _LISTED_KINDS)
_OF_POINTER_VALUES = (*POINTERS, TypeKind.FUNCTION)
_EVERY_USER = 2**31 - 1  # Above all globals: no further use of the type can add anything.


class Usage(Row):
    needs: I64  # What its uses need beyond the type itself,
    problem: U8  # and their worst problem.
    ways: U8  # A bit for each lowerer that it is used through; 0 if it is not used.
    first_user: I32  # The first global whose use has that problem, or else that reaches it.
    first_instruction: I32  # Where that global does, or NONE.
    listed_as: I32  # The type whose row a use of it counts for: itself, its pointee or NONE.
    listed_for: I32  # The last global that has it in `Uses.listed`.


class Worst(Struct):
    """The worst problem of a global, where it first arises."""

    problem: int
    instruction: int
    type: int  # What it is about: a type, a global or neither.
    symbol: int


class Uses(Struct):
    batch: Batch
    plain: Lowerer
    legalized: Lowerer  # For what has a zero-length array, where llc makes pointers of arrays.
    pending: Vector[I32]  # Types that are still to be marked as used.
    # By type plus one: the last global to use it directly, or _EVERY_USER.
    last_users: Vector[I32]
    typed_attributes: ListSums  # How many attributes of parameters and results name a type.

    # Of the module that is being visited.
    types_begin: int
    usages: Vector[Usage]  # Of NONE, and then of each type.
    pointers: IntMap  # The pointer types outside address space 0.
    needs: int

    # Of the global that is being visited.
    user: int
    instruction: int
    worst: Worst
    listed: Vector[I32]  # The `type_id` of its types with a row, after those of earlier globals.


@kernel
def prepare_uses(uses: Uses) -> None:
    """Once for a batch."""
    batch = uses.batch
    uses.last_users.assign(len(batch.types) + 1, NONE)
    uses.last_users[NONE + 1] = _EVERY_USER
    for index in range(len(batch.attribute_groups)):
        group, count = batch.attribute_groups[index], 0
        end = 0 if group.slot == FUNCTION_SLOT else group.attributes_end
        for row in range(group.attributes_begin, end):
            count += batch.attributes[row].type != NONE
        uses.typed_attributes.of_group.append(count)
    sum_by_list(uses.typed_attributes, batch)


@kernel
def begin_uses(uses: Uses, module: Module) -> None:
    """For a module that `plain` has lowered."""
    lowerer = uses.plain
    uses.types_begin, uses.needs = module.types_begin, 0
    uses.usages.clear()
    map_clear(uses.pointers)
    uses.usages.push().listed_for = _EVERY_USER
    for type_id in range(module.types_begin, module.types_end):
        usage = uses.usages.push()
        usage.listed_for = NONE
        # A typed pointer that is a value counts as a use of its pointee. One in a struct does not.
        pointee = lowered_of(lowerer, type_id).innermost
        pointee = pointee if _is_sound(lowerer, pointee) & is_listed(lowerer, pointee) else NONE
        usage.listed_as = type_id if is_listed(lowerer, type_id) else pointee
        row = uses.batch.types[type_id]
        if (row.size != 0) & (row.kind in POINTERS):
            key = pointer_key(sub_type(uses.batch, type_id, 0), row.size)
            map_put(uses.pointers, key, type_id)


@inlined
def begin_user(uses: Uses, user: int) -> None:
    uses.user, uses.instruction, uses.worst.problem = user, NONE, Problem.NONE
    uses.worst.type = uses.worst.symbol = NONE


@inlined
def worsen(uses: Uses, problem: int, type_id: int, symbol: int) -> None:
    worst = uses.worst
    if problem > worst.problem:
        worst.problem, worst.instruction = problem, uses.instruction
        worst.type, worst.symbol = type_id, symbol


@kernel
def uses_bytes(uses: Uses) -> bool:
    """Whether Int8 is needed for more than the pointees of pointers that are values."""
    for type_id in range(uses.types_begin, uses.types_begin + len(uses.usages) - 1):
        kind = uses.batch.types[type_id].kind
        is_counted = usage_of(uses, type_id).ways and kind not in _OF_POINTER_VALUES
        if is_counted and lowered_of(uses.plain, type_id).needs & Need.Int8:
            return True
    return False


@inlined
def usage_of(uses: Uses, type_id: int) -> Usage:
    """NONE has one too, which no use adds to. That spares the loops a branch."""
    return uses.usages[max(type_id - uses.types_begin + 1, 0)]


@inlined
def is_listed(lowerer: Lowerer, type_id: int) -> bool:
    """Whether a used type gets a row of its own, however it is used."""
    is_listed_kind = bool(_IS_LISTED_KIND[lowerer.batch.types[type_id].kind])
    return is_listed_kind | (lowered_of(lowerer, type_id).problem != Problem.NONE)


@inlined
def way_of(lowerer: Lowerer) -> int:
    """Its bit in `Usage.ways`."""
    return 2 if lowerer.replaces_arrays else 1


@inlined
def pointer_key(pointee: int, address_space: int) -> int:
    return (pointee - NONE) << 32 | address_space


@inlined
def newness(uses: Uses, type_id: int) -> int:
    """1 if a use of the type by the current global can add anything, and else 0."""
    return uses.last_users[type_id + 1] - uses.user >> 63 & 1


@inlined
def use(uses: Uses, type_id: int) -> None:
    if newness(uses, type_id):
        use_new(uses, type_id)


@kernel
def use_new(uses: Uses, type_id: int) -> None:
    usage, lowered = usage_of(uses, type_id), lowered_of(uses.plain, type_id)
    graph, kind = uses.batch.type_graph, uses.batch.types[type_id].kind
    _reach(uses, uses.plain, type_id)
    uses.needs |= lowered.needs
    worsen(uses, lowered.problem, type_id, NONE)
    has_rows = _list_plain(uses, usage.listed_as)
    if kind == TypeKind.FUNCTION:
        for edge in range(graph.offsets[type_id], graph.offsets[type_id + 1]):
            has_rows |= _list_plain(uses, usage_of(uses, graph.targets[edge]).listed_as)
    if kind != TypeKind.HALF:  # Any use of that may be the one that is through memory.
        uses.last_users[type_id + 1] = uses.user if has_rows else _EVERY_USER


@kernel
def use_legalized(uses: Uses, type_id: int) -> None:
    lowerer = uses.legalized
    lower_with_parts(lowerer, type_id)
    _reach(uses, lowerer, type_id)
    uses.needs |= lowered_of(lowerer, type_id).needs
    worsen(uses, lowered_of(lowerer, type_id).problem, type_id, NONE)
    _list(uses, type_id)


@kernel
def use_needing(uses: Uses, signature: int, needs: int, if_not_enabled: int) -> None:
    use(uses, signature)
    uses.needs |= needs
    usage_of(uses, signature).needs |= needs
    problem = problem_of_needing(uses.plain.target, needs)
    if problem != Problem.NONE:
        blame_use(
            uses, signature, if_not_enabled if problem == Problem.NEEDS_EXTENSION else problem
        )


@kernel
def blame_use(uses: Uses, type_id: int, problem: int) -> None:
    """For a signature whose call has a problem."""
    usage, lowerer = usage_of(uses, type_id), uses.plain
    if usage.problem == Problem.NONE and _is_sound(lowerer, type_id):
        lowerer.type = type_id  # It now gets a row, and so needs the instruction that was omitted.
        emit_function(lowerer)
    if problem > usage.problem:
        usage.problem, usage.first_user = problem, uses.user
        usage.first_instruction = uses.instruction
    worsen(uses, problem, type_id, NONE)
    _list(uses, type_id)


@inlined
def _is_sound(lowerer: Lowerer, type_id: int) -> bool:
    return lowered_of(lowerer, type_id).problem == Problem.NONE


@inlined
def _list_plain(uses: Uses, type_id: int) -> bool:
    """Takes a `listed_as`, and says whether it is a type."""
    if usage_of(uses, type_id).listed_for < uses.user:
        _reach(uses, uses.plain, type_id)
        _list(uses, type_id)
    return type_id != NONE


@inlined
def _list(uses: Uses, type_id: int) -> None:
    if usage_of(uses, type_id).listed_for < uses.user:
        usage_of(uses, type_id).listed_for = uses.user
        uses.listed.append(type_id - uses.types_begin)


@inlined
def _reach(uses: Uses, lowerer: Lowerer, root: int) -> None:
    """Marks a type and all that it holds by value as used."""
    if not usage_of(uses, root).ways & way_of(lowerer):
        _mark_with_parts(uses, lowerer, root)


@kernel
def _mark_with_parts(uses: Uses, lowerer: Lowerer, root: int) -> None:
    graph, pending, way = uses.batch.type_graph, uses.pending, way_of(lowerer)
    pending.append(root)
    while len(pending) > 0:
        type_id = pending.pop()
        usage = usage_of(uses, type_id)
        if not usage.ways:
            usage.first_user, usage.first_instruction = uses.user, uses.instruction
        is_open = not usage.ways & way and holds_parts(lowerer, type_id)
        usage.ways |= way
        for edge in range(graph.offsets[type_id], graph.offsets[type_id + 1] if is_open else 0):
            if not usage_of(uses, graph.targets[edge]).ways & way:
                pending.append(graph.targets[edge])
