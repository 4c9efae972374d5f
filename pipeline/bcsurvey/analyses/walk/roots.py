"""Walks each module's graphs from all their roots, counting."""

from bcsurvey.bitcode.access import is_node
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.graph.walk import Event, Mark, Walker, reset, start, step
from bcsurvey.kernels import I32, I64, Row, Struct, Vector, entry, inlined, kernel
from bcsurvey.models.prefetching import prefetch_edges

_NAMED_STRUCTS = (TypeKind.STRUCT, TypeKind.OPAQUE)
_MUTABLE = (*_NAMED_STRUCTS, TypeKind.LITERAL_STRUCT)  # In MLIR these are all one class.


class Count(Row):
    visits: I64
    depth: I64
    is_exact: bool


class Walks(Struct):
    batch: Batch
    walker: Walker
    is_metadata: bool  # Or else the walker's graph is that of IR types.
    budget: int
    budget_per_node: int
    roots: Vector[I32]
    counts: Vector[Count]  # One for each module.


@entry
def begin_walks(walks: Walks) -> None:
    reset(walks.walker)
    if walks.walker.mutable_only:
        for type_id in range(len(walks.batch.types)):
            if walks.batch.types[type_id].kind not in _MUTABLE:
                walks.walker.marks[type_id] = Mark.NEVER


@entry
def advance(walker: Walker) -> int:
    """One step, for Python."""
    return step(walker)


@entry
def count_visits(walks: Walks) -> None:
    begin_walks(walks)
    for index in range(len(walks.batch.modules)):
        walks.roots.clear()
        module = walks.batch.modules[index]
        nodes = _metadata_roots(walks, module) if walks.is_metadata else _type_roots(walks, module)
        _count(walks, walks.counts.push(), walks.budget + walks.budget_per_node * nodes)


@inlined
def _type_roots(walks: Walks, module: Module) -> int:
    """Lists the roots, and gives the size of the graph."""
    prefetch_edges(walks.walker.graph, module.types_begin, module.types_end)
    for type_id in range(module.types_begin, module.types_end):
        if walks.batch.types[type_id].kind in _NAMED_STRUCTS:
            walks.roots.append(type_id)
    return module.types_end - module.types_begin


@inlined
def _metadata_roots(walks: Walks, module: Module) -> int:
    prefetch_edges(walks.walker.graph, module.metadata_begin, module.metadata_end)
    for index in range(module.named_begin, module.named_end):
        _add_root(walks, walks.batch.named[index].node)
    for index in range(module.attachments_begin, module.attachments_end):
        _add_root(walks, walks.batch.attachments[index].node)
    return module.metadata_end - module.metadata_begin


@inlined
def _add_root(walks: Walks, node: int) -> None:
    if is_node(walks.batch, node):
        walks.roots.append(node)


@kernel
def _count(walks: Walks, count: Count, budget: int) -> None:
    walker, visits, depth = walks.walker, 0, 0
    for index in range(len(walks.roots)):
        start(walker, walks.roots[index])
        event = int(Event.ENTER)
        while event != Event.DONE:
            depth = max(depth, len(walker.stack))
            event = step(walker)
            if event == Event.ENTER:
                if visits == budget and walker.mutable_only:
                    count.visits, count.depth = visits, depth
                    return
                visits += 1
    count.visits, count.depth, count.is_exact = visits, depth, True
