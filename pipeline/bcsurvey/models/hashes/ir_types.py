"""Hashes IR types by their layout. As in LLVM's linker, a struct's name does not count.

Behind a typed pointer a named struct may be opaque in one module and defined in another, so there
it counts by its name alone, less the suffix that LLVM adds to keep names apart.
"""

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import I64, NONE, Vector, inlined, kernel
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
    graph, stems = batch.type_graph, shapes.refined  # That is free until the hashing begins.
    stems.assign(len(batch.types), 0)
    for type_id in range(len(batch.types)):
        kind, label = batch.types[type_id].kind, _label(batch, type_id)
        begin, end = graph.offsets[type_id], graph.offsets[type_id + 1]
        if kind == TypeKind.TYPED_POINTER and batch.types[graph.targets[begin]].name != NONE:
            label, end = mix(label, _stem(stems, batch, graph.targets[begin])), begin
        elif kind in (TypeKind.OPAQUE, TypeKind.TARGET_EXT):
            label = mix(label, _stem(stems, batch, type_id))
        add_vertex(shapes, label)
        for edge in range(begin, end):
            add_edge(shapes, graph.targets[edge] + 1)
    hash_shapes(shapes)


@inlined
def _stem(stems: Vector[I64], batch: Batch, type_id: int) -> int:
    if stems[type_id] == 0:
        stems[type_id] = _stem_hash(batch, batch.types[type_id].name)
    return stems[type_id]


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
