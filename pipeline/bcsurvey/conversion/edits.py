"""Writes the new nodes of one module, and says which old ones they replace."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from bcsurvey.bitcode.kinds import AttachmentKind, NamedKind
from bcsurvey.conversion.modules import RefusedError, TaggedModule, rows_of
from bcsurvey.conversion.rewriting import Edits, Replacement
from bcsurvey.conversion.trees import Decision, Key, Tree, keys_of
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.formats import Format

_FIRST_NUMBER = 1 << 31  # Above any that LLVM prints.
_ANY_SIZE = -1  # What LLVM's optimiser writes too.


class Editor:
    def __init__(self, module: TaggedModule, trees: Mapping[Format, Tree]) -> None:
        """`trees` has the tree for each format that is to be rewritten."""
        self._module = module
        self._trees = trees
        self._keys = keys_of(module)
        self._numbers: dict[object, int] = {}
        self._lines: list[str] = []
        self._pending: list[tuple[Tree, Key]] = []

    def edits(self) -> Edits:
        tags, copies, errno_tags = self._uses(), self._copies(), self._errno_tags()
        while self._pending:
            tree, key = self._pending.pop()
            decision = tree.decisions[key]
            distinct = "distinct " * (decision.is_distinct and decision.parent is not None)
            operands = ", ".join(self._type_operands(tree, key, decision))
            self._lines.append(f"!{self._numbers[tree, key]} = {distinct}!{{{operands}}}")
        return Edits("\n".join(self._lines), tags, copies, errno_tags)

    def _uses(self) -> list[Replacement]:
        batch, uses = self._module.batch, self._module.model.uses.array
        uses = uses[np.lexsort((uses["instruction"], uses["function"]))]
        # A library call is tagged for the one object that it writes; `memset` for any number.
        callees = batch.instructions.array["callee"][uses["instruction"]]
        is_library_call = (callees >= 0) & ~batch.globals.array["is_intrinsic"][callees.clip(0)]
        sizes = np.where(is_library_call, 0, uses["size"])
        pairs = list(zip(uses["tag"].tolist(), sizes.tolist(), strict=True))
        made = {pair: Replacement(pair[0], self._tag(*pair)) for pair in dict.fromkeys(pairs)}
        return [made[pair] for pair in pairs]

    def _copies(self) -> list[Replacement]:
        attachments = self._module.batch.attachments.array
        is_copy = attachments["kind"] == AttachmentKind.TBAA_STRUCT
        copies = attachments[is_copy & (attachments["instruction"] != NONE)]
        nodes = copies["node"][np.lexsort((copies["instruction"], copies["owner"]))].tolist()
        ranges = defaultdict(list)
        for each in rows_of(self._module.model.ranges):
            ranges[each.node].append(each)
        made = {node: self._copy(ranges[node]) for node in dict.fromkeys(nodes)}
        return [Replacement(node, made[node]) for node in nodes]

    def _copy(self, ranges: list[Any]) -> int | None:
        tags = {each: self._tag(each.tag, each.size) for each in ranges if each.tag != NONE}
        if not any(tags.values()):
            return None
        if not all(tags.values()) or any(each.is_malformed for each in ranges):
            raise RefusedError("a !tbaa.struct list is malformed, or mixes formats")
        texts = [f"!{tags[each]}" if each in tags else "null" for each in ranges]
        return self._define(
            *(
                f"i64 {each.offset}, i64 {each.size}, {text}"
                for each, text in zip(ranges, texts, strict=True)
            )
        )

    def _errno_tags(self) -> list[Replacement]:
        named = self._module.batch.named.array
        rows = {tag.node: index for index, tag in enumerate(self._module.tags)}
        nodes = named["node"][named["kind"] == NamedKind.LLVM_ERRNO_TBAA].tolist()
        return [Replacement(node, self._tag(rows[node], 0)) for node in nodes if node in rows]

    def _tag(self, index: int, size: int) -> int | None:
        """The number of a converted tag. A size of 0 stands for that of its access type."""
        tag = self._module.tags[index]
        tree = self._trees.get(tag.format)
        if tree is None:
            return None
        base, access = self._keys[tag.base], self._keys[tag.access]
        if tree.is_whole_object(access):
            any_type = f"!{self._any_type(tree, tree.root_of(access))}"
            operands = [any_type, any_type, "i64 0"]
        else:
            operands = [self._type(tree, base), self._type(tree, access), f"i64 {tag.offset}"]
        if tree.to == Format.SIZE_AWARE:
            operands.append(f"i64 {max(size, _ANY_SIZE) or tree.decisions[access].size}")
        return self._define(*operands, *["i64 1"] * tag.is_immutable)

    def _any_type(self, tree: Tree, root: Key) -> int:
        """Struct-path tags cannot name an aggregate. A type under another root aliases anything."""
        name = _root_name(tree, root, tree.decisions[root]) + b" whole objects"
        return self._define(_string(b"whole object"), f"!{self._define(_string(name))}", "i64 0")

    def _type(self, tree: Tree, key: Key) -> str:
        if (tree, key) not in self._numbers:
            self._numbers[tree, key] = _FIRST_NUMBER + len(self._numbers)
            self._pending.append((tree, key))
        return f"!{self._numbers[tree, key]}"

    def _type_operands(self, tree: Tree, key: Key, decision: Decision) -> list[str]:
        if decision.parent is None:
            return [_string(_root_name(tree, key, decision))]
        name = _string(decision.name)
        fields = [(self._type(tree, held), *rest) for held, *rest in decision.fields]
        if tree.to == Format.STRUCT_PATH:
            return [name, *(f"{held}, i64 {offset}" for held, offset, _ in fields)]
        head = [self._type(tree, decision.parent), f"i64 {decision.size}", name]
        return [*head, *(f"{held}, i64 {offset}, i64 {size}" for held, offset, size in fields)]

    def _define(self, *operands: str) -> int:
        if operands not in self._numbers:
            self._numbers[operands] = _FIRST_NUMBER + len(self._numbers)
            self._lines.append(f"!{self._numbers[operands]} = !{{{', '.join(operands)}}}")
        return self._numbers[operands]


def _root_name(tree: Tree, key: Key, root: Decision) -> bytes:
    """Anonymous roots get names too, which MLIR needs."""
    is_anonymous = root.is_distinct or not root.name
    name = root.name + f"anonymous {key.hex()}".encode() if is_anonymous else root.name
    return name + f" (converted {tree.identity})".encode()


def _string(text: bytes) -> str:
    return '!"' + re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%02X" % odd[0][0], text).decode() + '"'
