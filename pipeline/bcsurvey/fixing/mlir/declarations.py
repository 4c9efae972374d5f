"""Ends a blow-up by pointing references at a declaration of their type, as compilers often do.

MLIR copies a type for each set of enclosing types that it refers back to. Only such references are
cut, so the import still reaches every definition, and a debugger finds it by name.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator

from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.fixing.mlir.nodes import Editor
from bcsurvey.fixing.mlir.references import Reference, References
from bcsurvey.rewriting.edits import set_operand

_HARMLESS_TYPES = 4  # A knot with so few types to refer back to makes at most 16 copies.
_WRAPPERS = (Kind.DERIVED_TYPE, Kind.SUBROUTINE_TYPE, Kind.TUPLE, Kind.COMPOSITE_TYPE)


class Cuts:
    """The records that are referred back to, those with the fewest such references first."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._unwrapped = functools.cache(self._unwrap)
        self._back: dict[int, list[Reference]] = defaultdict(list)
        knots = ([each for each in knot if self._back[each]] for knot in list(self._knots()))
        self._records = [each for knot in knots if len(knot) > _HARMLESS_TYPES for each in knot]
        self._records.sort(key=lambda record: len(self._back[record]))

    def __len__(self) -> int:
        return len(self._records)

    def make(self, editor: Editor, count: int) -> int:
        """Cuts those to the first records, in a fresh copy of the module. Gives their number."""
        declared: dict[Reference, set[int]] = defaultdict(set)
        for record in self._records[:count]:
            for reference in self._back[record]:
                declared[reference].add(record)
        declaring = functools.cache(functools.partial(self._declaring, editor))
        for (source, _, position, target), records in declared.items():
            set_operand(editor.edits, source, position, declaring(target, frozenset(records)))
        return len(declared)

    def _declaring(self, editor: Editor, start: int, records: frozenset[int]) -> int:
        """A copy of a type that has declarations in the place of some records."""
        wrappers, _ = self._unwrapped(start)
        new = {record: editor.declaration(record) for record in sorted(records)}
        new |= {node: editor.copy(node) for node in wrappers}
        for each in (each for node in wrappers for each in self._references.out[node]):
            if each.target in new:
                set_operand(editor.edits, new[each.source], each.position, new[each.target])
        return new[start]

    def _unwrap(self, start: int) -> tuple[list[int], list[int]]:
        """The pointers, typedefs and the like that a type is made of, and the records beyond."""
        records, kinds = self._references.records, self._references.kinds

        def is_wrapper(node: int) -> bool:
            return kinds[node] in _WRAPPERS and node not in records

        found = list(self._references.reached([start], lambda each: is_wrapper(each.source)))
        return list(filter(is_wrapper, found)), [node for node in found if node in records]

    def _links(self, record: int) -> Iterator[tuple[Reference, int]]:
        """Each reference of a record, its members and its methods, with each record beyond it."""
        references = self._references

        def is_listing(each: Reference) -> bool:
            is_list = each.field in (Field.ELEMENTS, Field.OPERANDS)
            return is_list and each.target not in references.records

        for holder in references.reached([record], is_listing):
            for each in references.out[holder]:
                beyond = () if is_listing(each) else self._unwrapped(each.target)[1]
                yield from ((each, other) for other in beyond if other != record)

    def _knots(self) -> Iterator[list[int]]:
        """The strongly connected records, by Gabow's search in import order. Fills `_back`."""
        references = self._references
        seen, on_path = set[int](), set[int]()
        unfinished: dict[int, int] = {}  # Those whose knot is still open, each with its place.
        starts: list[int] = []  # The places at which a knot may start.
        stack: list[tuple[int, Iterator[tuple[Reference, int]]]] = []

        def enter(record: int) -> None:
            seen.add(record)
            on_path.add(record)
            starts.append(unfinished.setdefault(record, len(unfinished)))
            stack.append((record, self._links(record)))

        for root in references.reached(references.roots, lambda _: True):
            if root in references.records and root not in seen:
                enter(root)
            while stack:
                record, links = stack[-1]
                reference, other = next(links, (None, record))
                if reference is None:
                    on_path.remove(stack.pop()[0])
                    if starts[-1] == unfinished[record]:
                        size = len(unfinished) - starts.pop()
                        yield [unfinished.popitem()[0] for _ in range(size)]
                elif other not in seen:
                    enter(other)
                elif other in unfinished:
                    self._back[other] += [reference] * (other in on_path)
                    while starts[-1] > unfinished[other]:
                        starts.pop()
