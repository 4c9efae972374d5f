"""LLVM's type-based alias rule, for asking about one module from Python."""

from typing import NamedTuple

import numpy as np

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.strings import string_text
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.inspection.loading import load_module
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.alias import Aliasing, may_alias
from bcsurvey.models.tbaa.build import read_model
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.verifier import MESSAGES, Rule
from bcsurvey.sources.inputs import Input


class AccessTag(NamedTuple):
    tag_id: int  # As in the table `tbaa_tags`.
    base: str  # The name of the type that the path starts at,
    access: str  # and of the type that is accessed.
    offset: int
    size: int | None  # Only the size-aware format has it.
    immutable: bool
    violation: str | None  # The verifier's rule that it breaks.


class TaggedInstruction(NamedTuple):
    function: str
    position: int  # Among the function's instructions, from 0, without debug intrinsics.
    tag: AccessTag


def read_tbaa(source: Input, config: ConfigSource = None) -> "ModuleTbaa":
    """The TBAA of a file that holds one module, or of a `source` in the table `modules`."""
    return ModuleTbaa(load_module(source, load_config(config).limits))


class ModuleTbaa:
    """The distinct `tags` of a module, and its tagged `instructions` in program order."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._model = model = read_model(batch, np.zeros(1, np.int64))
        self._aliasing = Aliasing(model=model)
        self.tags = [self._tag(index) for index in range(len(model.tags))]
        self._rows = {tag.tag_id: index for index, tag in enumerate(self.tags)}
        uses = model.uses.array
        functions = batch.globals.array[uses["function"]]
        names = {name: string_text(batch, name) for name in np.unique(functions["name"]).tolist()}
        positions = uses["instruction"] - functions["instructions_begin"]
        self.instructions = [
            TaggedInstruction(names[name], position, self.tags[tag])
            for name, position, tag in np.column_stack(
                (functions["name"], positions, uses["tag"])
            ).tolist()
        ]

    def may_alias(self, first: AccessTag | int | None, second: AccessTag | int | None) -> bool:
        """LLVM's answer for two tags or `tag_id`s; None is an access without a tag.

        One invalid tag on an instruction makes every answer True, since LLVM then drops them all.
        """
        rows = [self._row(tag) for tag in (first, second) if tag is not None]
        is_dropped = self._model.summaries[0].invalid_tags > 0
        if len(rows) < 2 or is_dropped or any(self.tags[row].violation for row in rows):
            return True
        return may_alias(self._aliasing, *rows)

    def _row(self, tag: AccessTag | int) -> int:
        row = self._rows.get(tag.tag_id if isinstance(tag, AccessTag) else tag)
        if row is None or (isinstance(tag, AccessTag) and tag != self.tags[row]):
            raise SurveyError(f"{tag} is not a tag of this module")
        return row

    def _tag(self, index: int) -> AccessTag:
        tag = self._model.tags[index]
        base, access = (
            "" if row == NONE else string_text(self._batch, self._model.types[row].name)
            for row in (tag.base, tag.access)
        )
        size = tag.size if tag.format == Format.SIZE_AWARE else None
        violation = MESSAGES.get(Rule(tag.rule))
        return AccessTag(tag.node, base, access, tag.offset, size, tag.is_immutable, violation)
