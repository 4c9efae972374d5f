"""The sizes and alignments of a batch's IR types, as LLVM's `DataLayout` computes them."""

from typing import Protocol

import numpy as np

from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.bitcode.strings import string_column
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, entry, inlined, kernel
from bcsurvey.models.layout.data_layout import Primitive, parse_data_layout

LARGEST = 1 << 48
"""Bytes. A larger type counts as unsized, so that sums do not overflow."""

_PRIMITIVE_COUNT = len(Primitive)


class Extent(Row):
    size: I64  # What `getTypeAllocSize` gives, or NONE.
    alignment: I64


class IrLayout(Struct):
    batch: Batch
    extents: Vector[Extent]  # By type.
    offsets: Vector[I64]  # Of the members of sized structs, by edge of `batch.type_graph`.
    pointer_sizes: Vector[I32]  # By module.
    alignments: Vector[I32]  # By module, then by Primitive.
    module: int  # The one that is being laid out.


class _Context(Protocol):
    @property
    def batch(self) -> Batch: ...


def ir_layout(context: _Context) -> IrLayout:
    """For `context.shared`."""
    return lay_out(context.batch)


def lay_out(batch: Batch) -> IrLayout:
    column = string_column(batch, batch.modules.array["data_layout"])
    targets = [parse_data_layout(text or "") for text in column.to_pylist()]
    layout = IrLayout(
        batch=batch,
        pointer_sizes=Vector.of(I32, [target.pointer_size for target in targets]),
        alignments=Vector.of(I32, np.ravel([target.alignments for target in targets])),
    )
    _lay_out_types(layout)
    return layout


@inlined
def round_up(size: int, alignment: int) -> int:
    return (size + alignment - 1) // alignment * alignment


@kernel
def size_of(layout: IrLayout, type_id: int) -> int:
    """The bytes that a type takes in memory, or NONE if it has no size."""
    return layout.extents[type_id].size if 0 <= type_id < len(layout.extents) else NONE


@kernel
def place(layout: IrLayout, struct: int, member: int, end: int) -> int:
    """The offset of a sized member of a struct, given where the one before it ends."""
    if layout.batch.types[struct].is_packed:
        return end
    return round_up(end, layout.extents[member].alignment)


@kernel
def member_offset(layout: IrLayout, struct: int, index: int) -> int:
    """Where a member of a struct starts, or NONE if it has no such member or no size."""
    if size_of(layout, struct) == NONE or sub_type(layout.batch, struct, index) == NONE:
        return NONE
    return layout.offsets[layout.batch.type_graph.offsets[struct] + index]


@entry
def _lay_out_types(layout: IrLayout) -> None:
    """One pass is enough: LLVM writes a type after those that it holds by value."""
    layout.offsets.assign(len(layout.batch.type_graph.targets), 0)
    for module in range(len(layout.batch.modules)):
        layout.module = module
        for type_id in range(len(layout.extents), layout.batch.modules[module].types_end):
            size, alignment = _extent(layout, type_id)
            extent = layout.extents.push()
            extent.size = round_up(size, alignment) if 0 <= size <= LARGEST else NONE
            extent.alignment = alignment


@kernel
def _extent(layout: IrLayout, type_id: int) -> tuple[int, int]:
    batch = layout.batch
    row = batch.types[type_id]
    if row.kind in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT):
        return _struct_extent(layout, type_id)
    if row.kind not in (TypeKind.ARRAY, TypeKind.VECTOR):
        size, primitive = _primitive(layout, row.kind, row.size)
        return size, _alignment(layout, primitive)
    item = sub_type(batch, type_id, 0)
    size = size_of(layout, item)
    if size == NONE or row.is_scalable or not 0 <= row.size <= LARGEST // max(size, 1):
        return NONE, 1
    if row.kind == TypeKind.ARRAY:
        return size * row.size, layout.extents[item].alignment
    bits = batch.types[item].size if batch.types[item].kind == TypeKind.INTEGER else 8 * size
    size = 1
    while 8 * size < bits * row.size:
        size *= 2
    if size in (8, 16):
        return size, _alignment(layout, Primitive.V64 if size == 8 else Primitive.V128)
    return size, size


@inlined
def _alignment(layout: IrLayout, primitive: int) -> int:
    return layout.alignments[layout.module * _PRIMITIVE_COUNT + primitive]


@kernel
def _struct_extent(layout: IrLayout, struct: int) -> tuple[int, int]:
    end, alignment = 0, 1
    for index in range(sub_type_count(layout.batch, struct)):
        member = sub_type(layout.batch, struct, index)
        if size_of(layout, member) == NONE or end > LARGEST:
            return NONE, 1
        offset = place(layout, struct, member, end)
        layout.offsets[layout.batch.type_graph.offsets[struct] + index] = offset
        end = offset + size_of(layout, member)
        alignment = max(alignment, place(layout, struct, member, 1))
    return end, alignment


@kernel
def _primitive(layout: IrLayout, kind: int, bits: int) -> tuple[int, int]:
    """The bytes that a value takes, and the Primitive that aligns it."""
    if kind in (TypeKind.POINTER, TypeKind.TYPED_POINTER):
        return layout.pointer_sizes[layout.module], Primitive.POINTER
    if kind == TypeKind.INTEGER:
        doublings = int(bits > 8) + int(bits > 16) + int(bits > 32) + int(bits > 64)
        return (bits + 7) >> 3, Primitive.I8 + doublings
    if kind in (TypeKind.HALF, TypeKind.BFLOAT):
        return 2, Primitive.F16
    if kind == TypeKind.FLOAT:
        return 4, Primitive.F32
    if kind == TypeKind.DOUBLE:
        return 8, Primitive.F64
    if kind == TypeKind.X86_FP80:
        return 10, Primitive.F80
    if kind in (TypeKind.FP128, TypeKind.PPC_FP128):
        return 16, Primitive.F128
    return NONE, Primitive.I8
