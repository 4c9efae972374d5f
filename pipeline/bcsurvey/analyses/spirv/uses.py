"""Finds the types that each function and variable makes llc lower, and lowers them.

A declaration that nothing calls uses no type. Some uses have problems that the type alone has not.
"""

import numpy as np

from bcsurvey.analyses.spirv.builtin_names import is_printf
from bcsurvey.analyses.spirv.lowering import holds_parts, lower_with_parts
from bcsurvey.analyses.spirv.pointer_rules import CONSTANT_SPACE
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.rules import POINTERS, STRUCTS, emit_function
from bcsurvey.analyses.spirv.state import Lowerer, lowered_of, problem_of_needing
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import INDIRECT_CALL, Batch, Global, Instruction, Module
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put

_LISTED_KINDS = (*STRUCTS, TypeKind.OPAQUE, TypeKind.ARRAY, TypeKind.VECTOR, TypeKind.TARGET_EXT)
_IS_LISTED_KIND = np.isin(np.arange(256), _LISTED_KINDS)
_THROUGH_MEMORY = (Opcode.ALLOCA, Opcode.LOAD, Opcode.STORE, Opcode.GETELEMENTPTR)
_EVERY_USER = 2**31 - 1  # Above all globals: no further use of the type can add anything.
_NO_VALUES = (TypeKind.METADATA, TypeKind.TOKEN)


class Usage(Row):
    needs: I64  # What its uses need beyond the type itself,
    problem: U8  # and their worst problem.
    ways: U8  # The `way_of` each lowerer that it is used through.
    first_user: I32  # A global that uses it or a type that holds it; one with that problem.
    last_user: I32  # The last global to use it directly, or _EVERY_USER.
    listed_as: I32  # The type whose row a use of it counts for: itself, its pointee or NONE.
    listed_for: I32  # The last global that has it in `Uses.listed`.


class Uses(Struct):
    batch: Batch
    plain: Lowerer
    legalized: Lowerer  # For what has a zero-length array, where llc makes pointers of arrays.
    pending: Vector[I32]

    types_begin: int  # Of the module that is being visited,
    usages: Vector[Usage]  # how NONE and then each of its types is used,
    pointers: IntMap  # its pointer types outside address space 0,
    needs: int  # and all that it needs.

    user: int  # The global that is being visited,
    worst: int  # the worst problem of its uses,
    listed: Vector[I32]  # and, after those of earlier globals, the `type_id` of those with a row.


@kernel
def begin_uses(uses: Uses, module: Module) -> None:
    """For a module that `plain` has lowered."""
    lowerer = uses.plain
    map_clear(uses.pointers)
    uses.types_begin, uses.needs = module.types_begin, 0
    uses.usages.clear()
    nothing = uses.usages.push()
    nothing.last_user = nothing.listed_for = _EVERY_USER
    for type_id in range(module.types_begin, module.types_end):
        usage, row = uses.usages.push(), uses.batch.types[type_id]
        usage.last_user = usage.listed_for = NONE
        # A typed pointer that is a value counts as a use of its pointee. One in a struct does not.
        pointee = lowered_of(lowerer, type_id).innermost
        pointee = pointee if _is_sound(lowerer, pointee) & is_listed(lowerer, pointee) else NONE
        usage.listed_as = type_id if is_listed(lowerer, type_id) else pointee
        if (row.size != 0) & (row.kind in POINTERS):
            key = _pointer_key(sub_type(uses.batch, type_id, 0), row.size)
            map_put(uses.pointers, key, type_id)


@inlined
def usage_of(uses: Uses, type_id: int) -> Usage:
    """NONE has one too, that is never in want of a visit, which spares the loops a branch."""
    return uses.usages[max(type_id - uses.types_begin + 1, 0)]


@inlined
def is_listed(lowerer: Lowerer, type_id: int) -> bool:
    """Whether a used type gets a row of its own, however it is used."""
    is_listed_kind = bool(_IS_LISTED_KIND[lowerer.batch.types[type_id].kind])
    return is_listed_kind | (lowered_of(lowerer, type_id).problem != Problem.NONE)


@inlined
def _is_sound(lowerer: Lowerer, type_id: int) -> bool:
    return lowered_of(lowerer, type_id).problem == Problem.NONE


@inlined
def way_of(lowerer: Lowerer) -> int:
    return 2 if lowerer.replaces_arrays else 1


@inlined
def _pointer_key(pointee: int, address_space: int) -> int:
    return (pointee - NONE) << 32 | address_space


@kernel
def visit_global(uses: Uses, user: int) -> None:
    batch, row = uses.batch, uses.batch.globals[user]
    uses.user, uses.worst = user, Problem.NONE
    if row.value_type == NONE:
        return
    if row.kind == GlobalKind.VARIABLE:
        _visit_variable(uses, row)
    elif row.kind == GlobalKind.FUNCTION and row.is_definition:
        _use_signature(uses, row)
        for index in range(row.instructions_begin, row.instructions_end):
            instruction = batch.instructions[index]
            if instruction.callee != NONE:
                _visit_call(uses, instruction)
            elif _is_new(uses, instruction.type) | _is_new(uses, instruction.operand_type):
                _use_value(uses, instruction.type, Opcode.UNKNOWN)
                _use_value(uses, instruction.operand_type, instruction.opcode)


@kernel
def _visit_variable(uses: Uses, variable: Global) -> None:
    content, lowerer = variable.value_type, uses.plain
    row = uses.batch.types[content]
    if variable.is_definition and row.kind == TypeKind.VECTOR and row.size == 1:  # A scalar to llc.
        content = sub_type(uses.batch, content, 0)
    if lowered_of(lowerer, content).holds_empty_array and not lowerer.target.is_shader:
        _use_legalized(uses, content)
    else:
        _use_value(uses, content, Opcode.STORE)
    pointer = map_get(uses.pointers, _pointer_key(NONE, variable.address_space))
    if pointer == NONE:
        pointer = map_get(uses.pointers, _pointer_key(variable.value_type, variable.address_space))
    _use(uses, pointer)


@inlined
def _use_value(uses: Uses, type_id: int, opcode: int) -> None:
    if not _is_new(uses, type_id):
        return
    lowerer, row = uses.plain, uses.batch.types[type_id]
    is_indexed = opcode == Opcode.GETELEMENTPTR
    if row.kind == TypeKind.HALF and opcode in _THROUGH_MEMORY:
        uses.needs |= Need.Float16Buffer
    if not lowered_of(lowerer, type_id).is_empty_array or row.kind != TypeKind.ARRAY:
        _use_new(uses, type_id)
    elif is_indexed and row.size == 0:  # As in `simplifyZeroLengthArrayGepInst`.
        _use(uses, sub_type(uses.batch, type_id, 0))
    elif is_indexed or lowerer.target.is_shader:
        _use_new(uses, type_id)
    else:
        _use_legalized(uses, type_id)


@inlined
def _visit_call(uses: Uses, call: Instruction) -> None:
    batch, signature = uses.batch, call.operand_type
    if signature == NONE or batch.types[signature].kind != TypeKind.FUNCTION:
        return
    is_vararg = batch.types[signature].is_vararg
    if call.callee == INDIRECT_CALL:
        needs = Need.FunctionPointersINTEL | Need.SPV_INTEL_function_pointers
        _use_needing(uses, signature, needs, Problem.INDIRECT_CALL)
        if is_vararg:
            _blame_use(uses, signature, Problem.VARIADIC)
    elif call.callee < 0 or batch.globals[call.callee].is_intrinsic:
        _use_arguments(uses, signature)
    elif is_vararg and _calls_printf(uses, batch.globals[call.callee], signature):
        _use_arguments(uses, signature)
        if batch.types[sub_type(batch, signature, 1)].size != CONSTANT_SPACE:
            needs = Need.SPV_EXT_relaxed_printf_string_address_space
            uses.needs |= needs
            if problem_of_needing(uses.plain.target, needs) != Problem.NONE:
                _use_needing(uses, signature, needs, Problem.PRINTF_FORMAT)
    else:
        _use(uses, signature)
        if call.has_extra_arguments:
            _blame_use(uses, signature, Problem.VARIADIC_CALL)
        if batch.globals[call.callee].kind == GlobalKind.FUNCTION:
            _use_signature(uses, batch.globals[call.callee])


@inlined
def _calls_printf(uses: Uses, callee: Global, signature: int) -> bool:
    """OpenCL's printf is an instruction, and so needs no function type."""
    return (
        not (callee.is_definition or uses.plain.target.is_shader)
        and sub_type_count(uses.batch, signature) > 1
        and is_printf(uses.batch, callee.name)
    )


@inlined
def _use_signature(uses: Uses, function: Global) -> None:
    _use(uses, function.value_type)
    for index in range(function.attribute_types_begin, function.attribute_types_end):
        _use(uses, uses.batch.attribute_types[index])


@kernel
def _use_arguments(uses: Uses, signature: int) -> None:
    """For a call that becomes instructions."""
    for position in range(sub_type_count(uses.batch, signature)):
        part = sub_type(uses.batch, signature, position)
        if uses.batch.types[part].kind not in _NO_VALUES:
            _use(uses, part)


@kernel
def _use_needing(uses: Uses, signature: int, needs: int, if_not_enabled: int) -> None:
    _use(uses, signature)
    uses.needs |= needs
    usage_of(uses, signature).needs |= needs
    problem = problem_of_needing(uses.plain.target, needs)
    if problem != Problem.NONE:
        _blame_use(
            uses, signature, if_not_enabled if problem == Problem.NEEDS_EXTENSION else problem
        )


@kernel
def _blame_use(uses: Uses, type_id: int, problem: int) -> None:
    usage, lowerer = usage_of(uses, type_id), uses.plain
    if usage.problem == Problem.NONE and _is_sound(lowerer, type_id):
        lowerer.type = type_id  # It now gets a row, and so needs the instruction that was omitted.
        emit_function(lowerer)
    if problem > usage.problem:
        usage.problem, usage.first_user = problem, uses.user
    uses.worst = max(uses.worst, problem)
    _list(uses, type_id)


@inlined
def _is_new(uses: Uses, type_id: int) -> bool:
    """Whether a use of the type by the current global can add anything."""
    return usage_of(uses, type_id).last_user < uses.user


@inlined
def _use(uses: Uses, type_id: int) -> None:
    if _is_new(uses, type_id):
        _use_new(uses, type_id)


@kernel
def _use_new(uses: Uses, type_id: int) -> None:
    usage, lowered = usage_of(uses, type_id), lowered_of(uses.plain, type_id)
    graph, kind = uses.batch.type_graph, uses.batch.types[type_id].kind
    _reach(uses, uses.plain, type_id)
    uses.needs |= lowered.needs
    uses.worst = max(uses.worst, lowered.problem)
    has_rows = _list_plain(uses, usage.listed_as)
    if kind == TypeKind.FUNCTION:
        for edge in range(graph.offsets[type_id], graph.offsets[type_id + 1]):
            has_rows |= _list_plain(uses, usage_of(uses, graph.targets[edge]).listed_as)
    if kind != TypeKind.HALF:  # Any use of that may be the one that is through memory.
        usage.last_user = uses.user if has_rows else _EVERY_USER


@kernel
def _use_legalized(uses: Uses, type_id: int) -> None:
    lowerer = uses.legalized
    lower_with_parts(lowerer, type_id)
    _reach(uses, lowerer, type_id)
    uses.needs |= lowered_of(lowerer, type_id).needs
    uses.worst = max(uses.worst, lowered_of(lowerer, type_id).problem)
    _list(uses, type_id)


@inlined
def _list_plain(uses: Uses, type_id: int) -> bool:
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
    graph, pending = uses.batch.type_graph, uses.pending
    _mark(uses, lowerer, root)
    while len(pending) > 0:
        type_id = pending.pop()
        for edge in range(graph.offsets[type_id], graph.offsets[type_id + 1]):
            _mark(uses, lowerer, graph.targets[edge])


@inlined
def _mark(uses: Uses, lowerer: Lowerer, type_id: int) -> None:
    usage = usage_of(uses, type_id)
    if not usage.ways & way_of(lowerer):
        usage.first_user = usage.first_user if usage.ways else uses.user
        usage.ways |= way_of(lowerer)
        if holds_parts(lowerer, type_id):
            uses.pending.append(type_id)
