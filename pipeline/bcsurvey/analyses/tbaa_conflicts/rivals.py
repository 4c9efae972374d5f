"""Judges the nodes that share a root and a name in one link group."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bcsurvey.models.tbaa.structures import (
    Cause,
    Dialect,
    Difference,
    Node,
    Nodes,
    Outline,
    compare,
    outline,
    structure_text,
)
from bcsurvey.schema import Severity

_CAUSES = {
    Cause.FORMAT: "two TBAA formats, so every type under this root differs",
    Cause.POINTER_TBAA: "pointer TBAA, the default from clang 20, is on for one side only",
    Cause.COMPILER_VERSION: "the compiler versions describe this type differently",
    Cause.C_STANDARD: "clang names the type `bool` from C23 on, and `_Bool` before",
    Cause.DIFFERENT_DEFINITIONS: "different definitions, which is harmless if they are unrelated",
}

_UNSHOWN = " Without -g, that looks just like two structs of which one has `void *` there."

# In a mangled name: an unnamed namespace or type, or a class local to `main` or a static function.
_INTERNAL = re.compile(r"_ZTS.*(_GLOBAL__N|\$_\d|Z4main|ZL\d)")

_Build = tuple[Dialect, str | None]  # With the format.


class Side(NamedTuple):
    """The modules that have one node and were compiled alike."""

    number: int
    fingerprint: int
    dialect: Dialect
    modules: int
    example: str  # The key of one of them.
    declared: str | None  # What they show each of its fields to be, with a space between.


class Verdict(NamedTuple):
    side: int
    severity: Severity
    cause: str
    structure: str
    other_fingerprint: int
    other_structure: str
    difference: str
    subject: str
    message: str


def judge(nodes: Nodes, sides: Sequence[Side], group: str, root: str) -> Iterator[Verdict]:
    """A verdict for each side that conflicts with another. The commonest sides come first."""
    name = nodes[sides[0].fingerprint].name
    # In C++, a name is either one type in every module or a type of its own in each.
    is_internal = _INTERNAL.match(name)
    is_global = name.startswith("_ZTS") and not is_internal
    # Only sides of one outline are compared, or many namesakes would take quadratic time.
    suspects: dict[Outline, dict[_Build, list[Side]]] = defaultdict(lambda: defaultdict(list))
    for side in sides:
        suspects[outline(nodes, side.fingerprint)][_build(nodes, side)].append(side)
    spellings = {nodes[side.fingerprint].name: side for side in reversed(sides)}
    for side in sides:
        rivals = _rivals(nodes, side, suspects[outline(nodes, side.fingerprint)])
        found = None if is_internal else _first_made_by_compiler(nodes, side, rivals)
        if found is None and len(spellings) > 1:
            found = _renamed(nodes, side, spellings)
        severity: Severity = "error" if found else "warning" if is_global else "note"
        if found is None and name:
            other = next(each for each in sides if each.fingerprint != side.fingerprint)
            if len(sides) == 2 and _holders(side) == _holders(other):
                continue  # The same modules have both, so their compiler knew them for two.
            text = _compare(nodes, side, other).text
            found = other, Difference(Cause.DIFFERENT_DEFINITIONS, text)
        if found:
            yield _verdict(nodes, (side, found[0]), found[1], severity, (group, root))


def _rivals(nodes: Nodes, side: Side, suspects: dict[_Build, list[Side]]) -> Iterator[Side]:
    """The sides from which a compiler may have made this one differ."""
    own = _build(nodes, side)
    for build, others in suspects.items():
        # Without a name to go by, it takes proof that the builds differ.
        is_proven = build[0].compiler != own[0].compiler or (
            build[0].lacks_pointer_tbaa != own[0].lacks_pointer_tbaa
        )
        if build != own and (is_proven or nodes[side.fingerprint].name):
            yield from (other for other in others if other.fingerprint != side.fingerprint)


def _holders(side: Side) -> tuple[Dialect, int, str]:
    return side.dialect, side.modules, side.example


def _build(nodes: Nodes, side: Side) -> _Build:
    return side.dialect, nodes[side.fingerprint].format


def _first_made_by_compiler(
    nodes: Nodes, side: Side, rivals: Iterable[Side]
) -> tuple[Side, Difference] | None:
    for other in rivals:
        difference = _compare(nodes, side, other)
        if difference.cause != Cause.DIFFERENT_DEFINITIONS:
            return other, difference
    return None


def _compare(nodes: Nodes, side: Side, other: Side) -> Difference:
    own = {each.fingerprint: _as_declared(nodes, each) for each in (side, other)}
    pair = (side.fingerprint, side.dialect), (other.fingerprint, other.dialect)
    return compare(ChainMap(own, nodes), *pair)


def _as_declared(nodes: Nodes, side: Side) -> Node:
    node = nodes[side.fingerprint]
    if side.declared is None:
        return node
    fields = zip(node.members, side.declared.split(" "), strict=True)
    return node._replace(members=tuple(m._replace(declared=how or None) for m, how in fields))


def _renamed(nodes: Nodes, side: Side, spellings: dict[str, Side]) -> tuple[Side, Difference]:
    own = nodes[side.fingerprint].name
    name, other = next(pair for pair in spellings.items() if pair[0] != own)
    return other, Difference(Cause.C_STANDARD, f"it is {own} here, {name} there")


def _verdict(
    nodes: Nodes,
    pair: tuple[Side, Side],
    difference: Difference,
    severity: Severity,
    place: tuple[str, str],
) -> Verdict:
    group, root = place
    side, other = pair
    here, there = (structure_text(nodes, each.fingerprint) for each in pair)
    subject = f"{nodes[side.fingerprint].name or here} ({root})"
    message = (
        f"Under the root {root}, in link group {group}, this module has {here}"
        f" ({_modules_text(side)}), and others have {there} ({_modules_text(other)})."
        f" First difference: {difference.text}. Likely cause: {_CAUSES[difference.cause]}."
    )
    is_shown = any(each.dialect.lacks_pointer_tbaa for each in pair)
    if difference.cause == Cause.POINTER_TBAA and not is_shown:
        message += _UNSHOWN
    cause, text = difference.cause.value, difference.text
    return Verdict(
        side.number, severity, cause, here, other.fingerprint, there, text, subject, message
    )


def _modules_text(side: Side) -> str:
    more = f" and {side.modules - 1} more" if side.modules > 1 else ""
    return f"{side.example}{more}, by {side.dialect.compiler}"
