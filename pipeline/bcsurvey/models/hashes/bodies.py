"""Hashes the code of functions and of modules.

What counts is the signature, each instruction with its types, flags and operands, the control
flow, and the attributes of parameters and results. What does not: the function's own name and
linkage, local names, metadata, and function attributes, which mostly record compiler options.
"""

from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT
from bcsurvey.bitcode.batch import Global, Module
from bcsurvey.bitcode.ir_access import has_body
from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import I64, NONE, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import mix
from bcsurvey.models.attribute_lists import ListSums, sum_by_list, sum_of
from bcsurvey.models.hashes.ir_types import hash_of_type
from bcsurvey.models.hashes.values import (
    ValueHashes,
    begin_values,
    counts_by_content,
    hash_of_global,
    hash_of_text,
    hash_of_value,
    hash_values,
)

_ITSELF = 1  # What a function's own address counts as.
_AHEAD = 64  # Instructions.
_SPREAD = 0x2545F4914F6CDD1D  # Odd, and keeps a place from standing for a small operand.


class BodyHashes(Struct):
    values: ValueHashes
    of_global: Vector[I64]  # 0 unless it is a function with a body.
    of_module: Vector[I64]  # Of its definitions with their names, in any order; 0 without any.

    attributes: ListSums
    bundle: int  # The next.


@kernel
def begin_bodies(hashes: BodyHashes) -> None:
    """Once for a batch."""
    begin_values(hashes.values)
    _hash_attributes(hashes)
    hashes.of_global.assign(len(hashes.values.batch.globals), 0)


@kernel
def hash_bodies(hashes: BodyHashes, module: Module) -> None:
    """For each module in turn."""
    hash_values(hashes.values, module)
    hashes.bundle = module.bundles_begin
    for place in range(module.globals_begin, module.globals_end):
        row = hashes.values.batch.globals[place]
        is_known = module.unknown_records == 0  # Or else its operands are not.
        if is_known and has_body(row):
            hashes.of_global[place] = _function_hash(hashes, place)
    hashes.of_module.append(_module_hash(hashes, module))


@kernel
def _hash_attributes(hashes: BodyHashes) -> None:
    """Sums, since the order of attributes says nothing."""
    values, batch = hashes.values, hashes.values.batch
    for index in range(len(batch.attribute_groups)):
        group, total = batch.attribute_groups[index], 0
        end = 0 if group.slot == FUNCTION_SLOT else group.attributes_end
        for place in range(group.attributes_begin, end):
            row = batch.attributes[place]
            state = mix(mix(0, group.slot << 8 | row.kind), row.value)
            state = mix(mix(state, hash_of_text(values, row.key)), hash_of_text(values, row.text))
            total += mix(state, hash_of_type(values.types, row.type))
        hashes.attributes.of_group.append(total)
    sum_by_list(hashes.attributes, batch)


@kernel
def _function_hash(hashes: BodyHashes, index: int) -> int:
    """Sums over its parts, each mixed with its place, since flat loops are the quickest."""
    values, batch = hashes.values, hashes.values.batch
    function = batch.globals[index]
    state = mix(hash_of_type(values.types, function.value_type), function.calling_convention)
    state = mix(state, sum_of(hashes.attributes, function.attributes))
    for value in (function.personality, function.prefix, function.prologue):
        state = mix(state, hash_of_value(values, value))
    if function.instructions_begin == function.instructions_end:
        return state
    first_use = batch.operations[function.instructions_begin].operands_begin
    while (
        hashes.bundle < len(batch.bundles)
        and batch.bundles[hashes.bundle].instruction < function.instructions_end
    ):
        bundle = batch.bundles[hashes.bundle]
        first_use = min(first_use, bundle.operands_begin)  # They lie ahead of their call's.
        state = mix(state, bundle.instruction - function.instructions_begin)
        state = mix(mix(state, hash_of_text(values, bundle.tag)), bundle.operands_end - first_use)
        hashes.bundle += 1
    state = mix(state, _sum_of_instructions(hashes, function, first_use))
    state = mix(state, _sum_of_operands(values, index, first_use))
    return mix(state, _sum_of_branches(batch.control_flow, function))


@inlined
def _at(place: int, part: int) -> int:
    return mix(place * _SPREAD, part)


@inlined
def _sum_of_instructions(hashes: BodyHashes, function: Global, first_use: int) -> int:
    values, total = hashes.values, 0
    for index in range(function.instructions_begin, function.instructions_end):
        values.batch.instructions.prefetch(index + _AHEAD)
        values.batch.operations.prefetch(index + _AHEAD)
        instruction, operation = values.batch.instructions[index], values.batch.operations[index]
        traits = instruction.opcode | operation.subcode << 8 | operation.flags << 16
        traits |= operation.alignment << 24 | operation.calling_convention << 32
        traits |= operation.ordering << 48 | operation.failure_ordering << 52
        traits |= operation.is_volatile << 56
        # The factor keeps the two types from standing for each other.
        state = 3 * hash_of_type(values.types, instruction.type)
        state += hash_of_type(values.types, instruction.operand_type)
        state += sum_of(hashes.attributes, operation.attributes)
        if operation.sync_scope != NONE:
            state += hash_of_text(values, operation.sync_scope)
        place = index - function.instructions_begin + (operation.operands_end - first_use << 32)
        total += _at(place, state ^ traits)
    return total


@inlined
def _sum_of_operands(values: ValueHashes, index: int, first_use: int) -> int:
    batch, function, total = values.batch, values.batch.globals[index], 0
    itself = hash_of_global(values, index)
    for use in range(first_use, batch.operations[function.instructions_end - 1].operands_end):
        operand = values.of_value[batch.uses[use] - values.values_begin]
        total += _at(use - first_use, _ITSELF if operand == itself else operand)
    return total


@inlined
def _sum_of_branches(flow: Graph, function: Global) -> int:
    first, total = flow.offsets[function.blocks_begin], 0
    for block in range(function.blocks_begin, function.blocks_end):
        total += _at(~(block - function.blocks_begin), flow.offsets[block + 1] - first)
    for edge in range(first, flow.offsets[function.blocks_end]):
        total += _at(edge - first, flow.targets[edge] - function.blocks_begin)
    return total


@kernel
def _module_hash(hashes: BodyHashes, module: Module) -> int:
    """Lists such as `llvm.used` are left out: they may name the embedded command line."""
    values, batch = hashes.values, hashes.values.batch
    total = 0
    for place in range(module.globals_begin, module.globals_end):
        row = batch.globals[place]
        if row.is_definition and not row.is_intrinsic and not counts_by_content(row):
            state = mix(values.name_hashes[place], row.linkage << 1 | row.is_constant)
            content = hashes.of_global[place] + hash_of_value(values, row.initializer)
            total += mix(state, content)
    return total + hash_of_text(values, module.inline_asm)
