"""The references that MLIR's import follows in one module. Few modules need them, so in Python."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bcsurvey.bitcode.access import scalar
from bcsurvey.bitcode.dwarf import Tag
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.fixing.mlir.nodes import Editor

_RECORD_TAGS = (Tag.STRUCTURE_TYPE, Tag.CLASS_TYPE, Tag.UNION_TYPE, Tag.ENUMERATION_TYPE)


class Reference(NamedTuple):
    source: int
    field: int
    position: int
    target: int


class References:
    def __init__(self, editor: Editor, roots: list[int]) -> None:
        self.editor, self.roots = editor, roots
        batch, begin, end = editor.batch, editor.row.metadata_begin, editor.row.metadata_end
        self.kinds = dict(enumerate(batch.metadata.array["kind"][begin:end].tolist(), begin))
        self.records = {  # The types that have a name of their own, and are distinct on export.
            node
            for node, kind in self.kinds.items()
            if kind == Kind.COMPOSITE_TYPE and scalar(batch, node, Field.TAG) in _RECORD_TAGS
        }
        is_followed = np.zeros((max(Kind) + 1, len(Field)), bool)
        is_followed[Kind.TUPLE, Field.OPERANDS] = True
        for kind, rule in editor.profile.rules.items():
            is_followed[kind, [each.field for each in rule.follows]] = True
        graph = batch.metadata_graph
        own = slice(graph.offsets[begin], graph.offsets[end])
        columns = (batch.edge_sources, batch.edge_fields, batch.edge_positions, graph.targets)
        sources, fields, *_ = edges = [column.array[own] for column in columns]
        chosen = is_followed[batch.metadata.array["kind"][sources], fields]
        self.out: dict[int, list[Reference]] = defaultdict(list)
        for each in map(Reference, *(column[chosen].tolist() for column in edges)):
            self.out[each.source].append(each)

    def reached(self, starts: Iterable[int], goes_on: Callable[[Reference], bool]) -> Iterator[int]:
        """Each node once, depth first, the starts included."""
        seen, pending = set(), list(starts)[::-1]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield node
                pending += [each.target for each in reversed(self.out[node]) if goes_on(each)]
