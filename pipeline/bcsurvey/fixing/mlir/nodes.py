"""Repairs single nodes of debug info. Leaving one out is better than describing it wrongly."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy.typing as npt

from bcsurvey.analyses.mlir.obstacles import Problem
from bcsurvey.analyses.mlir.rules.profiles import Profile
from bcsurvey.bitcode.access import kind_of, position_of, reference, scalar
from bcsurvey.bitcode.dwarf import Flag, Tag
from bcsurvey.bitcode.kinds import AttachmentKind, Field, Kind
from bcsurvey.bitcode.layouts import ABSENT
from bcsurvey.fixing.repair import Change
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, entry, kernel
from bcsurvey.rewriting.edits import (
    Edits,
    add_copy,
    add_node,
    add_string,
    add_text,
    homes_in,
    remove_elements,
    set_attachment,
    set_number,
    set_reference,
)

Culprits = npt.NDArray[Any]
Repairs = dict[Problem, Callable[["Editor", Culprits], Counter[Change]]]

_LISTS = (Field.ELEMENTS, Field.RETAINED_NODES, Field.IMPORTS, Field.GLOBALS)
_NOT_IN_DECLARATION = (Field.ELEMENTS, Field.BASE_TYPE, Field.VTABLE_HOLDER, Field.TEMPLATE_PARAMS)


class Editor:
    """One module of a batch."""

    def __init__(self, edits: Edits, module: int, profile: Profile) -> None:
        self.edits, self.batch, self.module, self.profile = edits, edits.batch, module, profile
        self.row = edits.batch.modules[module]
        self.declaration = functools.cache(self._declare)

    @functools.cached_property
    def _home_of(self) -> Callable[[int], int]:
        return homes_in(self.edits, self.module)

    @functools.cached_property
    def unknown_name(self) -> int:
        return add_string(self.edits, add_text(self.batch, b"<unknown>"))

    @functools.cached_property
    def unknown_file(self) -> int:
        return add_node(self.edits, Kind.FILE, Vector.of(I32, [0, self.unknown_name, NONE]))

    @functools.cached_property
    def unspecified_type(self) -> int:
        operands = [0, Tag.UNSPECIFIED_TYPE, self.unknown_name, 0, 0, 0]
        return add_node(self.edits, Kind.BASIC_TYPE, Vector.of(I32, operands))

    def copy(self, node: int) -> int:
        return add_copy(self.edits, node, self._home_of(node))

    def _declare(self, record: int) -> int:
        node = self.copy(record)
        flags = scalar(self.batch, node, Field.FLAGS)
        set_number(self.edits, node, Field.FLAGS, flags | Flag.FWD_DECL)
        for field in _NOT_IN_DECLARATION:
            set_reference(self.edits, node, field, NONE)
        return node

    def leave_out(self, nodes: npt.ArrayLike) -> None:
        _leave_out(_Omission(edits=self.edits, nodes=Vector.of(I32, nodes)), self.module)


class _Omission(Struct):
    edits: Edits
    nodes: Vector[I32]
    is_removed: Vector[U8]  # By the module's metadata.
    is_done: Vector[U8]  # Likewise: a list that has been shortened.


@entry
def _leave_out(omission: _Omission, module: int) -> None:
    """Takes nodes out of the lists and globals that hold them, with what merely stands for them."""
    edits, batch, is_removed = omission.edits, omission.edits.batch, omission.is_removed
    row = batch.modules[module]
    begin, end = row.metadata_begin, row.metadata_end
    is_removed.assign(end - begin, False)
    omission.is_done.assign(end - begin, False)
    for index in range(len(omission.nodes)):
        is_removed[omission.nodes[index] - begin] = True
    for node in range(begin, end):
        kind = kind_of(batch, node)
        if kind in (Kind.IMPORTED_ENTITY, Kind.GLOBAL_VARIABLE_EXPRESSION):
            field = Field.ENTITY if kind == Kind.IMPORTED_ENTITY else Field.VAR
            if begin <= reference(batch, node, field) < end:
                is_removed[node - begin] |= is_removed[reference(batch, node, field) - begin]
    for node in range(begin, end):
        if kind_of(batch, node) in (Kind.COMPOSITE_TYPE, Kind.SUBPROGRAM, Kind.COMPILE_UNIT):
            _shorten_lists(omission, node, begin)
    for index in range(row.attachments_begin, row.attachments_end):
        node = batch.attachments[index].node
        is_read = batch.attachments[index].kind == AttachmentKind.DBG and begin <= node < end
        if is_read and is_removed[node - begin]:
            set_attachment(edits, index, NONE)


@kernel
def _shorten_lists(omission: _Omission, node: int, begin: int) -> None:
    for field in _LISTS:
        index = reference(omission.edits.batch, node, field) - begin
        if 0 <= index < len(omission.is_done) and not omission.is_done[index]:
            omission.is_done[index] = True
            remove_elements(omission.edits, begin + index, omission.is_removed, begin)


def _nodes(culprits: Culprits) -> list[int]:
    return sorted(set(culprits["node"].tolist()) - {NONE})


def _leave_out_static_members(editor: Editor, culprits: Culprits) -> Counter[Change]:
    """As ordinary members they would pass, and a debugger take them for fields at offset 0."""
    editor.leave_out(nodes := _nodes(culprits))
    return Counter({Change.STATIC_MEMBER: len(nodes)})


def _fill_fields(editor: Editor, culprits: Culprits) -> Counter[Change]:
    """Where a placeholder would say something false, the node is left out."""
    batch, filled, left_out = editor.batch, 0, []
    for node in _nodes(culprits):
        kind = Kind(kind_of(batch, node))
        needs = editor.profile.rules[kind].needs.split()
        missing = [
            field
            for field in (Field.NAME, Field.FILE, Field.SCOPE)
            if field.llvm_name in needs
            and position_of(batch, node, field) != ABSENT
            and reference(batch, node, field) == NONE
        ]
        for field in missing:
            placeholder = editor.unknown_name if field == Field.NAME else editor.unknown_file
            set_reference(editor.edits, node, field, placeholder)
        filled += len(missing)
        if not missing and kind in (Kind.GLOBAL_VARIABLE, Kind.IMPORTED_ENTITY):
            left_out.append(node)
    editor.leave_out(left_out)
    return Counter({Change.FILLED_FIELD: filled, Change.LEFT_OUT: len(left_out)})


def _clear_scopes(editor: Editor, culprits: Culprits) -> Counter[Change]:
    for node in (nodes := _nodes(culprits)):
        set_reference(editor.edits, node, Field.SCOPE, NONE)
    return Counter({Change.CLEARED_FIELD: len(nodes)})


def _clear_ambiguity(editor: Editor, culprits: Culprits) -> Counter[Change]:
    """An array without its bounds is vague, but without its data's location it would be wrong."""
    for node in (nodes := _nodes(culprits)):
        is_array = kind_of(editor.batch, node) == Kind.COMPOSITE_TYPE
        set_reference(editor.edits, node, Field.ELEMENTS if is_array else Field.ANNOTATIONS, NONE)
    return Counter({Change.CLEARED_FIELD: len(nodes)})


def _make_arrays(editor: Editor, culprits: Culprits) -> Counter[Change]:
    """A vector must have a length, and an array need not."""
    for node in (nodes := _nodes(culprits)):
        flags = scalar(editor.batch, node, Field.FLAGS)
        set_number(editor.edits, node, Field.FLAGS, flags & ~Flag.VECTOR)
    return Counter({Change.CLEARED_FIELD: len(nodes)})


def _make_unspecified(editor: Editor, culprits: Culprits) -> Counter[Change]:
    for node in (nodes := _nodes(culprits)):
        set_number(editor.edits, node, Field.ENCODING, 0)
        if kind_of(editor.batch, node) == Kind.BASIC_TYPE:
            set_number(editor.edits, node, Field.TAG, Tag.UNSPECIFIED_TYPE)
    return Counter({Change.UNSPECIFIED_TYPE: len(nodes)})


REPAIRS: Repairs = {
    Problem.STATIC_MEMBER: _leave_out_static_members,
    Problem.MISSING_FIELD: _fill_fields,
    Problem.UNREADABLE_SCOPE: _clear_scopes,
    Problem.AMBIGUOUS_LIST: _clear_ambiguity,
    Problem.EMPTY_VECTOR: _make_arrays,
    Problem.UNKNOWN_ENCODING: _make_unspecified,
}
