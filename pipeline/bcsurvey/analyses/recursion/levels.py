"""Ranks edges by how far they lie from a type's own data.

Nearly every struct is on some cycle, so cycles are told apart by the highest level they need.
"""

from enum import IntEnum

import numpy as np

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind, TypeKind
from bcsurvey.kernels import U8, Vector, kernel


class Level(IntEnum):
    DATA = 0
    SIGNATURE = 1
    TEMPLATE = 2
    LOCAL_SCOPE = 3
    MEMBERSHIP = 4  # And every edge not named below.
    COMPILE_UNIT = 5


_LEVEL_OF = np.full((max(Kind) + 1, len(Field)), Level.MEMBERSHIP, np.int8)
# A list is entered by its owner's field, so its own edges need no level.
_LEVEL_OF[Kind.TUPLE] = Level.DATA
_LEVEL_OF[:, Field.BASE_TYPE] = _LEVEL_OF[Kind.COMPOSITE_TYPE, Field.ELEMENTS] = Level.DATA
_LEVEL_OF[Kind.SUBPROGRAM, Field.TYPE] = _LEVEL_OF[Kind.SUBROUTINE_TYPE] = Level.SIGNATURE
_LEVEL_OF[:, [Field.TEMPLATE_PARAMS, Field.VTABLE_HOLDER, Field.CONTAINING_TYPE]] = Level.TEMPLATE
_LEVEL_OF[[Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_VALUE_PARAMETER]] = Level.TEMPLATE
_LEVEL_OF[Kind.COMPILE_UNIT] = Level.COMPILE_UNIT

_BLOCKS = (Kind.LEXICAL_BLOCK, Kind.LEXICAL_BLOCK_FILE)
_LEVEL_OF[[Kind.COMPOSITE_TYPE, Kind.DERIVED_TYPE, *_BLOCKS], Field.SCOPE] = Level.LOCAL_SCOPE
# A `scope` that leads to one of these is a level higher: MEMBERSHIP.
_IS_NOT_LOCAL = ~np.isin(np.arange(max(Kind) + 1), [Kind.SUBPROGRAM, *_BLOCKS])


@kernel
def rank_metadata_edges(batch: Batch, levels: Vector[U8], begin: int, end: int) -> None:
    offsets = batch.metadata_graph.offsets
    for edge in range(offsets[begin], offsets[end]):
        source = batch.metadata[batch.edge_sources[edge]].kind
        level = _LEVEL_OF[source, batch.edge_fields[edge]]
        if level == Level.LOCAL_SCOPE:
            level += _IS_NOT_LOCAL[batch.metadata[batch.metadata_graph.targets[edge]].kind]
        levels[edge] = level


@kernel
def rank_type_edges(batch: Batch, levels: Vector[U8], begin: int, end: int) -> None:
    offsets = batch.type_graph.offsets
    for edge in range(offsets[begin], offsets[end]):
        is_function = batch.types[batch.type_edge_sources[edge]].kind == TypeKind.FUNCTION
        levels[edge] = Level.SIGNATURE if is_function else Level.DATA
