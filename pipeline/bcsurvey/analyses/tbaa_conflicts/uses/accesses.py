"""Which functions access which types, and through which tags globals are reached."""

from bcsurvey.analyses.tbaa_conflicts.uses.addresses import is_from_parameter, place_in_global
from bcsurvey.bitcode.access import file_of, sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.ir_access import operand_of, value_kind
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import Linkage
from bcsurvey.kernels import I32, I64, NONE, Row, Struct, Vector, entry, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_setdefault, mix
from bcsurvey.models.layout.ir_layout import IrLayout, size_of
from bcsurvey.models.prefetching import prefetch_values
from bcsurvey.models.tbaa.model import Declared, Model, Summary, Tag, TypeClass, Use, field_at
from bcsurvey.models.tbaa.sizes.names import is_typed_pointer
from bcsurvey.models.tbaa.sizes.traits import is_untyped_pointer

_AHEAD = 12  # Uses.
_LONGEST_PATH = 16
_MOST_DIMENSIONS = 8
_POINTERS = (TypeKind.POINTER, TypeKind.TYPED_POINTER)


class Function(Row):
    """A row of `tbaa_functions`. Its lists start where those of the one before end."""

    module: I32
    name: I32  # String.
    types_end: I32
    parameter_types_end: I32
    returns_pointer: bool


class GlobalAccess(Row):
    """A row of `tbaa_globals`."""

    offset: I64
    line: I64
    tag: I32
    name: I32  # String.
    function: I32  # String.
    file: I32  # String.
    is_local: bool
    is_plain: bool
    is_store: bool


class Pointers(Row):
    """The types that `tbaa_builds` names for one module, or NONE."""

    untyped: I32
    typed: I32


class Accesses(Struct):
    model: Model
    layout: IrLayout
    functions: Vector[Function]
    type_ids: Vector[I32]
    parameter_type_ids: Vector[I32]
    globals: Vector[GlobalAccess]
    pointers: Vector[Pointers]  # By module.
    seen_globals: IntMap
    # The last function that had each, by `2 * row + is_from_parameter`.
    seen_tags: Vector[I32]
    seen_types: Vector[I32]


def accesses_of(model: Model, layout: IrLayout) -> Accesses:
    accesses = Accesses(model=model, layout=layout)
    _collect(accesses)
    return accesses


@entry
def _collect(accesses: Accesses) -> None:
    model = accesses.model
    accesses.seen_tags.assign(2 * len(model.tags), NONE)
    accesses.seen_types.assign(2 * len(model.types), NONE)
    for module in range(len(model.summaries)):
        summary, pointers = model.summaries[module], accesses.pointers.push()
        pointers.untyped = pointers.typed = NONE
        if summary.invalid_tags > 0:  # LLVM drops them all.
            continue
        if summary.uses_end > summary.uses_begin:
            prefetch_values(model.batch, model.batch.modules[module])
        _find_pointers(model, summary, pointers)
        for index in range(summary.uses_begin, summary.uses_end):
            use = model.uses[index]
            _prefetch(model, index)
            _add_use(accesses, use)
            if index + 1 == summary.uses_end or model.uses[index + 1].function != use.function:
                _end_function(accesses, module, use.function)


@inlined
def _prefetch(model: Model, index: int) -> None:
    """For the uses to come. An address is mostly computed just before its use."""
    batch, last = model.batch, len(model.uses) - 1
    near = model.uses[min(index + _AHEAD, last)].instruction
    far = model.uses[min(index + 2 * _AHEAD, last)].instruction
    batch.operations.prefetch(far)
    batch.operations.prefetch(far - 2)
    batch.instructions.prefetch(far - 1)
    batch.uses.prefetch(batch.operations[near].operands_begin)


@kernel
def _find_pointers(model: Model, summary: Summary, pointers: Pointers) -> None:
    for index in range(summary.tags_begin, summary.tags_end):
        tag = model.tags[index]
        if tag.accesses == 0 or model.types[tag.base].is_damaged:
            continue
        if tag.base == tag.access:
            if is_typed_pointer(model.batch, model.types[tag.access].name):
                pointers.typed = tag.access
        elif is_untyped_pointer(model, tag.access):
            at = field_at(model, model.types[tag.base], tag.offset)
            if at != NONE and model.fields[at].declared != Declared.UNTYPED_POINTER:
                pointers.untyped = tag.base


@kernel
def _add_use(accesses: Accesses, use: Use) -> None:
    batch, tag = accesses.model.batch, accesses.model.tags[use.tag]
    pointer = operand_of(batch, use.instruction, 0) if use.is_access else NONE
    is_open = tag.base != tag.access and accesses.seen_tags[2 * use.tag + 1] != use.function
    for of_parameter in range(1 + int(is_open and is_from_parameter(batch, pointer))):
        if accesses.seen_tags[2 * use.tag + of_parameter] != use.function:
            accesses.seen_tags[2 * use.tag + of_parameter] = use.function
            _add_path(accesses, tag, use.function, of_parameter)
    if value_kind(batch, pointer) in (ValueKind.GLOBAL, ValueKind.EXPRESSION):
        variable, offset = place_in_global(accesses.layout, pointer)
        if variable != NONE and batch.globals[variable].kind == GlobalKind.VARIABLE:
            _add_global(accesses, use, variable, offset)


@kernel
def _add_path(accesses: Accesses, tag: Tag, function: int, of_parameter: int) -> None:
    model = accesses.model
    ids = accesses.parameter_type_ids if of_parameter else accesses.type_ids
    index, offset = tag.base, tag.offset
    for _ in range(_LONGEST_PATH):
        row = model.types[index]
        if accesses.seen_types[2 * index + of_parameter] != function:
            accesses.seen_types[2 * index + of_parameter] = function
            ids.append(row.node - model.batch.modules[row.module].metadata_begin)
        at = field_at(model, row, offset)
        if index == tag.access or at == NONE or row.is_damaged:
            return
        index, offset = model.fields[at].type, offset - model.fields[at].offset
        if model.types[index].kind != TypeClass.AGGREGATE:
            return


@kernel
def _end_function(accesses: Accesses, module: int, function: int) -> None:
    batch, row = accesses.model.batch, accesses.functions.push()
    row.module, row.name = module, batch.globals[function].name
    row.types_end = len(accesses.type_ids)
    row.parameter_types_end = len(accesses.parameter_type_ids)
    result = sub_type(batch, batch.globals[function].value_type, 0)
    row.returns_pointer = result != NONE and batch.types[result].kind in _POINTERS


@kernel
def _add_global(accesses: Accesses, use: Use, variable: int, offset: int) -> None:
    batch = accesses.model.batch
    instruction, target = batch.instructions[use.instruction], batch.globals[variable]
    is_store = instruction.opcode == Opcode.STORE
    key = mix(mix(mix(0, variable), offset), 2 * use.tag + int(is_store))
    if map_setdefault(accesses.seen_globals, key, len(accesses.globals)) < len(accesses.globals):
        return
    row = accesses.globals.push()
    row.name, row.offset, row.tag, row.is_store = target.name, offset, use.tag, is_store
    row.is_local = target.linkage in (Linkage.INTERNAL, Linkage.PRIVATE)
    row.is_plain = _is_plain(accesses.layout, batch, target.value_type)
    row.function = batch.globals[use.function].name
    row.file, row.line = file_of(batch, instruction.scope), instruction.line


@kernel
def _is_plain(layout: IrLayout, batch: Batch, held: int) -> bool:
    """A struct may hold a union, and bytes may be storage for one object after another."""
    for _ in range(_MOST_DIMENSIONS):
        if held != NONE and batch.types[held].kind == TypeKind.ARRAY:
            held = sub_type(batch, held, 0)
    is_scalar = sub_type_count(batch, held) == 0 or batch.types[held].kind in _POINTERS
    return is_scalar and size_of(layout, held) > 1
