"""Immutable attributes, interned by content. A cycle is a definition plus self references."""

from enum import IntEnum

from bcsurvey.analyses.mlir.plan import NULL_TYPE, Edge, Plan
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix


class Recursion(IntEnum):
    NONE = 0
    DEFINITION = 1
    SELF_REFERENCE = 2


class Attribute(Row):
    """Its operands are older than it is. It has one for each edge of its node, NONE for null."""

    node: I32  # The first that gave it. That is also its recursion id, if it has one.
    operands_begin: I32
    operands_end: I32
    recursion: U8
    flaw: U8  # A Problem.
    is_printed: bool


class Attributes(Struct):
    rows: Vector[Attribute]
    operands: Vector[I32]
    by_content: IntMap  # Keyed by a 64-bit hash alone: ten million collide once in 300,000 runs.


@kernel
def clear_attributes(attributes: Attributes) -> None:
    attributes.rows.clear()
    attributes.operands.clear()
    map_clear(attributes.by_content)
    attributes.rows.push().node = NULL_TYPE


@inlined
def with_operand(content: int, edge: Edge, operand: int) -> int:
    """Folds an operand, unless it is null, into the hash of a node's content."""
    if operand == NONE:
        return content
    return mix(content + (edge.position << 8 | edge.field), operand)


@inlined
def intern(
    attributes: Attributes, plan: Plan, row: int, recursion: int, operands: Vector[I32]
) -> int:
    """The attribute of a node whose edges gave the last of `operands`."""
    node = plan.nodes[row]
    edges_begin, count = node.edges_begin, node.edges_end - node.edges_begin
    begin = len(operands) - count
    content = node.shape if recursion == Recursion.NONE else mix(node.shape, ~row)
    for index in range(count):
        content = with_operand(content, plan.edges[edges_begin + index], operands[begin + index])
    found = map_setdefault(attributes.by_content, content, len(attributes.rows))
    if found == len(attributes.rows):
        attribute = attributes.rows.push()
        attribute.node = row
        attribute.recursion = recursion
        attribute.flaw = node.flaw
        attribute.operands_begin = len(attributes.operands)
        for index in range(begin, begin + count):
            attributes.operands.append(operands[index])
        attribute.operands_end = len(attributes.operands)
    return found


@kernel
def new_self_reference(attributes: Attributes, row: int) -> int:
    attribute = attributes.rows.push()
    attribute.node = row
    attribute.recursion = Recursion.SELF_REFERENCE
    return len(attributes.rows) - 1


@kernel
def spread_printed(attributes: Attributes) -> None:
    """Marks all that the marked attributes refer to. One sweep does, as operands are older."""
    for index in range(len(attributes.rows) - 1, -1, -1):
        attribute = attributes.rows[index]
        if attribute.is_printed:
            for place in range(attribute.operands_begin, attribute.operands_end):
                operand = attributes.operands[place]
                if operand != NONE:
                    attributes.rows[operand].is_printed = True
