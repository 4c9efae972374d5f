"""Decides each type once, from all the modules that will share its converted tree."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import xxhash

from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Source, TypeClass

Key = int
"""A type's fingerprint."""

_LARGEST_SIZE = (1 << 63) - 1
_CHAR = b"omnipotent char"


class Evidence(NamedTuple):
    """For one size. The better compares greater."""

    basis: int
    source: int
    bytes: int
    follows_type: bool = False  # A field's size is that of its type.


class Node(NamedTuple):
    key: Key
    depth: int  # More than that of any node that it refers to.
    name: bytes
    parent: Key | None
    fields: list[tuple[Key, int]]  # With offsets. An old scalar's parent is its one field.
    is_distinct: bool
    size: Evidence
    field_sizes: list[Evidence]
    kinds: frozenset[int]  # What the modules take it for.
    roots: frozenset[Key]
    is_accessed: bool
    is_crossed: bool

    @property
    def kind(self) -> int:
        if TypeClass.ROOT in self.kinds:
            return TypeClass.ROOT
        is_scalar = self.is_accessed and TypeClass.SCALAR in self.kinds
        return TypeClass.SCALAR if is_scalar else max(self.kinds)

    def merged(self, other: "Node") -> "Node":
        return self._replace(
            size=max(self.size, other.size),
            field_sizes=list(map(max, self.field_sizes, other.field_sizes)),
            kinds=self.kinds | other.kinds,
            roots=self.roots | other.roots,
            is_accessed=self.is_accessed or other.is_accessed,
            is_crossed=self.is_crossed or other.is_crossed,
        )


class Decision(NamedTuple):
    """A type as the new format will have it."""

    name: bytes
    parent: Key | None  # None for a root.
    size: int
    fields: list[tuple[Key, int, int]]  # With offsets and sizes.
    is_distinct: bool


class Tree:
    """The types of modules that may safely share their roots."""

    def __init__(self, to: Format, variants: Iterable[Node]) -> None:
        self.to = to
        self._nodes: dict[Key, Node] = {}  # Each comes after those that it refers to.
        for node in sorted(variants, key=lambda each: (each.depth, each.key)):
            known = self._nodes.get(node.key)
            self._nodes[node.key] = node if known is None else known.merged(node)

    @functools.cached_property
    def decisions(self) -> dict[Key, Decision]:
        chars = {
            node.parent: key
            for key, node in self._nodes.items()
            if node.name == _CHAR and node.is_accessed and node.kind == TypeClass.SCALAR
        }
        decided: dict[Key, Decision] = {}
        for key, node in self._nodes.items():
            if node.kind == TypeClass.ROOT or not (node.roots or node.parent):
                decided[key] = Decision(node.name, None, 0, [], node.is_distinct)
            elif self.to == Format.STRUCT_PATH:
                decided[key] = _without_sizes(node)
            elif node.kind == TypeClass.SCALAR:
                decided[key] = _sized_scalar(node, decided)
            else:
                root = min(node.roots, default=node.parent)
                decided[key] = _sized_aggregate(node, chars.get(root, root), decided)
        return decided

    def identity(self, label: object) -> str:
        """Equal only for trees with the same label and types, decided the same way."""
        return xxhash.xxh3_64_hexdigest(repr((label, list(self.decisions.items()))).encode())

    @functools.cached_property
    def whole_objects(self) -> dict[Key, Key]:
        """The types that are, or descend from, an aggregate, each with its root."""
        found: dict[Key, Key] = {}
        for key, node in self._nodes.items():
            if node.roots and (node.kind == TypeClass.AGGREGATE or node.parent in found):
                found[key] = min(node.roots)
        return found


def _without_sizes(node: Node) -> Decision:
    fields = node.fields or ([(node.parent, 0)] if node.parent else [])
    parent = fields[0][0] if fields else min(node.roots)
    return Decision(node.name, parent, 0, [(*each, 0) for each in fields], node.is_distinct)


def _sized_scalar(node: Node, decided: dict[Key, Decision]) -> Decision:
    """An old path may run on through a scalar to its parent, and a new one only through a field.

    So such a scalar, and those below it, also hold their parent as a field.
    """
    assert node.parent is not None
    is_crossed = node.is_crossed or bool(decided[node.parent].fields)
    fields = [(node.parent, 0, node.size.bytes)] * is_crossed
    return Decision(node.name, node.parent, node.size.bytes, fields, node.is_distinct)


def _sized_aggregate(node: Node, parent: Key | None, decided: dict[Key, Decision]) -> Decision:
    fields = [
        (held, offset, decided[held].size if size.follows_type else size.bytes)
        for (held, offset), size in zip(node.fields, node.field_sizes, strict=True)
    ]
    total = node.size.bytes
    if node.size.source == Source.OFFSETS:  # Another module may have known its fields better.
        total = min(max([total, *(offset + size for _, offset, size in fields)]), _LARGEST_SIZE)
    return Decision(node.name, parent, total, fields, node.is_distinct)
