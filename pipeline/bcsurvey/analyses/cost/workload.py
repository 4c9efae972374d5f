"""Counts what a tool has to build and print for a module's code: the cost model's predictors."""

from bcsurvey.bitcode.access import length, sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind
from bcsurvey.kernels import I64, NONE, Row, Struct, Vector, entry, inlined, kernel

_BYTES_PER_TYPE = 8  # As in `!llvm.ptr` or `array<4 x >`.
_MOST = 1 << 31  # Nested structs spell out exponentially; this keeps the sums in range.


class Workload(Row):
    """One row of the table `workload`."""

    symbols: I64
    variables: I64
    calls: I64
    memory_instructions: I64
    phis: I64
    locations: I64
    attached: I64
    list_items: I64
    name_bytes: I64
    type_bytes: I64
    data_elements: I64
    characters: I64
    constant_members: I64
    constant_type_bytes: I64


class Tally(Struct):
    """The two tables start with a zero for NONE, which spares the hot loop its branches."""

    rows: Vector[Workload]
    type_bytes: Vector[I64]  # For each type, about how long it is with every struct written out.
    name_bytes: Vector[I64]  # For each global.


@entry
def count_workloads(batch: Batch, tally: Tally) -> None:
    tally.type_bytes.assign(len(batch.types) + 1, 0)
    tally.name_bytes.assign(len(batch.globals) + 1, 0)
    for index in range(len(batch.modules)):
        module, row = batch.modules[index], tally.rows.push()
        _count_types(batch, module, tally, row)
        _count_symbols(batch, module, tally, row)
        _count_instructions(batch, module, tally, row)
        _count_attachments(batch, module, row)


@kernel
def _count_types(batch: Batch, module: Module, tally: Tally, row: Workload) -> None:
    """One pass is enough, since LLVM writes a type after those that it holds by value."""
    for type_id in range(module.types_begin, module.types_end):
        size = _BYTES_PER_TYPE + _string_size(batch, batch.types[type_id].name)
        if batch.types[type_id].kind != TypeKind.TYPED_POINTER:
            for index in range(sub_type_count(batch, type_id)):
                size += tally.type_bytes[sub_type(batch, type_id, index) + 1]
        tally.type_bytes[type_id + 1] = _capped(size)
        if batch.types[type_id].constants:
            _count_constants(batch, type_id, _capped(size), row)


@kernel
def _count_constants(batch: Batch, type_id: int, type_bytes: int, row: Workload) -> None:
    """MLIR prints numbers as one literal, but builds any other aggregate a member at a time."""
    aggregate = batch.types[type_id]
    is_sequence = aggregate.kind == TypeKind.ARRAY or aggregate.kind == TypeKind.VECTOR
    each = aggregate.size if is_sequence else sub_type_count(batch, type_id)
    members = _capped(_capped(each) * aggregate.constants)
    element = sub_type(batch, type_id, 0) if is_sequence else NONE
    if not _is_number(batch, element):
        row.constant_members += members
        row.constant_type_bytes += _capped(members * type_bytes)
    elif batch.types[element].size == 8:
        row.characters += members
    else:
        row.data_elements += members


@kernel
def _count_symbols(batch: Batch, module: Module, tally: Tally, row: Workload) -> None:
    row.symbols = module.globals_end - module.globals_begin
    for index in range(module.globals_begin, module.globals_end):
        symbol = batch.globals[index]
        tally.name_bytes[index + 1] = _string_size(batch, symbol.name)
        row.variables += symbol.kind == GlobalKind.VARIABLE
        row.name_bytes += tally.name_bytes[index + 1]
        row.type_bytes += tally.type_bytes[symbol.value_type + 1]


@kernel
def _count_instructions(batch: Batch, module: Module, tally: Tally, row: Workload) -> None:
    """The sums are local, so that they stay in registers."""
    type_bytes, name_bytes, calls, memory, phis, locations = 0, 0, 0, 0, 0, 0
    scope, place = NONE, 0
    for index in range(module.instructions_begin, module.instructions_end):
        instruction = batch.instructions[index]
        type_bytes += tally.type_bytes[instruction.operand_type + 1]
        name_bytes += tally.name_bytes[max(instruction.callee, NONE) + 1]
        calls += instruction.callee != NONE
        memory += (instruction.opcode >= Opcode.LOAD) & (instruction.opcode <= Opcode.GETELEMENTPTR)
        phis += instruction.opcode == Opcode.PHI
        if instruction.scope != NONE:
            here = instruction.line << 16 | instruction.column
            locations += (instruction.scope != scope) | (here != place)
            scope, place = instruction.scope, here
    row.type_bytes += type_bytes
    row.name_bytes += name_bytes
    row.calls, row.memory_instructions, row.phis, row.locations = calls, memory, phis, locations


@kernel
def _count_attachments(batch: Batch, module: Module, row: Workload) -> None:
    row.attached = module.attachments_end - module.attachments_begin
    for index in range(module.attachments_begin, module.attachments_end):
        row.list_items += length(batch, batch.attachments[index].node)


@inlined
def _is_number(batch: Batch, type_id: int) -> bool:
    return (
        type_id != NONE
        and sub_type_count(batch, type_id) == 0
        and batch.types[type_id].kind != TypeKind.POINTER
    )


@inlined
def _capped(count: int) -> int:
    return count if 0 <= count < _MOST else _MOST


@inlined
def _string_size(batch: Batch, string: int) -> int:
    return 0 if string == NONE else batch.string_offsets[string + 1] - batch.string_offsets[string]
