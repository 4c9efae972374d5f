"""Hashes the code of functions and of modules.

What counts is the signature, each instruction with its types, flags and operands, the control
flow, and the attributes of parameters and results. What does not: the function's own name and
linkage, local names, metadata, and function attributes, which mostly record compiler options.
"""

from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT
from bcsurvey.bitcode.batch import Global, Module
from bcsurvey.bitcode.kinds import GlobalKind, ValueKind
from bcsurvey.kernels import I64, NONE, Struct, Vector, entry, inlined, kernel
from bcsurvey.kernels.hashing import mix
from bcsurvey.models.hashes.values import (
    ValueHashes,
    counts_by_content,
    hash_of_text,
    hash_of_type,
    hash_of_value,
    hash_values,
)

_ITSELF = 1  # What a function's own address counts as.


class BodyHashes(Struct):
    values: ValueHashes
    of_global: Vector[I64]  # 0 unless it is a function with a body.
    of_module: Vector[I64]  # Of its definitions with their names, in any order; 0 without any.

    of_group: Vector[I64]
    of_list: Vector[I64]  # By attribute list plus one.
    function: int
    bundle: int  # The next.


@entry
def hash_bodies(hashes: BodyHashes) -> None:
    batch = hashes.values.batch
    hash_values(hashes.values)
    _hash_attributes(hashes)
    hashes.of_global.assign(len(batch.globals), 0)
    for index in range(len(batch.modules)):
        module = batch.modules[index]
        hashes.bundle = module.bundles_begin
        for place in range(module.globals_begin, module.globals_end):
            row = batch.globals[place]
            if row.kind == GlobalKind.FUNCTION and row.is_definition:
                hashes.function = place
                hashes.of_global[place] = _function_hash(hashes, row)
        hashes.of_module.append(_module_hash(hashes, module))


@kernel
def _hash_attributes(hashes: BodyHashes) -> None:
    """Sums, since the order of attributes says nothing."""
    values, batch = hashes.values, hashes.values.batch
    hashes.of_group.assign(len(batch.attribute_groups), 0)
    for index in range(len(batch.attribute_groups)):
        group = batch.attribute_groups[index]
        if group.slot == FUNCTION_SLOT:
            continue
        for place in range(group.attributes_begin, group.attributes_end):
            row = batch.attributes[place]
            state = mix(mix(0, group.slot << 8 | row.kind), row.value)
            state = mix(mix(state, hash_of_text(values, row.key)), hash_of_text(values, row.text))
            hashes.of_group[index] += mix(state, hash_of_type(values, row.type))
    lists = batch.attribute_lists
    hashes.of_list.assign(max(len(lists.offsets), 1), 0)
    for index in range(1, len(lists.offsets)):
        for edge in range(lists.offsets[index - 1], lists.offsets[index]):
            hashes.of_list[index] += hashes.of_group[lists.targets[edge]]


@kernel
def _function_hash(hashes: BodyHashes, function: Global) -> int:
    values, batch = hashes.values, hashes.values.batch
    state = mix(hash_of_type(values, function.value_type), function.calling_convention)
    state = mix(state, hashes.of_list[function.attributes + 1])
    for value in (function.personality, function.prefix, function.prologue):
        state = mix(state, hash_of_value(values, value))
    flow = batch.control_flow
    for block in range(function.blocks_begin, function.blocks_end):
        row = batch.blocks[block]
        for instruction in range(row.instructions_begin, row.instructions_end):
            state = mix(state, _instruction_hash(hashes, function, instruction))
        for edge in range(flow.offsets[block], flow.offsets[block + 1]):
            state = mix(state, flow.targets[edge] - function.blocks_begin)
    while (
        hashes.bundle < len(batch.bundles)
        and batch.bundles[hashes.bundle].instruction < function.instructions_end
    ):
        bundle = batch.bundles[hashes.bundle]
        state = mix(state, bundle.instruction - function.instructions_begin)
        state = mix(state, hash_of_text(values, bundle.tag))
        state = _with_operands(hashes, function, state, bundle.operands_begin, bundle.operands_end)
        hashes.bundle += 1
    return state


@inlined
def _instruction_hash(hashes: BodyHashes, function: Global, index: int) -> int:
    values = hashes.values
    instruction, operation = values.batch.instructions[index], values.batch.operations[index]
    traits = instruction.opcode | operation.subcode << 8 | operation.flags << 16
    traits |= operation.alignment << 24 | operation.calling_convention << 32
    traits |= operation.ordering << 48 | operation.failure_ordering << 52
    # The factor keeps the two types from standing for each other.
    state = 3 * hash_of_type(values, instruction.type) + hashes.of_list[operation.attributes + 1]
    state += hash_of_type(values, instruction.operand_type)
    state = mix(state, traits | operation.is_volatile << 56)
    if operation.sync_scope != NONE:
        state = mix(state, hash_of_text(values, operation.sync_scope))
    return _with_operands(hashes, function, state, operation.operands_begin, operation.operands_end)


@inlined
def _with_operands(hashes: BodyHashes, function: Global, state: int, begin: int, end: int) -> int:
    batch = hashes.values.batch
    for use in range(begin, end):
        value = batch.uses[use]
        row, operand = batch.values[value], hashes.values.of_value[value]
        operand -= function.instructions_begin * (row.kind == ValueKind.INSTRUCTION)
        operand -= function.blocks_begin * (row.kind == ValueKind.BLOCK)
        is_itself = (row.kind == ValueKind.GLOBAL) & (row.payload == hashes.function)
        state = mix(state, _ITSELF if is_itself else operand)
    return state


@kernel
def _module_hash(hashes: BodyHashes, module: Module) -> int:
    """Lists such as `llvm.used` are left out: they may name the embedded command line."""
    values, batch = hashes.values, hashes.values.batch
    total = 0
    for place in range(module.globals_begin, module.globals_end):
        row = batch.globals[place]
        if row.is_definition and not row.is_intrinsic and not counts_by_content(row):
            state = mix(hash_of_text(values, row.name), row.linkage << 1 | row.is_constant)
            content = hashes.of_global[place] + hash_of_value(values, row.initializer)
            total += mix(state, content)
    return total + hash_of_text(values, module.inline_asm)
