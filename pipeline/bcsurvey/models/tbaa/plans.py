"""Counts what converting a module to another format would take."""

from bcsurvey.kernels import NONE, inlined, kernel
from bcsurvey.models.tbaa.alias import field_at
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Basis, Model, Plan, Size, Tag, Type, TypeClass
from bcsurvey.models.tbaa.verifier import Rule


@kernel
def is_rewritten(formats: int, written_as: int, to: int) -> bool:
    """Whether converting a module, which has a set of `formats`, rewrites what is in one."""
    # Scalar and struct-path tags share their nodes, so they have to move together.
    has_scalar_tags = formats & (1 << Format.SCALAR) != 0
    if written_as == Format.SIZE_AWARE:
        return to == Format.STRUCT_PATH
    return to == Format.SIZE_AWARE or has_scalar_tags


@kernel
def add_plan(model: Model, module: int, to: int) -> None:
    """Adds a Plan, unless there is nothing to convert."""
    summary, plan = model.summaries[module], model.plans.push()
    plan.module, plan.to = module, to
    for index in range(summary.tags_begin, summary.tags_end):
        if is_rewritten(summary.formats, model.tags[index].format, to):
            _plan_tag(model, plan, model.tags[index])
    for index in range(summary.types_begin, summary.types_end):
        row = model.types[index]
        if row.kind != TypeClass.ROOT and is_rewritten(summary.formats, row.format, to):
            _plan_type(model, plan, row, model.type_sizes[index])
    if plan.tags == 0:
        model.plans.drop()


@kernel
def _plan_tag(model: Model, plan: Plan, tag: Tag) -> None:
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
def _plan_type(model: Model, plan: Plan, row: Type, size: Size) -> None:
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
def _count_operands(plan: Plan, before: int, after: int) -> None:
    plan.operands += before
    plan.operands_added += max(after - before, 0)
    plan.operands_dropped += max(before - after, 0)


@kernel
def _count_size(plan: Plan, size: Size) -> None:
    plan.sizes_known += int(size.basis == Basis.KNOWN)
    plan.sizes_inferred += int(size.basis == Basis.INFERRED)
    plan.sizes_guessed += int(size.basis < Basis.INFERRED)
