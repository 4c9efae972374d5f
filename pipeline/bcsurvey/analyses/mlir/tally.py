"""Counts what a replay made, by module and by kind."""

from bcsurvey.analyses.mlir.attributes import Recursion
from bcsurvey.analyses.mlir.exporter import Exporter, Mark
from bcsurvey.analyses.mlir.plan import Plan
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, inlined, kernel

KINDS = max(Kind) + 1


class Totals(Row):
    problems: I64  # A set.
    recursive_definitions: I64
    self_references: I64
    references: I64
    string_bytes: I64
    steps: I64
    depth: I64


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
def count_input(tally: Tally, batch: Batch, module: Module) -> None:
    """Adds the rows of a module."""
    tally.totals.push()
    for _ in range(KINDS):
        tally.kinds.push()
    for item in range(module.metadata_begin, module.metadata_end):
        counts_of(tally, batch.metadata[item].kind).input_nodes += 1


@kernel
def count_output(tally: Tally, plan: Plan, exporter: Exporter, copies: Vector[I32]) -> None:
    """Also counts the `copies` of each node."""
    totals, attributes = tally.totals.last(), exporter.attributes
    copies.assign(len(plan.nodes), 0)
    for index in range(len(attributes.rows)):
        attribute = attributes.rows[index]
        counts = counts_of(tally, plan.nodes[attribute.node].kind)
        counts.exported_nodes += exporter.marks[index] == Mark.USED
        if not attribute.is_printed:
            continue
        counts.attributes += 1
        totals.recursive_definitions += attribute.recursion == Recursion.DEFINITION
        totals.self_references += attribute.recursion == Recursion.SELF_REFERENCE
        copies[attribute.node] += attribute.recursion != Recursion.SELF_REFERENCE
        for place in range(attribute.operands_begin, attribute.operands_end):
            totals.references += attributes.operands[place] != NONE
    for row in range(len(plan.nodes)):
        node = plan.nodes[row]
        if node.is_read:
            counts_of(tally, node.kind).reached_nodes += 1
            totals.string_bytes += copies[row] * node.string_bytes
