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
    low: I32  # The lowest place in `open` that the node is known to reach.
    has_loop: bool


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
def _explore(search: ComponentSearch, root: int, limit: int) -> None:
    _enter(search, root)
    while len(search.frames):
        frame = search.frames.last()
        if not _descend(search, frame, limit):
            low = frame.low
            if low == search.places[frame.node]:
                _close(search, low, frame.has_loop)
            search.frames.drop()
            if len(search.frames) and low < search.frames.last().low:
                search.frames.last().low = low


@inlined
def _enter(search: ComponentSearch, node: int) -> None:
    frame = search.frames.push()
    frame.node = node
    frame.edge = search.layers.graph.offsets[node]
    frame.low = search.places[node] = len(search.open)
    search.open.append(node)


@inlined
def _descend(search: ComponentSearch, frame: _Frame, limit: int) -> bool:
    """Enters the frame's next unvisited successor, if it has one."""
    graph = search.layers.graph
    for edge in range(frame.edge, graph.offsets[frame.node + 1]):
        if search.layers.levels[edge] <= limit:
            target = graph.targets[edge]
            place = search.places[target]
            if place == _UNVISITED:
                frame.edge = edge + 1
                _enter(search, target)
                return True
            frame.low = place if place < frame.low else frame.low
            frame.has_loop |= target == frame.node
    return False


@inlined
def _close(search: ComponentSearch, first: int, has_loop: bool) -> None:
    if has_loop or first + 1 < len(search.open):
        component = search.components.push()
        component.begin = len(search.members)
        search.members.extend(search.open, first, len(search.open))
        component.end = len(search.members)
    for place in range(first, len(search.open)):
        search.places[search.open[place]] = _OUTSIDE
    search.open.resize(first)
