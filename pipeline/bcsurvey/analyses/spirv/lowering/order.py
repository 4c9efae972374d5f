"""Applies the rules to types, each after the parts that it holds by value.

The scan and `TypeRegistry` both lower types through `lower_module`.
"""

from bcsurvey.analyses.spirv.lowering.builtin_rules import lower_builtin, lower_inline_type
from bcsurvey.analyses.spirv.lowering.pointer_rules import (
    GENERIC_SPACE,
    lower_pointer,
    resolve_forward_pointers,
)
from bcsurvey.analyses.spirv.lowering.pool import Pool, intern
from bcsurvey.analyses.spirv.lowering.rules import (
    FLOATS,
    POINTERS,
    STRUCTS,
    lower_array,
    lower_float,
    lower_function,
    lower_integer,
    lower_opaque,
    lower_struct,
    lower_vector,
)
from bcsurvey.analyses.spirv.lowering.state import Lowerer, current, emit, lowered_of, report
from bcsurvey.analyses.spirv.names import Builtin, builtin_of
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.vocabulary import Need, Op
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Module
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.graph import walk
from bcsurvey.graph.walk import Event
from bcsurvey.kernels import NONE, inlined, kernel


@kernel
def begin_module(lowerer: Lowerer, module: Module) -> None:
    """Enough for `lower_with_parts`, which does not follow pointers."""
    lowerer.types_begin = module.types_begin
    lowerer.lowered.clear()
    for _ in range(module.types_begin, module.types_end):
        lowerer.lowered.push()
    lowerer.byte = _integer(lowerer.pool, 8, Need.Int8)
    lowerer.word = _integer(lowerer.pool, 32, 0)


@kernel
def lower_module(lowerer: Lowerer, module: Module) -> None:
    """LLVM writes a type after its parts, except on a cycle, so few types are left to the walk."""
    begin_module(lowerer, module)
    for type_id in range(module.types_begin, module.types_end):
        _lower_if_ready(lowerer, type_id)
    for type_id in range(module.types_begin, module.types_end):
        if not lowered_of(lowerer, type_id).is_done:
            lower_with_parts(lowerer, type_id)
    resolve_forward_pointers(lowerer)


@kernel
def lower_with_parts(lowerer: Lowerer, root: int) -> None:
    """Lowers a type and all that it holds, in the post-order of the shared walk."""
    walker = lowerer.walker
    walk.start(walker, root)
    event = walk.step(walker)
    while event != Event.DONE:
        lowered = lowered_of(lowerer, walker.node)
        if event == Event.ENTER:
            if lowered.is_done or not holds_parts(lowerer, walker.node):
                walk.skip(walker)
        elif not (lowered.is_done or _lower_if_ready(lowerer, walker.node)):
            report(lowerer, Problem.UNSUPPORTED_TYPE)  # It holds itself.
            lowered.is_done = True
        event = walk.step(walker)


@inlined
def holds_parts(lowerer: Lowerer, type_id: int) -> bool:
    kind = lowerer.batch.types[type_id].kind
    if kind == TypeKind.TARGET_EXT:
        return builtin_of(lowerer.batch, type_id) != Builtin.Type
    return kind not in POINTERS and not (lowerer.replaces_arrays and kind == TypeKind.ARRAY)


@kernel
def _lower_if_ready(lowerer: Lowerer, type_id: int) -> bool:
    """Lowers a type, unless it holds one that is still to be lowered."""
    lowerer.type = type_id
    lowered, row = current(lowerer), lowerer.batch.types[type_id]
    lowered.result = lowered.culprit = lowered.blamed = NONE
    lowered.innermost = type_id
    if row.kind in POINTERS:
        lower_pointer(lowerer, row.size)
    elif lowerer.replaces_arrays and row.kind == TypeKind.ARRAY:
        report(lowerer, Problem.ARRAY_REPLACED if row.size else Problem.EMPTY_ARRAY_REPLACED)
        lower_pointer(lowerer, GENERIC_SPACE)
    elif row.kind == TypeKind.TARGET_EXT and not holds_parts(lowerer, type_id):
        lower_inline_type(lowerer)
    elif _inherit(lowerer):
        _apply_rule(lowerer)
    else:
        return False
    lowered.is_done = True
    return True


@inlined
def _inherit(lowerer: Lowerer) -> bool:
    """Gives the current type its parts' needs and worst problem; False if it is too early."""
    graph, lowered = lowerer.batch.type_graph, current(lowerer)
    needs, worst = 0, 0
    is_ready, depends_on_stage, holds_empty_array, holds_function = True, False, False, False
    for edge in range(graph.offsets[lowerer.type], graph.offsets[lowerer.type + 1]):
        part = lowered_of(lowerer, graph.targets[edge])
        holds_function |= lowerer.batch.types[graph.targets[edge]].kind == TypeKind.FUNCTION
        needs, worst = needs | part.needs, max(worst, part.problem)
        is_ready &= part.is_done
        depends_on_stage |= part.depends_on_stage
        holds_empty_array |= part.holds_empty_array
    if is_ready:
        lowered.needs, lowered.depends_on_stage = needs, depends_on_stage
        lowered.holds_empty_array = holds_empty_array
        if worst != Problem.NONE:
            _blame_part(lowerer)
        if holds_function:
            report(lowerer, Problem.UNSUPPORTED_TYPE)
    return is_ready


@kernel
def _blame_part(lowerer: Lowerer) -> None:
    lowered = current(lowerer)
    for position in range(sub_type_count(lowerer.batch, lowerer.type)):
        part = lowered_of(lowerer, sub_type(lowerer.batch, lowerer.type, position))
        if part.problem > lowered.problem:
            lowered.problem, lowered.culprit, lowered.blamed = part.problem, part.culprit, position
        if part.own_problem == Problem.EMPTY_ARRAY_REPLACED:
            lowered.own_problem = Problem.ARRAY_REPLACED  # Harmless alone, but this type grows.
    lowered.problem = max(lowered.problem, lowered.own_problem)


@inlined
def _apply_rule(lowerer: Lowerer) -> None:
    row = lowerer.batch.types[lowerer.type]
    if row.kind == TypeKind.FUNCTION:
        lower_function(lowerer, row)
    elif row.kind in STRUCTS:
        lower_struct(lowerer)
    elif row.kind == TypeKind.ARRAY:
        lower_array(lowerer, sub_type(lowerer.batch, lowerer.type, 0), row.size)
    elif row.kind == TypeKind.INTEGER:
        lower_integer(lowerer, row.size)
    elif row.kind in FLOATS:
        lower_float(lowerer, row.kind)
    elif row.kind == TypeKind.VECTOR:
        lower_vector(lowerer, row)
    elif row.kind == TypeKind.TARGET_EXT:
        lower_builtin(lowerer)
    elif row.kind == TypeKind.OPAQUE:
        lower_opaque(lowerer, row.name)
    elif row.kind == TypeKind.VOID:
        emit(lowerer, Op.OpTypeVoid, 0)
    else:
        is_new = row.kind == TypeKind.UNKNOWN
        report(lowerer, Problem.NO_RULE if is_new else Problem.UNSUPPORTED_TYPE)


@inlined
def _integer(pool: Pool, width: int, needs: int) -> int:
    pool.operands.append(width)
    pool.operands.append(0)
    return intern(pool, Op.OpTypeInt, needs, False)
