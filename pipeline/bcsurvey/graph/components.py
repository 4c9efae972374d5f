"""Strongly connected components that hold a cycle, by Tarjan's algorithm with a stack of our own.

    reset(search)
    admit(search, node)  # Each node that may be on a cycle; the others are passed over.
    explore(search, node, limit)  # Each of them again.

Explored nodes can be admitted again, to see how a component falls apart under a lower limit.
"""

from bcsurvey.graph.adjacency import LayeredGraph
from bcsurvey.kernels import I32, Row, Struct, Vector, inlined, kernel

_UNVISITED = -1
_OUTSIDE = 0x7FFFFFFF  # Not admitted, or in a finished component. It lowers no link.


class Component(Row):
    begin: I32  # In `members`.
    end: I32


class _Frame(Row):
    node: I32
    edge: I32
    low: I32


class ComponentSearch(Struct):
    layers: LayeredGraph
    components: Vector[Component]
    members: Vector[I32]

    places: Vector[I32]  # Of each node in `open`, or one of the two marks.
    open: Vector[I32]
    frames: Vector[_Frame]


@kernel
def reset(search: ComponentSearch) -> None:
    search.places.assign(len(search.layers.graph.offsets) - 1, _OUTSIDE)


@inlined
def admit(search: ComponentSearch, node: int) -> None:
    search.places[node] = _UNVISITED


@inlined
def explore(search: ComponentSearch, root: int, limit: int) -> None:
    """Adds the components that `root` reaches over edges whose level is at most `limit`."""
    if search.places[root] == _UNVISITED:
        _explore(search, root, limit)


@kernel
def _explore(search: ComponentSearch, node: int, limit: int) -> None:
    """`low` is the lowest place in `open` that an edge from `node`, or below it, reaches."""
    offsets = search.layers.graph.offsets
    _open(search, node)
    edge, low = offsets[node], _OUTSIDE
    while True:
        edge, low = _scan(search, edge, offsets[node + 1], low, limit)
        if edge < offsets[node + 1]:
            frame = search.frames.push()
            frame.node, frame.edge, frame.low = node, edge + 1, low
            node = search.layers.graph.targets[edge]
            _open(search, node)
            edge, low = offsets[node], _OUTSIDE
            continue
        if low > search.places[node]:  # It is on no cycle, so it is the last one open.
            search.places[search.open.pop()] = low = _OUTSIDE
        elif low == search.places[node]:
            _close(search, low)
            low = _OUTSIDE
        if len(search.frames) == 0:
            return
        frame = search.frames.last()
        node, edge, low = frame.node, frame.edge, min(low, frame.low)
        search.frames.drop()


@inlined
def _open(search: ComponentSearch, node: int) -> None:
    search.places[node] = len(search.open)
    search.open.append(node)


@inlined
def _scan(search: ComponentSearch, edge: int, end: int, low: int, limit: int) -> tuple[int, int]:
    """Goes on to the first edge to an unvisited node, or to `end`. Gives it, and the new `low`."""
    while edge < end:
        floor = _OUTSIDE if search.layers.levels[edge] > limit else _UNVISITED  # Not a branch.
        place = max(search.places[search.layers.graph.targets[edge]], floor)
        if place == _UNVISITED:
            break
        low = min(low, place)
        edge += 1
    return edge, low


@kernel
def _close(search: ComponentSearch, first: int) -> None:
    component = search.components.push()
    component.begin = len(search.members)
    search.members.extend(search.open, first, len(search.open))
    component.end = len(search.members)
    for place in range(first, len(search.open)):
        search.places[search.open[place]] = _OUTSIDE
    search.open.resize(first)
