"""A directed graph as columns."""

from bcsurvey.kernels import I32, Struct, Vector


class Graph(Struct):
    """A node is a row number. Its edges are `offsets[node]` up to `offsets[node + 1]`."""

    offsets: Vector[I32]
    targets: Vector[I32]
