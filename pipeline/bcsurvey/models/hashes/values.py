"""Hashes what an operand can be: constants, globals, arguments and results.

A global counts by its name. A private constant's name, such as `.str.12`, only says how many came
before it, so that counts by its content.
"""

from bcsurvey.bitcode.access import element, length, string_of
from bcsurvey.bitcode.batch import Batch, Global, Module
from bcsurvey.bitcode.kinds import GlobalKind, ValueKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import mix
from bcsurvey.models.hashes.ir_types import hash_ir_types, hash_of_type
from bcsurvey.models.hashes.shapes import Shapes, add_edge, add_vertex, hash_shapes
from bcsurvey.models.hashes.texts import text_hash

_PLAIN_KINDS = sum(
    1 << kind
    for kind in ValueKind
    if not ValueKind.GLOBAL <= kind <= ValueKind.INLINE_ASM and kind != ValueKind.METADATA
)
"""A bit for each kind whose payload is a number."""


class ValueHashes(Struct):
    batch: Batch
    types: Shapes
    of_value: Vector[I64]

    shapes: Shapes  # A vertex for each global, and then for each row of `batch.constants`.
    unfinished: Vector[I32]  # The values that wait for their vertex.
    texts: Vector[I64]


@kernel
def hash_values(hashes: ValueHashes) -> None:
    batch = hashes.batch
    hash_ir_types(hashes.types, batch)
    hashes.texts.assign(len(batch.string_offsets), 0)
    hashes.of_value.resize(len(batch.values))
    function = 0  # Values come function by function. A result or block counts by its place there.
    for value in range(len(batch.values)):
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
            label = _start(hashes, value, label)
        hashes.of_value[value] = label
    for module in range(len(batch.modules)):
        _add_globals(hashes, batch.modules[module])
    for constant in range(len(batch.constants)):
        _add_constant(hashes, constant)
    hash_shapes(hashes.shapes)
    for index in range(len(hashes.unfinished)):
        value = hashes.unfinished[index]
        hashes.of_value[value] += hashes.shapes.hashes[_vertex_of(batch, value)]


@inlined
def hash_of_value(hashes: ValueHashes, value: int) -> int:
    return 0 if value == NONE else hashes.of_value[value]


@inlined
def hash_of_global(hashes: ValueHashes, index: int) -> int:
    """As an operand."""
    return hashes.batch.globals[index].address_space + hashes.shapes.hashes[index]


@kernel
def hash_of_text(hashes: ValueHashes, string: int) -> int:
    return text_hash(hashes.texts, hashes.batch, string)


@kernel
def counts_by_content(row: Global) -> bool:
    is_local = row.linkage == Linkage.PRIVATE or row.name == NONE
    return is_local and row.kind == GlobalKind.VARIABLE and row.is_constant


@kernel
def _start(hashes: ValueHashes, value: int, label: int) -> int:
    """The hash of a value that is not plain, less what its vertex adds."""
    batch, row = hashes.batch, hashes.batch.values[value]
    if row.kind == ValueKind.METADATA:  # Such as a rounding mode, or a tuple that names a register.
        item = element(batch, row.payload, 0) if length(batch, row.payload) else row.payload
        return label + hash_of_text(hashes, string_of(batch, item))
    if _vertex_of(batch, value) == NONE:
        return label + hash_of_text(hashes, row.payload)
    hashes.unfinished.append(value)
    # A global's type would only say how this module declares it.
    return batch.globals[row.payload].address_space if row.kind == ValueKind.GLOBAL else label


@inlined
def _vertex_of(batch: Batch, value: int) -> int:
    row = batch.values[value]
    if ValueKind.AGGREGATE <= row.kind <= ValueKind.INLINE_ASM:
        return len(batch.globals) + row.payload
    return row.payload if row.kind == ValueKind.GLOBAL else NONE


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
            add_vertex(hashes.shapes, hash_of_text(hashes, row.name))


@kernel
def _add_constant(hashes: ValueHashes, constant: int) -> None:
    row = hashes.batch.constants[constant]
    label = mix(0, row.opcode << 16 | row.subcode << 8 | row.flags)
    label = mix(label, hash_of_type(hashes.types, row.operand_type))
    label = mix(mix(label, hash_of_text(hashes, row.text)), hash_of_text(hashes, row.constraints))
    add_vertex(hashes.shapes, label)
    for use in range(row.operands_begin, row.operands_end):
        _add_part(hashes, hashes.batch.uses[use])


@kernel
def _add_part(hashes: ValueHashes, value: int) -> None:
    """Adds to the last vertex."""
    labels = hashes.shapes.hashes
    labels[len(labels) - 1] = mix(labels.last(), hash_of_value(hashes, value))
    if value != NONE and _vertex_of(hashes.batch, value) != NONE:
        add_edge(hashes.shapes, _vertex_of(hashes.batch, value))
