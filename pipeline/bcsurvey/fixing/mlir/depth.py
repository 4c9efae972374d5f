"""Ends the chains of types on which the import would overflow its stack."""

from collections import Counter

from bcsurvey.bitcode.kinds import Field
from bcsurvey.fixing.mlir.references import Reference, References
from bcsurvey.fixing.repair import Change
from bcsurvey.kernels import NONE
from bcsurvey.rewriting.edits import set_operand

# Shares of the deepest that MLIR can go. A chain ends at a struct if one comes soon enough.
_FOR_RECORDS, _FOR_ANY_TYPE = 0.85, 0.9


def shorten_chains(references: References) -> Counter[Change]:
    editor, changes, seen = references.editor, Counter[Change](), set[int]()
    deepest = editor.profile.max_depth or float("inf")
    pending = [(Reference(NONE, NONE, NONE, root), 0) for root in reversed(references.roots)]
    while pending:
        (source, field, position, target), depth = pending.pop()
        if target in seen:
            continue
        if (
            field == Field.BASE_TYPE
            and depth > _FOR_RECORDS * deepest
            and target in references.records
        ):
            set_operand(editor.edits, source, position, editor.declaration(target))
            changes[Change.UNDEFINED_TYPE] += 1
        elif field == Field.BASE_TYPE and depth > _FOR_ANY_TYPE * deepest:
            set_operand(editor.edits, source, position, editor.unspecified_type)
            changes[Change.UNSPECIFIED_TYPE] += 1
        else:
            seen.add(target)
            depth += field not in (Field.ELEMENTS, Field.TYPES, Field.RETAINED_NODES)  # Lists.
            pending += [(each, depth) for each in reversed(references.out[target])]
    return changes
