"""A directed graph as columns."""

from bcsurvey.kernels import I32, U8, Struct, Vector


class Graph(Struct):
    """A node is a row number. Its edges are `offsets[node]` up to `offsets[node + 1]`."""

    offsets: Vector[I32]
    targets: Vector[I32]


class LayeredGraph(Struct):
    """A graph whose edges have levels, so that a search can leave out those above a limit."""

    graph: Graph
    levels: Vector[U8]  # One for each edge.
