"""`DebugTranslation::translate`: attributes back to metadata nodes.

An attribute is exported at most once, so a node goes by the id of the attribute that made it.
While a recursive definition is open, that id is its temporary node. If the real node turns out
to exist already, `node_of` leads every use of the temporary to that one; otherwise the real node
takes the temporary's id. Nothing here depends on which kind or field closes the cycle.
"""

from enum import IntEnum

from bcsurvey.analyses.mlir.attributes import Attributes, Recursion, first_with
from bcsurvey.analyses.mlir.plan import NULL_TYPE, Plan
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, inlined, kernel

_NEEDS_FRAME = -2


class Mark(IntEnum):
    UNUSED = 0
    QUEUED = 1
    ON_PATH = 2
    USED = 3


class _Frame(Row):
    attribute: I32
    operand: I32
    round: U8
    has_changed: bool  # Some operand has become a node with another id.


class Exporter(Struct):
    plan: Plan
    attributes: Attributes
    node_of: Vector[I32]  # By attribute; NONE until it is exported.
    operands: Vector[I32]  # Nodes or temporaries, in step with the attributes' operands.
    temporaries: Vector[I32]  # By recursion id, while it is open.
    identities: Vector[I32]  # By planned node: the one node that all its copies become.
    stack: Vector[_Frame]
    is_distinct: Vector[U8]  # By node,
    marks: Vector[U8]  # and likewise.
    queue: Vector[I32]
    unbound: int  # A self reference that was met outside its definition, or NONE.
    unresolved: int  # A node on a cycle of uniqued nodes, or NONE.


@kernel
def start_export(exporter: Exporter) -> None:
    attributes, nodes = len(exporter.attributes.rows), len(exporter.plan.nodes)
    exporter.node_of.assign(attributes, NONE)
    exporter.node_of[NULL_TYPE] = NULL_TYPE
    exporter.is_distinct.assign(attributes, False)
    exporter.marks.assign(attributes, Mark.UNUSED)
    exporter.operands.clear()
    exporter.operands.extend(exporter.attributes.operands, 0, len(exporter.attributes.operands))
    exporter.temporaries.assign(nodes, NONE)
    exporter.identities.assign(nodes, NONE)
    exporter.unbound = exporter.unresolved = NONE


@kernel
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
    if exporter.identities[attribute.node] != NONE:
        exporter.node_of[index] = exporter.identities[attribute.node]
        return exporter.node_of[index]
    return _NEEDS_FRAME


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
    attributes, plan = exporter.attributes, exporter.plan
    attribute = attributes.rows[frame.attribute]
    planned = plan.nodes[attribute.node]
    shift, end = planned.edges_begin - attribute.operands_begin, attribute.operands_end
    while True:
        for place in range(frame.operand, end):
            operand = attributes.operands[place]
            if operand != NONE and plan.edges[shift + place].export_round == frame.round:
                node = _look_up(exporter, operand)
                if node == _NEEDS_FRAME:
                    frame.operand = place
                    return operand
                _put(exporter, frame, place, node)
        # MLIR looks once more, after the first round, whether that has exported a copy of it.
        if frame.round == 0 and exporter.identities[attribute.node] != NONE:
            exporter.node_of[frame.attribute] = exporter.identities[attribute.node]
            return NONE
        if frame.round == planned.last_round:
            return NONE
        frame.round += 1
        frame.operand = attribute.operands_begin


@inlined
def _put(exporter: Exporter, frame: _Frame, place: int, node: int) -> None:
    frame.has_changed |= exporter.operands[place] != node
    exporter.operands[place] = node


@inlined
def _finish(exporter: Exporter) -> int:
    index, has_changed = exporter.stack.last().attribute, exporter.stack.last().has_changed
    exporter.stack.drop()
    attribute = exporter.attributes.rows[index]
    planned = exporter.plan.nodes[attribute.node]
    is_definition = attribute.recursion == Recursion.DEFINITION
    if is_definition:
        exporter.temporaries[attribute.node] = NONE
    if exporter.node_of[index] != NONE:
        return exporter.node_of[index]
    node = index
    is_distinct = planned.is_exported_distinct or (is_definition and _names_itself(exporter, index))
    exporter.is_distinct[index] = is_distinct
    # If it is just as it was imported, interning has made it unique already.
    if (has_changed or is_definition) and not is_distinct:
        node = first_with(
            exporter.attributes,
            exporter.plan,
            planned,
            planned.shape,
            exporter.operands,
            attribute.operands_begin,
            index,
        )
        exporter.node_of[node] = node
    elif planned.has_identity and exporter.identities[attribute.node] == NONE:
        exporter.identities[attribute.node] = index
    exporter.node_of[index] = node
    return node


@inlined
def _names_itself(exporter: Exporter, index: int) -> bool:
    """LLVM makes a node distinct when it becomes its own operand."""
    attribute, plan = exporter.attributes.rows[index], exporter.plan
    shift = plan.nodes[attribute.node].edges_begin - attribute.operands_begin
    for place in range(attribute.operands_begin, attribute.operands_end):
        if exporter.operands[place] == index and not plan.edges[shift + place].is_in_list:
            return True
    return False


@kernel
def use_node(exporter: Exporter, root: int) -> None:
    """Puts a node in the module, with all that it reaches, and replaces the temporaries there.

    It also looks for unresolved cycles. A distinct node is resolved, so it starts a new path.
    """
    stack, marks, rows = exporter.stack, exporter.marks, exporter.attributes.rows
    if root != NONE and marks[root] == Mark.UNUSED:
        exporter.queue.append(root)
    while len(exporter.queue) > 0 or len(stack) > 0:
        if len(stack) == 0:
            _enter(exporter, exporter.queue.pop())
        frame = stack.last()
        if frame.operand == rows[frame.attribute].operands_end:
            marks[frame.attribute] = Mark.USED
            stack.drop()
            continue
        frame.operand += 1
        if exporter.operands[frame.operand - 1] == NONE:
            continue
        node = exporter.node_of[exporter.operands[frame.operand - 1]]
        exporter.operands[frame.operand - 1] = node
        if marks[node] == Mark.USED:
            continue
        if not exporter.is_distinct[node]:
            if marks[node] == Mark.ON_PATH:
                exporter.unresolved = node
            else:
                _enter(exporter, node)
        elif marks[node] == Mark.UNUSED:
            marks[node] = Mark.QUEUED
            exporter.queue.append(node)


@inlined
def _enter(exporter: Exporter, node: int) -> None:
    exporter.marks[node] = Mark.ON_PATH
    frame = exporter.stack.push()
    frame.attribute = node
    frame.operand = exporter.attributes.rows[node].operands_begin
