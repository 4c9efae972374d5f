"""Splits each module's bits by block and by content, and names its types."""

import numpy as np

from bcsurvey.analyses.debug_size.owners import Owners, Use, find_owners, share_of
from bcsurvey.bitcode.access import file_of, name_of, reference, scalar, string_of, value_of
from bcsurvey.bitcode.batch import Module
from bcsurvey.bitcode.codes import BlockId
from bcsurvey.bitcode.kinds import Field, Kind, ValueKind
from bcsurvey.bitcode.texts import Texts, end_text
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, entry, kernel
from bcsurvey.models.hashes.debug_types import DebugHashes, is_declaration, type_hash
from bcsurvey.models.hashes.names import write_qualified_name

_BLOCKS = {block.value: block.name.lower() for block in BlockId}
_BLOCK_IDS = 32
_STRINGS = {
    Use.NAME: "names",
    Use.IDENTIFIER: "type identifiers",
    Use.LINKAGE_NAME: "linkage names",
}


def _part(kind: int, use: Use) -> tuple[str, str, bool]:
    name = Kind(kind).llvm_name
    content = _STRINGS.get(use, name) if kind == Kind.STRING else name
    return "metadata", content, kind > Kind.UNKNOWN or use != Use.UNUSED


_LOCATIONS = ("function", "debug locations", True)
_RECORDS = ("function", "debug records", True)
_RESTS = [(_BLOCKS.get(block, "unnamed"), "other", False) for block in range(NONE, _BLOCK_IDS)]
PARTS = tuple(
    dict.fromkeys(
        [*_RESTS, _LOCATIONS, _RECORDS, *(_part(kind, use) for kind in Kind for use in Use)]
    )
)
"""The block, the content, and whether it is debug info."""

PART_COUNT = len(PARTS)
_LOCATION_PART, _RECORD_PART = PARTS.index(_LOCATIONS), PARTS.index(_RECORDS)
_REST_OF_BLOCK = np.array([PARTS.index(rest) for rest in _RESTS])  # By BlockId plus one.
_PART_OF = np.zeros((max(Kind) + 1, len(Use)), np.int8)
_PART_OF[list(Kind)] = [[PARTS.index(_part(kind, use)) for use in Use] for kind in Kind]


class Description(Row):
    identifier: I32  # String.
    file: I32  # String.
    line: I64
    hash: I64


class Sizes(Struct):
    owners: Owners
    hashes: DebugHashes
    bits: Vector[I64]  # PART_COUNT for each module.
    omitted_types: Vector[I64]  # For each module.
    descriptions: Vector[Description]  # This and the next: for each of `owners.types`.
    names: Texts


@entry
def measure(sizes: Sizes) -> None:
    batch = sizes.owners.batch
    sizes.bits.assign(PART_COUNT * len(batch.modules), 0)
    end_text(sizes.names)
    for index in range(len(batch.modules)):
        find_owners(sizes.owners, index)
        _split_blocks(sizes, batch.modules[index], PART_COUNT * index)
        _split_metadata(sizes, batch.modules[index], PART_COUNT * index)
        _describe_types(sizes)


@kernel
def _describe_types(sizes: Sizes) -> None:
    """Those of the module in hand, which is still in the cache."""
    batch = sizes.owners.batch
    for index in range(len(sizes.descriptions), len(sizes.owners.types)):
        name = name_of(batch, sizes.owners.types[index].namer)
        batch.text.prefetch(batch.string_offsets[max(name, 0)])
    for index in range(len(sizes.descriptions), len(sizes.owners.types)):
        node, row = sizes.owners.types[index].node, sizes.descriptions.push()
        row.identifier = string_of(batch, reference(batch, node, Field.IDENTIFIER))
        row.file, row.line = file_of(batch, node), scalar(batch, node, Field.LINE)
        row.hash = type_hash(sizes.hashes, node)
        write_qualified_name(sizes.names, batch, sizes.owners.types[index].namer)
        end_text(sizes.names)


@kernel
def _split_blocks(sizes: Sizes, module: Module, first: int) -> None:
    for index in range(module.block_sizes_begin, module.block_sizes_end):
        size = sizes.owners.batch.block_sizes[index]
        sizes.bits[first + _REST_OF_BLOCK[size.block + 1]] += size.bits
    sizes.bits[first + _LOCATION_PART] = module.location_bits
    sizes.bits[first + _RECORD_PART] = module.record_bits
    rest = first + _REST_OF_BLOCK[BlockId.FUNCTION + 1]
    sizes.bits[rest] -= module.location_bits + module.record_bits


@kernel
def _split_metadata(sizes: Sizes, module: Module, first: int) -> None:
    batch, total, omitted = sizes.owners.batch, 0, 0
    for item in range(module.metadata_begin, module.metadata_end):
        kind, use = batch.metadata[item].kind, share_of(sizes.owners, item).use
        if kind == Kind.COMPOSITE_TYPE:
            omitted += is_declaration(batch, item) and scalar(batch, item, Field.SIZE) > 0
        elif kind == Kind.VALUE and batch.values[value_of(batch, item)].kind >= ValueKind.ARGUMENT:
            use = Use.OTHER  # Only a debug intrinsic's argument wraps a local value.
        sizes.bits[first + _PART_OF[kind, use]] += batch.metadata_bits[item]
        total += batch.metadata_bits[item]
    sizes.bits[first + _REST_OF_BLOCK[BlockId.METADATA + 1]] -= total
    sizes.omitted_types.append(omitted)
