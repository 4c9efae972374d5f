"""Applies the rules to a type and its parts, in the order of the shared walk.

The scan and `TypeRegistry` both lower types through `lower`.
"""

import numpy as np

from bcsurvey.analyses.spirv.builtin_rules import lower_builtin
from bcsurvey.analyses.spirv.pointer_rules import (
    GENERIC_SPACE,
    is_on_cycle,
    is_sound,
    kept_pointee,
    lower_pointer,
)
from bcsurvey.analyses.spirv.pool import Pool
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.rules import (
    FLOATS,
    POINTERS,
    STRUCTS,
    lower_array,
    lower_float,
    lower_function,
    lower_integer,
    lower_struct,
    lower_vector,
)
from bcsurvey.analyses.spirv.state import Lowered, Lowerer, Target, current, emit, report
from bcsurvey.analyses.spirv.vocabulary import AccessQualifier, Need, Op, Stage
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.graph import components, walk
from bcsurvey.graph.adjacency import LayeredGraph
from bcsurvey.graph.components import ComponentSearch
from bcsurvey.graph.walk import Event, Walker
from bcsurvey.kernels import NONE, U8, Vector, entry, inlined, kernel


def new_lowerer(
    batch: Batch, target: Target, pool: Pool, *, stage: Stage, access: AccessQualifier
) -> Lowerer:
    graph = batch.type_graph
    levels = Vector.of(U8, np.zeros(len(graph.targets), np.uint8))
    lowerer = Lowerer(batch=batch, target=target, pool=pool, stage=stage, access=access)
    lowerer.walker = Walker(graph=graph)
    lowerer.cycles = ComponentSearch(layers=LayeredGraph(graph=graph, levels=levels))
    _prepare(lowerer)
    return lowerer


@entry
def _prepare(lowerer: Lowerer) -> None:
    types = lowerer.batch.types
    walk.reset(lowerer.walker)
    lowerer.lowered.resize(len(types))
    lowerer.is_cyclic.assign(len(types), False)
    components.reset(lowerer.cycles)
    for type_id in range(len(types)):
        if types[type_id].kind != TypeKind.FUNCTION:  # No pointer keeps one, so it closes no cycle.
            components.admit(lowerer.cycles, type_id)


@kernel
def lower(lowerer: Lowerer, type_id: int) -> None:
    """Fills `lowerer.lowered[type_id]`, unless that has been done."""
    _lower_parts_first(lowerer, type_id)
    pool = lowerer.pool
    while len(lowerer.forward) > 0:
        pointer, pointee = lowerer.forward.last().result, lowerer.forward.last().pointee
        lowerer.forward.drop()
        _lower_parts_first(lowerer, pointee)
        if is_sound(lowerer, pointee):
            operand = pool.entries[pointer].references_begin
            pool.references[operand] = lowerer.lowered[pointee].result


@kernel
def _lower_parts_first(lowerer: Lowerer, root: int) -> None:
    walker = lowerer.walker
    walk.start(walker, root)
    event = walk.step(walker)
    while event != Event.DONE:
        if event == Event.LEAVE:
            lowerer.type = walker.node
            _apply_rule(lowerer)
            current(lowerer).is_done = True
        else:
            _reset(lowerer.lowered[walker.node], walker.node)
            if not _needs_parts(lowerer, walker.node):
                walk.skip(walker)
        event = walk.step(walker)


@inlined
def _reset(lowered: Lowered, type_id: int) -> None:
    lowered.result = lowered.culprit = lowered.blamed = NONE
    lowered.innermost = type_id
    lowered.needs = lowered.struct_depth = 0
    lowered.problem = lowered.own_problem = Problem.NONE
    lowered.is_done = lowered.depends_on_stage = False
    lowered.is_empty_array = lowered.holds_empty_array = False


@inlined
def _needs_parts(lowerer: Lowerer, type_id: int) -> bool:
    if lowerer.batch.types[type_id].kind != TypeKind.TYPED_POINTER:
        return not is_replaced(lowerer, type_id)
    pointee = kept_pointee(lowerer, type_id)
    # A pointer that would close a cycle is announced, and its struct is lowered afterwards.
    return pointee != NONE and not (
        is_on_cycle(lowerer, type_id) and lowerer.batch.types[pointee].kind in STRUCTS
    )


@inlined
def is_replaced(lowerer: Lowerer, type_id: int) -> bool:
    return lowerer.replaces_arrays and lowerer.batch.types[type_id].kind == TypeKind.ARRAY


@kernel
def _apply_rule(lowerer: Lowerer) -> None:
    row = lowerer.batch.types[lowerer.type]
    if row.kind in POINTERS:
        lower_pointer(lowerer, row.size)
        return
    if is_replaced(lowerer, lowerer.type):
        report(lowerer, Problem.ARRAY_REPLACED)
        lower_pointer(lowerer, GENERIC_SPACE)
        return
    _inherit(lowerer)
    if row.kind == TypeKind.INTEGER:
        lower_integer(lowerer, row.size)
    elif row.kind in FLOATS:
        lower_float(lowerer, row.kind)
    elif row.kind == TypeKind.VECTOR:
        lower_vector(lowerer, row)
    elif row.kind == TypeKind.ARRAY:
        lower_array(lowerer, sub_type(lowerer.batch, lowerer.type, 0), row.size)
    elif row.kind in STRUCTS:
        lower_struct(lowerer)
    elif row.kind == TypeKind.FUNCTION:
        lower_function(lowerer, row)
    elif row.kind == TypeKind.TARGET_EXT:
        lower_builtin(lowerer)
    elif row.kind == TypeKind.OPAQUE:
        emit(lowerer, Op.OpTypeOpaque, Need.Kernel)
    elif row.kind == TypeKind.VOID:
        emit(lowerer, Op.OpTypeVoid, 0)
    else:
        is_new = row.kind == TypeKind.UNKNOWN
        report(lowerer, Problem.NO_RULE if is_new else Problem.UNSUPPORTED_TYPE)


@inlined
def _inherit(lowerer: Lowerer) -> None:
    """Gives the current type the needs of its parts, and the worst of their problems."""
    lowered = current(lowerer)
    for position in range(sub_type_count(lowerer.batch, lowerer.type)):
        part_id = sub_type(lowerer.batch, lowerer.type, position)
        part = lowerer.lowered[part_id]
        if not part.is_done or lowerer.batch.types[part_id].kind == TypeKind.FUNCTION:
            report(lowerer, Problem.UNSUPPORTED_TYPE)  # It holds itself, or a function.
        elif part.problem > lowered.problem:
            lowered.problem, lowered.culprit, lowered.blamed = part.problem, part.culprit, position
        lowered.needs |= part.needs
        lowered.depends_on_stage |= part.depends_on_stage
        lowered.holds_empty_array |= part.holds_empty_array
