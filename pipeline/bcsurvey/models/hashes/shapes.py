"""Hashes each vertex of a graph by its label and by all that it reaches, cycles included.

    add_vertex(shapes, label)  # Vertices are numbered in the order in which they are added.
    add_edge(shapes, target)  # From the last vertex. Order matters; the target may come later.
    hash_shapes(shapes)

A cycle is hashed as a whole, so neither the numbering nor the way into it matters.
"""

from bcsurvey.graph.components import Component, ComponentSearch, admit, explore, reset
from bcsurvey.kernels import I32, I64, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import mix

_MOST_ROUNDS = 16
"""How far a vertex sees along a cycle in order. What lies further counts in no order."""


class Shapes(Struct):
    hashes: Vector[I64]  # Labels, until `hash_shapes` has run.
    search: ComponentSearch
    refined: Vector[I64]
    is_hashed: Vector[bool]  # Without the search.
    waiting: Vector[I32]  # For the search.


@inlined
def clear_shapes(shapes: Shapes) -> None:
    shapes.hashes.clear()
    shapes.search.layers.graph.offsets.clear()
    shapes.search.layers.graph.targets.clear()


@inlined
def add_vertex(shapes: Shapes, label: int) -> None:
    graph = shapes.search.layers.graph
    graph.offsets.append(len(graph.targets))
    # With a loop on each vertex, the search lists them all, each after what it reaches.
    graph.targets.append(len(shapes.hashes))
    shapes.hashes.append(label)


@inlined
def add_edge(shapes: Shapes, target: int) -> None:
    shapes.search.layers.graph.targets.append(target)


@kernel
def hash_shapes(shapes: Shapes) -> None:
    graph = shapes.search.layers.graph
    graph.offsets.append(len(graph.targets))
    shapes.is_hashed.assign(len(shapes.hashes), False)
    shapes.waiting.clear()
    for vertex in range(len(shapes.hashes)):
        state, is_ready = _with_targets(shapes, vertex)
        if is_ready:  # As most are, where parts come before the whole.
            shapes.hashes[vertex], shapes.is_hashed[vertex] = state, True
        else:
            shapes.waiting.append(vertex)
    if len(shapes.waiting):
        _hash_waiting(shapes)


@kernel
def _hash_waiting(shapes: Shapes) -> None:
    search = shapes.search
    search.layers.levels.assign(len(search.layers.graph.targets), 0)
    reset(search)
    for place in range(len(shapes.waiting)):
        admit(search, shapes.waiting[place])
    for place in range(len(shapes.waiting)):
        search.components.clear()
        search.members.clear()
        explore(search, shapes.waiting[place], 0)
        for index in range(len(search.components)):
            component = search.components[index]
            if component.end - component.begin == 1:
                only = search.members[component.begin]
                shapes.hashes[only] = _with_targets(shapes, only)[0]
            else:
                _hash_cycle(shapes, component)


@inlined
def _with_targets(shapes: Shapes, vertex: int) -> tuple[int, bool]:
    """A vertex's hash, and whether all its targets were hashed without the search."""
    graph, is_ready = shapes.search.layers.graph, True
    begin, end = graph.offsets[vertex] + 1, graph.offsets[vertex + 1]
    state = mix(mix(0, end - begin), shapes.hashes[vertex])
    for edge in range(begin, end):
        state = mix(state, shapes.hashes[graph.targets[edge]])
        is_ready &= shapes.is_hashed[graph.targets[edge]]
    return state, is_ready


@kernel
def _hash_cycle(shapes: Shapes, component: Component) -> None:
    """All members take each step at once, and at last each takes in the sum of them all."""
    members, size = shapes.search.members, component.end - component.begin
    shapes.refined.resize(size)
    total = 0
    for _ in range(min(size, _MOST_ROUNDS)):
        for index in range(size):
            shapes.refined[index] = _with_targets(shapes, members[component.begin + index])[0]
        for index in range(size):
            shapes.hashes[members[component.begin + index]] = shapes.refined[index]
            total += shapes.refined[index]
    for index in range(size):
        shapes.hashes[members[component.begin + index]] = mix(shapes.refined[index], total)
