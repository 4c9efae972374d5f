"""IR types in LLVM's own syntax."""

import re

from bcsurvey.bitcode.access import sub_type, sub_type_count
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.bitcode.strings import string_bytes
from bcsurvey.kernels import NONE

LONGEST = 4096
"""Literal types can nest into text of exponential length, which is cut here with `...`."""

_BARE_NAME = re.compile(rb"[-a-zA-Z$._][-a-zA-Z$._0-9]*")
_UNPRINTABLE = re.compile(rb'[^ -~]|["\\]')


def type_text(batch: Batch, type_id: int) -> str:
    """For example `%foo*` or `{ i32, [4 x i8] }`."""
    text = ""
    pending: list[str | int] = [int(type_id)]
    while pending and len(text) < LONGEST:
        piece = pending.pop()
        if isinstance(piece, str):
            text += piece
        else:
            pending += reversed(_pieces(batch, piece))
    return text + "..." if pending else text


def _pieces(batch: Batch, type_id: int) -> list[str | int]:
    """A type's text, with ids in place of its sub-elements."""
    row = batch.types[type_id]
    count = min(sub_type_count(batch, type_id), LONGEST)
    parts: list[str | int] = [sub_type(batch, type_id, index) for index in range(count)]
    space = f" addrspace({row.size})" if row.size else ""
    match TypeKind(row.kind):
        case TypeKind.INTEGER:
            return [f"i{row.size}"]
        case TypeKind.POINTER:
            return [f"ptr{space}"]
        case TypeKind.TYPED_POINTER:
            return [*parts, f"{space}*"]
        case TypeKind.ARRAY:
            return [f"[{row.size % 2**64} x ", *parts, "]"]
        case TypeKind.VECTOR:
            return [f"<{'vscale x ' * row.is_scalable}{row.size} x ", *parts, ">"]
        case TypeKind.STRUCT | TypeKind.OPAQUE:
            return [f"%{_struct_name(batch, type_id)}"]
        case TypeKind.LITERAL_STRUCT:
            body = ["{ ", *_listed(parts), " }"] if parts else ["{}"]
            return ["<", *body, ">"] if row.is_packed else [*body]
        case TypeKind.FUNCTION:
            return [parts[0], " (", *_listed([*parts[1:], *["..."] * row.is_vararg]), ")"]
        case TypeKind.TARGET_EXT:
            numbers = batch.type_parameters.array[row.parameters_begin : row.parameters_end]
            name = _quoted(string_bytes(batch, row.name))
            return ["target(", *_listed([name, *parts, *map(str, numbers)]), ")"]
        case kind:
            return [kind.name.lower()]


def _listed(items: list[str | int]) -> list[str | int]:
    return [piece for item in items for piece in (", ", item)][1:]


def _struct_name(batch: Batch, type_id: int) -> str:
    name = string_bytes(batch, batch.types[type_id].name)
    if name:
        return name.decode() if _BARE_NAME.fullmatch(name) else _quoted(name)
    # LLVM numbers the nameless ones.
    starts = batch.modules.array["types_begin"]
    earlier = batch.types.array[starts[starts <= type_id].max() : type_id]
    is_struct = (earlier["kind"] == TypeKind.STRUCT) | (earlier["kind"] == TypeKind.OPAQUE)
    return str((is_struct & (earlier["name"] == NONE)).sum())


def _quoted(name: bytes) -> str:
    return '"' + _UNPRINTABLE.sub(lambda match: b"\\%02X" % match[0][0], name).decode() + '"'
