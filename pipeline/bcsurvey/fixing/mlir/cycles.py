"""Breaks the cycles that pass through no struct, class or function.

MLIR cannot import such a cycle, or else exports it without a distinct node, which LLVM refuses.
"""

from collections import Counter
from collections.abc import Iterator

from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.fixing.mlir.references import Reference, References
from bcsurvey.fixing.repair import Change
from bcsurvey.kernels import NONE
from bcsurvey.rewriting.edits import set_operand

_TYPE_FIELDS = (Field.BASE_TYPE, Field.TYPE)


def break_cycles(references: References) -> Counter[Change]:
    editor, changes = references.editor, Counter[Change]()
    for cut in dict.fromkeys(_cuts(references)):
        is_type = cut.field in _TYPE_FIELDS and references.kinds[cut.source] != Kind.SUBPROGRAM
        is_type |= references.kinds[cut.source] == Kind.TUPLE  # A null parameter would mean `...`.
        target = editor.unspecified_type if is_type else NONE
        set_operand(editor.edits, cut.source, cut.position, target)
        changes[Change.UNSPECIFIED_TYPE if is_type else Change.CLEARED_FIELD] += 1
    return changes


def _cuts(references: References) -> Iterator[Reference]:
    """One reference on each cycle: the last to a base type, so that lists keep their members."""
    is_distinct = references.editor.batch.metadata.array["is_distinct"]
    done = references.records | {
        node
        for node, kind in references.kinds.items()
        if kind == Kind.SUBPROGRAM and is_distinct[node]
    }
    for start in list(references.reached(references.roots, lambda _: True)):
        depths, path = {start: 0}, list[Reference]()  # Of the nodes on the path, and its steps.
        stack = [(start, iter(references.out[start]))] if start not in done else []
        base_steps = [NONE]  # At each depth: the last step so far that leads to a base type.
        while stack:
            node, pending = stack[-1]
            step = next(pending, None)
            if step is None:
                done.add(node)
                del depths[node], stack[-1], base_steps[-1], path[len(stack) - 1 :]
            elif step.target in depths:
                is_on_cycle = (
                    step.field != Field.BASE_TYPE and base_steps[-1] >= depths[step.target]
                )
                yield path[base_steps[-1]] if is_on_cycle else step
            elif step.target not in done:
                base_steps.append(len(path) if step.field == Field.BASE_TYPE else base_steps[-1])
                path.append(step)
                depths[step.target] = len(path)
                stack.append((step.target, iter(references.out[step.target])))
