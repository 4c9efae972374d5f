"""The sizes and alignments of a batch's IR types, as LLVM's `DataLayout` computes them."""

import numpy as np
import numpy.typing as npt

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.bitcode.strings import string_column
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, entry, inlined, kernel
from bcsurvey.models.context import HasBatch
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
    alignments: Vector[I32]  # By data layout, then by Primitive.
    targets: Vector[I32]  # The data layout of each module.
    module: int  # The one that is being laid out.


def ir_layout(context: HasBatch) -> IrLayout:
    """For `context.shared`."""
    return lay_out(context.batch)


def lay_out(batch: Batch) -> IrLayout:
    texts, chosen = distinct_texts(batch, "data_layout")
    targets = [parse_data_layout(text) for text in texts]
    layout = IrLayout(
        batch=batch,
        pointer_sizes=Vector.of(I32, np.take([target.pointer_size for target in targets], chosen)),
        alignments=Vector.of(I32, np.ravel([target.alignments for target in targets])),
        targets=Vector.of(I32, chosen),
    )
    _lay_out_types(layout)
    return layout


def distinct_texts(batch: Batch, field: str) -> tuple[list[str], npt.NDArray[np.int32]]:
    """The texts that a field of `Module` has, of which there are few, and which each module has."""
    encoded = string_column(batch, batch.modules.array[field]).dictionary_encode("encode")
    return [text or "" for text in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()


@inlined
def round_up(size: int, alignment: int) -> int:
    if alignment & (alignment - 1) == 0:  # As in every layout that LLVM accepts.
        return size + alignment - 1 & -alignment
    return (size + alignment - 1) // alignment * alignment


@inlined
def size_of(layout: IrLayout, type_id: int) -> int:
    """The bytes that a type takes in memory, or NONE if it has no size."""
    return layout.extents[type_id].size if 0 <= type_id < len(layout.extents) else NONE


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
    return layout.alignments[layout.targets[layout.module] * _PRIMITIVE_COUNT + primitive]


@inlined
def _struct_extent(layout: IrLayout, struct: int) -> tuple[int, int]:
    graph, is_packed = layout.batch.type_graph, layout.batch.types[struct].is_packed
    end, widest = 0, 1
    for edge in range(graph.offsets[struct], graph.offsets[struct + 1]):
        size = size_of(layout, graph.targets[edge])
        if size == NONE or end > LARGEST:
            return NONE, 1
        alignment = 1 if is_packed else layout.extents[graph.targets[edge]].alignment
        layout.offsets[edge] = round_up(end, alignment)
        end, widest = layout.offsets[edge] + size, max(widest, alignment)
    return end, widest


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
