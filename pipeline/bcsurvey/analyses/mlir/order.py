"""A list of roots, in which each is named once."""

from enum import IntEnum

from bcsurvey.bitcode.access import is_node, kind_of, reference
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, inlined, kernel


class Need(IntEnum):
    NONE = 0
    TRANSLATED = 1  # For an instruction that is then folded away.
    KEPT = 2


class Order(Struct):
    nodes: Vector[I32]  # One comes again if its need rises.
    base: int
    needs: Vector[U8]  # By metadata, from `base`; for locations too.
    need: int  # That of what is added now.
    scopes: Vector[I32]  # Those of one location.
    is_export: bool


@kernel
def start_order(order: Order, begin: int, end: int) -> None:
    order.nodes.clear()
    order.base = begin
    order.needs.assign(end - begin, Need.NONE)
    order.need = Need.KEPT


@inlined
def is_kept(order: Order, node: int) -> bool:
    return node != NONE and order.needs[node - order.base] == Need.KEPT


@kernel
def add_root(order: Order, batch: Batch, node: int) -> None:
    if is_node(batch, node) and _raise_need(order, node):
        order.nodes.append(node)


@kernel
def add_location(order: Order, batch: Batch, scope: int, inlined_at: int) -> None:
    """The import goes from a location's own scope out to its callers, and the export inwards."""
    scopes = order.scopes
    scopes.clear()
    scopes.append(scope)
    while kind_of(batch, inlined_at) == Kind.LOCATION and _raise_need(order, inlined_at):
        scopes.append(reference(batch, inlined_at, Field.SCOPE))
        inlined_at = reference(batch, inlined_at, Field.INLINED_AT)
    for index in range(len(scopes)):
        add_root(order, batch, scopes[len(scopes) - 1 - index if order.is_export else index])


@inlined
def _raise_need(order: Order, node: int) -> bool:
    if order.needs[node - order.base] >= order.need:
        return False
    order.needs[node - order.base] = order.need
    return True
