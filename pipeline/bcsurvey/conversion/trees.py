"""Decides each type once, from all the modules that will share its converted tree."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import xxhash

from bcsurvey.conversion.modules import TaggedModule, rows_of
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Source, TypeClass

Key = bytes
"""A hash of a type's structure. A scalar has one key with or without its trailing zero."""

_CHAR = b"omnipotent char"


class Evidence(NamedTuple):
    """For one size. The better compares greater."""

    basis: int
    source: int
    bytes: int
    follows_type: bool = False  # A field's size is that of its type.


@dataclass
class Node:
    name: bytes
    parent: Key | None
    fields: list[tuple[Key, int]]  # With offsets. An old scalar's parent is its one field.
    is_distinct: bool
    size: Evidence
    field_sizes: list[Evidence]
    kinds: set[int]  # What the modules take it for.
    roots: set[Key]
    is_accessed: bool
    is_crossed: bool

    @property
    def kind(self) -> TypeClass:
        if TypeClass.ROOT in self.kinds:
            return TypeClass.ROOT
        is_scalar = self.is_accessed and TypeClass.SCALAR in self.kinds
        return TypeClass.SCALAR if is_scalar else TypeClass(max(self.kinds))

    def absorb(self, other: "Node") -> None:
        self.size = max(self.size, other.size)
        self.field_sizes = list(map(max, self.field_sizes, other.field_sizes))
        self.kinds |= other.kinds
        self.roots |= other.roots
        self.is_accessed |= other.is_accessed
        self.is_crossed |= other.is_crossed


class Decision(NamedTuple):
    """A type as the new format will have it."""

    name: bytes
    parent: Key | None  # None for a root.
    size: int
    fields: list[tuple[Key, int, int]]  # With offsets and sizes.
    is_distinct: bool


def keys_of(module: TaggedModule) -> list[Key]:
    """For each of a module's types. A damaged one has an empty key."""
    keys: list[Key] = []
    for row, name in zip(module.types, module.names, strict=True):
        if row.is_damaged:
            keys.append(b"")
        elif row.format == Format.SIZE_AWARE or row.is_distinct or row.name == NONE:
            keys.append(_hash(row.fingerprint))
        else:
            own = module.fields[row.fields_begin : row.fields_end]
            fields = [(keys[each.type], each.offset) for each in own]
            keys.append(_hash((name, fields)))
    return keys


def nodes_of(module: TaggedModule) -> dict[Key, Node]:
    """What a module knows of its sound types."""
    keys, field_sizes = keys_of(module), rows_of(module.model.field_sizes)
    nodes: dict[Key, Node] = {}
    sizes = rows_of(module.model.type_sizes)
    for key, row, name, size in zip(keys, module.types, module.names, sizes, strict=True):
        if row.is_damaged:
            continue
        own = slice(row.fields_begin, row.fields_end)
        node = Node(
            name=name,
            parent=None if row.parent == NONE else keys[row.parent],
            fields=[(keys[each.type], each.offset) for each in module.fields[own]],
            is_distinct=row.is_distinct,
            size=Evidence(size.basis, size.source, size.bytes),
            field_sizes=[
                Evidence(known.basis, known.source, known.bytes, each.has_size_of_type)
                for each, known in zip(module.fields[own], field_sizes[own], strict=True)
            ],
            kinds={row.kind},
            roots={keys[row.root]} if row.root != NONE and keys[row.root] else set(),
            is_accessed=row.is_accessed,
            is_crossed=row.is_crossed,
        )
        add_node(nodes, key, node)
    return nodes


def add_node(nodes: dict[Key, Node], key: Key, node: Node) -> None:
    if nodes.setdefault(key, node) is not node:
        nodes[key].absorb(node)


class Tree:
    """The types of modules that may safely share their roots."""

    def __init__(self, to: Format, label: object) -> None:
        self.to = to
        self._label = label  # What sets it apart from the other trees of this conversion.
        self._nodes: dict[Key, Node] = {}  # Each comes after those that it refers to.

    def add(self, nodes: dict[Key, Node]) -> None:
        for key, node in nodes.items():
            add_node(self._nodes, key, node)

    @functools.cached_property
    def decisions(self) -> dict[Key, Decision]:
        chars = {
            node.parent: key
            for key, node in sorted(self._nodes.items())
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

    @functools.cached_property
    def identity(self) -> str:
        """Equal only for trees with the same types, decided the same way."""
        return _hash((self._label, sorted(self.decisions.items())))[:8].hex()

    def is_whole_object(self, key: Key | None) -> bool:
        """Whether an access type is, or descends from, an aggregate."""
        while key is not None and self._nodes[key].kind != TypeClass.AGGREGATE:
            key = self._nodes[key].parent
        return key is not None

    def root_of(self, key: Key) -> Key:
        return min(self._nodes[key].roots)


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
        total = max([total, *(offset + size for _, offset, size in fields)])
    return Decision(node.name, parent, total, fields, node.is_distinct)


def _hash(value: object) -> bytes:
    return xxhash.xxh3_128_digest(repr(value).encode())
