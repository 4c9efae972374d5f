"""The three TBAA formats, told apart as LLVM does it."""

from enum import IntEnum, auto

from bcsurvey.bitcode.access import element, is_node, length
from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import NONE, inlined, kernel


class Format(IntEnum):
    """Of a tag or type node. A module may also have none, or several."""

    NONE = 0
    SCALAR = auto()  # {name, parent[, const]}, which is its own tag.
    STRUCT_PATH = auto()  # {name, (type, offset)*} and {base, access, offset[, immutable]}
    # {parent, size, id, (type, offset, size)*} and {base, access, offset, size[, immutable]}
    SIZE_AWARE = auto()
    MIXED = auto()


@inlined
def operand(batch: Batch, node: int, index: int) -> int:
    """An element of a tuple, or NONE if it has too few."""
    return element(batch, node, index) if index < length(batch, node) else NONE


@kernel
def starts_with_node(batch: Batch, node: int) -> bool:
    """What makes a tag more than scalar, and a type node size-aware."""
    return length(batch, node) >= 3 and is_node(batch, element(batch, node, 0))


@kernel
def tag_format(batch: Batch, tag: int) -> int:
    """The Format of the node of a `!tbaa` attachment, valid or not."""
    if not starts_with_node(batch, tag):
        return Format.SCALAR
    is_sized = starts_with_node(batch, element(batch, tag, 1))
    return Format.SIZE_AWARE if is_sized else Format.STRUCT_PATH


@inlined
def first_field(is_sized: bool) -> int:
    """The operand of a type node at which its fields start."""
    return 3 if is_sized else 1


@inlined
def field_width(is_sized: bool) -> int:
    """The operands that one field takes."""
    return 3 if is_sized else 2


@kernel
def is_rewritten(formats: int, written_as: int, to: int) -> bool:
    """Whether converting a module, which has a set of `formats`, rewrites what is in one."""
    # Scalar and struct-path tags share their nodes, so they have to move together.
    has_scalar_tags = formats & (1 << Format.SCALAR) != 0
    if written_as == Format.SIZE_AWARE:
        return to == Format.STRUCT_PATH
    return to == Format.SIZE_AWARE or has_scalar_tags
