"""Gives the bits of debug metadata to the types and source files that they describe.

A node with a file or a scope is an owner. Strings, lists, pointer types and the like are loose, and
go to the first node that uses them. LLVM writes uniqued nodes after their operands, so a pass over
those and then one over the distinct nodes hand everything up, with no search.
"""

from enum import IntEnum

import numpy as np

from bcsurvey.bitcode.access import element, kind_of, name_of, reference, scalar
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.dwarf import Tag
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.bitcode.layouts import LAYOUTS, WIDTH, Role
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, inlined, kernel
from bcsurvey.models.prefetching import prefetch_metadata


class Use(IntEnum):
    """What debug info uses some metadata as. Of several uses, the last in this list counts."""

    UNUSED = 0
    OTHER = 1
    NAME = 2
    IDENTIFIER = 3
    LINKAGE_NAME = 4


_NOT_FOLLOWED = (Field.SCOPE, Field.FILE, Field.UNIT, Field.INLINED_AT, Field.OPERANDS)
# For each layout, the operands that can lead to something loose, and then WIDTH.
_FOLLOWED = np.full((len(LAYOUTS), WIDTH), WIDTH, np.int8)
_USE_AT = np.zeros((len(LAYOUTS), WIDTH), np.int8)
for _row, _layout in enumerate(LAYOUTS):
    _uses = {
        position: Use.__members__.get(field.name, Use.OTHER)
        for position, (field, role) in enumerate(_layout.operands)
        if field is not None and field not in _NOT_FOLLOWED and role >= Role.REFERENCE
    }
    _FOLLOWED[_row, : len(_uses)] = list(_uses)
    _USE_AT[_row, list(_uses)] = list(_uses.values())


class DebugType(Row):
    node: I32
    namer: I32  # The node itself, or the typedef of one that has no name.
    module: I32
    bits: I64


class Share(Row):
    """What is known of one metadata id."""

    loose_bits: I64  # Its own and those that it took, from its turn until another takes them.
    type_row: I32  # In `types`, plus one.
    file_row: I32  # In `files`, plus one.
    use: U8  # Use


class DebugFile(Row):
    name: I32  # String.
    module: I32
    bits: I64
    type_bits: I64


class Owners(Struct):
    batch: Batch
    definitions: Vector[I32]
    types: Vector[DebugType]  # One for each definition.
    files: Vector[DebugFile]

    shares: Vector[Share]  # The current module's, after one for NONE.
    module: int
    first: int  # The module's first metadata id.


@inlined
def share_of(owners: Owners, item: int) -> Share:
    return owners.shares[max(item - owners.first + 1, 0)]


@kernel
def find_owners(owners: Owners, module: int) -> None:
    batch, row = owners.batch, owners.batch.modules[module]
    owners.module, owners.first = module, row.metadata_begin
    prefetch_metadata(batch, row)
    _start(owners, row)
    for is_distinct in (False, True):
        for node in range(row.metadata_begin, row.metadata_end):
            kind = batch.metadata[node].kind
            if batch.metadata[node].is_distinct != is_distinct or kind < Kind.TUPLE:
                continue
            bits = batch.metadata_bits[node]
            if kind == Kind.TUPLE:
                share_of(owners, node).loose_bits = bits + _take_elements(owners, node)
            else:
                _settle(owners, node, bits + _take_operands(owners, node))


@inlined
def _start(owners: Owners, module: Module) -> None:
    owners.shares.clear()
    owners.shares.push()
    for item in range(module.metadata_begin, module.metadata_end):
        is_leaf = owners.batch.metadata[item].kind < Kind.TUPLE
        owners.shares.push().loose_bits = owners.batch.metadata_bits[item] * is_leaf
    while len(owners.types) < len(owners.definitions):
        node = owners.definitions[len(owners.types)]
        if node >= module.metadata_end:
            break
        row = owners.types.push()
        row.node, row.namer, row.module = node, node, owners.module
        share_of(owners, node).type_row = len(owners.types)


@inlined
def _take_elements(owners: Owners, node: int) -> int:
    """Only debug nodes, since the tuple may be TBAA's or a loop's."""
    bits = 0
    for index in range(owners.batch.metadata[node].count):
        item = element(owners.batch, node, index)
        if kind_of(owners.batch, item) > Kind.UNKNOWN:
            bits += _take(share_of(owners, item))
    return bits


@inlined
def _take_operands(owners: Owners, node: int) -> int:
    row, index, bits = owners.batch.metadata[node], 0, 0
    while _FOLLOWED[row.layout, index] < min(row.count, WIDTH):
        position = int(_FOLLOWED[row.layout, index])
        item = element(owners.batch, node, position)
        if item != NONE:
            share = share_of(owners, item)
            share.use = max(share.use, _USE_AT[row.layout, position])
            bits += _take(share)
        index += 1
    return bits


@inlined
def _take(share: Share) -> int:
    bits, share.loose_bits = share.loose_bits, 0
    return bits


@inlined
def _settle(owners: Owners, node: int, bits: int) -> None:
    """Gives an owner's bits to its file and its type, and leaves any other node's loose."""
    batch, share = owners.batch, share_of(owners, node)
    file, scope = reference(batch, node, Field.FILE), reference(batch, node, Field.SCOPE)
    if file == NONE and scope == NONE and not share.type_row:
        share.loose_bits = bits
        return
    type_row = share.type_row or _enclosing_type(owners, node, scope)
    if type_row:
        owners.types[type_row - 1].bits += bits
        file = reference(batch, owners.types[type_row - 1].node, Field.FILE)
    if file != NONE:
        row = _file_row(owners, file)
        row.bits += bits
        row.type_bits += bits if type_row else 0
    if batch.metadata[node].kind == Kind.DERIVED_TYPE:
        _lend_name(owners, node)


@inlined
def _enclosing_type(owners: Owners, node: int, scope: int) -> int:
    """A method's declaration is part of its class, and its definition is not."""
    batch = owners.batch
    if batch.metadata[node].kind == Kind.SUBPROGRAM and batch.metadata[node].is_distinct:
        return 0
    type_row = share_of(owners, scope).type_row
    if not type_row and scalar(batch, scope, Field.TAG) == Tag.VARIANT_PART:
        return share_of(owners, reference(batch, scope, Field.SCOPE)).type_row
    return type_row


@inlined
def _file_row(owners: Owners, file: int) -> DebugFile:
    share = share_of(owners, file)
    if not share.file_row:
        row = owners.files.push()
        row.name, row.module = name_of(owners.batch, file), owners.module
        share.file_row = len(owners.files)
    return owners.files[share.file_row - 1]


@inlined
def _lend_name(owners: Owners, node: int) -> None:
    batch = owners.batch
    if scalar(batch, node, Field.TAG) == Tag.TYPEDEF:
        type_row = share_of(owners, reference(batch, node, Field.BASE_TYPE)).type_row
        if type_row and name_of(batch, owners.types[type_row - 1].namer) == NONE:
            owners.types[type_row - 1].namer = node
