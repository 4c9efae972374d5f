"""Where the chains of debug info end: a scope's subprogram, and a variable's size."""

import numpy as np

from bcsurvey.bitcode.access import kind_of, reference, scalar, scalar_at
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import I32, NONE, Struct, Vector, inlined, kernel

_UNSEEN = -2

_LONGEST_EXPRESSION = 256  # Many records may share one, so a longer one goes unchecked.
_FRAGMENT = 0x1000
_OPERATION_SIZES = np.ones(0x1008, np.int8)  # As `DIExpression::ExprOperand::getSize`.
_OPERATION_SIZES[[0x10, 0x11, 0x23, *range(0x70, 0x91), 0x94, 0x1002, 0x1003, 0x1005]] = 2
_OPERATION_SIZES[[0x92, _FRAGMENT, 0x1001, 0x1006, 0x1007]] = 3


class Chains(Struct):
    batch: Batch
    base: int  # The module's first metadata.
    ends: Vector[I32]  # By metadata, from `base`.
    path: Vector[I32]


@inlined
def start_chains(chains: Chains, begin: int, end: int) -> None:
    chains.base = begin
    chains.ends.assign(end - begin, _UNSEEN)


@inlined
def end_of(chains: Chains, node: int) -> int:
    """The subprogram of a scope, a local variable or a label; that of a location's outermost
    caller; or the first type with a size, from a type down. NONE if there is none."""
    if node == NONE:
        return NONE
    known = chains.ends[node - chains.base]
    return _follow(chains, node) if known == _UNSEEN else known


@kernel
def _follow(chains: Chains, node: int) -> int:
    chains.path.clear()
    while node != NONE and chains.ends[node - chains.base] == _UNSEEN:
        following = _next(chains.batch, node)
        # Until its end is known it has none, which is also right for a cycle.
        chains.ends[node - chains.base] = node if following == node else NONE
        chains.path.append(node)
        node = following
    end = NONE if node == NONE else chains.ends[node - chains.base]
    for index in range(len(chains.path)):
        chains.ends[chains.path[index] - chains.base] = end
    return end


@inlined
def _next(batch: Batch, node: int) -> int:
    """The node itself if it ends its chain."""
    kind = kind_of(batch, node)
    if kind == Kind.SUBPROGRAM:
        return node
    if kind == Kind.LOCATION and reference(batch, node, Field.INLINED_AT) != NONE:
        return reference(batch, node, Field.INLINED_AT)
    if kind in (Kind.LOCATION, Kind.LEXICAL_BLOCK, Kind.LEXICAL_BLOCK_FILE):
        return reference(batch, node, Field.SCOPE)
    if kind in (Kind.LOCAL_VARIABLE, Kind.LABEL):
        return reference(batch, node, Field.SCOPE)
    if scalar(batch, node, Field.SIZE) != 0:
        return node
    return reference(batch, node, Field.BASE_TYPE) if kind == Kind.DERIVED_TYPE else NONE


@kernel
def size_of(chains: Chains, variable: int) -> int:
    """In bits; 0 if it is not known."""
    batch = chains.batch
    return scalar(batch, end_of(chains, reference(batch, variable, Field.TYPE)), Field.SIZE)


@inlined
def fragment_of(batch: Batch, expression: int) -> tuple[int, int]:
    """Its offset and size, or NONE twice."""
    if kind_of(batch, expression) != Kind.EXPRESSION:
        return NONE, NONE
    position, last = 1, batch.metadata[expression].count - 3
    while position < min(last, _LONGEST_EXPRESSION):
        operation = scalar_at(batch, expression, position)
        position += _OPERATION_SIZES[operation] if 0 <= operation < len(_OPERATION_SIZES) else 1
    if position != last or scalar_at(batch, expression, last) != _FRAGMENT:
        return NONE, NONE
    return scalar_at(batch, expression, last + 1), scalar_at(batch, expression, last + 2)
