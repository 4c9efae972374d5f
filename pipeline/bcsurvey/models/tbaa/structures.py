"""Type nodes as plain values, for comparing the few that conflict."""

import re
from collections.abc import Iterator, MutableMapping
from enum import StrEnum
from typing import NamedTuple

_MOST_FIELDS_SHOWN = 12
_POINTER = re.compile(r"any (p\d+ )?pointer$|p\d+ ")
_VOID_POINTER = re.compile(r"any (p\d+ )?pointer$|p\d+ void$")
_INTEGERS = ("short", "int", "long", "long long")
_CHAR, _ANY_POINTER = "omnipotent char", "any pointer"
_FIRST_WITH_POINTER_TBAA = 20
_FIRST_WITH_BASES_AND_ENUMS = 19  # Clang 14 lists no bases and calls C enums char.


class Cause(StrEnum):
    FORMAT = "format"
    POINTER_TBAA = "pointer-tbaa"
    COMPILER_VERSION = "compiler-version"
    C_STANDARD = "c-standard"
    DIFFERENT_DEFINITIONS = "different-definitions"


class Member(NamedTuple):
    offset: int
    type: int  # A fingerprint.
    size: int | None  # If the format states it.
    declared: str | None


class Node(NamedTuple):
    name: str
    format: str | None
    size: int | None  # If the format states it.
    parent: int | None
    members: tuple[Member, ...]


Nodes = MutableMapping[int, Node]
"""By fingerprint."""

Outline = tuple[tuple[int, str], ...]


class Dialect(NamedTuple):
    """What is known of how a module was compiled."""

    compiler: str
    pointer_tbaa: bool | None

    def is_older_than(self, major: int) -> bool:
        version = re.search(r"(?:version |LLVM)(\d{1,3})\.", self.compiler)
        return version is not None and int(version[1]) < major

    @property
    def lacks_pointer_tbaa(self) -> bool:
        if self.pointer_tbaa is None:
            return self.is_older_than(_FIRST_WITH_POINTER_TBAA)
        return not self.pointer_tbaa


class Difference(NamedTuple):
    cause: Cause
    text: str


def structure_text(nodes: Nodes, fingerprint: int) -> str:
    """For example `bag { 0: any pointer, 8: int }`, or `int under omnipotent char`."""
    node = nodes[fingerprint]
    if node.members:
        fields = [f"{member.offset}: {_member_text(nodes, member)}" for member in node.members]
        if len(fields) > _MOST_FIELDS_SHOWN:
            fields[_MOST_FIELDS_SHOWN:] = [f"and {len(fields) - _MOST_FIELDS_SHOWN} more"]
        return f"{_sized(node.name, node.size)} {{ {', '.join(fields)} }}"
    under = " {}" if node.parent is None else f" under {nodes[node.parent].name}"
    return _sized(node.name, node.size) + under


def outline(nodes: Nodes, fingerprint: int) -> Outline:
    """What no compiler would change in a type: its offsets, and roughly what lies at each.

    That leaves out classes, which may be bases, and offset 0, where a scalar has its parent.
    """
    named = [(member.offset, nodes[member.type].name) for member in nodes[fingerprint].members]
    return tuple(
        (offset, _ANY_POINTER if _POINTER.match(name) else _CHAR if name in _INTEGERS else name)
        for offset, name in named
        if offset > 0 and not name.startswith("_ZTS")
    )


def compare(nodes: Nodes, one: tuple[int, Dialect], other: tuple[int, Dialect]) -> Difference:
    """Where two nodes first differ. The compiler is to blame only if it explains every difference.

    Otherwise the result is the first one that it does not explain.
    """
    dialects = one[1], other[1]
    first = None
    pending = [(one[0], other[0], nodes[one[0]].name or "the struct")]
    seen = set()
    while pending:
        left, right, path = pending.pop()
        if left == right or (left, right) in seen:
            continue
        seen.add((left, right))
        deeper: list[tuple[int, int, str]] = []
        for difference in _differences(nodes, (nodes[left], nodes[right]), dialects, path, deeper):
            if difference.cause in (Cause.DIFFERENT_DEFINITIONS, Cause.FORMAT):
                return difference
            first = first or difference
        pending += reversed(deeper)
    unseen = "one is `distinct`, or its numbers have another width"
    return first or Difference(Cause.DIFFERENT_DEFINITIONS, unseen)


def _differences(
    nodes: Nodes,
    pair: tuple[Node, Node],
    dialects: tuple[Dialect, Dialect],
    path: str,
    deeper: list[tuple[int, int, str]],
) -> Iterator[Difference]:
    """Those of two nodes of one name. Members that have to be compared in turn go to `deeper`."""
    left, right = pair
    if left.format != right.format:
        yield Difference(Cause.FORMAT, f"{path} is {left.format} here, {right.format} there")
    if left.size != right.size:
        text = f"{path} has {left.size} bytes here, {right.size} there"
        yield Difference(Cause.DIFFERENT_DEFINITIONS, text)
    for members in _aligned(*(_members_or_parent(node, pair) for node in pair)):
        here, there = members
        place = f"{path} at offset {next(filter(None, members)).offset}"
        if not left.members and not right.members:
            place = f"the parent of {path}"
        if here and there and here.size == there.size:
            name = nodes[here.type].name
            if name == nodes[there.type].name:
                deeper.append((here.type, there.type, f"{place}, in {name or 'a struct'}"))
                continue
        texts = [_member_text(nodes, member) if member else "nothing" for member in members]
        cause = _explain(nodes, here, there, dialects) or _explain(
            nodes, there, here, dialects[::-1]
        )
        text = f"{place}: {texts[0]} here, {texts[1]} there"
        yield Difference(cause or Cause.DIFFERENT_DEFINITIONS, text)


def _members_or_parent(node: Node, compared: tuple[Node, ...]) -> tuple[Member, ...]:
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
    nodes: Nodes, vague: Member | None, exact: Member | None, dialects: tuple[Dialect, Dialect]
) -> Cause | None:
    """Why a compiler would write `vague` for what another writes as `exact`, if it would."""
    if exact is None or (vague and vague.size != exact.size):
        return None
    are_two = dialects[0].compiler != dialects[1].compiler
    is_early = are_two and dialects[0].is_older_than(_FIRST_WITH_BASES_AND_ENUMS)
    exact_name = nodes[exact.type].name
    if vague is None:
        is_base = exact_name.startswith("_ZTS") and exact.declared in (None, "base")
        return Cause.COMPILER_VERSION if is_early and is_base else None
    name = nodes[vague.type].name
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


def _member_text(nodes: Nodes, member: Member) -> str:
    return _sized(nodes[member.type].name, member.size)


def _sized(name: str, size: int | None) -> str:
    return (name or "(unnamed)") + ("" if size is None else f" ({size} B)")
