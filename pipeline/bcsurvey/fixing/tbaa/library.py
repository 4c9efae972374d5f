"""A decided tree as metadata, from which each module takes the nodes that it needs."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from bcsurvey.bitcode.kinds import Kind
from bcsurvey.fixing.tbaa.trees import Decision, Key, Tree
from bcsurvey.kernels import I32, I64, NONE, U8, Row, Struct, Vector
from bcsurvey.models.tbaa.formats import Format


class Item(Row):
    """A string, an integer or a tuple."""

    begin: I64  # In `text`, or in `elements`; or the integer itself.
    end: I64
    kind: U8  # Kind
    is_distinct: bool


class LibraryType(Row):
    key: I64
    size: I64
    item: I32
    stand_in: I32  # For an access type that struct-path tags cannot name: an item. Else NONE.


class Library(Struct):
    items: Vector[Item]
    elements: Vector[I32]
    text: Vector[U8]
    types: Vector[LibraryType]  # Sorted by key.
    is_size_aware: bool


class Packed(NamedTuple):
    """A library that can be sent to a worker."""

    items: npt.NDArray[np.void]
    elements: npt.NDArray[np.int32]
    text: bytes
    types: npt.NDArray[np.void]
    is_size_aware: bool

    def unpacked(self) -> Library:
        return Library(
            items=Vector.of(Item, self.items),
            elements=Vector.of(I32, self.elements),
            text=Vector.of(U8, np.frombuffer(self.text, np.uint8)),
            types=Vector.of(LibraryType, self.types),
            is_size_aware=self.is_size_aware,
        )


def pack(tree: Tree, note: str) -> Packed:
    """`note` goes into the name of each root."""
    return _Packer(tree, f" ({note})".encode()).packed()


class _Packer:
    def __init__(self, tree: Tree, suffix: bytes) -> None:
        self._tree, self._suffix = tree, suffix
        # Types come first, so that each has its item before any refers to it.
        self._types = {key: item for item, key in enumerate(tree.decisions)}
        self._items = [(0, 0, 0, False)] * len(self._types)
        self._leaves: dict[bytes | int, int] = {}
        self._elements: list[int] = []
        self._text = bytearray()

    def packed(self) -> Packed:
        decisions, whole_objects = self._tree.decisions, self._tree.whole_objects
        for key, decision in decisions.items():
            is_distinct = decision.is_distinct and decision.parent is not None
            self._items[self._types[key]] = self._tuple(self._operands(key, decision), is_distinct)
        stand_ins = {root: self._stand_in(root) for root in sorted(set(whole_objects.values()))}
        types = [
            (key, decision.size, self._types[key], stand_ins.get(whole_objects.get(key, 0), NONE))
            for key, decision in sorted(decisions.items())
        ]
        return Packed(
            np.array(self._items, np.dtype(Item.c_struct)),
            np.array(self._elements, np.int32),
            bytes(self._text),
            np.array(types, np.dtype(LibraryType.c_struct)),
            self._tree.to == Format.SIZE_AWARE,
        )

    def _operands(self, key: Key, decision: Decision) -> list[int]:
        if decision.parent is None:
            return [self._leaf(self._root_name(key))]
        if self._tree.to == Format.STRUCT_PATH:
            operands = [self._leaf(decision.name)]
            for held, offset, _ in decision.fields:
                operands += self._types[held], self._leaf(offset)
            return operands
        operands = [
            self._types[decision.parent],
            self._leaf(decision.size),
            self._leaf(decision.name),
        ]
        for held, offset, size in decision.fields:
            operands += self._types[held], self._leaf(offset), self._leaf(size)
        return operands

    def _root_name(self, key: Key) -> bytes:
        """Anonymous roots get names too, which MLIR needs."""
        root = self._tree.decisions[key]
        is_anonymous = root.is_distinct or not root.name
        return root.name + b"anonymous %016x" % (key % 2**64) * is_anonymous + self._suffix

    def _stand_in(self, root: Key) -> int:
        """A type under another root aliases anything."""
        self._items.append(self._tuple([self._leaf(self._root_name(root) + b" whole objects")]))
        other_root = len(self._items) - 1
        self._items.append(self._tuple([self._leaf(b"whole object"), other_root, self._leaf(0)]))
        return len(self._items) - 1

    def _tuple(self, elements: list[int], is_distinct: bool = False) -> tuple[int, int, int, bool]:
        self._elements += elements
        return len(self._elements) - len(elements), len(self._elements), Kind.TUPLE, is_distinct

    def _leaf(self, value: bytes | int) -> int:
        item = self._leaves.setdefault(value, len(self._items))
        if item < len(self._items):
            return item
        if isinstance(value, int):
            self._items.append((value, 0, Kind.VALUE, False))
        else:
            self._items.append((len(self._text), len(self._text) + len(value), Kind.STRING, False))
            self._text += value
        return item
