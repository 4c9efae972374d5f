"""Asks for a module's rows all at once, before they are read out of order.

A batch is larger than the processor's caches. In bulk, a line of memory comes in a small part of
the time that a kernel would wait for it.
"""

from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import inlined, kernel


@kernel
def prefetch_metadata(batch: Batch, module: Module) -> None:
    batch.metadata.prefetch_range(module.metadata_begin, module.metadata_end)
    batch.operands.prefetch_range(module.operands_begin, module.operands_end)


@kernel
def prefetch_text(batch: Batch, module: Module) -> None:
    offsets = batch.string_offsets
    offsets.prefetch_range(module.strings_begin, module.strings_end)
    batch.text.prefetch_range(offsets[module.strings_begin], offsets[module.strings_end])


@kernel
def prefetch_values(batch: Batch, module: Module) -> None:
    batch.values.prefetch_range(module.values_begin, module.values_end)


@kernel
def prefetch_types(batch: Batch, module: Module) -> None:
    batch.types.prefetch_range(module.types_begin, module.types_end)
    prefetch_edges(batch.type_graph, module.types_begin, module.types_end)


@inlined
def prefetch_edges(graph: Graph, begin: int, end: int) -> None:
    graph.offsets.prefetch_range(begin, end)
    graph.targets.prefetch_range(graph.offsets[begin], graph.offsets[end])


@kernel
def prefetch_globals(batch: Batch, module: Module) -> None:
    batch.globals.prefetch_range(module.globals_begin, module.globals_end)
    groups = batch.attribute_groups
    groups.prefetch_range(module.attribute_groups_begin, module.attribute_groups_end)
