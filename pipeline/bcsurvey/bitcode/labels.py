"""The reader's enumerations as LABEL columns, under LLVM's names."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.bitcode.dwarf import Tag
from bcsurvey.bitcode.kinds import Field, Kind, TypeKind
from bcsurvey.kernels import NONE
from bcsurvey.schema import labels

Codes = npt.NDArray[Any]

_KINDS = tuple(kind.llvm_name for kind in Kind)
_TAGS = (*(tag.llvm_name for tag in Tag), "DW_TAG_unknown")
_TYPE_KINDS = tuple(kind.name.lower() for kind in TypeKind)
_FIELDS = tuple(field.llvm_name for field in Field)


def _places(members: list[int], size: int, otherwise: int) -> Codes:
    table = np.full(size, otherwise, np.int8)
    table[members] = np.arange(len(members))
    return table


_KIND_PLACES = _places(list(Kind), 256, NONE)
_TYPE_KIND_PLACES = _places(list(TypeKind), 256, NONE)
_TAG_PLACES = _places(list(Tag), 1 << 16, len(Tag))
_TAG_PLACES[0] = NONE


def kind_labels(kinds: Codes) -> pa.Array:
    return labels(_KIND_PLACES.take(kinds), _KINDS)


def tag_labels(tags: Codes) -> pa.Array:
    """Null for 0."""
    return labels(_TAG_PLACES.take(tags), _TAGS)


def tag_or_kind_labels(tags: Codes, kinds: Codes) -> pa.Array:
    places = np.where(tags == 0, _KIND_PLACES.take(kinds) + len(_TAGS), _TAG_PLACES.take(tags))
    return labels(places, _TAGS + _KINDS)


def type_kind_labels(kinds: Codes) -> pa.Array:
    return labels(_TYPE_KIND_PLACES.take(kinds), _TYPE_KINDS)


def field_labels(fields: Codes) -> pa.Array:
    return labels(fields, _FIELDS)
