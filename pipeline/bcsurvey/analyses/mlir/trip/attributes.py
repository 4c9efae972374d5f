"""Immutable attributes, interned by content. A cycle is a definition plus self references.

Each is filed under its newest operand, in a search tree on the bits of a hash. Most such trees are
tiny and have just been used, where one large hash table would miss the processor's cache.
"""

from enum import IntEnum

from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, Reach, ReachedNode
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import mix


class Recursion(IntEnum):
    NONE = 0
    DEFINITION = 1
    SELF_REFERENCE = 2


class Attribute(Row):
    """Its operands are older than it is. It has one for each edge of its node, NONE for null."""

    users: I32  # The root of its tree.
    node: I32  # The first that gave it. That is also its recursion id, if it has one.
    operands_begin: I32
    operands_end: I32
    recursion: U8
    flaw: U8  # A Problem.
    is_printed: bool
    # Copied from its node, which the export then seldom has to fetch.
    kind: U8
    last_round: U8
    has_identity: bool
    is_exported_distinct: bool


class _User(Row):
    """Row 0 stands for none."""

    content: I64  # Only this hash is compared: ten million collide once in 300,000 runs.
    attribute: I32
    even: I32  # The subtrees, by the next bit of the hash.
    odd: I32


class Attributes(Struct):
    rows: Vector[Attribute]
    operands: Vector[I32]
    users: Vector[_User]


@inlined
def clear_attributes(attributes: Attributes) -> None:
    attributes.rows.clear()
    attributes.operands.clear()
    attributes.users.clear()
    attributes.rows.push().node = NULL_TYPE
    attributes.users.push()


@inlined
def intern(
    attributes: Attributes, reach: Reach, row: int, recursion: int, operands: Vector[I32]
) -> int:
    """The attribute of a node whose edges gave the last of `operands`."""
    node = reach.nodes[row]
    begin = len(operands) - (node.edges_end - node.edges_begin)
    content, newest = content_of(reach, node, operands, begin)
    if recursion != Recursion.NONE:
        content = mix(content, ~row)
    found = first_with(attributes, content, newest, len(attributes.rows))
    if found == len(attributes.rows):
        attribute = _add(attributes, reach, row, recursion)
        attribute.flaw = node.flaw
        attribute.operands_begin = len(attributes.operands)
        attributes.operands.extend(operands, begin, len(operands))
        attribute.operands_end = len(attributes.operands)
    return found


@inlined
def content_of(
    reach: Reach, node: ReachedNode, operands: Vector[I32], begin: int
) -> tuple[int, int]:
    """The hash of a node that has these operands, and the newest of them."""
    content, newest = node.shape, NULL_TYPE
    for index in range(node.edges_end - node.edges_begin):
        operand, edge = operands[begin + index], reach.edges[node.edges_begin + index]
        if operand != NONE:
            content += mix(edge.position << 39 | edge.field << 31, operand)
            newest = max(newest, operand)
    return content, newest


@inlined
def first_with(attributes: Attributes, content: int, newest: int, candidate: int) -> int:
    """The attribute that `content_of` describes; `candidate` if none was so described before."""
    users = attributes.users
    parent, at, bits = 0, attributes.rows[newest].users, content
    while at != 0:
        if users[at].content == content:
            return users[at].attribute
        bits >>= 1
        parent, even, odd = at, users[at].even, users[at].odd
        at = odd if bits & 1 else even
    if parent == 0:
        attributes.rows[newest].users = len(users)
    elif bits & 1:
        users[parent].odd = len(users)
    else:
        users[parent].even = len(users)
    user = users.push()
    user.content = content
    user.attribute = candidate
    return candidate


@inlined
def _add(attributes: Attributes, reach: Reach, row: int, recursion: int) -> Attribute:
    attribute, node = attributes.rows.push(), reach.nodes[row]
    attribute.node = row
    attribute.recursion = recursion
    attribute.kind = node.kind
    attribute.last_round = node.last_round
    attribute.has_identity = node.has_identity
    attribute.is_exported_distinct = node.is_exported_distinct
    return attribute


@kernel
def new_self_reference(attributes: Attributes, reach: Reach, row: int) -> int:
    _add(attributes, reach, row, Recursion.SELF_REFERENCE)
    return len(attributes.rows) - 1


@kernel
def spread_printed(attributes: Attributes) -> int:
    """Marks all that the marked attributes refer to, and counts those references.

    One sweep does, as operands are older.
    """
    references = 0
    for index in range(len(attributes.rows) - 1, -1, -1):
        attribute = attributes.rows[index]
        if attribute.is_printed:
            for place in range(attribute.operands_begin, attribute.operands_end):
                operand = attributes.operands[place]
                if operand != NONE:
                    attributes.rows[operand].is_printed = True
                    references += 1
    return references
