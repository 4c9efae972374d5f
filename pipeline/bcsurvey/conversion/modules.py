"""One module's TBAA as Python values, and whether it can be converted."""

import collections
import functools
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.kinds import Kind
from bcsurvey.bitcode.reader import Reader
from bcsurvey.kernels import NONE, Vector
from bcsurvey.models.tbaa.build import ModelBuilder
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model
from bcsurvey.models.tbaa.plans import is_rewritten
from bcsurvey.models.tbaa.tag_text import tag_text
from bcsurvey.models.tbaa.verifier import MESSAGES, Rule

_SANITIZER_TYPES = b"llvm.tysan.globals"


class RefusedError(Exception):
    """Converting a module would fail, or lose something."""


class ModuleReader(threading.local):
    """Each thread reuses its memory, so a module is valid only until that thread reads another."""

    def __init__(self, to: Format) -> None:
        self._to = to
        self._reader = Reader()
        self._builder = ModelBuilder(self._reader.batch)

    def read(self, bitcode: bytes | memoryview, *, from_text: bool = False) -> "TaggedModule":
        self._reader.clear()
        self._reader.add(bitcode, from_text=from_text)
        # Salted by content, so that the output does not depend on where the input lay.
        model = self._builder.build(np.array([digest_of(bitcode)]))
        return TaggedModule(self._reader.batch, model, self._to)


class TaggedModule:
    def __init__(self, batch: Batch, model: Model, to: Format) -> None:
        self.batch, self.model, self.to = batch, model, to
        self.summary = model.summaries[0]

    @functools.cached_property
    def types(self) -> list[Any]:
        return rows_of(self.model.types)

    @functools.cached_property
    def fields(self) -> list[Any]:
        return rows_of(self.model.fields)

    @functools.cached_property
    def tags(self) -> list[Any]:
        return rows_of(self.model.tags)

    @functools.cached_property
    def rewritten(self) -> set[Format]:
        """The formats of the tags that have to change."""
        present = {Format(tag.format) for tag in self.tags}
        return {each for each in present if is_rewritten(self.summary.formats, each, self.to)}

    @functools.cached_property
    def names(self) -> list[bytes]:
        """Those of the types."""
        return self._strings([row.name for row in self.types])

    def contents(self) -> dict[str, int]:
        """Counts of what LLVM may drop without a word, when it finds it malformed."""
        batch = self.batch
        kinds, counts = np.unique(batch.attachments.array["name"], return_counts=True)
        is_profile = [name == b"prof" for name in self._strings(kinds.tolist())]
        return {
            "tags": self.summary.tagged_instructions,
            "!tbaa.struct lists": self.summary.copies,
            "!prof attachments": int(counts.compress(is_profile).sum()),
            "debug records": len(batch.records),
            "compile units": int((batch.metadata.array["kind"] == Kind.COMPILE_UNIT).sum()),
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
        if _SANITIZER_TYPES in self._strings(set(self.batch.named.array["name"].tolist())):
            raise RefusedError("TypeSanitizer has yet to instrument it, and needs its types as is")

    def _strings(self, strings: Iterable[int]) -> list[bytes]:
        text, offsets = self.batch.text.array, self.batch.string_offsets.array
        return [b"" if s == NONE else text[offsets[s] : offsets[s + 1]].tobytes() for s in strings]


def digest_of(bitcode: bytes | memoryview) -> int:
    return int.from_bytes(xxhash.xxh3_64_digest(bitcode), signed=True)


def rows_of(vector: Vector[Any]) -> list[Any]:
    """A vector's rows as named tuples, which Python reads much faster."""
    rows = vector.array
    return list(map(_tuple_type(rows.dtype.names)._make, rows.tolist()))


@functools.cache
def _tuple_type(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("Row", names)
