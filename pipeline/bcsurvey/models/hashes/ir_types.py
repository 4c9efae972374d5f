"""Hashes IR types by their layout. As in LLVM's linker, a struct's name does not count.

Behind a typed pointer a named struct may be opaque in one module and defined in another, so there
it counts by its name alone, less the suffix that LLVM adds to keep names apart.
"""

from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.kernels.hashing import hash_bytes, mix
from bcsurvey.models.hashes.shapes import Shapes, add_edge, add_vertex, hash_shapes

_DOT, _ZERO, _NINE = b".09"


@inlined
def hash_of_type(shapes: Shapes, type_id: int) -> int:
    """Also of NONE."""
    return shapes.hashes[type_id + 1]


@kernel
def hash_ir_types(shapes: Shapes, batch: Batch) -> None:
    """`shapes` starts empty."""
    add_vertex(shapes, 0)
    stems = shapes.refined  # Free until the hashing begins.
    stems.resize(len(batch.types))
    for type_id in range(len(batch.types)):
        stems[type_id] = _stem_hash(batch, batch.types[type_id].name)
    for type_id in range(len(batch.types)):
        kind, label = batch.types[type_id].kind, _label(batch, type_id)
        pointee = sub_type(batch, type_id, 0) if kind == TypeKind.TYPED_POINTER else NONE
        if pointee != NONE and batch.types[pointee].name != NONE:
            add_vertex(shapes, mix(label, stems[pointee]))
            continue
        is_named = kind in (TypeKind.OPAQUE, TypeKind.TARGET_EXT)
        add_vertex(shapes, mix(label, stems[type_id]) if is_named else label)
        for index in range(sub_type_count(batch, type_id)):
            add_edge(shapes, sub_type(batch, type_id, index) + 1)
    hash_shapes(shapes)


@kernel
def _label(batch: Batch, type_id: int) -> int:
    row = batch.types[type_id]
    kind = TypeKind.STRUCT if row.kind == TypeKind.LITERAL_STRUCT else row.kind
    label = mix(0, kind << 3 | row.is_packed << 2 | row.is_vararg << 1 | row.is_scalable)
    for index in range(row.parameters_begin, row.parameters_end):
        label = mix(label, batch.type_parameters[index])
    return label + row.size


@kernel
def _stem_hash(batch: Batch, string: int) -> int:
    """Of a name without each `.123` at its end."""
    if string == NONE:
        return 0
    begin, end = batch.string_offsets[string], batch.string_offsets[string + 1]
    for place in range(end - 1, begin, -1):
        if batch.text[place] == _DOT and place + 1 < end:
            end = place
        elif not _ZERO <= batch.text[place] <= _NINE:
            break
    return hash_bytes(batch.text, begin, end)
