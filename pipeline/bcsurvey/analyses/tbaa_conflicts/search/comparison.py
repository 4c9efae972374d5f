"""Where two type nodes of one name differ, and whether a compiler made the difference."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bcsurvey.analyses.tbaa_conflicts.dialects import Cause, Dialect
from bcsurvey.analyses.tbaa_conflicts.search.structures import (
    Member,
    TypeNode,
    TypeNodes,
    member_text,
    type_name,
)

_POINTER = re.compile(r"any (p\d+ )?pointer$|p\d+ ")
_VOID_POINTER = re.compile(r"any (p\d+ )?pointer$|p\d+ void$")
_INTEGERS = ("short", "int", "long", "long long")
_CHAR, _ANY_POINTER = "omnipotent char", "any pointer"

# Of several differences, one of the earliest cause is reported. So the compiler is to blame only
# if it explains them all.
_PRECEDENCE = (
    Cause.FORMAT,
    Cause.DIFFERENT_DEFINITIONS,
    Cause.COMPILER_VERSION,
    Cause.POINTER_TBAA,
    Cause.C_STANDARD,
)

_Pair = tuple[int, int]  # Of fingerprints.


class Difference(NamedTuple):
    cause: Cause
    text: str


class _Deeper(NamedTuple):
    """Two members of one name, which have to be compared in turn."""

    pair: _Pair
    place: str


class Comparer:
    """For the nodes of two dialects. It remembers each pair, so that nesting costs linear time."""

    def __init__(self, nodes: TypeNodes, dialects: tuple[Dialect, Dialect]) -> None:
        self._nodes, self._dialects = nodes, dialects
        self._innermost: dict[_Pair, Difference] = {}

    def compare(self, left: TypeNode, right: TypeNode) -> Difference:
        steps = list(self._steps(left, right))
        pending = self._unanswered(steps)
        while pending:
            one, other = pair = pending.pop()
            if pair not in self._innermost:
                inner = list(self._steps(self._nodes[one], self._nodes[other]))
                if first := self._unanswered(inner):
                    pending += [pair, *first]
                else:
                    self._innermost[pair] = _gravest(map(self._answer, inner))
        return _gravest(map(self._answer_with_place, steps))

    def _unanswered(self, steps: list[Difference | _Deeper]) -> list[_Pair]:
        pairs = (step.pair for step in steps if isinstance(step, _Deeper))
        return [pair for pair in pairs if pair not in self._innermost]

    def _answer(self, step: Difference | _Deeper) -> Difference:
        return self._innermost[step.pair] if isinstance(step, _Deeper) else step

    def _answer_with_place(self, step: Difference | _Deeper) -> Difference:
        cause, text = self._answer(step)
        return Difference(cause, f"{step.place}, in {text}" if isinstance(step, _Deeper) else text)

    def _steps(self, left: TypeNode, right: TypeNode) -> Iterator[Difference | _Deeper]:
        nodes, dialects, pair = self._nodes, self._dialects, (left, right)
        own = type_name(left.name) if left.name else "the struct"
        if left.name != right.name:
            yield Difference(Cause.C_STANDARD, f"it is {left.name} here, {right.name} there")
            return
        if left.format != right.format:
            yield Difference(Cause.FORMAT, f"{own} is {left.format} here, {right.format} there")
        if left.size != right.size:
            text = f"{own} has {left.size} bytes here, {right.size} there"
            yield Difference(Cause.DIFFERENT_DEFINITIONS, text)
        for members in _aligned(*(_members_or_parent(node, pair) for node in pair)):
            here, there = members
            is_alike = here and there and here.size == there.size
            if here and there and is_alike and here.type == there.type:
                continue
            place = f"{own} at offset {next(filter(None, members)).offset}"
            if not left.members and not right.members:
                place = f"the parent of {own}"
            if here and there and is_alike and nodes[here.type].name == nodes[there.type].name:
                yield _Deeper((here.type, there.type), place)
                continue
            texts = [member_text(nodes, member) if member else "nothing" for member in members]
            cause = _explain(nodes, here, there, dialects) or _explain(
                nodes, there, here, dialects[::-1]
            )
            text = f"{place}: {texts[0]} here, {texts[1]} there"
            yield Difference(cause or Cause.DIFFERENT_DEFINITIONS, text)


def _gravest(differences: Iterable[Difference]) -> Difference:
    text = "one is `distinct`, or its numbers have another width"
    unseen = Difference(Cause.DIFFERENT_DEFINITIONS, text)
    return min(differences, key=lambda each: _PRECEDENCE.index(each.cause), default=unseen)


def _members_or_parent(node: TypeNode, compared: tuple[TypeNode, ...]) -> tuple[Member, ...]:
    """A scalar's parent stands as its member: one module's scalar may be another's aggregate."""
    is_sized_struct = node.size is not None and any(each.members for each in compared)
    if node.members or node.parent is None or is_sized_struct:
        return node.members
    return (Member(0, node.parent, None, None),)


def _aligned(
    left: tuple[Member, ...], right: tuple[Member, ...]
) -> Iterator[tuple[Member | None, Member | None]]:
    """Pairs the members of two lists by offset."""
    here, there = list(reversed(left)), list(reversed(right))
    while here or there:
        offset = min(side[-1].offset for side in (here, there) if side)
        yield (
            here.pop() if here and here[-1].offset == offset else None,
            there.pop() if there and there[-1].offset == offset else None,
        )


def _explain(
    nodes: TypeNodes, vague: Member | None, exact: Member | None, dialects: tuple[Dialect, Dialect]
) -> Cause | None:
    """Why a compiler would write `vague` for what another writes as `exact`, if it would."""
    if exact is None or (vague and vague.size != exact.size):
        return None
    are_two = dialects[0].compiler != dialects[1].compiler
    is_early = are_two and dialects[0].lacks_bases_and_enums
    exact_name = nodes[exact.type].name
    if vague is None:
        is_base = exact_name.startswith("_ZTS") and exact.declared in (None, "base")
        return Cause.COMPILER_VERSION if is_early and is_base else None
    name = nodes[vague.type].name
    if name.replace("_Bool", "bool") == exact_name:
        return Cause.C_STANDARD
    if name == _CHAR and exact_name in _INTEGERS:
        is_enum = {vague.declared, exact.declared} <= {None, "enum"}
        return Cause.COMPILER_VERSION if is_early and is_enum else None
    if not _POINTER.match(exact_name) or exact_name == _ANY_POINTER:
        return None
    is_void = _VOID_POINTER.match(exact_name)
    may_be_off = not dialects[0].pointer_tbaa and (vague.declared != "untyped-pointer" or is_void)
    if name == _ANY_POINTER and may_be_off:
        return Cause.POINTER_TBAA
    # Releases with pointer TBAA differ in what they make of `void **`.
    return Cause.COMPILER_VERSION if are_two and is_void and _VOID_POINTER.match(name) else None
