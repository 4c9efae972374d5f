"""Takes the sizes of an aggregate from the records that have its name and its layout."""

from bcsurvey.bitcode.access import file_of, scalar
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector, kernel
from bcsurvey.kernels.hashing import IntMap, map_get, map_put
from bcsurvey.models.tbaa.model import Basis, Declared, Model, Source, Type, TypeClass
from bcsurvey.models.tbaa.sizes.evidence import offer, settle
from bcsurvey.models.tbaa.sizes.names import MANGLED, UNNAMED, has_prefix
from bcsurvey.models.tbaa.sizes.records import (
    Member,
    Record,
    Records,
    Shape,
    first_at_offset,
    first_with_key,
    with_identifier,
)

_SEVERAL = -2


class Clues(Row):
    """What is known of one type of the module."""

    key: I64
    alignment: I64
    votes: I64  # The lead of `width` in a majority vote among its accesses,
    width: I64
    is_unanimous: bool  # and whether they all agree.
    shape: U8  # Shape: OTHER for char, which stands for anything.
    is_sure: bool  # Its kind is.
    is_hollow: bool  # It holds no scalar: it is empty, or has only a vtable pointer.


class Matcher(Struct):
    model: Model
    records: Records
    types_begin: int
    fields_begin: int
    clues: Vector[Clues]  # By type of the module.
    held: Vector[I32]  # By field of the module: the record of its type, NONE or _SEVERAL.
    claimed: IntMap  # The keys that the module's types have.
    budget: int  # Comparisons left.


@kernel
def clues_of(matcher: Matcher, index: int) -> Clues:
    return matcher.clues[index - matcher.types_begin]


@kernel
def claim_key(matcher: Matcher, index: int, key: int) -> None:
    clues_of(matcher, index).key = key
    map_put(matcher.claimed, key, index)


@kernel
def match_by_name(matcher: Matcher, index: int) -> bool:
    """Whether a record was found. Debug info comes first, and IR structs fill its gaps."""
    records, model = matcher.records, matcher.model
    name, key = model.types[index].name, clues_of(matcher, index).key
    record = with_identifier(records, name)
    if record != NONE:
        _adopt(matcher, index, record, Basis.KNOWN)
    else:
        # Only in C is the key the whole name.
        is_exact = key != UNNAMED and not has_prefix(records.batch, name, MANGLED)
        basis = Basis.KNOWN if is_exact else Basis.INFERRED
        _adopt_all(matcher, index, first_with_key(records, Source.DEBUG_INFO, key), basis, True)
    _settle_all(matcher, index)
    if _has_gaps(matcher, index):
        first = first_with_key(records, Source.IR_STRUCT, key)
        if key == UNNAMED:
            _adopt_unclaimed(matcher, index)
        elif not _adopt_all(matcher, index, first, Basis.INFERRED, True):
            _adopt_all(matcher, index, first, Basis.INFERRED, False)
        _settle_all(matcher, index)
    return model.type_sizes[index].basis != Basis.NONE


@kernel
def inform_held_types(matcher: Matcher, index: int) -> None:
    """Passes what is known of an aggregate's fields on to their types."""
    model, whole = matcher.model, matcher.model.type_sizes[index]
    _settle_all(matcher, index)
    end = model.types[index].fields_end
    for at in range(model.types[index].fields_begin, end):
        field, size = model.fields[at], model.field_sizes[at]
        is_tight = at + 1 < end and model.fields[at + 1].offset == field.offset + 1
        is_empty = is_tight and clues_of(matcher, field.type).is_hollow
        if is_empty or (whole.bytes == 1 and whole.basis >= Basis.INFERRED):
            offer(size, 1, Basis.INFERRED, Source.OFFSETS)
        if clues_of(matcher, field.type).shape == Shape.OTHER or size.basis < Basis.INFERRED:
            continue
        record = matcher.held[at - matcher.fields_begin]
        clues = clues_of(matcher, field.type)
        if record >= 0 and not clues.is_sure:
            model.types[field.type].kind = TypeClass.AGGREGATE
        if record >= 0 and _has_gaps(matcher, field.type):
            _adopt(matcher, field.type, record, Basis.INFERRED)
        if field.declared != Declared.BASE:
            basis = Basis.INFERRED if clues.key == UNNAMED else size.basis
            offer(model.type_sizes[field.type], size.bytes, basis, size.source)


@kernel
def _has_gaps(matcher: Matcher, index: int) -> bool:
    model, row = matcher.model, matcher.model.types[index]
    for at in range(row.fields_begin, row.fields_end):
        if model.field_sizes[at].basis < Basis.INFERRED:
            return True
    return model.type_sizes[index].basis < Basis.INFERRED


@kernel
def _settle_all(matcher: Matcher, index: int) -> None:
    model = matcher.model
    settle(model.type_sizes[index])
    for at in range(model.types[index].fields_begin, model.types[index].fields_end):
        settle(model.field_sizes[at])


@kernel
def _adopt_all(matcher: Matcher, index: int, record: int, basis: int, is_strict: bool) -> bool:
    """Adopts each record of a chain that fits. If the budget cuts that short, it proves nothing."""
    is_found = False
    while record != NONE:
        if matcher.budget < 0:
            matcher.model.type_sizes[index].is_disputed = is_found
            break
        if _fits(matcher, index, record, is_strict):
            _adopt(matcher, index, record, basis)
            is_found = True
        record = matcher.records.rows[record].next
    return is_found


@kernel
def _adopt_unclaimed(matcher: Matcher, index: int) -> None:
    """An unnamed struct's IR type is called `anon` or after a typedef, so any name may be it."""
    rows = matcher.records.rows
    for record in range(len(rows) - 1, -1, -1):
        matcher.budget -= 1
        if rows[record].source != Source.IR_STRUCT or matcher.budget < 0:
            break
        is_free = map_get(matcher.claimed, rows[record].key) == NONE
        if is_free and _fits(matcher, index, record, True):
            _adopt(matcher, index, record, Basis.INFERRED)


@kernel
def _fits(matcher: Matcher, index: int, record: int, is_strict: bool) -> bool:
    """Whether every field has a member; if `is_strict`, also the reverse."""
    model, row = matcher.model, matcher.model.types[index]
    first = first_at_offset(matcher.records, record, 0)
    matcher.budget -= 1
    if row.fields_begin == row.fields_end and not is_strict:  # Only virtual bases explain that.
        return first != NONE and matcher.records.members[first].shape == Shape.POINTER
    required = 0
    for at in range(row.fields_begin, row.fields_end):
        matcher.budget -= 1
        member = _member_for(matcher, record, at)
        if member == NONE and not _may_lack_member(matcher, at, is_strict):
            return False
        is_repeat = at > row.fields_begin and model.fields[at - 1].offset == model.fields[at].offset
        if member != NONE and not is_repeat:
            required += int(matcher.records.members[member].is_required)
    return not is_strict or required >= matcher.records.rows[record].required


@kernel
def _may_lack_member(matcher: Matcher, at: int, is_strict: bool) -> bool:
    """IR structs leave out empty classes, and merge bit-fields, which overlap as a rule."""
    model = matcher.model
    field, owner = model.fields[at], model.types[model.fields[at].owner]
    if model.types[field.type].kind != TypeClass.SCALAR:
        return clues_of(matcher, field.type).is_hollow
    size = model.type_sizes[field.type].bytes
    overlaps = at + 1 < owner.fields_end and model.fields[at + 1].offset < field.offset + size
    if at > owner.fields_begin:
        before = model.fields[at - 1]
        overlaps |= field.offset < before.offset + model.type_sizes[before.type].bytes
    # In C, where the name is all but proof, a char may also be an atomic pointer.
    is_in_c = not has_prefix(matcher.records.batch, owner.name, MANGLED)
    shape = clues_of(matcher, field.type).shape
    is_excused = shape == Shape.NUMBER or (shape == Shape.OTHER and is_in_c)
    return overlaps or (is_excused and not is_strict)


@kernel
def _member_for(matcher: Matcher, record: int, at: int) -> int:
    """The largest member at a field's offset that suits its type, or NONE."""
    members, field = matcher.records.members, matcher.model.fields[at]
    best, member = NONE, first_at_offset(matcher.records, record, field.offset)
    while member != NONE and matcher.budget >= 0:
        matcher.budget -= 1
        is_larger = best == NONE or members[member].size > members[best].size
        if is_larger and _suits(matcher, members[member], field.type):
            best = member
        member = members[member].next
    return best


@kernel
def _suits(matcher: Matcher, member: Member, index: int) -> bool:
    clues, size = clues_of(matcher, index), matcher.model.type_sizes[index]
    if clues.shape == Shape.OTHER:
        # Char also stands for some enums, but a pointer or a wider number has a type of its own.
        is_typed = member.shape == Shape.POINTER or (
            member.shape in (Shape.NUMBER, Shape.BITS)
            and member.size > 1
            and member.declared == Declared.OTHER
        )
        return member.declared != Declared.BASE and not is_typed
    is_size_open = size.basis < Basis.INFERRED or member.declared == Declared.BASE
    if not is_size_open and member.size != size.bytes:
        return False
    if member.shape != Shape.RECORD:
        shape = Shape.NUMBER if member.shape == Shape.BITS else member.shape
        return shape == clues.shape
    if member.record == NONE or (clues.is_sure and clues.shape != Shape.RECORD):
        return False
    held = matcher.records.rows[member.record]
    if held.identifier != NONE:
        return held.identifier == matcher.model.types[index].name
    return clues.key == UNNAMED or held.key in (UNNAMED, clues.key)


@kernel
def _adopt(matcher: Matcher, index: int, record: int, basis: int) -> None:
    model, row = matcher.model, matcher.model.types[index]
    source = matcher.records.rows[record].source
    offer(model.type_sizes[index], matcher.records.rows[record].size, basis, source)
    for at in range(row.fields_begin, row.fields_end):
        found = _member_for(matcher, record, at)
        field = model.fields[at]
        if found == NONE:
            if source == Source.IR_STRUCT and clues_of(matcher, field.type).is_hollow:
                offer(model.field_sizes[at], 1, basis, source)
            continue
        member = matcher.records.members[found]
        if member.declared != Declared.UNKNOWN and field.declared == Declared.UNKNOWN:
            field.declared = member.declared
        elif source == Source.DEBUG_INFO and member.declared != field.declared:
            field.declared = Declared.OTHER
        if member.size == 0 and member.declared != Declared.ARRAY:
            continue  # Debug info gives no size for a base.
        is_doubtful = member.shape == Shape.BITS or _is_ambiguous(matcher, record, at)
        sureness = min(basis, Basis.INFERRED) if is_doubtful else basis
        offer(model.field_sizes[at], member.size, sureness, source)
        slot = at - matcher.fields_begin
        is_first = matcher.held[slot] in (NONE, member.record)
        matcher.held[slot] = member.record if is_first else _SEVERAL
    if source == Source.DEBUG_INFO:
        _note_definition(model.batch, row, matcher.records.rows[record])


@kernel
def _note_definition(batch: Batch, row: Type, record: Record) -> None:
    """One node may stand for several structs of the source, and then has no names of its own."""
    if row.file == NONE:
        row.file, row.line = file_of(batch, record.item), scalar(batch, record.item, Field.LINE)
        row.member_names = record.member_names
    elif row.member_names != record.member_names:
        row.member_names = 0


@kernel
def _is_ambiguous(matcher: Matcher, record: int, at: int) -> bool:
    """Whether a field shares its offset with another, or is a char where several members lie."""
    fields = matcher.model.fields
    owner = matcher.model.types[fields[at].owner]
    first = matcher.records.members[first_at_offset(matcher.records, record, fields[at].offset)]
    if first.next != NONE and clues_of(matcher, fields[at].type).shape == Shape.OTHER:
        return True
    if at > owner.fields_begin and fields[at - 1].offset == fields[at].offset:
        return True
    return at + 1 < owner.fields_end and fields[at + 1].offset == fields[at].offset
