"""Hashes what an operand can be: constants, globals, arguments and results.

A global counts by its name. A private constant's name, such as `.str.12`, only says how many came
before it, so that counts by its content.
"""

from bcsurvey.bitcode.access import element, length, string_of
from bcsurvey.bitcode.batch import Batch, Global, Module
from bcsurvey.bitcode.ir_access import constant_of
from bcsurvey.bitcode.kinds import GlobalKind, ValueKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import mix
from bcsurvey.models.hashes.ir_types import hash_ir_types, hash_of_type
from bcsurvey.models.hashes.shapes import Shapes, add_edge, add_vertex, clear_shapes, hash_shapes
from bcsurvey.models.hashes.texts import text_hash

_PLAIN_KINDS = sum(
    1 << kind
    for kind in ValueKind
    if not ValueKind.GLOBAL <= kind <= ValueKind.INLINE_ASM and kind != ValueKind.METADATA
)
"""A bit for each kind whose payload is a number."""
_AHEAD = 64  # Rows.


class ValueHashes(Struct):
    batch: Batch
    name_hashes: Vector[I64]  # By global.
    types: Shapes
    texts: Vector[I64]

    # Of one module, so that they stay in the processor's cache.
    values_begin: int
    globals_begin: int
    of_value: Vector[I64]
    shapes: Shapes  # A vertex for each global, and then for each of `composites`.
    vertices: Vector[I32]  # By value, or NONE.
    composites: Vector[I32]  # The constants with parts.
    unfinished: Vector[I32]  # The values that wait for their vertex.


@kernel
def begin_values(hashes: ValueHashes) -> None:
    hash_ir_types(hashes.types, hashes.batch)
    hashes.texts.assign(len(hashes.batch.string_offsets), 0)


@kernel
def hash_values(hashes: ValueHashes, module: Module) -> None:
    hashes.values_begin, hashes.globals_begin = module.values_begin, module.globals_begin
    clear_shapes(hashes.shapes)
    hashes.composites.clear()
    hashes.unfinished.clear()
    _label_values(hashes, module)
    _add_globals(hashes, module)
    for index in range(len(hashes.composites)):
        _add_constant(hashes, hashes.composites[index])
    hash_shapes(hashes.shapes)
    for index in range(len(hashes.unfinished)):
        number = hashes.unfinished[index]
        hashes.of_value[number] += hashes.shapes.hashes[hashes.vertices[number]]


@inlined
def hash_of_value(hashes: ValueHashes, value: int) -> int:
    return 0 if value == NONE else hashes.of_value[value - hashes.values_begin]


@inlined
def hash_of_global(hashes: ValueHashes, index: int) -> int:
    """As an operand."""
    vertex = index - hashes.globals_begin
    return hashes.batch.globals[index].address_space + hashes.shapes.hashes[vertex]


@kernel
def hash_of_text(hashes: ValueHashes, string: int) -> int:
    return text_hash(hashes.texts, hashes.batch, string)


@kernel
def counts_by_content(row: Global) -> bool:
    is_local = row.linkage == Linkage.PRIVATE or row.name == NONE
    return is_local and row.kind == GlobalKind.VARIABLE and row.is_constant


@kernel
def _label_values(hashes: ValueHashes, module: Module) -> None:
    """Values come function by function. A result or block counts by its place there."""
    batch, function, begin = hashes.batch, module.globals_begin, module.values_begin
    hashes.of_value.resize(module.values_end - begin)
    hashes.vertices.assign(module.values_end - begin, NONE)
    for value in range(begin, module.values_end):
        batch.values.prefetch(value + _AHEAD)
        row = batch.values[value]
        label = hash_of_type(hashes.types, row.type) * (2 * row.kind + 1)
        if row.kind == ValueKind.INSTRUCTION:
            while row.payload >= batch.globals[function].instructions_end:
                function += 1
            label += row.payload - batch.globals[function].instructions_begin
        elif row.kind == ValueKind.BLOCK:
            while row.payload >= batch.globals[function].blocks_end:
                function += 1
            label += row.payload - batch.globals[function].blocks_begin
        elif _PLAIN_KINDS >> row.kind & 1:
            label += row.payload
        else:
            label = _start(hashes, module, value, label)
        hashes.of_value[value - begin] = label


@kernel
def _start(hashes: ValueHashes, module: Module, value: int, label: int) -> int:
    """The hash of a value that is not plain, less what its vertex adds."""
    batch, row, number = hashes.batch, hashes.batch.values[value], value - hashes.values_begin
    if row.kind == ValueKind.GLOBAL:  # Its type would only say how this module declares it.
        hashes.vertices[number] = row.payload - module.globals_begin
        label = batch.globals[row.payload].address_space
    elif constant_of(batch, value) != NONE:
        hashes.vertices[number] = module.globals_end - module.globals_begin + len(hashes.composites)
        hashes.composites.append(row.payload)
    elif row.kind == ValueKind.METADATA:  # Such as a rounding mode, or a register's name.
        item = element(batch, row.payload, 0) if length(batch, row.payload) else row.payload
        return label + hash_of_text(hashes, string_of(batch, item))
    else:
        return label + hash_of_text(hashes, row.payload)
    hashes.unfinished.append(number)
    return label


@kernel
def _add_globals(hashes: ValueHashes, module: Module) -> None:
    nameless = 0
    for index in range(module.globals_begin, module.globals_end):
        row = hashes.batch.globals[index]
        if counts_by_content(row):
            add_vertex(hashes.shapes, 0)
            _add_part(hashes, row.initializer)
        elif row.name == NONE:
            nameless += 1
            add_vertex(hashes.shapes, nameless)
        else:
            add_vertex(hashes.shapes, hashes.name_hashes[index])


@kernel
def _add_constant(hashes: ValueHashes, constant: int) -> None:
    row = hashes.batch.constants[constant]
    label = mix(0, row.opcode << 16 | row.subcode << 8 | row.flags)
    label = mix(label, hash_of_type(hashes.types, row.operand_type))
    label = mix(mix(label, hash_of_text(hashes, row.text)), hash_of_text(hashes, row.constraints))
    add_vertex(hashes.shapes, label)
    for use in range(row.operands_begin, row.operands_end):
        _add_part(hashes, hashes.batch.uses[use])


@inlined
def _add_part(hashes: ValueHashes, value: int) -> None:
    """Adds to the last vertex."""
    labels = hashes.shapes.hashes
    labels[len(labels) - 1] = mix(labels.last(), hash_of_value(hashes, value))
    if value != NONE and hashes.vertices[value - hashes.values_begin] != NONE:
        add_edge(hashes.shapes, hashes.vertices[value - hashes.values_begin])
