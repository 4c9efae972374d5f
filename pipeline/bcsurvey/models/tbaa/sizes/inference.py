"""Finds the sizes that the size-aware format needs and the older ones do not record.

Scalars are sized by name and by their accesses. Aggregates are matched with records from the inside
out, then inform their fields' types from the outside in. What is left follows from the offsets.
"""

import numpy as np

from bcsurvey.bitcode.access import string_hash
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, entry, kernel
from bcsurvey.kernels.hashing import IntMap, hash_bytes, map_clear, map_get, map_put
from bcsurvey.models.layout.ir_layout import LARGEST, IrLayout, distinct_texts, round_up, size_of
from bcsurvey.models.prefetching import prefetch_metadata, prefetch_text
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import (
    Basis,
    Declared,
    Model,
    Size,
    Source,
    Summary,
    Type,
    TypeClass,
    Use,
)
from bcsurvey.models.tbaa.sizes.builtins import BUILTINS, builtin_sizes
from bcsurvey.models.tbaa.sizes.evidence import offer, settle
from bcsurvey.models.tbaa.sizes.matching import (
    Matcher,
    claim_key,
    clues_of,
    inform_held_types,
    match_by_name,
)
from bcsurvey.models.tbaa.sizes.names import (
    CHAR,
    CLANG_ROOT,
    MANGLED,
    UNNAMED,
    has_prefix,
    is_pointer_name,
    mangled_key,
    plain_key,
)
from bcsurvey.models.tbaa.sizes.records import Records, Shape, index_records, with_identifier
from bcsurvey.models.tbaa.sizes.traits import note_traits

_BUILTIN_COUNT = len(BUILTINS)
_BUILTIN_NAMES = np.frombuffer("".join(f"{name}\0" for name in BUILTINS).encode(), np.uint8)
_POINTER = 0  # In BUILTINS.
_BUDGET, _BUDGET_PER_ROW = 1_000_000, 50  # Comparisons, and more for each field and record.
_ENUM_SIZE = 4


class Sizer(Struct):
    batch: Batch
    model: Model
    layout: IrLayout
    records: Records
    matcher: Matcher
    builtin_names: Vector[U8]  # BUILTINS, each followed by a zero.
    builtins: IntMap  # Their positions, by hash.
    builtin_sizes: Vector[Size]  # Those of every target in turn.
    targets: Vector[I32]  # By module.
    builtins_begin: int  # The current module's.
    pointer_size: int


def infer_sizes(model: Model, layout: IrLayout) -> None:
    """Also settles each type's `kind`, and what debug info shows of it."""
    batch = model.batch
    triples, triple_of = distinct_texts(batch, "triple")
    layouts, layout_of = distinct_texts(batch, "data_layout")
    pairs = triple_of.astype(np.int64) * len(layouts) + layout_of
    distinct, chosen = np.unique(pairs, return_inverse=True)
    targets = [(triples[pair // len(layouts)], layouts[pair % len(layouts)]) for pair in distinct]
    records = Records(batch=batch, layout=layout)
    sizer = Sizer(
        batch=batch,
        model=model,
        layout=layout,
        records=records,
        matcher=Matcher(model=model, records=records),
        builtin_names=Vector.of(U8, _BUILTIN_NAMES),
        targets=Vector.of(I32, chosen),
    )
    sizes = [size for target in targets for size in builtin_sizes(*target)]
    sizer.builtin_sizes.resize(len(sizes))
    sizer.builtin_sizes.array[["bytes", "basis"]] = sizes
    _size_modules(sizer)


@entry
def _size_modules(sizer: Sizer) -> None:
    _index_builtins(sizer)
    for module in range(len(sizer.model.summaries)):
        summary = sizer.model.summaries[module]
        for index in range(summary.uses_begin, summary.uses_end):
            sizer.model.uses[index].size = size_of(sizer.layout, sizer.model.uses[index].type)
        if summary.types_end > summary.types_begin and summary.formats != 1 << Format.SIZE_AWARE:
            _size_module(sizer, module)
        note_traits(sizer.model, summary)


@kernel
def _index_builtins(sizer: Sizer) -> None:
    begin = 0
    for end in range(len(sizer.builtin_names)):
        if sizer.builtin_names[end] == 0:
            name = hash_bytes(sizer.builtin_names, begin, end)
            map_put(sizer.builtins, name, sizer.builtins.count)
            begin = end + 1


@kernel
def needs_size(row: Type) -> bool:
    return row.format != Format.SIZE_AWARE and row.kind != TypeClass.ROOT and not row.is_damaged


@kernel
def _size_module(sizer: Sizer, module: int) -> None:
    model, matcher, summary = sizer.model, sizer.matcher, sizer.model.summaries[module]
    prefetch_metadata(sizer.batch, sizer.batch.modules[module])
    prefetch_text(sizer.batch, sizer.batch.modules[module])
    _start(sizer, module, summary)
    for index in range(summary.uses_begin, summary.uses_end):
        _vote_on_width(sizer, model.uses[index])
    for index in range(summary.types_begin, summary.types_end):
        if needs_size(model.types[index]):
            _read_name(sizer, index)
    for index in range(summary.types_begin, summary.types_end):
        if needs_size(model.types[index]):
            _match(sizer, index)
    for index in range(summary.types_end - 1, summary.types_begin - 1, -1):
        if needs_size(model.types[index]) and model.types[index].kind == TypeClass.AGGREGATE:
            inform_held_types(matcher, index)
    for index in range(summary.types_begin, summary.types_end):
        if needs_size(model.types[index]):
            _complete(sizer, index)


@kernel
def _start(sizer: Sizer, module: int, summary: Summary) -> None:
    model, matcher, records = sizer.model, sizer.matcher, sizer.records
    sizer.builtins_begin = sizer.targets[module] * _BUILTIN_COUNT
    sizer.pointer_size = sizer.layout.pointer_sizes[module]
    index_records(records, sizer.batch.modules[module], model, summary)
    matcher.types_begin = summary.types_begin
    matcher.fields_begin = model.types[summary.types_begin].fields_begin
    matcher.held.assign(len(model.fields) - matcher.fields_begin, NONE)
    matcher.budget = _BUDGET + _BUDGET_PER_ROW * (len(matcher.held) + len(records.rows))
    map_clear(matcher.claimed)
    matcher.clues.clear()
    for _ in range(summary.types_begin, summary.types_end):
        clues = matcher.clues.push()
        clues.is_unanimous, clues.alignment = True, 1


@kernel
def _vote_on_width(sizer: Sizer, use: Use) -> None:
    """The optimiser widens and narrows accesses, so a type's width is put to a vote."""
    access = sizer.model.tags[use.tag].access
    if use.size <= 0 or access == NONE or sizer.batch.types[use.type].kind == TypeKind.VECTOR:
        return
    clues = clues_of(sizer.matcher, access)
    clues.is_unanimous &= clues.width in (0, use.size)
    if clues.votes == 0:
        clues.width = use.size
    clues.votes += 1 if clues.width == use.size else -1


@kernel
def _read_name(sizer: Sizer, index: int) -> None:
    batch, model, matcher = sizer.batch, sizer.model, sizer.matcher
    row, clues, size = model.types[index], clues_of(matcher, index), model.type_sizes[index]
    clues.shape, clues.is_sure = Shape.NUMBER, True
    if row.root == NONE or not has_prefix(batch, model.types[row.root].name, CLANG_ROOT):
        return
    is_mangled = has_prefix(batch, row.name, MANGLED)
    builtin = NONE if is_mangled else map_get(sizer.builtins, string_hash(batch, row.name))
    if is_pointer_name(batch, row.name):
        builtin, clues.shape = _POINTER, Shape.POINTER
    if builtin != NONE and row.kind == TypeClass.SCALAR:
        usual = sizer.builtin_sizes[sizer.builtins_begin + builtin]
        offer(size, usual.bytes, usual.basis, Source.DATA_LAYOUT)
        if has_prefix(batch, row.name, CHAR):
            clues.shape = Shape.OTHER
        return
    key = mangled_key(batch, row.name) if is_mangled else plain_key(batch, row.name)
    claim_key(matcher, index, key)
    if row.kind == TypeClass.SCALAR and not row.is_accessed:
        # Clang's only other scalars are C++ enums and rare built-in types, all just below char.
        clues.is_sure = not has_prefix(batch, model.types[row.parent].name, CHAR)
        if clues.is_sure or clues.key == UNNAMED:
            row.kind, clues.is_sure = TypeClass.AGGREGATE, True
    if row.kind == TypeClass.AGGREGATE:
        clues.shape, clues.is_hollow = Shape.RECORD, True
        for at in range(row.fields_begin, row.fields_end):
            clues.is_hollow &= clues_of(matcher, model.fields[at].type).is_hollow


@kernel
def _match(sizer: Sizer, index: int) -> None:
    model, matcher, records = sizer.model, sizer.matcher, sizer.records
    row, clues, size = model.types[index], clues_of(matcher, index), model.type_sizes[index]
    if clues.width > 0:
        basis = Basis.INFERRED if clues.is_unanimous else Basis.GUESSED
        offer(size, clues.width, basis, Source.ACCESSES)
    record = with_identifier(records, row.name)
    if record != NONE and records.rows[record].is_enum:
        offer(size, records.rows[record].size, Basis.KNOWN, Source.DEBUG_INFO)
        clues.is_sure = True
    elif (clues.shape == Shape.RECORD or not clues.is_sure) and match_by_name(matcher, index):
        row.kind, clues.shape, clues.is_sure = TypeClass.AGGREGATE, Shape.RECORD, True


@kernel
def _complete(sizer: Sizer, index: int) -> None:
    model = sizer.model
    row, clues, size = model.types[index], clues_of(sizer.matcher, index), model.type_sizes[index]
    settle(size)
    if row.kind == TypeClass.SCALAR:
        offer(size, 1 if clues.is_sure else _ENUM_SIZE, Basis.GUESSED, Source.DEFAULT)
        clues.alignment = min(max(size.bytes & -size.bytes, 1), 2 * sizer.pointer_size)
        return
    if row.fields_begin == row.fields_end or model.fields[row.fields_begin].offset > 0:
        clues.alignment = sizer.pointer_size  # What lies first is a vtable pointer.
    end, basis = 0, int(Basis.GUESSED)
    for at in range(row.fields_begin, row.fields_end):
        field = model.fields[at]
        _complete_field(sizer, at)
        clues.alignment = max(clues.alignment, clues_of(sizer.matcher, field.type).alignment)
        end = max(end, _end_of(model, at))
        basis = min(model.field_sizes[at].basis, Basis.INFERRED)
        row.array_fields += int(field.declared == Declared.ARRAY)
    offer(size, round_up(max(end, 1), max(clues.alignment, 1)), basis, Source.OFFSETS)
    clues.alignment = min(clues.alignment, max(size.bytes & -size.bytes, 1))


@kernel
def _end_of(model: Model, at: int) -> int:
    return min(max(model.fields[at].offset, 0), LARGEST) + min(model.field_sizes[at].bytes, LARGEST)


@kernel
def _complete_field(sizer: Sizer, at: int) -> None:
    model = sizer.model
    field, size = model.fields[at], model.field_sizes[at]
    held, held_size = model.types[field.type], model.type_sizes[field.type]
    room = _room(sizer, at)
    if has_prefix(sizer.batch, held.name, CHAR):
        _complete_char_field(sizer, at, room)
    elif held.kind == TypeClass.AGGREGATE and size.basis >= Basis.INFERRED:
        return
    elif held.kind == TypeClass.AGGREGATE and (
        field.declared == Declared.BASE or 0 < room < held_size.bytes
    ):
        # A base leaves its tail padding to the class that derives from it, unless it is plain data.
        has_fields = held.fields_end > held.fields_begin
        data = _end_of(model, held.fields_end - 1) if has_fields else held_size.bytes
        is_clear = data == held_size.bytes or 0 < room < held_size.bytes
        basis = min(held_size.basis, Basis.INFERRED) if is_clear else Basis.GUESSED
        size.bytes, size.basis, size.source = data, basis, Source.OFFSETS
    elif held.kind == TypeClass.SCALAR or held_size.basis >= size.basis:
        # A mangled name may be that of a base, whose size only looks like its type's.
        may_be_base = held.kind == TypeClass.AGGREGATE and has_prefix(
            sizer.batch, held.name, MANGLED
        )
        size.bytes, size.source = held_size.bytes, held_size.source
        size.basis = min(held_size.basis, Basis.INFERRED) if may_be_base else held_size.basis
        field.has_size_of_type = True
        offer(size, 0, Basis.GUESSED, Source.DEFAULT)  # For a type of another format, or a root.


@kernel
def _room(sizer: Sizer, at: int) -> int:
    """The bytes up to the next field, or to the end if that is known; else 0."""
    model, field = sizer.model, sizer.model.fields[at]
    if at + 1 < model.types[field.owner].fields_end:
        return max(model.fields[at + 1].offset - field.offset, 0)
    size = model.type_sizes[field.owner]
    return max(size.bytes - field.offset, 0) if size.basis >= Basis.INFERRED else 0


@kernel
def _complete_char_field(sizer: Sizer, at: int, room: int) -> None:
    """It may be a char, or an array or a union of any size."""
    model, field, size = sizer.model, sizer.model.fields[at], sizer.model.field_sizes[at]
    padded_to = clues_of(sizer.matcher, field.owner).alignment
    if at + 1 < model.types[field.owner].fields_end:
        padded_to = clues_of(sizer.matcher, model.fields[at + 1].type).alignment
    if field.is_accessed or room == 1:  # Paths end at arrays and unions.
        offer(size, 1, Basis.INFERRED, Source.ACCESSES if field.is_accessed else Source.OFFSETS)
    else:
        offer(size, room if room >= padded_to else 1, Basis.GUESSED, Source.OFFSETS)
