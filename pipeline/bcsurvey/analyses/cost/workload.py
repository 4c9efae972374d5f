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
    rows: Vector[Workload]
    spelling: Vector[I64]  # For each type, about how long it is with every struct written out.


@entry
def count_workloads(batch: Batch, tally: Tally) -> None:
    _spell_types(batch, tally.spelling)
    for index in range(len(batch.modules)):
        module, row = batch.modules[index], tally.rows.push()
        _count_symbols(batch, module, tally.spelling, row)
        _count_instructions(batch, module, tally.spelling, row)
        _count_attachments(batch, module, row)
        _count_constants(batch, module, tally.spelling, row)


@kernel
def _spell_types(batch: Batch, spelling: Vector[I64]) -> None:
    """One pass is enough, since LLVM writes a type after those that it holds by value."""
    spelling.assign(len(batch.types), 0)
    for type_id in range(len(batch.types)):
        size = _BYTES_PER_TYPE + _string_size(batch, batch.types[type_id].name)
        if batch.types[type_id].kind != TypeKind.TYPED_POINTER:
            for index in range(sub_type_count(batch, type_id)):
                size += _spelled(spelling, sub_type(batch, type_id, index))
        spelling[type_id] = _capped(size)


@kernel
def _count_symbols(batch: Batch, module: Module, spelling: Vector[I64], row: Workload) -> None:
    row.symbols = module.globals_end - module.globals_begin
    for index in range(module.globals_begin, module.globals_end):
        symbol = batch.globals[index]
        row.variables += symbol.kind == GlobalKind.VARIABLE
        row.name_bytes += _string_size(batch, symbol.name)
        row.type_bytes += _spelled(spelling, symbol.value_type)


@kernel
def _count_instructions(batch: Batch, module: Module, spelling: Vector[I64], row: Workload) -> None:
    scope, line, column = NONE, 0, 0
    for index in range(module.instructions_begin, module.instructions_end):
        instruction = batch.instructions[index]
        row.type_bytes += _spelled(spelling, instruction.operand_type)
        row.calls += instruction.callee != NONE
        row.memory_instructions += Opcode.LOAD <= instruction.opcode <= Opcode.GETELEMENTPTR
        row.phis += instruction.opcode == Opcode.PHI
        if instruction.callee >= 0:
            row.name_bytes += _string_size(batch, batch.globals[instruction.callee].name)
        if instruction.scope != NONE and (
            instruction.scope != scope or instruction.line != line or instruction.column != column
        ):
            row.locations += 1
            scope, line, column = instruction.scope, instruction.line, instruction.column


@kernel
def _count_attachments(batch: Batch, module: Module, row: Workload) -> None:
    row.attached = module.attachments_end - module.attachments_begin
    for index in range(module.attachments_begin, module.attachments_end):
        row.list_items += length(batch, batch.attachments[index].node)


@kernel
def _count_constants(batch: Batch, module: Module, spelling: Vector[I64], row: Workload) -> None:
    """MLIR prints numbers as one literal, but builds any other aggregate a member at a time."""
    for type_id in range(module.types_begin, module.types_end):
        aggregate = batch.types[type_id]
        is_sequence = aggregate.kind == TypeKind.ARRAY or aggregate.kind == TypeKind.VECTOR
        each = aggregate.size if is_sequence else sub_type_count(batch, type_id)
        members = _capped(_capped(each) * aggregate.constants)
        element = sub_type(batch, type_id, 0) if is_sequence else NONE
        if _is_byte(batch, element):
            row.characters += members
        elif _is_number(batch, element):
            row.data_elements += members
        else:
            row.constant_members += members
            row.constant_type_bytes += _capped(members * spelling[type_id])


@inlined
def _is_byte(batch: Batch, type_id: int) -> bool:
    return _is_number(batch, type_id) and batch.types[type_id].size == 8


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
def _spelled(spelling: Vector[I64], type_id: int) -> int:
    return 0 if type_id == NONE else spelling[type_id]


@inlined
def _string_size(batch: Batch, string: int) -> int:
    return 0 if string == NONE else batch.string_offsets[string + 1] - batch.string_offsets[string]
