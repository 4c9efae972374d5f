"""Counts the pairs of accesses within a function that TBAA tells apart."""

from bcsurvey.kernels import I32, I64, U8, Struct, Vector, inlined, kernel
from bcsurvey.models.tbaa.alias import Aliasing, may_alias
from bcsurvey.models.tbaa.model import Summary

_UNASKED, _MAY_ALIAS, _NO_ALIAS = 0, 1, 2

_BUDGET, _BUDGET_PER_ROW = 50_000_000, 1000  # Steps, and more for each type and use.
_MOST_REMEMBERED_TAGS = 2048


class Pairs(Struct):
    aliasing: Aliasing
    answers: Vector[U8]  # By pair of the module's tags.
    counts: Vector[I64]  # The accesses of the current function, by tag.
    present: Vector[I32]  # The tags whose count is not zero.
    separated: int
    is_over_budget: bool


@kernel
def count_separated_pairs(pairs: Pairs, summary: Summary) -> None:
    """Asks once for each pair of distinct tags in a function, and weighs by their accesses."""
    uses = pairs.aliasing.model.uses
    tags = summary.tags_end - summary.tags_begin
    pairs.separated, pairs.is_over_budget = 0, False
    pairs.counts.assign(tags, 0)
    pairs.answers.assign(tags * tags if tags <= _MOST_REMEMBERED_TAGS else 0, _UNASKED)
    rows = summary.tagged_instructions + summary.types_end - summary.types_begin
    pairs.aliasing.steps = -(_BUDGET + _BUDGET_PER_ROW * rows)
    for index in range(summary.uses_begin, summary.uses_end):
        use = uses[index]
        if use.is_access:
            tag = use.tag - summary.tags_begin
            if pairs.counts[tag] == 0:
                pairs.present.append(tag)
            pairs.counts[tag] += 1
        if index + 1 == summary.uses_end or uses[index + 1].function != use.function:
            _count_in_function(pairs, summary)


@kernel
def _count_in_function(pairs: Pairs, summary: Summary) -> None:
    while len(pairs.present) > 0:
        tag = pairs.present.pop()
        separated = 0
        for index in range(len(pairs.present)):
            if pairs.aliasing.steps > 0:
                pairs.is_over_budget = True
                break
            other = pairs.present[index]
            answer = _remembered_answer(pairs, summary, tag, other)
            separated += pairs.counts[other] * int(answer == _NO_ALIAS)
        pairs.separated += pairs.counts[tag] * separated
        pairs.counts[tag] = 0


@inlined
def _remembered_answer(pairs: Pairs, summary: Summary, tag: int, other: int) -> int:
    pairs.aliasing.steps += 1
    slot = min(tag, other) * len(pairs.counts) + max(tag, other)
    if slot < len(pairs.answers) and pairs.answers[slot] != _UNASKED:
        return pairs.answers[slot]
    aliases = may_alias(pairs.aliasing, summary.tags_begin + tag, summary.tags_begin + other)
    answer = _MAY_ALIAS if aliases else _NO_ALIAS
    if slot < len(pairs.answers):
        pairs.answers[slot] = answer
    return answer
