"""Reads operands, constants, attributes and module flags, as `access.py` does metadata.

These are kernels, which Python may also call for a few rows.
"""

from bcsurvey.bitcode.access import element, integer, is_integer, length, string_of
from bcsurvey.bitcode.batch import Batch, Global
from bcsurvey.bitcode.kinds import GlobalKind, NamedKind, Opcode, ValueKind
from bcsurvey.bitcode.properties import Cast
from bcsurvey.kernels import NONE, inlined, kernel


@inlined
def has_body(row: Global) -> bool:
    return row.kind == GlobalKind.FUNCTION and row.is_definition


@inlined
def operand_count(batch: Batch, instruction: int) -> int:
    return batch.operations[instruction].operands_end - batch.operations[instruction].operands_begin


@inlined
def operand_of(batch: Batch, instruction: int, index: int) -> int:
    """A row of `batch.values`, or NONE if the instruction has too few operands."""
    if not 0 <= index < operand_count(batch, instruction):
        return NONE
    return batch.uses[batch.operations[instruction].operands_begin + index]


@inlined
def value_kind(batch: Batch, value: int) -> int:
    """A ValueKind, or NONE."""
    return NONE if value == NONE else batch.values[value].kind


@inlined
def constant_of(batch: Batch, value: int) -> int:
    """The row in `batch.constants` of a value that has one, or NONE."""
    has_row = ValueKind.AGGREGATE <= value_kind(batch, value) <= ValueKind.INLINE_ASM
    return batch.values[value].payload if has_row else NONE


@inlined
def part_count(batch: Batch, value: int) -> int:
    """How many operands a constant has. Any other value has none."""
    row = constant_of(batch, value)
    if row == NONE:
        return 0
    return batch.constants[row].operands_end - batch.constants[row].operands_begin


@inlined
def constant_part(batch: Batch, value: int, index: int) -> int:
    """An operand of a constant, or NONE if it has too few."""
    if not 0 <= index < part_count(batch, value):
        return NONE
    return batch.uses[batch.constants[batch.values[value].payload].operands_begin + index]


@kernel
def global_of(batch: Batch, value: int) -> int:
    """The row of the global that a value is, or NONE.

    This looks through the bitcast that typed pointers needed, which LLVM now drops.
    """
    if value_kind(batch, value) == ValueKind.EXPRESSION:
        expression = batch.constants[batch.values[value].payload]
        if expression.opcode == Opcode.CAST and expression.subcode == Cast.BITCAST:
            value = constant_part(batch, value, 0)
    return batch.values[value].payload if value_kind(batch, value) == ValueKind.GLOBAL else NONE


@kernel
def attribute_group(batch: Batch, attribute_list: int, slot: int) -> int:
    """The group that a list, which may be NONE, has for a slot; or NONE."""
    lists = batch.attribute_lists
    if attribute_list != NONE:
        for edge in range(lists.offsets[attribute_list], lists.offsets[attribute_list + 1]):
            if batch.attribute_groups[lists.targets[edge]].slot == slot:
                return lists.targets[edge]
    return NONE


@kernel
def find_attribute(batch: Batch, attribute_list: int, slot: int, kind: int) -> int:
    """A row of `batch.attributes`, or NONE."""
    group = attribute_group(batch, attribute_list, slot)
    if group != NONE:
        row = batch.attribute_groups[group]
        for attribute in range(row.attributes_begin, row.attributes_end):
            if batch.attributes[attribute].kind == kind:
                return attribute
    return NONE


@kernel
def module_flag(batch: Batch, named: int) -> tuple[int, int, int]:
    """The FlagBehavior, the key's string and the value's metadata in a row of `batch.named`.

    All are NONE unless the row is a well-formed module flag.
    """
    node = batch.named[named].node
    if batch.named[named].kind != NamedKind.LLVM_MODULE_FLAGS or length(batch, node) != 3:
        return NONE, NONE, NONE
    behavior, key = element(batch, node, 0), string_of(batch, element(batch, node, 1))
    if key == NONE or not is_integer(batch, behavior):
        return NONE, NONE, NONE
    return integer(batch, behavior), key, element(batch, node, 2)
