"""Finds the roots, and tells scalars from aggregates.

Before the size-aware format the shape does not say: `struct One { char c; }` is written like a
scalar, and a class without fields like a root. How tags use a node says more.
"""

from bcsurvey.kernels import I32, NONE, Vector, kernel
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model, Summary, Tag, Type, TypeClass, field_at
from bcsurvey.models.tbaa.verifier import Rule


@kernel
def classify(model: Model, summary: Summary, chain: Vector[I32]) -> None:
    """Nodes that could be either are taken for scalars, until `sizes/` knows better."""
    for index in range(summary.tags_begin, summary.tags_end):
        tag = model.tags[index]
        _mark_ancestors(model, tag.access, chain)
        if tag.rule == Rule.VALID:
            _mark_path(model, tag)
        if tag.base != NONE and tag.access != NONE:
            _inherit_root(model, tag.base, model.types[tag.access].root)
    for index in range(summary.types_end - 1, summary.types_begin - 1, -1):
        row = model.types[index]
        _inherit_root(model, row.parent, row.root)
        for field in range(row.fields_begin, row.fields_end):
            _inherit_root(model, model.fields[field].type, row.root)
    for index in range(summary.types_begin, summary.types_end):
        model.types[index].kind = _kind(model, index)


@kernel
def _mark_ancestors(model: Model, access: int, chain: Vector[I32]) -> None:
    """Gives each ancestor its root, which stays NONE if the parents form a cycle."""
    index = access
    while index != NONE and not model.types[index].is_accessed:
        model.types[index].is_accessed = True
        model.types[index].root = NONE
        chain.append(index)
        index = model.types[index].parent
    while len(chain) > 0:
        index = chain.pop()
        row = model.types[index]
        if row.parent == NONE:
            row.root = index
        else:
            row.root, row.level = model.types[row.parent].root, model.types[row.parent].level + 1


@kernel
def _mark_path(model: Model, tag: Tag) -> None:
    index, offset = tag.base, tag.offset
    for _ in range(len(model.types)):
        row = model.types[index]
        row.accesses += tag.accesses
        field = field_at(model, row, offset)
        if index == tag.access or field == NONE or model.fields[field].type == NONE:
            return
        row.is_crossed = model.fields[field].is_accessed = True
        index, offset = model.fields[field].type, offset - model.fields[field].offset


@kernel
def _inherit_root(model: Model, index: int, root: int) -> None:
    if index != NONE and model.types[index].root == NONE and not model.types[index].is_accessed:
        model.types[index].root = root


@kernel
def _kind(model: Model, index: int) -> int:
    row = model.types[index]
    if row.root == index:
        return TypeClass.ROOT
    if row.format == Format.SIZE_AWARE:
        return TypeClass.AGGREGATE if row.fields_end > row.fields_begin else TypeClass.SCALAR
    return TypeClass.SCALAR if _may_be_scalar(model, row) else TypeClass.AGGREGATE


@kernel
def _may_be_scalar(model: Model, row: Type) -> bool:
    if row.fields_end != row.fields_begin + 1 or model.fields[row.fields_begin].offset != 0:
        return False
    if row.is_accessed or row.format == Format.SCALAR:
        return True
    if row.is_crossed or row.parent == NONE:
        return False
    return model.types[row.parent].kind != TypeClass.AGGREGATE
