"""Hashes what an inline function does and what a vtable lists, as far as one source fixes that.

Whole bodies will not do. Even unoptimised, a call is an `invoke`, with clean-ups, only until clang
has seen that the callee cannot throw. So only arithmetic, stores and calls count, in any order, and
none on the paths of exceptions.
"""

import numpy as np

from bcsurvey.analyses.linking.describing.dictionary import starts_with, word
from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT, AttributeKind
from bcsurvey.bitcode.batch import Batch, Global, Module
from bcsurvey.bitcode.ir_access import constant_part, find_attribute, global_of, part_count
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, ValueKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, kernel
from bcsurvey.kernels.hashing import hash_bytes, mix
from bcsurvey.models.places import Place
from bcsurvey.models.symbols import is_symbol

_COUNTS = np.zeros(256, bool)
_COUNTS[[Opcode.UNARY, Opcode.BINARY, Opcode.COMPARE, Opcode.STORE, Opcode.CALL, Opcode.INVOKE]] = 1
_COUNTS[[Opcode.RET, Opcode.SWITCH, Opcode.PHI, Opcode.SELECT]] = 1
_NUMBERS = (ValueKind.INTEGER, ValueKind.FLOAT, ValueKind.NULL)
_SEPARATORS = (ord("/"), ord("\\"))
_NESTED, _VTABLE = word("_ZN"), word("_ZTV")
_DESTRUCTORS = (word("D0Ev"), word("D1Ev"), word("D2Ev"))
_MOST_TABLES, _MOST_SLOTS = 16, 512
_POSITIVE = 2**63 - 1


class Body(Row):
    name_hash: I64
    place_hash: I64
    outline_hash: I64
    constants_hash: I64
    module: I32
    is_optnone: bool
    has_branches: bool


class Bodies(Struct):
    batch: Batch
    name_hashes: Vector[I64]  # By global.
    places: Vector[Place]
    rows: Vector[Body]

    is_reached: Vector[U8]  # By block.
    waiting: Vector[I32]


@kernel
def describe_bodies(found: Bodies, module: Module, number: int) -> None:
    batch = found.batch
    for global_id in range(module.globals_begin, module.globals_end):
        symbol = batch.globals[global_id]
        if not is_symbol(symbol):
            continue
        is_inline = symbol.linkage in (Linkage.LINKONCE_ODR, Linkage.WEAK_ODR)
        if is_inline and symbol.blocks_end > symbol.blocks_begin:
            body = _add(found, global_id, number)
            body.place_hash = _place_hash(batch, found.places[global_id])
            body.has_branches = symbol.blocks_end > symbol.blocks_begin + 1
            optnone = AttributeKind.OPTIMIZE_NONE
            body.is_optnone = (
                find_attribute(batch, symbol.attributes, FUNCTION_SLOT, optnone) != NONE
            )
            _walk(found, symbol, body)
        elif symbol.initializer != NONE and starts_with(batch, symbol.name, _VTABLE):
            _list_slots(found, symbol.initializer, _add(found, global_id, number))


@kernel
def _add(found: Bodies, global_id: int, module: int) -> Body:
    body = found.rows.push()
    body.module = module
    body.name_hash = found.name_hashes[global_id]
    body.place_hash = NONE
    return body


@kernel
def _list_slots(found: Bodies, vtable: int, body: Body) -> None:
    """Its size is the outline. A base's destructor may stand in for the class's own."""
    batch = found.batch
    for index in range(min(part_count(batch, vtable), _MOST_TABLES)):
        table = constant_part(batch, vtable, index)
        body.outline_hash = mix(body.outline_hash, part_count(batch, table))
        for slot in range(min(part_count(batch, table), _MOST_SLOTS)):
            target = global_of(batch, constant_part(batch, table, slot))
            if target != NONE and _is_method(batch, batch.globals[target]):
                name = found.name_hashes[target]
                body.constants_hash = mix(mix(body.constants_hash, slot), name)


@kernel
def _is_method(batch: Batch, symbol: Global) -> bool:
    if symbol.kind != GlobalKind.FUNCTION or not is_symbol(symbol):
        return False
    begin, end = batch.string_offsets[symbol.name], batch.string_offsets[symbol.name + 1]
    return end - begin >= 8 and batch.text.word_at(end - 8) >> 32 not in _DESTRUCTORS


@kernel
def _place_hash(batch: Batch, place: Place) -> int:
    """Folders do not count, since each unit has its own way to a header."""
    file, line = place.file, place.line
    if file == NONE or line == 0 or place.is_artificial:
        return NONE
    begin = end = batch.string_offsets[file + 1]
    first = max(batch.string_offsets[file], end - 256)
    while begin > first and batch.text[begin - 1] not in _SEPARATORS:
        begin -= 1
    return mix(hash_bytes(batch.text, begin, end), line) & _POSITIVE


@kernel
def _walk(found: Bodies, function: Global, body: Body) -> None:
    batch, flow = found.batch, found.batch.control_flow
    found.is_reached[function.blocks_begin] = True
    found.waiting.append(function.blocks_begin)
    while len(found.waiting):
        block = found.waiting.pop()
        end, opcode = flow.offsets[block + 1], NONE
        for instruction in range(
            batch.blocks[block].instructions_begin, batch.blocks[block].instructions_end
        ):
            opcode = batch.instructions[instruction].opcode
            if _COUNTS[opcode]:
                _count(found, instruction, body)
        for edge in range(flow.offsets[block], end - (opcode == Opcode.INVOKE)):
            if not found.is_reached[flow.targets[edge]]:
                found.is_reached[flow.targets[edge]] = True
                found.waiting.append(flow.targets[edge])


@kernel
def _count(found: Bodies, instruction: int, body: Body) -> None:
    batch = found.batch
    row, operation = batch.instructions[instruction], batch.operations[instruction]
    outline = mix(row.opcode, operation.subcode << 8)
    if row.opcode in (Opcode.CALL, Opcode.INVOKE):
        outline = 0
        if row.callee >= 0:
            callee = batch.globals[row.callee]
            if callee.is_intrinsic:
                return
            # A constructor or destructor may stand in for its twin, where the unit has both.
            if is_symbol(callee) and not starts_with(batch, callee.name, _NESTED):
                outline = found.name_hashes[row.callee]
    constants = 0
    for use in range(operation.operands_begin, operation.operands_end):
        value = batch.values[batch.uses[use]]
        if value.kind in _NUMBERS and value.type != NONE:
            bits = batch.types[value.type].size
            if bits == 1 and row.opcode == Opcode.STORE:  # The flag of a clean-up.
                return
            outline = mix(outline, bits << 16 | use - operation.operands_begin)
            constants = mix(constants, 0 if value.kind == ValueKind.NULL else value.payload)
    body.outline_hash += mix(outline, 1)
    body.constants_hash += mix(outline, constants)
