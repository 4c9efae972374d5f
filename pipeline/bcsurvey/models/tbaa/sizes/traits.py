"""What a module's type nodes show of how it was compiled, and hashes that look past that."""

from bcsurvey.bitcode.access import string_hash
from bcsurvey.kernels import kernel
from bcsurvey.kernels.hashing import mix
from bcsurvey.models.tbaa.model import Declared, Model, Summary, Type
from bcsurvey.models.tbaa.sizes.names import (
    MANGLED,
    has_prefix,
    is_bool,
    is_data_pointer,
    is_typed_pointer,
)

_POINTER_SHAPE, _BOOL_SHAPE = 1, 2


@kernel
def note_traits(model: Model, summary: Summary) -> None:
    batch = model.batch
    for index in range(summary.types_begin, summary.types_end):
        row = model.types[index]
        if is_data_pointer(batch, row.name):
            row.shape, summary.has_pointers = _POINTER_SHAPE, True
            summary.has_pointer_tbaa |= is_typed_pointer(batch, row.name)
        elif not row.is_damaged:
            row.shape = _BOOL_SHAPE if is_bool(batch, row.name) else string_hash(batch, row.name)
            _note_fields(model, summary, row)


@kernel
def is_untyped_pointer(model: Model, index: int) -> bool:
    row = model.types[index]
    return row.shape == _POINTER_SHAPE and not is_typed_pointer(model.batch, row.name)


@kernel
def _note_fields(model: Model, summary: Summary, row: Type) -> None:
    for at in range(row.fields_begin, row.fields_end):
        field = model.fields[at]
        held = model.types[field.type]
        row.declared = mix(row.declared, field.declared)
        row.shape = mix(mix(row.shape, field.offset), held.shape)
        # A class may be a base, and at offset 0 a scalar has its parent.
        if field.offset > 0 and not has_prefix(model.batch, held.name, MANGLED):
            row.outline = mix(row.outline, field.offset)
        if field.declared == Declared.POINTER:
            summary.lacks_pointer_tbaa |= is_untyped_pointer(model, field.type)
