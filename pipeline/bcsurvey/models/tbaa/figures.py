"""Counts a module's accesses, tags and types."""

from bcsurvey.bitcode.batch import Batch, Module
from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.models.tbaa.attachments import is_access
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Declared, Model, Summary, Tag, TypeClass
from bcsurvey.models.tbaa.sizes.names import CHAR, has_prefix, is_pointer_name, is_typed_pointer
from bcsurvey.models.tbaa.verifier import Rule


@kernel
def count_accesses(batch: Batch, module: Module, summary: Summary) -> None:
    for index in range(module.globals_begin, module.globals_end):
        function, accesses = batch.globals[index], 0
        for instruction in range(function.instructions_begin, function.instructions_end):
            accesses += int(is_access(batch.instructions[instruction].opcode))
        summary.accesses += accesses
        summary.pairs += accesses * (accesses - 1) // 2


@kernel
def count_tags(batch: Batch, model: Model, module: int) -> None:
    summary = model.summaries[module]
    for index in range(summary.tags_begin, summary.tags_end):
        tag = model.tags[index]
        summary.immutable_tags += int(tag.is_immutable)
        summary.formats |= 1 << tag.format
        if tag.instructions == 0:
            continue
        is_same = summary.format in (Format.NONE, tag.format)
        summary.format = tag.format if is_same else Format.MIXED
        summary.invalid_tags += int(tag.rule != Rule.VALID)
        summary.tagged_accesses += tag.accesses
        if tag.base != tag.access:
            summary.path_accesses += tag.accesses
        elif tag.access != NONE and has_prefix(batch, model.types[tag.access].name, CHAR):
            summary.char_accesses += tag.accesses
        else:
            summary.scalar_accesses += tag.accesses
        if batch.modules[module].from_text and _looks_upgraded(model, tag):
            summary.may_be_upgraded = True
            summary.formats |= 1 << Format.SCALAR


@inlined
def _looks_upgraded(model: Model, tag: Tag) -> bool:
    """LLVM's parser turns a scalar tag `T` into `{T, T, 0}`."""
    is_bare = tag.base == tag.access and tag.access != NONE
    return is_bare and model.types[tag.access].format == Format.SCALAR


@kernel
def count_types(batch: Batch, model: Model, summary: Summary) -> None:
    for index in range(summary.types_begin, summary.types_end):
        row = model.types[index]
        summary.roots += int(row.kind == TypeClass.ROOT)
        summary.depth = max(summary.depth, row.depth)
        summary.has_pointer_tbaa |= is_typed_pointer(batch, row.name)
        for at in range(row.fields_begin, row.fields_end):
            field = model.fields[at]
            if field.declared == Declared.POINTER:
                name = model.types[field.type].name
                is_vague = is_pointer_name(batch, name) and not is_typed_pointer(batch, name)
                summary.lacks_pointer_tbaa |= is_vague
