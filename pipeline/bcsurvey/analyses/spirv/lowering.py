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
from bcsurvey.analyses.spirv.state import Lowerer, Target, current, emit, report
from bcsurvey.analyses.spirv.vocabulary import AccessQualifier, Need, Op, Stage
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.graph import components, walk
from bcsurvey.graph.adjacency import LayeredGraph
from bcsurvey.graph.components import ComponentSearch
from bcsurvey.graph.walk import Event, Walker
from bcsurvey.kernels import I32, NONE, U8, Vector, entry, inlined, kernel


def new_lowerer(
    batch: Batch, target: Target, pool: Pool, *, stage: Stage, access: AccessQualifier
) -> Lowerer:
    lowerer = Lowerer(batch=batch, target=target, pool=pool, stage=stage, access=access)
    lowerer.walker = Walker(graph=batch.type_graph)
    levels = Vector.of(U8, np.zeros(len(batch.type_graph.targets), np.uint8))
    _prepare(lowerer, ComponentSearch(layers=LayeredGraph(graph=batch.type_graph, levels=levels)))
    return lowerer


@entry
def _prepare(lowerer: Lowerer, search: ComponentSearch) -> None:
    walk.reset(lowerer.walker)
    for type_id in range(len(lowerer.batch.types)):
        lowered = lowerer.lowered.push()
        lowered.result = lowered.culprit = lowered.blamed = NONE
        lowered.innermost = type_id
    _find_pointer_cycles(lowerer.batch, search, lowerer.component_of)


@kernel
def _find_pointer_cycles(batch: Batch, search: ComponentSearch, component_of: Vector[I32]) -> None:
    components.reset(search)
    for type_id in range(len(batch.types)):
        components.admit(search, type_id)
        component_of.append(type_id)
    for type_id in range(len(batch.types)):
        if batch.types[type_id].kind == TypeKind.TYPED_POINTER:
            components.explore(search, type_id, 0)
    for index in range(len(search.components)):
        component = search.components[index]
        for member in range(component.begin, component.end):
            component_of[search.members[member]] = search.members[component.begin]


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
        elif not _needs_parts(lowerer, walker.node):
            walk.skip(walker)
        event = walk.step(walker)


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
        part = lowerer.lowered[sub_type(lowerer.batch, lowerer.type, position)]
        if not part.is_done:
            report(lowerer, Problem.UNSUPPORTED_TYPE)  # It holds itself.
        elif part.problem > lowered.problem:
            lowered.problem, lowered.culprit, lowered.blamed = part.problem, part.culprit, position
        lowered.needs |= part.needs
        lowered.depends_on_stage |= part.depends_on_stage
        lowered.holds_empty_array |= part.holds_empty_array
