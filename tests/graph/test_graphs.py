"""Components, cycles and walks against slow, obvious twins."""

import random

import numpy as np
import pytest

from bcsurvey.graph import components, cycles, walk
from bcsurvey.graph.adjacency import Graph, LayeredGraph
from bcsurvey.graph.components import ComponentSearch, admit, explore
from bcsurvey.graph.cycles import PathSearch, shortest_path
from bcsurvey.graph.walk import Event, Mark, Walker
from bcsurvey.kernels import I32, U8, Vector, entry

SEEDS = range(60)


@entry
def find_components(search: ComponentSearch, limit: int) -> None:
    components.reset(search)
    for node in range(len(search.places)):
        admit(search, node)
    for node in range(len(search.places)):
        explore(search, node, limit)


@entry
def find_cycle(search: PathSearch, node: int, limit: int) -> bool:
    cycles.reset(search)
    return shortest_path(search, node, node, limit)


@entry
def walk_from(walker: Walker, root: int, entered: Vector[I32], left: Vector[I32]) -> None:
    walk.start(walker, root)
    event = walk.step(walker)
    while event != Event.DONE:
        (entered if event == Event.ENTER else left).append(walker.node)
        event = walk.step(walker)


def random_edges(rng):
    """For each node, its (target, level) pairs."""
    size = rng.randint(1, 25)
    return [
        [(rng.randrange(size), rng.randrange(3)) for _ in range(rng.randrange(4))]
        for _ in range(size)
    ]


def layered(edges):
    flat = [edge for out in edges for edge in out]
    graph = Graph(
        offsets=Vector.of(I32, np.cumsum([0, *map(len, edges)])),
        targets=Vector.of(I32, [target for target, _ in flat]),
    )
    return LayeredGraph(graph=graph, levels=Vector.of(U8, [level for _, level in flat]))


def naive_distances(edges, start, limit):
    """Of paths with at least one edge."""
    distances, frontier = {}, {start}
    for distance in range(1, len(edges) + 1):
        frontier = {target for node in frontier for target, level in edges[node] if level <= limit}
        distances = dict.fromkeys(frontier, distance) | distances
    return distances


def components_of(layers, limit):
    search = ComponentSearch(layers=layers)
    find_components(search, limit)
    return {frozenset(search.members.array[b:e].tolist()) for b, e in search.components.array}


@pytest.mark.parametrize("seed", SEEDS)
def test_components_and_cycles(seed):
    edges, limit = random_edges(random.Random(seed)), seed % 3
    reach = [naive_distances(edges, node, limit) for node in range(len(edges))]
    expected = {frozenset(b for b in reach[a] if a in reach[b]) for a in range(len(edges))}
    layers = layered(edges)
    assert components_of(layers, limit) == expected - {frozenset()}

    search = PathSearch(layers=layers, regions=Vector.of(I32, np.zeros(len(edges))))
    for node in range(len(edges)):
        assert find_cycle(search, node, limit) == (node in reach[node])
        path = search.path.array
        assert len(path) == reach[node].get(node, 0)
        assert (
            layers.graph.targets.array[path["edge"]].tolist() == np.roll(path["node"], -1).tolist()
        )


def naive_walk(edges, roots, mutable):
    """`mutable` is None for visit-once."""
    seen, entered, left = set(), [], []

    def visit(node):
        if mutable is None or node in mutable:
            if node in seen:
                return
            seen.add(node)
        entered.append(node)
        descend(node)
        left.append(node)

    def descend(node):
        for target, _ in edges[node]:
            visit(target)

    for root in roots:
        visit(root) if mutable is None else descend(root)
    return entered, left


def orders_of(graph, roots, mutable=None):
    walker = Walker(graph=graph, mutable_only=mutable is not None)
    walk.reset(walker)
    if mutable is not None:
        walker.marks.array[[n for n in range(len(walker.marks)) if n not in mutable]] = Mark.NEVER
    entered, left = Vector(I32), Vector(I32)
    for root in roots:
        walk_from(walker, root, entered, left)
    return entered.array.tolist(), left.array.tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_walks(seed):
    rng = random.Random(seed)
    edges = random_edges(rng)
    roots = rng.choices(range(len(edges)), k=3)
    # As among types, every cycle holds something mutable.
    mutable = {target for node, out in enumerate(edges) for target, _ in out if target >= node}
    for marked in (None, mutable):
        assert orders_of(layered(edges).graph, roots, marked) == naive_walk(edges, roots, marked)


def test_a_million_nodes_in_a_chain_and_in_a_ring():
    size = 1_000_000
    graph = Graph(
        offsets=Vector.of(I32, np.arange(size + 1)),
        targets=Vector.of(I32, np.roll(np.arange(size), -1)),
    )
    layers = LayeredGraph(graph=graph, levels=Vector.of(U8, np.arange(size) == size - 1))
    assert components_of(layers, limit=0) == set()
    assert components_of(layers, limit=1) == {frozenset(range(size))}
    assert orders_of(graph, [0]) == (list(range(size)), list(range(size))[::-1])
