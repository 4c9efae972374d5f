"""The qualified names of debug types, such as `std::vector<int>::iterator`."""

import numpy as np

from bcsurvey.bitcode.access import kind_of, name_of, reference
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Field, Kind
from bcsurvey.bitcode.texts import Texts
from bcsurvey.kernels import NONE, kernel

LONGEST_NAME = 4096
"""Bytes. Many types can share one long scope, so a name is cut there."""
_DEEPEST = 64
_COLON = ord(":")
_NAMED_SCOPES = (Kind.NAMESPACE, Kind.COMPOSITE_TYPE, Kind.SUBPROGRAM)
_BLOCKS = (Kind.LEXICAL_BLOCK, Kind.LEXICAL_BLOCK_FILE)
_ANONYMOUS_NAMESPACE = np.frombuffer(b"(anonymous namespace)", np.uint8).astype(np.int16)
_UNNAMED = np.frombuffer(b"(unnamed)", np.uint8).astype(np.int16)


@kernel
def enclosing_scope(batch: Batch, node: int) -> int:
    """The namespace, type or function that qualifies a node's name, or NONE."""
    for _ in range(_DEEPEST):
        node = reference(batch, node, Field.SCOPE)
        if kind_of(batch, node) not in _BLOCKS:
            break
    return node if kind_of(batch, node) in _NAMED_SCOPES else NONE


@kernel
def write_qualified_name(texts: Texts, batch: Batch, node: int) -> None:
    """Adds the name to the current text. `node` may also be a typedef, or any scope."""
    # The scopes wait above the offsets, since the outermost is found last and written first.
    scopes, floor, limit = texts.offsets, len(texts.offsets), len(texts.characters) + LONGEST_NAME
    while node != NONE and len(scopes) < floor + _DEEPEST:
        scopes.append(node)
        node = enclosing_scope(batch, node)
    while len(scopes) > floor and len(texts.characters) < limit:
        _write_name(texts, batch, scopes.pop(), limit - len(texts.characters))
        if len(scopes) > floor:
            texts.characters.append(_COLON)
            texts.characters.append(_COLON)
    scopes.resize(floor)


@kernel
def _write_name(texts: Texts, batch: Batch, node: int, room: int) -> None:
    name = name_of(batch, node)
    if name != NONE:
        begin, end = batch.string_offsets[name], batch.string_offsets[name + 1]
        texts.characters.extend(batch.text, begin, min(end, begin + room))
    elif kind_of(batch, node) == Kind.NAMESPACE:
        for index in range(len(_ANONYMOUS_NAMESPACE)):
            texts.characters.append(_ANONYMOUS_NAMESPACE[index])
    else:
        for index in range(len(_UNNAMED)):
            texts.characters.append(_UNNAMED[index])
