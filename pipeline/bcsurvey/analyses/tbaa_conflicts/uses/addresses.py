"""What the pointer of a load or a store is seen to point into, without pointer analysis."""

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.ir_access import (
    constant_part,
    global_of,
    operand_of,
    part_count,
    value_kind,
)
from bcsurvey.bitcode.kinds import Opcode, TypeKind, ValueKind
from bcsurvey.kernels import NONE, kernel
from bcsurvey.models.layout.ir_layout import IrLayout, member_offset, size_of

_LONGEST_CHAIN = 8  # Of GEPs and casts, which may form a cycle.


@kernel
def is_from_parameter(batch: Batch, pointer: int) -> bool:
    for _ in range(_LONGEST_CHAIN):
        if value_kind(batch, pointer) != ValueKind.INSTRUCTION:
            break
        instruction = batch.values[pointer].payload
        if batch.instructions[instruction].opcode not in (Opcode.GETELEMENTPTR, Opcode.CAST):
            break
        pointer = operand_of(batch, instruction, 0)
    return value_kind(batch, pointer) == ValueKind.ARGUMENT


@kernel
def place_in_global(layout: IrLayout, pointer: int) -> tuple[int, int]:
    """The global that a constant points into, or NONE, and the offset within it."""
    batch, offset = layout.batch, 0
    for _ in range(_LONGEST_CHAIN):
        if value_kind(batch, pointer) != ValueKind.EXPRESSION:
            break
        opcode = batch.constants[batch.values[pointer].payload].opcode
        step = _offset_of(layout, pointer) if opcode == Opcode.GETELEMENTPTR else 0
        if step < 0 or opcode not in (Opcode.GETELEMENTPTR, Opcode.CAST):
            break
        offset += step
        pointer = constant_part(batch, pointer, 0)
    return global_of(batch, pointer), offset


@kernel
def _offset_of(layout: IrLayout, gep: int) -> int:
    """The bytes that a constant GEP adds. It is negative if they are, or are not known."""
    batch, offset = layout.batch, 0
    held = batch.constants[batch.values[gep].payload].operand_type
    for position in range(1, part_count(batch, gep)):
        part = constant_part(batch, gep, position)
        if value_kind(batch, part) != ValueKind.INTEGER or size_of(layout, held) == NONE:
            return NONE
        index = batch.values[part].payload
        if position == 1:
            offset += index * size_of(layout, held)
        elif batch.types[held].kind in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT):
            offset += member_offset(layout, held, index)
            held = sub_type(batch, held, index)
        else:
            held = sub_type(batch, held, 0)
            offset += index * size_of(layout, held)
    return NONE if held == NONE else offset
