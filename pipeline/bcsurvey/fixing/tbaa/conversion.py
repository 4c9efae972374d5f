"""Converts the modules of a batch, and refuses those that would come to harm."""

import numpy as np
import numpy.typing as npt
import pyarrow.compute as pc

from bcsurvey.analyses.survey import module_id
from bcsurvey.bitcode.strings import string_column
from bcsurvey.fixing.repair import Loaded
from bcsurvey.fixing.tbaa.library import Library
from bcsurvey.fixing.tbaa.retagging import Retagger, retag
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model
from bcsurvey.models.tbaa.tag_text import tag_text
from bcsurvey.models.tbaa.verifier import MESSAGES, Rule
from bcsurvey.rewriting.errors import RefusedError

_SANITIZER_TYPES = "llvm.tysan.globals"


def content_salts(loaded: Loaded) -> npt.NDArray[np.int64]:
    """With these, the output does not depend on where the input lay."""
    return np.array([module_id(module.content_hash) for module in loaded.modules], np.int64)


class Converter:
    def __init__(self, loaded: Loaded, model: Model) -> None:
        self._model = model
        self._retagger = Retagger(edits=loaded.edits, model=model)
        tags = model.tags.array
        is_unsound = tags["rule"] != Rule.VALID
        is_unsound[~is_unsound] = model.types.array["is_damaged"][tags["base"][~is_unsound]]
        self._unsound: dict[int, list[int]] = {}  # Tags, by module.
        for row in np.flatnonzero(is_unsound).tolist():
            self._unsound.setdefault(int(tags["module"][row]), []).append(row)
        batch = loaded.batch
        names = string_column(batch, batch.named.array["name"])
        sanitized = np.flatnonzero(pc.equal(names, _SANITIZER_TYPES))
        ends = batch.modules.array["named_end"]
        self._sanitized = set(np.searchsorted(ends, sanitized, "right").tolist())

    def convert(self, module: int, libraries: dict[bool, Library]) -> tuple[int, int]:
        """Takes a library for the size-aware tags, the others, or both; with none, only checks.

        Gives the number of converted attachments, and of those that were widened.
        """
        self._check(module, libraries)
        retagger = self._retagger
        retagger.converted = retagger.widened = 0
        for are_size_aware, retagger.library in libraries.items():
            retag(retagger, module, are_size_aware)
        return retagger.converted, retagger.widened

    def _check(self, module: int, libraries: dict[bool, Library]) -> None:
        for row in self._unsound.get(module, ()):
            tag = self._model.tags[row]
            is_needed = (tag.format == Format.SIZE_AWARE) in libraries
            text = tag_text(self._model.batch, tag.node)
            if tag.rule != Rule.VALID and (is_needed or tag.instructions):
                raise RefusedError(f"the tag {text} is invalid: {MESSAGES[Rule(tag.rule)]}")
            if is_needed:
                raise RefusedError(f"the types of the tag {text} are malformed or form a cycle")
        if libraries and module in self._sanitized:
            raise RefusedError("TypeSanitizer has yet to instrument it, and needs its types as is")
