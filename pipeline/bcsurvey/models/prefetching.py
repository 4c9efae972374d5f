"""Asks for a module's rows all at once, before they are read out of order.

A batch is larger than the processor's caches. In bulk, a line of memory comes in a small part of
the time that a kernel would wait for it.
"""

import ctypes

from bcsurvey.bitcode.batch import Batch, Metadata, Module, Type, Value
from bcsurvey.kernels import I32, U8, kernel
from bcsurvey.kernels.memory import c_type

# How many of each a line of 64 bytes holds.
_BYTES, _IDS, _NODES, _TYPES, _VALUES = (
    64 // ctypes.sizeof(c_type(element)) for element in (U8, I32, Metadata, Type, Value)
)


@kernel
def prefetch_metadata(batch: Batch, module: Module) -> None:
    for node in range(module.metadata_begin, module.metadata_end, _NODES):
        batch.metadata.prefetch(node)
    for place in range(module.operands_begin, module.operands_end, _IDS):
        batch.operands.prefetch(place)


@kernel
def prefetch_text(batch: Batch, module: Module) -> None:
    offsets = batch.string_offsets
    for string in range(module.strings_begin, module.strings_end, _IDS):
        offsets.prefetch(string)
    for place in range(offsets[module.strings_begin], offsets[module.strings_end], _BYTES):
        batch.text.prefetch(place)


@kernel
def prefetch_values(batch: Batch, module: Module) -> None:
    for value in range(module.values_begin, module.values_end, _VALUES):
        batch.values.prefetch(value)


@kernel
def prefetch_types(batch: Batch, module: Module) -> None:
    graph = batch.type_graph
    for type_id in range(module.types_begin, module.types_end, _TYPES):
        batch.types.prefetch(type_id)
        graph.offsets.prefetch(type_id)
    for edge in range(graph.offsets[module.types_begin], graph.offsets[module.types_end], _IDS):
        graph.targets.prefetch(edge)


@kernel
def prefetch_globals(batch: Batch, module: Module) -> None:
    for index in range(module.globals_begin, module.globals_end):
        batch.globals.prefetch(index)
    for index in range(module.attribute_groups_begin, module.attribute_groups_end):
        batch.attribute_groups.prefetch(index)
