"""Immutable attributes, interned by content. A cycle is a definition plus self references."""

from enum import IntEnum

from bcsurvey.analyses.mlir.plan import NULL_TYPE, Node, Plan
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_setdefault, mix

_FEWEST_SLOTS = 256


class Recursion(IntEnum):
    NONE = 0
    DEFINITION = 1
    SELF_REFERENCE = 2


class Attribute(Row):
    """Its operands are older than it is. It has one for each edge of its node, NONE for null."""

    first_user_content: I64
    first_user: I32  # NULL_TYPE until there is one.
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
def clear_attributes(attributes: Attributes, expected: int) -> None:
    attributes.rows.clear()
    attributes.operands.clear()
    # A map as large as the last module needed would miss the processor's cache for a small one.
    slots = attributes.by_content.slots
    while len(slots) > max(2 * expected, _FEWEST_SLOTS):
        slots.resize(len(slots) // 2)
    map_clear(attributes.by_content)
    attributes.rows.push().node = NULL_TYPE


@inlined
def intern(
    attributes: Attributes, plan: Plan, row: int, recursion: int, operands: Vector[I32]
) -> int:
    """The attribute of a node whose edges gave the last of `operands`."""
    node = plan.nodes[row]
    begin = len(operands) - (node.edges_end - node.edges_begin)
    shape = node.shape if recursion == Recursion.NONE else mix(node.shape, ~row)
    found = first_with(attributes, plan, node, shape, operands, begin, len(attributes.rows))
    if found == len(attributes.rows):
        attribute = attributes.rows.push()
        attribute.node = row
        attribute.recursion = recursion
        attribute.flaw = node.flaw
        attribute.operands_begin = len(attributes.operands)
        for index in range(begin, len(operands)):
            attributes.operands.append(operands[index])
        attribute.operands_end = len(attributes.operands)
    return found


@inlined
def first_with(
    attributes: Attributes,
    plan: Plan,
    node: Node,
    shape: int,
    operands: Vector[I32],
    begin: int,
    candidate: int,
) -> int:
    """The attribute that has this shape and these operands; `candidate` if none had so far.

    Most are the first user of their newest operand. Those are noted in that operand's row, which
    is still in the processor's cache, and stay out of the map.
    """
    content, newest = shape, NONE
    for index in range(node.edges_end - node.edges_begin):
        operand, edge = operands[begin + index], plan.edges[node.edges_begin + index]
        if operand != NONE:
            content = mix(content + (edge.position << 8 | edge.field), operand)
            newest = max(newest, operand)
    if newest != NONE:
        used = attributes.rows[newest]
        if used.first_user == NULL_TYPE:
            used.first_user = candidate
            used.first_user_content = content
        if used.first_user_content == content:
            return used.first_user
    return map_setdefault(attributes.by_content, content, candidate)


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
