"""A list of roots, in which each is named once."""

from enum import IntEnum

from bcsurvey.bitcode.access import element, is_node, kind_of
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.bitcode.layouts import FIRST_LAYOUT, POSITION_OF
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, inlined, kernel

# A location has one layout, and there are many.
_SCOPE = int(POSITION_OF[FIRST_LAYOUT[Kind.LOCATION], Field.SCOPE])
_INLINED_AT = int(POSITION_OF[FIRST_LAYOUT[Kind.LOCATION], Field.INLINED_AT])
_AHEAD = 64  # In operands. Locations are met in about the order in which they are written.


class Need(IntEnum):
    NONE = 0
    TRANSLATED = 1  # For an instruction that is then folded away.
    KEPT = 2


class Order(Struct):
    nodes: Vector[I32]  # One comes again if its need rises.
    base: int
    needs: Vector[U8]  # For NONE, and then by metadata from `base`; for locations too.
    need: int  # That of what is added now.
    scopes: Vector[I32]  # Those of one location.
    is_export: bool


@kernel
def start_order(order: Order, begin: int, end: int) -> None:
    order.nodes.clear()
    order.base = begin
    order.needs.assign(1 + end - begin, Need.NONE)
    order.needs[0] = Need.KEPT  # So that NONE is never new.
    order.need = Need.KEPT


@inlined
def is_kept(order: Order, node: int) -> bool:
    return node != NONE and _need_of(order, node) == Need.KEPT


@inlined
def add_root(order: Order, batch: Batch, node: int) -> None:
    if _raise_need(order, node) and is_node(batch, node):
        order.nodes.append(node)


@inlined
def is_new_location(order: Order, scope: int, inlined_at: int) -> bool:
    return min(_need_of(order, scope), _need_of(order, inlined_at)) < order.need


@inlined
def add_location(order: Order, batch: Batch, scope: int, inlined_at: int) -> None:
    if is_new_location(order, scope, inlined_at):
        _add_new_location(order, batch, scope, inlined_at)


@kernel
def _add_new_location(order: Order, batch: Batch, scope: int, inlined_at: int) -> None:
    """The import goes from a location's own scope out to its callers, and the export inwards."""
    scopes = order.scopes
    scopes.clear()
    while _raise_need(order, inlined_at) and kind_of(batch, inlined_at) == Kind.LOCATION:
        batch.operands.prefetch(batch.metadata[inlined_at].first + _AHEAD)
        scopes.append(scope)
        scope = element(batch, inlined_at, _SCOPE)
        inlined_at = element(batch, inlined_at, _INLINED_AT)
    scopes.append(scope)
    for index in range(len(scopes)):
        add_root(order, batch, scopes[len(scopes) - 1 - index if order.is_export else index])


@inlined
def _need_of(order: Order, node: int) -> int:
    return order.needs[max(1 + node - order.base, 0)]


@inlined
def _raise_need(order: Order, node: int) -> bool:
    if _need_of(order, node) >= order.need:
        return False
    order.needs[1 + node - order.base] = order.need
    return True
