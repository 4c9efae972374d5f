"""One module's TBAA as Python values, and whether it can be converted."""

import collections
import functools
from typing import Any

import numpy as np
import xxhash

from bcsurvey.analyses.tbaa.build import build_model
from bcsurvey.analyses.tbaa.figures import is_rewritten
from bcsurvey.analyses.tbaa.formats import Format
from bcsurvey.analyses.tbaa.tag_text import tag_text
from bcsurvey.analyses.tbaa.verifier import MESSAGES, Rule
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.bitcode.reader import Reader
from bcsurvey.bitcode.strings import string_bytes
from bcsurvey.kernels import Vector

_SANITIZER_TYPES = b"llvm.tysan.globals"


class RefusedError(Exception):
    """Converting a module would fail, or lose something."""


class TaggedModule:
    def __init__(self, bitcode: bytes | memoryview, to: Format, *, from_text: bool) -> None:
        reader = Reader()
        reader.add(bitcode, from_text=from_text)
        self.to = to
        self.batch = reader.batch
        # By content, so that the output does not depend on where the input lay.
        self.digest = digest_of(bitcode)
        self.model = build_model(self.batch, np.array([self.digest]))
        self.summary = self.model.summaries[0]

    @functools.cached_property
    def types(self) -> list[Any]:
        return rows_of(self.model.types)

    @functools.cached_property
    def tags(self) -> list[Any]:
        return rows_of(self.model.tags)

    @functools.cached_property
    def rewritten(self) -> set[Format]:
        """The formats of the tags that have to change."""
        present = {Format(tag.format) for tag in self.tags}
        return {each for each in present if is_rewritten(self.summary.formats, each, self.to)}

    def contents(self) -> dict[str, int]:
        """Counts that converting must not change."""
        return {
            "tags": len(self.model.uses),
            "!tbaa.struct lists": self.summary.copies,
            "compile units": int((self.batch.metadata.array["kind"] == Kind.COMPILE_UNIT).sum()),
        }

    def check(self) -> None:
        """Raises `RefusedError` unless the module can be converted, or needs no converting."""
        for tag in self.tags:
            is_needed = tag.format in self.rewritten
            if tag.rule != Rule.VALID and (is_needed or tag.instructions):
                text = tag_text(self.batch, tag.node)
                raise RefusedError(f"the tag {text} is invalid: {MESSAGES[Rule(tag.rule)]}")
            if is_needed and self.types[tag.base].is_damaged:
                text = tag_text(self.batch, tag.node)
                raise RefusedError(f"the types of the tag {text} are malformed or form a cycle")
        if not self.rewritten:
            return
        module = self.batch.modules[0]
        if module.has_summary:
            raise RefusedError(
                "LLVM would drop its ThinLTO or LTO summary. Remove that with `opt`, convert, and"
                " add it again with `opt --thinlto-bc`"
            )
        if module.unknown_records:
            raise RefusedError("it has records from a newer LLVM, which would be lost")
        names = np.unique(self.batch.named.array["name"])
        if any(string_bytes(self.batch, name) == _SANITIZER_TYPES for name in names):
            raise RefusedError("TypeSanitizer has yet to instrument it, and needs its types as is")


def digest_of(bitcode: bytes | memoryview) -> int:
    return int.from_bytes(xxhash.xxh3_64_digest(bitcode), signed=True)


def rows_of(vector: Vector[Any]) -> list[Any]:
    """A vector's rows as named tuples, which Python reads much faster."""
    row_type = _tuple_type(vector.array.dtype.names)
    return list(map(row_type._make, vector.array.tolist()))


@functools.cache
def _tuple_type(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("Row", names)
