"""`DebugTranslation::translate`: attributes back to metadata nodes.

An attribute is exported at most once, so a node goes by the id of the attribute that made it.
While a recursive definition is open, that id is its temporary node. If the real node turns out
to exist already, `node_of` leads every use of the temporary to that one; otherwise the real node
takes the temporary's id. Nothing here depends on which kind or field closes the cycle.
"""

from enum import IntEnum

from bcsurvey.analyses.mlir.rules.recipes import Action
from bcsurvey.analyses.mlir.trip.attributes import (
    Attribute,
    Attributes,
    Recursion,
    content_of,
    first_with,
)
from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, FollowedEdge, Reach
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, inlined, kernel

_NEEDS_FRAME = -2


class _Mark(IntEnum):
    UNSEEN = 0
    ON_PATH = 1
    LEFT = 2


class _Frame(Row):
    attribute: I32
    operand: I32
    round: U8
    has_changed: bool  # Some operand has become a node with another id.


class Exporter(Struct):
    reach: Reach
    attributes: Attributes
    node_of: Vector[I32]  # By attribute; NONE until it is exported.
    operands: Vector[I32]  # Nodes or temporaries, in step with the attributes' operands.
    temporaries: Vector[I32]  # By recursion id, while it is open.
    identities: Vector[I32]  # By reached node: the one node that all its copies become.
    stack: Vector[_Frame]
    uniqued_definitions: Vector[I32]  # Only these can close an unresolved cycle.
    is_distinct: Vector[U8]  # By node.
    is_used: Vector[U8]  # By node: it is in the module.
    marks: Vector[U8]  # By node.
    queue: Vector[I32]
    unbound: int  # A self reference that was met outside its definition, or NONE.


@kernel
def start_export(exporter: Exporter) -> None:
    attributes, nodes = len(exporter.attributes.rows), len(exporter.reach.nodes)
    exporter.node_of.assign(attributes, NONE)
    exporter.node_of[NULL_TYPE] = NULL_TYPE
    exporter.is_distinct.assign(attributes, False)
    exporter.is_used.assign(attributes, False)
    exporter.uniqued_definitions.clear()
    exporter.operands.clear()
    exporter.operands.extend(exporter.attributes.operands, 0, len(exporter.attributes.operands))
    exporter.temporaries.assign(nodes, NONE)
    exporter.identities.assign(nodes, NONE)
    exporter.unbound = NONE


@inlined
def export_root(exporter: Exporter, root: int) -> int:
    """The node of an attribute; NONE if it is an unbound self reference."""
    stack = exporter.stack
    node, needed = _look_up(exporter, root), root
    while node == _NEEDS_FRAME or len(stack) > 0:
        if node == _NEEDS_FRAME:
            _begin(exporter, needed)
        else:
            _put(exporter, stack.last(), stack.last().operand, node)
            stack.last().operand += 1
        needed = _advance(exporter, stack.last())
        node = _finish(exporter) if needed == NONE else _NEEDS_FRAME
    return node


@inlined
def _look_up(exporter: Exporter, index: int) -> int:
    """An attribute's node or temporary, if it has one already."""
    if exporter.node_of[index] != NONE:
        return exporter.node_of[index]
    attribute = exporter.attributes.rows[index]
    if attribute.recursion != Recursion.NONE and exporter.temporaries[attribute.node] != NONE:
        return exporter.temporaries[attribute.node]
    if attribute.recursion == Recursion.SELF_REFERENCE:
        exporter.unbound = index
        return NONE
    exporter.node_of[index] = _exported_copy(exporter, attribute)
    return _NEEDS_FRAME if exporter.node_of[index] == NONE else exporter.node_of[index]


@inlined
def _exported_copy(exporter: Exporter, attribute: Attribute) -> int:
    return exporter.identities[attribute.node] if attribute.has_identity else NONE


@inlined
def _begin(exporter: Exporter, index: int) -> None:
    attribute = exporter.attributes.rows[index]
    if attribute.recursion == Recursion.DEFINITION:
        exporter.temporaries[attribute.node] = index
    frame = exporter.stack.push()
    frame.attribute = index
    frame.operand = attribute.operands_begin


@inlined
def _advance(exporter: Exporter, frame: _Frame) -> int:
    """Takes operands up to one that needs a new frame, and gives that attribute, or NONE."""
    attributes = exporter.attributes
    attribute = attributes.rows[frame.attribute]
    while True:
        for place in range(frame.operand, attribute.operands_end):
            operand = attributes.operands[place]
            if operand == NONE or exporter.node_of[operand] == operand:  # Nothing to replace.
                continue
            is_due = attribute.last_round == 0  # That spares fetching the edge.
            if is_due or _edge(exporter, attribute, place).export_round == frame.round:
                node = _look_up(exporter, operand)
                if node == _NEEDS_FRAME:
                    frame.operand = place
                    return operand
                _put(exporter, frame, place, node)
        # MLIR looks once more, after the first round, whether that has exported a copy of it.
        if frame.round == 0 and _exported_copy(exporter, attribute) != NONE:
            exporter.node_of[frame.attribute] = _exported_copy(exporter, attribute)
            return NONE
        if frame.round == attribute.last_round:
            return NONE
        frame.round += 1
        frame.operand = attribute.operands_begin


@inlined
def _edge(exporter: Exporter, attribute: Attribute, place: int) -> FollowedEdge:
    """The one that gave an operand."""
    reach = exporter.reach
    return reach.edges[reach.nodes[attribute.node].edges_begin + place - attribute.operands_begin]


@inlined
def _put(exporter: Exporter, frame: _Frame, place: int, node: int) -> None:
    frame.has_changed |= exporter.operands[place] != node
    exporter.operands[place] = node


@inlined
def _finish(exporter: Exporter) -> int:
    index, has_changed = exporter.stack.last().attribute, exporter.stack.last().has_changed
    exporter.stack.drop()
    attribute = exporter.attributes.rows[index]
    is_definition = attribute.recursion == Recursion.DEFINITION
    if is_definition:
        exporter.temporaries[attribute.node] = NONE
    if exporter.node_of[index] != NONE:
        return exporter.node_of[index]
    node = index
    is_distinct = attribute.is_exported_distinct or (
        is_definition and _names_itself(exporter, index)
    )
    exporter.is_distinct[index] = is_distinct
    # If it is just as it was imported, interning has made it unique already.
    if (has_changed or is_definition) and not is_distinct:
        node = _uniqued(exporter, index)
        exporter.node_of[node] = node
        if is_definition:
            exporter.uniqued_definitions.append(node)
    elif attribute.has_identity and exporter.identities[attribute.node] == NONE:
        exporter.identities[attribute.node] = index
    exporter.node_of[index] = node
    return node


@kernel
def _uniqued(exporter: Exporter, index: int) -> int:
    attribute, reach = exporter.attributes.rows[index], exporter.reach
    reached = reach.nodes[attribute.node]
    content, newest = content_of(reach, reached, exporter.operands, attribute.operands_begin)
    return first_with(exporter.attributes, content, newest, index)


@kernel
def _names_itself(exporter: Exporter, index: int) -> bool:
    """LLVM makes a node distinct when it becomes its own operand."""
    attribute, steps = exporter.attributes.rows[index], exporter.reach.rules.steps
    for place in range(attribute.operands_begin, attribute.operands_end):
        is_itself = exporter.operands[place] == index
        if is_itself and steps[_edge(exporter, attribute, place).step].action != Action.FOLLOW_LIST:
            return True
    return False


@kernel
def spread_used(exporter: Exporter) -> None:
    """Marks all that the used nodes reach, and replaces the temporaries there.

    Most operands are older, so this is one sweep, with a queue for those that it has passed.
    """
    is_used, operands, queue = exporter.is_used, exporter.operands, exporter.queue
    for swept in range(len(is_used) - 1, -1, -1):
        user = swept if is_used[swept] else NONE
        while user != NONE:
            attribute = exporter.attributes.rows[user]
            for place in range(attribute.operands_begin, attribute.operands_end):
                if operands[place] != NONE:
                    operands[place] = node = exporter.node_of[operands[place]]
                    if (node > swept) & (is_used[node] == 0):
                        queue.append(node)
                    is_used[node] = True
            user = queue.pop() if len(queue) > 0 else NONE


@kernel
def find_unresolved(exporter: Exporter) -> int:
    """A used node on a cycle that has no distinct node, or NONE."""
    stack, marks = exporter.stack, exporter.marks
    marks.assign(len(exporter.is_used), _Mark.UNSEEN)
    for index in range(len(exporter.uniqued_definitions)):
        node = exporter.uniqued_definitions[index]
        if exporter.is_used[node] and marks[node] == _Mark.UNSEEN:
            _enter(exporter, node)
        while len(stack) > 0:
            frame = stack.last()
            if frame.operand == exporter.attributes.rows[frame.attribute].operands_end:
                marks[frame.attribute] = _Mark.LEFT
                stack.drop()
                continue
            node = exporter.operands[frame.operand]
            frame.operand += 1
            if node == NONE or exporter.is_distinct[node] or marks[node] == _Mark.LEFT:
                continue
            if marks[node] == _Mark.ON_PATH:
                stack.clear()
                return node
            _enter(exporter, node)
    return NONE


@inlined
def _enter(exporter: Exporter, node: int) -> None:
    exporter.marks[node] = _Mark.ON_PATH
    frame = exporter.stack.push()
    frame.attribute = node
    frame.operand = exporter.attributes.rows[node].operands_begin
