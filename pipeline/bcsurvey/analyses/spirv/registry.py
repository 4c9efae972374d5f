"""The Python API: lowers the types of one module on request, by the rules that a scan uses."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bcsurvey.analyses.spirv.assembly import Instruction, SpirvType, definition, module_text
from bcsurvey.analyses.spirv.lowering import lower, new_lowerer
from bcsurvey.analyses.spirv.pool import Pool
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.state import Lowerer, new_target
from bcsurvey.analyses.spirv.vocabulary import (
    AccessQualifier,
    Op,
    Stage,
    capability_names,
    extension_names,
)
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.strings import string_text
from bcsurvey.bitcode.type_syntax import type_column, type_text
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.kernels import NONE, entry
from bcsurvey.loading import load_module
from bcsurvey.sources.inputs import Input


@dataclass(frozen=True)
class Lowering:
    """What became of one type. The fields mean what those of `spirv_types` do."""

    type: SpirvType | None  # None if llc fails, or the outcome is not known.
    outcome: str | None
    problem: str | None
    path: tuple[int, ...]
    culprit: str | None
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]
    depends_on_stage: bool


class TypeRegistry:
    """The SPIR-V types of a module. Types that lower alike share one instruction."""

    def __init__(self, source: Input, config: ConfigSource = None) -> None:
        """`source` is a file that holds one module, or a value of the column `modules.source`."""
        loaded = load_config(config)
        self._batch = load_module(source, loaded.limits)
        self._settings = loaded.spirv
        self._pool = Pool()
        self._lowerers: dict[tuple[Stage, AccessQualifier], Lowerer] = {}
        self._instructions: dict[int, Instruction] = {}

    @functools.cached_property
    def type_ids(self) -> dict[str, int]:
        """The module's types, by their text in LLVM's syntax."""
        texts = type_column(self._batch, range(len(self._batch.types))).to_pylist()
        return {text: type_id for type_id, text in enumerate(texts)}

    def lower(self, llvm_type: str | int, *, stage: Stage, access: AccessQualifier) -> Lowering:
        """Lowers a type, given as `%name`, as other text in LLVM's syntax, or by its `type_id`."""
        type_id = self.type_ids.get(llvm_type, NONE) if isinstance(llvm_type, str) else llvm_type
        if not 0 <= type_id < len(self._batch.types):
            raise SurveyError(f"the module has no type {llvm_type}")
        lowerer = self._lowerer(stage, access)
        _lower(lowerer, type_id)
        for result in range(len(self._instructions), len(self._pool.entries)):
            self._instructions[result] = self._instruction(result)
        lowered = lowerer.lowered[type_id]
        problem = Problem(lowered.problem)
        return Lowering(
            type=None if lowered.result == NONE else SpirvType(self._instructions[lowered.result]),
            outcome=problem.outcome,
            problem=problem.label if problem else None,
            path=tuple(_blamed_positions(lowerer, type_id)),
            culprit=type_text(self._batch, lowered.culprit) if problem else None,
            capabilities=capability_names(lowered.needs),
            extensions=extension_names(lowered.needs),
            depends_on_stage=lowered.depends_on_stage,
        )

    def instructions(self, *types: SpirvType) -> list[Instruction]:
        """What it takes to define the types, each instruction after those that it refers to."""
        return definition(self._instructions, *map(self._result_id, types))

    def assembly(self, *types: SpirvType) -> str:
        """A module with the types, for `spirv-as` if they are valid and after selection."""
        return module_text(self.instructions(*types), self._settings.environment, {})

    def match_logically(self, first: SpirvType, second: SpirvType) -> bool:
        """Whether OpCopyLogical converts one to the other. It refuses a type and itself."""
        ids = {self._result_id(first), self._result_id(second)}
        return len(ids) == 2 and len({self._pool.entries[each].match_class for each in ids}) == 1

    def match_classes(self) -> list[list[SpirvType]]:
        """The groups of types that match each other, among those lowered so far."""
        classes = defaultdict(list)
        for result, first in enumerate(self._pool.entries.array["match_class"].tolist()):
            classes[first].append(self._instructions[result])
        return [list(map(SpirvType, group)) for group in classes.values() if len(group) > 1]

    def _lowerer(self, stage: Stage, access: AccessQualifier) -> Lowerer:
        if not (isinstance(stage, Stage) and isinstance(access, AccessQualifier)):
            raise TypeError("`stage` takes a Stage, and `access` an AccessQualifier")
        if (stage, access) not in self._lowerers:
            target = new_target(self._settings.environment, self._settings.extensions)
            lowerer = new_lowerer(self._batch, target, self._pool, stage=stage, access=access)
            self._lowerers[stage, access] = lowerer
        return self._lowerers[stage, access]

    def _instruction(self, result: int) -> Instruction:
        pool, row = self._pool, self._pool.entries[result]
        return Instruction(
            result,
            Op(row.opcode),
            tuple(pool.references.array[row.references_begin : row.references_end].tolist()),
            tuple(pool.literals.array[row.literals_begin : row.literals_end].tolist()),
            string_text(self._batch, row.name),
            row.is_packed,
            row.needs,
        )

    def _result_id(self, handle: SpirvType) -> int:
        if self._instructions.get(handle.instruction.result_id) is not handle.instruction:
            raise ValueError(f"`{handle.instruction}` belongs to another registry")
        return handle.instruction.result_id


def _blamed_positions(lowerer: Lowerer, type_id: int) -> Iterator[int]:
    while (position := lowerer.lowered[type_id].blamed) != NONE:
        yield position
        type_id = sub_type(lowerer.batch, type_id, position)


@entry
def _lower(lowerer: Lowerer, type_id: int) -> None:
    lower(lowerer, type_id)
