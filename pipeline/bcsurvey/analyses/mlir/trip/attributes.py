"""Immutable attributes, interned by content. A cycle is a definition plus self references.

Each is filed under its newest operand, in a search tree on the bits of a hash. Most such trees are
tiny and have just been used, where one large hash table would miss the processor's cache.
"""

from enum import IntEnum

from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, FollowedEdge, Reach, ReachedNode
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
    uses: I32  # It is printed if it has any.
    recursion: U8
    flaw: U8  # A Problem.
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
def operand_hash(edge: FollowedEdge, operand: int) -> int:
    return mix(edge.position << 39 | edge.field << 31, operand)


@inlined
def content_of(
    reach: Reach, node: ReachedNode, operands: Vector[I32], begin: int
) -> tuple[int, int]:
    """The hash of a node that has these operands, and the newest of them."""
    content, newest = node.shape, NULL_TYPE
    for index in range(node.edges_end - node.edges_begin):
        operand = operands[begin + index]
        if operand != NONE:
            content += operand_hash(reach.edges[node.edges_begin + index], operand)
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
def add_attribute(attributes: Attributes, reach: Reach, row: int, recursion: int) -> Attribute:
    attribute, node = attributes.rows.push(), reach.nodes[row]
    attribute.node = row
    attribute.recursion = recursion
    attribute.kind = node.kind
    attribute.last_round = node.last_round
    attribute.has_identity = node.has_identity
    attribute.is_exported_distinct = node.is_exported_distinct
    return attribute


@kernel
def count_uses(attributes: Attributes) -> int:
    """Adds to `uses` those by printed attributes, and gives their number.

    Nearly all are printed, so it counts every use and takes back the rest, the newest first.
    """
    rows, operands, references = attributes.rows, attributes.operands, 0
    for place in range(len(operands)):
        references += _add_use(rows, operands[place], 1)
    for index in range(len(rows) - 1, -1, -1):
        if rows[index].uses == 0:
            for place in range(rows[index].operands_begin, rows[index].operands_end):
                references += _add_use(rows, operands[place], -1)
    return references


@inlined
def _add_use(rows: Vector[Attribute], operand: int, count: int) -> int:
    if operand == NONE:
        return 0
    rows[operand].uses += count
    return count
