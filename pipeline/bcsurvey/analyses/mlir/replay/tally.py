"""Counts what a replay made, by module and by kind."""

from bcsurvey.analyses.mlir.rules.recipes import is_among
from bcsurvey.analyses.mlir.trip.attributes import Recursion
from bcsurvey.analyses.mlir.trip.exporter import Exporter
from bcsurvey.analyses.mlir.trip.reach import NULL_TYPE, Reach
from bcsurvey.bitcode.access import string_of
from bcsurvey.bitcode.batch import Module
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.bitcode.layouts import IS_REBUILT
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, inlined, kernel

KINDS = max(Kind) + 1


class Totals(Row):
    recursive_definitions: I64
    self_references: I64
    references: I64
    string_bytes: I64
    steps: I64
    depth: I64
    debug_nodes: I64
    is_rebuilt: bool  # Its debug info is so old that LLVM adds to it, which is not replayed.


class KindCounts(Row):
    input_nodes: I32
    reached_nodes: I32
    attributes: I32
    exported_nodes: I32


class Tally(Struct):
    totals: Vector[Totals]  # By module replayed.
    kinds: Vector[KindCounts]  # `KINDS` for each.


@inlined
def counts_of(tally: Tally, kind: int) -> KindCounts:
    """Those of the module in hand."""
    return tally.kinds[len(tally.kinds) - KINDS + kind]


@kernel
def count_input(tally: Tally, reach: Reach, module: Module) -> None:
    """Adds the rows of a module."""
    batch, totals, is_rebuilt = reach.batch, tally.totals.push(), False
    for _ in range(KINDS):
        tally.kinds.push()
    for item in range(module.metadata_begin, module.metadata_end):
        counts_of(tally, batch.metadata[item].kind).input_nodes += 1
        # The replay jumps about in the operands, which is quicker once they are in the cache.
        batch.operands.prefetch(batch.metadata[item].first)
        is_rebuilt |= bool(IS_REBUILT[batch.metadata[item].layout])
    totals.is_rebuilt = is_rebuilt
    for kind in range(KINDS):
        is_debug = is_among(reach.rules.debug_kinds, kind)
        totals.debug_nodes += counts_of(tally, kind).input_nodes * is_debug


@kernel
def count_output(tally: Tally, reach: Reach, exporter: Exporter, copies: Vector[I32]) -> None:
    """Also counts the `copies` of each node."""
    totals, rows = tally.totals.last(), exporter.attributes.rows
    copies.assign(len(reach.nodes), 0)
    for index in range(len(rows)):
        attribute = rows[index]
        is_printed, recursion = attribute.uses > 0, attribute.recursion
        counts_of(tally, attribute.kind).exported_nodes += exporter.is_used[index]
        counts_of(tally, attribute.kind).attributes += is_printed
        totals.recursive_definitions += is_printed & (recursion == Recursion.DEFINITION)
        totals.self_references += is_printed & (recursion == Recursion.SELF_REFERENCE)
        copies[attribute.node] += is_printed & (recursion != Recursion.SELF_REFERENCE)
    for row in range(NULL_TYPE + 1, len(reach.nodes)):
        counts_of(tally, reach.nodes[row].kind).reached_nodes += 1
    offsets = reach.batch.string_offsets
    for index in range(len(reach.texts)):
        string = string_of(reach.batch, reach.texts[index].metadata)
        if string != NONE:
            size = offsets[string + 1] - offsets[string]
            totals.string_bytes += copies[reach.texts[index].node] * size
