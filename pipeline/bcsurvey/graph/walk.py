"""The sub-element walk, as a sequence of steps that a kernel or Python can drive.

    start(walker, root)
    while (event := step(walker)) != Event.DONE:
        ...  # walker.node is being entered or left

`visit-once` is MLIR's walk today: it marks each element on entry, the root included.
`mutable-only` is MLIR's original: it marks only mutable elements, and neither marks nor reports
the root. Marks last from one root to the next.
"""

from enum import IntEnum

from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, inlined, kernel


class Event(IntEnum):
    DONE = 0
    ENTER = 1  # These come in pre-order,
    LEAVE = 2  # and these in post-order.


class Mark(IntEnum):
    UNSEEN = 0
    SEEN = 1
    NEVER = 2  # Walked again each time that it is met.


class _Frame(Row):
    node: I32
    edge: I32
    end: I32


class Walker(Struct):
    """Set `graph` and call `reset`. For `mutable-only`, then mark immutable nodes NEVER."""

    graph: Graph
    mutable_only: bool
    marks: Vector[U8]
    stack: Vector[_Frame]  # The path from the root; its length is the depth.
    node: int  # What the last event was about.
    root: int  # Still to be entered, or NONE.


@kernel
def reset(walker: Walker) -> None:
    walker.marks.assign(len(walker.graph.offsets) - 1, Mark.UNSEEN)


@inlined
def start(walker: Walker, root: int) -> None:
    """Abandons any walk under way, and begins one at `root`."""
    walker.stack.clear()
    walker.root = root
    if walker.mutable_only:
        walker.root = NONE
        _push(walker, root)


@inlined
def step(walker: Walker) -> int:
    if walker.root != NONE:
        root = walker.root
        walker.root = NONE
        return Event.DONE if walker.marks[root] == Mark.SEEN else _enter(walker, root)
    if len(walker.stack) == 0:
        return Event.DONE
    frame = walker.stack.last()
    for edge in range(frame.edge, frame.end):
        target = walker.graph.targets[edge]
        if walker.marks[target] != Mark.SEEN:
            frame.edge = edge + 1
            return _enter(walker, target)
    walker.node = frame.node
    walker.stack.drop()
    return Event.DONE if walker.mutable_only and len(walker.stack) == 0 else Event.LEAVE


@inlined
def skip(walker: Walker) -> None:
    """Leaves out the sub-elements of the node just entered."""
    walker.stack.last().end = 0


@inlined
def _enter(walker: Walker, node: int) -> int:
    walker.marks[node] = max(walker.marks[node], Mark.SEEN)  # NEVER stays.
    walker.node = node
    _push(walker, node)
    return Event.ENTER


@inlined
def _push(walker: Walker, node: int) -> None:
    frame = walker.stack.push()
    frame.node = node
    frame.edge = walker.graph.offsets[node]
    frame.end = walker.graph.offsets[node + 1]
