"""Finds the types that each function and variable makes llc lower, and lowers them.

A declaration that nothing calls uses no type. Some uses have problems that the type alone has not.
"""

from bcsurvey.analyses.spirv.builtin_names import is_printf
from bcsurvey.analyses.spirv.lowering import is_replaced, lower
from bcsurvey.analyses.spirv.pointer_rules import CONSTANT_SPACE, is_sound
from bcsurvey.analyses.spirv.pool import clear
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.rules import POINTERS, STRUCTS, emit_function
from bcsurvey.analyses.spirv.state import Lowerer, problem_of_needing
from bcsurvey.analyses.spirv.vocabulary import Need
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import INDIRECT_CALL, Batch, Global, Instruction, Module
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind
from bcsurvey.graph import walk
from bcsurvey.graph.walk import Event, Mark, Walker
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put

_ALWAYS_LISTED = (*STRUCTS, TypeKind.OPAQUE, TypeKind.ARRAY, TypeKind.VECTOR, TypeKind.TARGET_EXT)
_THROUGH_MEMORY = (Opcode.ALLOCA, Opcode.LOAD, Opcode.STORE, Opcode.GETELEMENTPTR)
_EVERY_USER = 2**31 - 1  # Above all globals: no further use of the type can add anything.
_NO_VALUES = (TypeKind.METADATA, TypeKind.TOKEN)


class Usage(Row):
    needs: I64  # What its uses need beyond the type itself,
    problem: U8  # and their worst problem.
    first_user: I32  # A global.
    listed_for: I32  # The last global that has it in `Uses.listed`.


class View(Struct):
    """One way to lower types, and the types that are used in that way."""

    lowerer: Lowerer
    reached: Walker  # Its marks are the used types.
    last_user: Vector[I32]  # By type: the last global to use it directly, or _EVERY_USER.


class Uses(Struct):
    batch: Batch
    plain: View
    legalized: View  # For what has a zero-length array, where llc replaces arrays with pointers.

    types_begin: int  # Of the module that is being visited,
    usages: Vector[Usage]  # how each of its types is used,
    pointers: IntMap  # its pointer types outside address space 0,
    half: int  # its type `half`,
    needs: int  # and all that it needs.

    user: int  # The global that is being visited,
    worst: int  # the worst problem of its uses,
    listed: Vector[I32]  # and, after those of earlier globals, its types that get a row.


@kernel
def begin_batch(uses: Uses) -> None:
    for view in (uses.plain, uses.legalized):
        walk.reset(view.reached)
        view.last_user.assign(len(uses.batch.types), NONE)


@kernel
def begin_module(uses: Uses, module: Module) -> None:
    clear(uses.plain.lowerer.pool)
    map_clear(uses.pointers)
    uses.usages.clear()
    uses.types_begin, uses.half, uses.needs = module.types_begin, NONE, 0
    for type_id in range(module.types_begin, module.types_end):
        usage, row = uses.usages.push(), uses.batch.types[type_id]
        usage.first_user = usage.listed_for = NONE
        if row.kind == TypeKind.HALF:
            uses.half = type_id
        elif row.kind in POINTERS and row.size != 0:
            key = _pointer_key(sub_type(uses.batch, type_id, 0), row.size)
            map_put(uses.pointers, key, type_id)


@inlined
def usage_of(uses: Uses, type_id: int) -> Usage:
    return uses.usages[type_id - uses.types_begin]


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
            else:
                _use_value(uses, instruction.type, Opcode.UNKNOWN)
                _use_value(uses, instruction.operand_type, instruction.opcode)


@inlined
def is_listed(lowerer: Lowerer, type_id: int) -> bool:
    """Whether a used type gets a row of its own, however it is used."""
    kind = lowerer.batch.types[type_id].kind
    return kind in _ALWAYS_LISTED or lowerer.lowered[type_id].problem != Problem.NONE


@kernel
def _visit_variable(uses: Uses, variable: Global) -> None:
    content, lowerer = variable.value_type, uses.plain.lowerer
    row = uses.batch.types[content]
    if variable.is_definition and row.kind == TypeKind.VECTOR and row.size == 1:  # A scalar to llc.
        content = sub_type(uses.batch, content, 0)
    lower(lowerer, content)
    is_legalized = lowerer.lowered[content].holds_empty_array and not lowerer.target.is_shader
    _use(uses, uses.legalized if is_legalized else uses.plain, content)
    if content == uses.half:
        uses.needs |= Need.Float16Buffer
    pointer = map_get(uses.pointers, _pointer_key(NONE, variable.address_space))
    if pointer == NONE:
        pointer = map_get(uses.pointers, _pointer_key(variable.value_type, variable.address_space))
    if pointer != NONE:
        _use(uses, uses.plain, pointer)


@inlined
def _use_value(uses: Uses, type_id: int, opcode: int) -> None:
    if type_id != NONE:
        if uses.plain.last_user[type_id] < uses.user:
            _use_unseen_value(uses, type_id, opcode)
        if type_id == uses.half and opcode in _THROUGH_MEMORY:
            uses.needs |= Need.Float16Buffer


@kernel
def _use_unseen_value(uses: Uses, type_id: int, opcode: int) -> None:
    lowerer, view = uses.plain.lowerer, uses.plain
    if uses.batch.types[type_id].kind == TypeKind.ARRAY:
        lower(lowerer, type_id)
        if opcode == Opcode.GETELEMENTPTR:
            if uses.batch.types[type_id].size == 0:  # As in `simplifyZeroLengthArrayGepInst`.
                type_id = sub_type(uses.batch, type_id, 0)
        elif lowerer.lowered[type_id].is_empty_array and not lowerer.target.is_shader:
            view = uses.legalized
    _use(uses, view, type_id)


@kernel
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
            if problem_of_needing(uses.plain.lowerer.target, needs) != Problem.NONE:
                _use_needing(uses, signature, needs, Problem.PRINTF_FORMAT)
    else:
        _use(uses, uses.plain, signature)
        if call.has_extra_arguments:
            _blame_use(uses, signature, Problem.VARIADIC_CALL)
        if batch.globals[call.callee].kind == GlobalKind.FUNCTION:
            _use_signature(uses, batch.globals[call.callee])


@inlined
def _calls_printf(uses: Uses, callee: Global, signature: int) -> bool:
    """OpenCL's printf is an instruction, and so needs no function type."""
    return (
        not (callee.is_definition or uses.plain.lowerer.target.is_shader)
        and sub_type_count(uses.batch, signature) > 1
        and is_printf(uses.batch, callee.name)
    )


@inlined
def _use_signature(uses: Uses, function: Global) -> None:
    if function.value_type != NONE:
        _use(uses, uses.plain, function.value_type)
    for index in range(function.attribute_types_begin, function.attribute_types_end):
        _use(uses, uses.plain, uses.batch.attribute_types[index])


@kernel
def _use_arguments(uses: Uses, signature: int) -> None:
    """For a call that becomes instructions."""
    for position in range(sub_type_count(uses.batch, signature)):
        part = sub_type(uses.batch, signature, position)
        if uses.batch.types[part].kind not in _NO_VALUES:
            _use(uses, uses.plain, part)


@kernel
def _use_needing(uses: Uses, signature: int, needs: int, if_not_enabled: int) -> None:
    _use(uses, uses.plain, signature)
    uses.needs |= needs
    usage_of(uses, signature).needs |= needs
    problem = problem_of_needing(uses.plain.lowerer.target, needs)
    if problem != Problem.NONE:
        _blame_use(
            uses, signature, if_not_enabled if problem == Problem.NEEDS_EXTENSION else problem
        )


@kernel
def _blame_use(uses: Uses, type_id: int, problem: int) -> None:
    usage, lowerer = usage_of(uses, type_id), uses.plain.lowerer
    if usage.problem == Problem.NONE and is_sound(lowerer, type_id):
        lowerer.type = type_id  # It now gets a row, and so needs the instruction that was omitted.
        emit_function(lowerer)
    if problem > usage.problem:
        usage.problem, usage.first_user = problem, uses.user
    uses.worst = max(uses.worst, problem)
    _list(uses, type_id)


@inlined
def _use(uses: Uses, view: View, type_id: int) -> None:
    if view.last_user[type_id] < uses.user:
        _use_unseen(uses, view, type_id)


@kernel
def _use_unseen(uses: Uses, view: View, type_id: int) -> None:
    lowerer, lowered = view.lowerer, view.lowerer.lowered[type_id]
    if view.last_user[type_id] == NONE:
        lower(lowerer, type_id)
        _reach(uses, view, type_id)
        uses.needs |= lowered.needs
    uses.worst = max(uses.worst, lowered.problem)
    has_rows = _list_with_pointee(uses, view, type_id)
    if uses.batch.types[type_id].kind == TypeKind.FUNCTION:
        for position in range(sub_type_count(uses.batch, type_id)):
            has_rows |= _list_with_pointee(uses, view, sub_type(uses.batch, type_id, position))
    view.last_user[type_id] = uses.user if has_rows else _EVERY_USER


@inlined
def _list_with_pointee(uses: Uses, view: View, type_id: int) -> bool:
    """A typed pointer that is a value counts as a use of its pointee. One in a struct does not."""
    lowerer, pointee = view.lowerer, view.lowerer.lowered[type_id].innermost
    has_row = is_listed(lowerer, type_id)
    if has_row:
        _list(uses, type_id)
    if pointee == type_id or not (is_sound(lowerer, pointee) and is_listed(lowerer, pointee)):
        return has_row
    if view.reached.marks[pointee] == Mark.UNSEEN:
        _reach(uses, view, pointee)
    _list(uses, pointee)
    return True


@inlined
def _list(uses: Uses, type_id: int) -> None:
    if usage_of(uses, type_id).listed_for != uses.user:
        usage_of(uses, type_id).listed_for = uses.user
        uses.listed.append(type_id)


@kernel
def _reach(uses: Uses, view: View, root: int) -> None:
    """Marks a lowered type and all that it holds by value as used."""
    lowerer, walker = view.lowerer, view.reached
    walk.start(walker, root)
    event = walk.step(walker)
    while event != Event.DONE:
        if event == Event.ENTER:
            type_id = walker.node
            if usage_of(uses, type_id).first_user == NONE:
                usage_of(uses, type_id).first_user = uses.user
            if not holds_parts(lowerer, type_id):
                walk.skip(walker)
        event = walk.step(walker)


@inlined
def holds_parts(lowerer: Lowerer, type_id: int) -> bool:
    is_pointer = lowerer.batch.types[type_id].kind == TypeKind.TYPED_POINTER
    return not (is_pointer or is_replaced(lowerer, type_id))
