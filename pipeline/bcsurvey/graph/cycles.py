"""Shortest paths and cycles, breadth first."""

from bcsurvey.graph.adjacency import LayeredGraph
from bcsurvey.kernels import I32, NONE, Row, Struct, Vector, inlined, kernel


class Hop(Row):
    node: I32
    edge: I32  # In `path`, the one out of the node; in the queue, the one into it.
    previous: I32  # In the queue.


class PathSearch(Struct):
    layers: LayeredGraph
    regions: Vector[I32]  # Of each node. A search stays in one, such as a component.
    path: Vector[Hop]  # What the last search found, without the goal.
    work: int  # Edges looked at so far, for a caller that has a budget.

    searches: int
    seen_in: Vector[I32]  # The last search that met each node.
    queue: Vector[Hop]


@kernel
def reset(search: PathSearch) -> None:
    search.searches = 0
    search.seen_in.assign(len(search.layers.graph.offsets) - 1, 0)


@kernel
def shortest_path(search: PathSearch, start: int, goal: int, limit: int) -> bool:
    """Looks for a path of one edge or more, none above `limit`. To `start`, that is a cycle."""
    graph = search.layers.graph
    search.searches += 1
    search.queue.clear()
    search.path.clear()
    _enqueue(search, start, NONE, NONE)
    head = 0
    while head < len(search.queue):
        node = search.queue[head].node
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            search.work += 1
            target = graph.targets[edge]
            if search.layers.levels[edge] > limit:
                continue
            if target == goal:
                _trace_back(search, head, edge)
                return True
            is_new = search.seen_in[target] != search.searches
            if is_new and search.regions[target] == search.regions[start]:
                _enqueue(search, target, edge, head)
        head += 1
    return False


@inlined
def _enqueue(search: PathSearch, node: int, edge: int, previous: int) -> None:
    search.seen_in[node] = search.searches
    hop = search.queue.push()
    hop.node = node
    hop.edge = edge
    hop.previous = previous


@inlined
def _trace_back(search: PathSearch, last: int, edge: int) -> None:
    count, at = 0, last
    while at != NONE:
        count, at = count + 1, search.queue[at].previous
    search.path.resize(count)
    for index in range(count - 1, -1, -1):
        search.path[index].node = search.queue[last].node
        search.path[index].edge = edge
        edge, last = search.queue[last].edge, search.queue[last].previous
