"""Ends a blow-up by pointing references at a declaration of their type, as compilers often do.

MLIR copies a type for each set of enclosing types that it refers back to. Only such references are
cut, so the import still reaches every definition, and a debugger finds it by name.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bcsurvey.bitcode.access import scalar
from bcsurvey.bitcode.dwarf import Flag
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.fixing.mlir.nodes import Editor
from bcsurvey.fixing.mlir.references import Reference, References
from bcsurvey.kernels import NONE
from bcsurvey.rewriting.edits import add_copy, homes_in, set_number, set_operand, set_reference

_HARMLESS_TYPES = 4  # A knot with so few types to refer back to makes at most 16 copies.
_DEPTH_SHARE = 0.9  # Of the stack, since depths are estimated here.
_WRAPPERS = (Kind.DERIVED_TYPE, Kind.SUBROUTINE_TYPE, Kind.TUPLE, Kind.COMPOSITE_TYPE)
_NOT_IN_DECLARATION = (Field.ELEMENTS, Field.BASE_TYPE, Field.VTABLE_HOLDER, Field.TEMPLATE_PARAMS)


class _Link(NamedTuple):
    """A record's reference that leads to another, through pointers, typedefs and the like."""

    reference: Reference
    record: int


class Cuts:
    """The links that may be cut, in groups that lead back to one record, the smallest first."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._wrapped = functools.cache(self._find_wrapped)
        self._too_deep: list[_Link] = []
        self._groups = sorted(self._search(), key=len)

    def __len__(self) -> int:
        return len(self._groups)

    def make(self, editor: Editor, count: int, limits_depth: bool) -> int:
        """Cuts the first groups, in a fresh copy of the module. Gives the number of references."""
        records: dict[Reference, set[int]] = defaultdict(set)
        for links in (*self._groups[:count], self._too_deep if limits_depth else ()):
            for link in links:
                records[link.reference].add(link.record)
        home_of = homes_in(editor.edits, editor.module)

        @functools.cache
        def declaration(record: int) -> int:
            node = add_copy(editor.edits, record, home_of(record))
            flags = scalar(editor.batch, node, Field.FLAGS)
            set_number(editor.edits, node, Field.FLAGS, flags | Flag.FWD_DECL)
            for field in _NOT_IN_DECLARATION:
                set_reference(editor.edits, node, field, NONE)
            return node

        @functools.cache
        def declaring(start: int, declared: frozenset[int]) -> int:
            """A copy of a type that has declarations in the place of some records."""
            new = {record: declaration(record) for record in sorted(declared)}
            wrappers, _ = self._wrapped(start)
            new |= {node: add_copy(editor.edits, node, home_of(node)) for node in wrappers}
            for each in (each for node in wrappers for each in self._references.out[node]):
                if each.target in new:
                    set_operand(editor.edits, new[each.source], each.position, new[each.target])
            return new[start]

        for (source, _, position, target), declared in records.items():
            set_operand(editor.edits, source, position, declaring(target, frozenset(declared)))
        return len(records)

    def _find_wrapped(self, start: int) -> tuple[list[int], list[int]]:
        """The nodes that a type is made of, and the records at which that ends."""
        references = self._references
        records, kinds = references.records, references.kinds

        def is_wrapper(node: int) -> bool:
            return kinds[node] in _WRAPPERS and node not in records

        found = list(references.reached([start], lambda each: is_wrapper(each.source)))
        return list(filter(is_wrapper, found)), [node for node in found if node in records]

    def _links(self, record: int) -> Iterator[_Link]:
        """Those of the record itself, and of its members and methods."""
        references = self._references

        def is_listing(each: Reference) -> bool:
            is_list = each.field in (Field.ELEMENTS, Field.OPERANDS)
            return is_list and each.target not in references.records

        for holder in references.reached([record], is_listing):
            for each in references.out[holder]:
                if not is_listing(each):
                    others = (other for other in self._wrapped(each.target)[1] if other != record)
                    yield from (_Link(each, other) for other in others)

    def _search(self) -> Iterator[list[_Link]]:
        """Depth first from the roots, as the import goes. Knots are found as Gabow does."""
        references = self._references
        deepest = _DEPTH_SHARE * (references.editor.profile.max_depth or float("inf"))
        back: dict[int, list[_Link]] = defaultdict(list)
        seen: set[int] = set()
        places: dict[int, int] = {}  # In `unfinished`, which has those whose knot is still open.
        unfinished, knots, on_path = list[int](), list[int](), set[int]()
        stack: list[tuple[int, int, Iterator[_Link]]] = []

        def enter(record: int, depth: int) -> None:
            seen.add(record)
            on_path.add(record)
            places[record] = len(unfinished)
            knots.append(len(unfinished))
            unfinished.append(record)
            stack.append((record, depth, self._links(record)))

        for start in references.reached(references.roots, lambda _: True):
            if start in references.records and start not in seen:
                enter(start, 0)
            while stack:
                record, depth, links = stack[-1]
                link = next(links, None)
                if link is None:
                    on_path.remove(stack.pop()[0])
                    if knots[-1] == places[record]:
                        knot = [unfinished.pop() for _ in range(len(unfinished) - knots.pop())]
                        groups = [
                            back[each] for each in knot if places.pop(each) >= 0 and back[each]
                        ]
                        yield from groups if len(groups) > _HARMLESS_TYPES else ()
                elif link.record in places:
                    if link.record in on_path:
                        back[link.record].append(link)
                    while knots[-1] > places[link.record]:
                        knots.pop()
                elif link.record not in seen:
                    depth += 2 + len(self._wrapped(link.reference.target)[0])
                    if depth > deepest:
                        self._too_deep.append(link)
                    else:
                        enter(link.record, depth)
