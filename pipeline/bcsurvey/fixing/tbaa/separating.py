"""Keeps TBAA from calling accesses apart that differ only in how their compilers saw a type."""

from bcsurvey.bitcode.access import element, length
from bcsurvey.kernels import I32, NONE, U8, Struct, Vector, entry, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_clear, map_get, map_put
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model, Summary
from bcsurvey.models.tbaa.sizes.names import is_pointer_name, is_typed_pointer
from bcsurvey.models.tbaa.verifier import Rule
from bcsurvey.rewriting.edits import Edits, add_integer, add_string, add_tuple, set_operand

_BASE, _ACCESS, _OFFSET = range(3)  # A tag's operands.


class Separator(Struct):
    edits: Edits
    model: Model
    # For `move_roots`, by type of the module: the name of its new root, or NONE.
    names: Vector[I32]
    # For `loosen_tags`, by type of the module. Those that hold such a type are added.
    is_contested: Vector[U8]
    roots: IntMap  # From old nodes to new ones.
    elements: Vector[I32]


@entry
def move_roots(separator: Separator, module: int, only_size_aware: bool) -> int:
    """Gives the number of tags on instructions that are then under a new root.

    The old roots stay as they are: one such as `!{}` may serve other metadata too.
    """
    model, summary, moved = separator.model, separator.model.summaries[module], 0
    map_clear(separator.roots)
    for row in range(len(separator.names)):
        if separator.names[row] != NONE:
            separator.elements.assign(1, add_string(separator.edits, separator.names[row]))
            root = add_tuple(separator.edits, separator.elements)
            map_put(separator.roots, model.types[summary.types_begin + row].node, root)
    for row in range(summary.types_begin, summary.types_end):
        if model.types[row].format == Format.SIZE_AWARE or not only_size_aware:
            _redirect(separator, model.types[row].node)
    for row in range(summary.tags_begin, summary.tags_end):
        if model.tags[row].format == Format.SIZE_AWARE or not only_size_aware:
            _redirect(separator, model.tags[row].node)
            moved += model.tags[row].instructions
    return moved


@kernel
def _redirect(separator: Separator, node: int) -> None:
    batch = separator.edits.batch
    for position in range(length(batch, node)):
        root = map_get(separator.roots, element(batch, node, position))
        if root != NONE:
            set_operand(separator.edits, node, position, root)


@entry
def loosen_tags(separator: Separator, module: int) -> int:
    """Takes the contested types out of all tags. Gives the number of instructions concerned.

    For a module that is linked already, where nothing tells which side a tag came from.
    """
    model, edits, summary = separator.model, separator.edits, separator.model.summaries[module]
    is_contested, first = separator.is_contested, summary.types_begin
    _spread(separator, summary)
    zero, loosened = add_integer(edits, 0), 0
    for row in range(summary.tags_begin, summary.tags_end):
        tag = model.tags[row]
        if (
            tag.rule != Rule.VALID
            or tag.format == Format.SCALAR
            or model.types[tag.base].is_damaged
        ):
            continue
        access, name = tag.access, model.types[tag.access].name
        # Through its path, `any pointer` would not alias a typed pointer to the same member.
        is_vague = is_pointer_name(model.batch, name) and not is_typed_pointer(model.batch, name)
        if is_contested[tag.base - first] or (is_vague and tag.base != access):
            while is_contested[access - first] and model.types[access].parent != NONE:
                access = model.types[access].parent
            set_operand(edits, tag.node, _BASE, model.types[access].node)
            set_operand(edits, tag.node, _ACCESS, model.types[access].node)
            set_operand(edits, tag.node, _OFFSET, zero)
            loosened += tag.instructions
    return loosened


@inlined
def _spread(separator: Separator, summary: Summary) -> None:
    """One sweep does, as a sound type comes after those of its fields."""
    model, is_contested, first = separator.model, separator.is_contested, summary.types_begin
    for index in range(first, summary.types_end):
        row = model.types[index]
        for field in range(
            row.fields_begin, row.fields_begin if row.is_damaged else row.fields_end
        ):
            is_contested[index - first] |= is_contested[model.fields[field].type - first]
