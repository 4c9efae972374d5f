"""Counts what converting a module to another format would take."""

from bcsurvey.kernels import I32, I64, NONE, U8, Row, Vector, inlined, kernel
from bcsurvey.models.tbaa.formats import Format, is_rewritten
from bcsurvey.models.tbaa.model import Basis, Model, Size, Tag, Type, TypeClass, field_at
from bcsurvey.models.tbaa.verifier import Rule


class Conversion(Row):
    """Of one module to one format, as the table `tbaa_plans` explains it."""

    type_nodes: I64
    tags: I64
    operands: I64
    operands_added: I64
    operands_dropped: I64
    sizes_known: I64
    sizes_inferred: I64
    sizes_guessed: I64
    array_accesses: I64
    widened_tags: I64
    module: I32
    to: U8  # Format
    is_damaged: bool  # A tag is invalid, or its type is damaged.


@kernel
def add_conversion(plans: Vector[Conversion], model: Model, module: int, to: int) -> None:
    """Adds none if there is nothing to convert."""
    summary = model.summaries[module]
    if summary.tagged_instructions == 0:  # Clang lists a tag for `errno` even without TBAA.
        return
    plan = plans.push()
    plan.module, plan.to = module, to
    for index in range(summary.tags_begin, summary.tags_end):
        if is_rewritten(summary.formats, model.tags[index].format, to):
            _plan_tag(model, plan, model.tags[index])
    for index in range(summary.types_begin, summary.types_end):
        row = model.types[index]
        if row.kind != TypeClass.ROOT and is_rewritten(summary.formats, row.format, to):
            _plan_type(model, plan, row, model.type_sizes[index])
    if plan.tags == 0:
        plans.drop()


@kernel
def _plan_tag(model: Model, plan: Conversion, tag: Tag) -> None:
    plan.tags += 1
    operands = (4 if plan.to == Format.SIZE_AWARE else 3) + int(tag.is_immutable)
    _count_operands(plan, 0 if tag.format == Format.SCALAR else tag.operands, operands)
    if tag.rule != Rule.VALID or model.types[tag.base].is_damaged:
        plan.is_damaged = True
    elif model.types[tag.access].kind == TypeClass.AGGREGATE:
        plan.widened_tags += 1
    elif _crosses_array_holder(model, tag):
        plan.array_accesses += tag.accesses


@kernel
def _crosses_array_holder(model: Model, tag: Tag) -> bool:
    index, offset = tag.base, tag.offset
    while index != tag.access and model.types[index].array_fields == 0:
        at = field_at(model, model.types[index], offset)
        if at == NONE:
            return False
        index, offset = model.fields[at].type, offset - model.fields[at].offset
    return index != tag.access


@kernel
def _plan_type(model: Model, plan: Conversion, row: Type, size: Size) -> None:
    plan.type_nodes += 1
    fields = row.fields_end - row.fields_begin if row.kind == TypeClass.AGGREGATE else 0
    if plan.to == Format.STRUCT_PATH:
        _count_operands(plan, row.operands, 1 + 2 * max(fields, 1))
        return
    _count_operands(plan, row.operands, 3 + 3 * fields)
    _count_size(plan, size)
    for at in range(row.fields_begin, row.fields_begin + fields):
        _count_size(plan, model.field_sizes[at])


@inlined
def _count_operands(plan: Conversion, before: int, after: int) -> None:
    plan.operands += before
    plan.operands_added += max(after - before, 0)
    plan.operands_dropped += max(before - after, 0)


@kernel
def _count_size(plan: Conversion, size: Size) -> None:
    plan.sizes_known += int(size.basis == Basis.KNOWN)
    plan.sizes_inferred += int(size.basis == Basis.INFERRED)
    plan.sizes_guessed += int(size.basis < Basis.INFERRED)
