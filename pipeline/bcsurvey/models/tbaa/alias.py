"""LLVM's `matchAccessTags`, and the share of pairs of accesses that it separates."""

from bcsurvey.kernels import I32, I64, NONE, U8, Struct, Vector, inlined, kernel
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model, Summary, Tag, Type
from bcsurvey.models.tbaa.verifier import is_above

_UNDECIDED, _MAY_ALIAS, _NO_ALIAS = 0, 1, 2

_BUDGET, _BUDGET_PER_ROW = 50_000_000, 1000  # Steps, and more for each type and use.
_MOST_REMEMBERED_TAGS = 2048


class Aliasing(Struct):
    """Scratch space for asking about the valid tags of a model."""

    model: Model
    steps: int
    query: int
    marks: Vector[I64]  # By type: the last query that met it.
    pending: Vector[I32]
    answers: Vector[U8]  # For one module, by pair of tags.
    counts: Vector[I64]  # For one function, by tag,
    present: Vector[I32]  # and the tags whose count is not zero.


@kernel
def may_alias(aliasing: Aliasing, first: int, second: int) -> bool:
    one, other = aliasing.model.tags[first], aliasing.model.tags[second]
    common = _common_ancestor(aliasing, one.access, other.access)
    if first == second or common == NONE:
        return True
    answer = _answer_as_container(aliasing, one, other, common)
    if answer == _UNDECIDED:
        answer = _answer_as_container(aliasing, other, one, common)
    return answer == _MAY_ALIAS


@kernel
def field_at(model: Model, row: Type, offset: int) -> int:
    """The last field that does not start past an offset, or NONE."""
    low, high = row.fields_begin, row.fields_end
    while low < high:
        middle = (low + high) >> 1
        if is_above(model.fields[middle].offset, offset):
            high = middle
        else:
            low = middle + 1
    return NONE if low == row.fields_begin else low - 1


@kernel
def count_separated_pairs(aliasing: Aliasing, summary: Summary) -> None:
    """Asks once for each pair of distinct tags in a function, and weighs by their accesses."""
    uses = aliasing.model.uses
    tags = summary.tags_end - summary.tags_begin
    aliasing.counts.assign(tags, 0)
    aliasing.answers.assign(tags * tags if tags <= _MOST_REMEMBERED_TAGS else 0, _UNDECIDED)
    rows = len(uses) + summary.types_end - summary.types_begin
    aliasing.steps = -(_BUDGET + _BUDGET_PER_ROW * rows)
    for index in range(len(uses)):
        use = uses[index]
        if use.is_access:
            tag = use.tag - summary.tags_begin
            if aliasing.counts[tag] == 0:
                aliasing.present.append(tag)
            aliasing.counts[tag] += 1
        if index + 1 == len(uses) or uses[index + 1].function != use.function:
            _count_in_function(aliasing, summary)


@kernel
def _count_in_function(aliasing: Aliasing, summary: Summary) -> None:
    while len(aliasing.present) > 0:
        tag = aliasing.present.pop()
        separated = 0
        for index in range(len(aliasing.present)):
            if aliasing.steps > 0:
                summary.is_over_budget = True
                break
            other = aliasing.present[index]
            answer = _remembered_answer(aliasing, summary, tag, other)
            separated += aliasing.counts[other] * int(answer == _NO_ALIAS)
        summary.separated_pairs += aliasing.counts[tag] * separated
        aliasing.counts[tag] = 0


@inlined
def _remembered_answer(aliasing: Aliasing, summary: Summary, tag: int, other: int) -> int:
    aliasing.steps += 1
    slot = min(tag, other) * len(aliasing.counts) + max(tag, other)
    if slot < len(aliasing.answers) and aliasing.answers[slot] != _UNDECIDED:
        return aliasing.answers[slot]
    aliases = may_alias(aliasing, summary.tags_begin + tag, summary.tags_begin + other)
    answer = _MAY_ALIAS if aliases else _NO_ALIAS
    if slot < len(aliasing.answers):
        aliasing.answers[slot] = answer
    return answer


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
