"""LLVM's `matchAccessTags`."""

from bcsurvey.kernels import I32, I64, NONE, Struct, Vector, entry, inlined, kernel
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model, Tag, field_at

_UNDECIDED, _MAY_ALIAS, _NO_ALIAS = 0, 1, 2


class Aliasing(Struct):
    """Scratch space for asking about the valid tags of a model."""

    model: Model
    steps: int
    query: int
    marks: Vector[I64]  # By type: the last query that met it.
    pending: Vector[I32]


@entry
def may_alias(aliasing: Aliasing, first: int, second: int) -> bool:
    one, other = aliasing.model.tags[first], aliasing.model.tags[second]
    common = _common_ancestor(aliasing, one.access, other.access)
    if first == second or common == NONE:
        return True
    answer = _answer_as_container(aliasing, one, other, common)
    if answer == _UNDECIDED:
        answer = _answer_as_container(aliasing, other, one, common)
    return answer == _MAY_ALIAS


@inlined
def _common_ancestor(aliasing: Aliasing, one: int, other: int) -> int:
    types = aliasing.model.types
    if types[one].root == NONE or types[one].root != types[other].root:
        return NONE
    while one != other:
        aliasing.steps += 1
        if types[one].level > types[other].level:
            one = types[one].parent
        else:
            other = types[other].parent
    return one


@inlined
def _answer_as_container(aliasing: Aliasing, outer: Tag, inner: Tag, common: int) -> int:
    """`mayBeAccessToSubobjectOf`: whether `inner` may lie within what `outer` names."""
    if outer.base == outer.access and outer.access == common:
        return _MAY_ALIAS
    model = aliasing.model
    is_sized = outer.format == Format.SIZE_AWARE
    current, offset = outer.base, outer.offset
    for _ in range(len(model.types)):
        aliasing.steps += 1
        if current == inner.base:
            is_whole = current == outer.access or inner.base == inner.access
            return _MAY_ALIAS if is_whole or offset == inner.offset else _NO_ALIAS
        if is_sized and current == outer.access:
            return _MAY_ALIAS if _has_field(aliasing, current, inner.base) else _UNDECIDED
        field = field_at(model, model.types[current], offset)
        if field == NONE or model.fields[field].type == NONE:
            # Only an old path may end. On a size-aware one LLVM would crash, so promise nothing.
            return _MAY_ALIAS if is_sized else _UNDECIDED
        current, offset = model.fields[field].type, offset - model.fields[field].offset
    return _MAY_ALIAS


@kernel
def _has_field(aliasing: Aliasing, container: int, wanted: int) -> bool:
    """Whether a type holds another at any depth. Each type is searched once."""
    model = aliasing.model
    while len(aliasing.marks) < len(model.types):
        aliasing.marks.append(0)
    aliasing.query += 1
    aliasing.pending.clear()
    aliasing.pending.append(container)
    while len(aliasing.pending) > 0:
        row = model.types[aliasing.pending.pop()]
        for field in range(row.fields_begin, row.fields_end):
            aliasing.steps += 1
            held = model.fields[field].type
            if held == wanted:
                return True
            if held != NONE and aliasing.marks[held] != aliasing.query:
                aliasing.marks[held] = aliasing.query
                aliasing.pending.append(held)
    return False
