"""IR types as the ABI sees them: structs by their members, and pointers without pointees."""

import numpy as np

from bcsurvey.analyses.linking.describing.dictionary import (
    Dictionary,
    commit,
    word,
    write,
    write_number,
    written,
)
from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.attribute_kinds import FUNCTION_SLOT, RESULT_SLOT, AttributeKind
from bcsurvey.bitcode.batch import Batch, Type
from bcsurvey.bitcode.ir_access import attribute_group
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.kernels import I32, NONE, Row, Struct, Vector, inlined, kernel
from bcsurvey.kernels.hashing import IntMap, map_get, map_put, mix
from bcsurvey.models.attribute_lists import ListSums, sum_by_list, sum_of
from bcsurvey.models.layout.ir_layout import IrLayout, size_of

_LONGEST_SIGNATURE = 512
_LONGEST_MEMBER = 128
_MOST_PARAMETERS = 256
_MOST_ATTRIBUTES = 64

# By kind and size: the whole text of a type, or 0 if it takes more than a word.
_WIDE = 129
_SCALARS = np.full((max(TypeKind) + 1, _WIDE + 1), word("other"))
for _kind in ("void", "float", "double", "half", "bfloat", "x86_fp80", "fp128", "opaque"):
    _SCALARS[TypeKind[_kind.upper()]] = word(_kind)
_SCALARS[[TypeKind.POINTER, TypeKind.TYPED_POINTER]] = word("ptr")
_SCALARS[TypeKind.PPC_FP128] = word("ppc_f128")
_SCALARS[TypeKind.INTEGER] = [*(word(f"i{width}") for width in range(_WIDE)), 0]
_SCALARS[[TypeKind.ARRAY, TypeKind.VECTOR, TypeKind.STRUCT, TypeKind.LITERAL_STRUCT]] = 0

_ATTRIBUTES = np.zeros(256, np.int64)
_ATTRIBUTES[[AttributeKind.S_EXT, AttributeKind.Z_EXT]] = word(" signext"), word(" zeroext")
_ATTRIBUTES[[AttributeKind.BY_VAL, AttributeKind.STRUCT_RET]] = word(" byval"), word(" sret")
_ATTRIBUTES[[AttributeKind.IN_REG, AttributeKind.IN_ALLOCA]] = word(" inreg"), word(" alloca")

_I, _TIMES, _COMMA, _ELLIPSIS, _STRUCT = map(word, ("i", " x ", ", ", "...", "struct "))
_ARRAY, _END_ARRAY, _VECTOR, _END_VECTOR = map(word, "[]<>")
_MEMBERS, _END_MEMBERS, _OPEN, _CLOSE, _SPACE = map(word, "{}() ")
_CONVENTION, _BYTES, _THREAD, _LOCAL = map(word, ("cc", " bytes: ", "thread_", "local "))
_UNKNOWN, _PARAMETERS = word("?"), word(" (")


class _Frame(Row):
    type: I32
    written: I32  # How many of its sub-elements.


class IrText(Struct):
    batch: Batch
    layout: IrLayout
    signatures: Dictionary

    known: IntMap  # The signatures of one module's types.
    abi_attributes: ListSums  # How many bear on the ABI.
    stack: Vector[_Frame]


@kernel
def sift_attribute_lists(text: IrText) -> None:
    """Few lists have an attribute that counts. The others must not set signatures apart."""
    batch = text.batch
    for index in range(len(batch.attribute_groups)):
        group, count = batch.attribute_groups[index], 0
        end = min(group.attributes_end, group.attributes_begin + _MOST_ATTRIBUTES)
        for row in range(group.attributes_begin, 0 if group.slot == FUNCTION_SLOT else end):
            count += _ATTRIBUTES[batch.attributes[row].kind] != 0
        text.abi_attributes.of_group.append(count)
    sum_by_list(text.abi_attributes, batch)


@inlined
def sifted(text: IrText, attribute_list: int) -> int:
    """NONE for a list that does not bear on the ABI."""
    return attribute_list if sum_of(text.abi_attributes, attribute_list) else NONE


@kernel
def variable_signature(text: IrText, type_id: int, is_thread_local: bool) -> int:
    """Such as `12 bytes: [3 x i32]`."""
    key, out = mix(mix(1, type_id), is_thread_local), text.signatures
    if map_get(text.known, key) == NONE:
        if is_thread_local:
            write(out, _THREAD)
            write(out, _LOCAL)
        write_size(text, out, type_id)
        write(out, _BYTES)
        write_type(text, out, type_id, True)
        map_put(text.known, key, commit(out))
    return map_get(text.known, key)


@kernel
def function_signature(text: IrText, type_id: int, lists: tuple[int, int], convention: int) -> int:
    """Such as `cc8 i8 signext (ptr byval(24), ...)`. A call has its callee's attributes too."""
    own, callees = sifted(text, lists[0]), sifted(text, lists[1])
    key, out = mix(mix(2, type_id << 16 | convention), (own << 32) + callees), text.signatures
    known = map_get(text.known, key)
    if known != NONE:
        return known
    if convention != 0:
        write(out, _CONVENTION)
        write_number(out, convention)
        write(out, _SPACE)
    graph, count = text.batch.type_graph, min(sub_type_count(text.batch, type_id), _MOST_PARAMETERS)
    for slot in range(count):
        write(out, _COMMA if slot > 1 else 0)
        write_type(text, out, graph.targets[graph.offsets[type_id] + slot], True)
        has_own = own != NONE and _write_attributes(text, own, slot)
        if callees != NONE and not has_own:
            _write_attributes(text, callees, slot)
        write(out, _PARAMETERS if slot == RESULT_SLOT else 0)
    if text.batch.types[type_id].is_vararg:
        write(out, _COMMA if count > 1 else 0)
        write(out, _ELLIPSIS)
    write(out, _CLOSE)
    known = commit(out)
    map_put(text.known, key, known)
    return known


@kernel
def _write_attributes(text: IrText, attribute_list: int, slot: int) -> bool:
    """Whether there were any."""
    batch, out = text.batch, text.signatures
    group, before = attribute_group(batch, attribute_list, slot), written(out)
    if group != NONE:
        begin = batch.attribute_groups[group].attributes_begin
        end = min(batch.attribute_groups[group].attributes_end, begin + _MOST_ATTRIBUTES)
        for row in range(begin, end):
            attribute = batch.attributes[row]
            write(out, _ATTRIBUTES[attribute.kind])
            if _ATTRIBUTES[attribute.kind] and attribute.type != NONE:
                write(out, _OPEN)
                write_size(text, out, attribute.type)
                write(out, _CLOSE)
    return written(out) > before


@kernel
def write_size(text: IrText, out: Dictionary, type_id: int) -> None:
    if size_of(text.layout, type_id) == NONE:
        write(out, _UNKNOWN)
    else:
        write_number(out, size_of(text.layout, type_id))


@inlined
def write_type(text: IrText, out: Dictionary, type_id: int, opens_structs: bool) -> None:
    """A named struct is `struct {i32, ptr}`, or only `struct {}`. Past a limit, all is `...`."""
    scalar = _scalar_word(text.batch.types[type_id])
    if scalar:
        write(out, scalar)
    else:
        _write_nested(text, out, type_id, opens_structs)


@inlined
def _scalar_word(row: Type) -> int:
    return int(_SCALARS[row.kind, max(0, min(row.size, _WIDE))])


@kernel
def _write_nested(text: IrText, out: Dictionary, type_id: int, opens_structs: bool) -> None:
    batch, stack = text.batch, text.stack
    limit = _LONGEST_SIGNATURE if opens_structs else written(out) + _LONGEST_MEMBER
    _open(text, out, type_id)
    while len(stack):
        frame = stack.last()
        row = batch.types[frame.type]
        is_shut = row.kind == TypeKind.STRUCT and not opens_structs
        if frame.written < sub_type_count(batch, frame.type) and not is_shut:
            write(out, _COMMA if frame.written else 0)
            if written(out) < limit:
                frame.written += 1
                _open(text, out, sub_type(batch, frame.type, frame.written - 1))
                continue
            write(out, _ELLIPSIS)
        write(out, _closing(row))
        stack.drop()


@kernel
def _open(text: IrText, out: Dictionary, type_id: int) -> None:
    row = text.batch.types[type_id]
    if row.kind == TypeKind.INTEGER:
        write(out, _I)
        write_number(out, row.size)
    elif row.kind in (TypeKind.ARRAY, TypeKind.VECTOR):
        write(out, _ARRAY if row.kind == TypeKind.ARRAY else _VECTOR)
        write_number(out, row.size)
        write(out, _TIMES)
    elif row.kind in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT):
        write(out, _STRUCT if row.kind == TypeKind.STRUCT else 0)
        write(out, _MEMBERS)
    else:
        write(out, _scalar_word(row))
    if _closing(row):
        text.stack.push().type = type_id


@kernel
def _closing(row: Type) -> int:
    if row.kind in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT):
        return _END_MEMBERS
    if row.kind == TypeKind.ARRAY:
        return _END_ARRAY
    return _END_VECTOR if row.kind == TypeKind.VECTOR else 0
