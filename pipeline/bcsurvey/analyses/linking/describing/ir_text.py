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
from bcsurvey.kernels import I32, NONE, U8, Row, Struct, Vector, kernel
from bcsurvey.kernels.hashing import IntMap, map_get, map_put, mix
from bcsurvey.models.layout.ir_layout import IrLayout, size_of

_LONGEST_SIGNATURE = 512
_LONGEST_MEMBER = 128
_MOST_PARAMETERS = 256
_MOST_ATTRIBUTES = 64

_SCALARS = np.array([word("other")] * (max(TypeKind) + 1))
for _kind in ("void", "float", "double", "half", "bfloat", "x86_fp80", "fp128", "opaque"):
    _SCALARS[TypeKind[_kind.upper()]] = word(_kind)
_SCALARS[[TypeKind.POINTER, TypeKind.TYPED_POINTER]] = word("ptr")
_SCALARS[TypeKind.PPC_FP128] = word("ppc_f128")

_ATTRIBUTES = np.zeros(256, np.int64)
_ATTRIBUTES[[AttributeKind.S_EXT, AttributeKind.Z_EXT]] = word(" signext"), word(" zeroext")
_ATTRIBUTES[[AttributeKind.BY_VAL, AttributeKind.STRUCT_RET]] = word(" byval"), word(" sret")
_ATTRIBUTES[[AttributeKind.IN_REG, AttributeKind.IN_ALLOCA]] = word(" inreg"), word(" alloca")

_I, _TIMES, _COMMA, _ELLIPSIS, _STRUCT = map(word, ("i", " x ", ", ", "...", "struct "))
_ARRAY, _END_ARRAY, _VECTOR, _END_VECTOR = map(word, "[]<>")
_MEMBERS, _END_MEMBERS, _OPEN, _CLOSE, _SPACE = map(word, "{}() ")
_CONVENTION, _BYTES, _THREAD, _LOCAL = map(word, ("cc", " bytes: ", "thread_", "local "))
_UNKNOWN = word("?")


class _Frame(Row):
    type: I32
    written: I32  # How many of its sub-elements.


class IrText(Struct):
    batch: Batch
    layout: IrLayout
    signatures: Dictionary

    known: IntMap  # The signatures of one module's types.
    bears_on_abi: Vector[U8]  # By attribute list.
    stack: Vector[_Frame]


@kernel
def sift_attribute_lists(text: IrText) -> None:
    """Few lists have an attribute that counts. The others must not set signatures apart."""
    batch, lists = text.batch, text.batch.attribute_lists
    for attribute_list in range(len(lists.offsets) - 1):
        words = 0
        for edge in range(lists.offsets[attribute_list], lists.offsets[attribute_list + 1]):
            group = batch.attribute_groups[lists.targets[edge]]
            end = min(group.attributes_end, group.attributes_begin + _MOST_ATTRIBUTES)
            for row in range(group.attributes_begin, 0 if group.slot == FUNCTION_SLOT else end):
                words |= _ATTRIBUTES[batch.attributes[row].kind]
        text.bears_on_abi.append(words != 0)


@kernel
def _sifted(text: IrText, attribute_list: int) -> int:
    return attribute_list if attribute_list != NONE and text.bears_on_abi[attribute_list] else NONE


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
    own, callees = _sifted(text, lists[0]), _sifted(text, lists[1])
    key, out = mix(mix(2, type_id << 16 | convention), (own << 32) + callees), text.signatures
    known = map_get(text.known, key)
    if known != NONE:
        return known
    if convention != 0:
        write(out, _CONVENTION)
        write_number(out, convention)
        write(out, _SPACE)
    count = min(sub_type_count(text.batch, type_id), _MOST_PARAMETERS)
    for slot in range(count):
        write(out, _COMMA if slot > 1 else 0)
        write_type(text, out, sub_type(text.batch, type_id, slot), True)
        if own == NONE or not _write_attributes(text, own, slot):
            _write_attributes(text, callees, slot)
        if slot == RESULT_SLOT:
            write(out, _SPACE)
            write(out, _OPEN)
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


@kernel
def write_type(text: IrText, out: Dictionary, type_id: int, opens_structs: bool) -> None:
    """A named struct is `struct {i32, ptr}`, or only `struct {}`. Past a limit, all is `...`."""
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
        write(out, _SCALARS[row.kind])
    if _closing(row):
        text.stack.push().type = type_id


@kernel
def _closing(row: Type) -> int:
    if row.kind in (TypeKind.STRUCT, TypeKind.LITERAL_STRUCT):
        return _END_MEMBERS
    if row.kind == TypeKind.ARRAY:
        return _END_ARRAY
    return _END_VECTOR if row.kind == TypeKind.VECTOR else 0
