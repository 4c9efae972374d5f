"""The Python API: lowers the types of one module on request, by the rules that a scan uses."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bcsurvey.analyses.spirv.lowering.order import lower_module
from bcsurvey.analyses.spirv.lowering.packing import pack
from bcsurvey.analyses.spirv.lowering.pool import Pool, classify
from bcsurvey.analyses.spirv.lowering.state import Lowerer
from bcsurvey.analyses.spirv.lowering.targets import new_lowerer
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.stored.assembly import (
    Instruction,
    SpirvType,
    definition,
    module_text,
    unpack,
)
from bcsurvey.analyses.spirv.vocabulary import (
    AccessQualifier,
    Stage,
    capability_names,
    extension_names,
)
from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.type_syntax import type_column, type_text
from bcsurvey.config import ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.graph import walk
from bcsurvey.inspection.loading import load_module
from bcsurvey.kernels import NONE, U8, Vector, entry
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

    def match_classes(self, *, stage: Stage, access: AccessQualifier) -> list[list[str]]:
        """The module's types in LLVM's syntax, grouped so that those of a group match or merge."""
        results = self._lowerer(stage, access).lowered.array["result"].tolist()
        match_classes = self._pool.entries.array["match_class"].tolist()
        groups: dict[int, dict[str, int]] = defaultdict(dict)
        for text, type_id in self.type_ids.items():
            if results[type_id] != NONE:
                groups[match_classes[results[type_id]]][text] = results[type_id]
        return [list(group) for group in groups.values() if len(set(group.values())) > 1]

    def _lowerer(self, stage: Stage, access: AccessQualifier) -> Lowerer:
        """One that has lowered every type of the module."""
        if not (isinstance(stage, Stage) and isinstance(access, AccessQualifier)):
            raise TypeError("`stage` takes a Stage, and `access` an AccessQualifier")
        if (stage, access) not in self._lowerers:
            lowerer = new_lowerer(
                self._batch, self._settings, self._pool, stage=stage, access=access
            )
            packed: Vector[U8] = Vector(U8)
            _lower_and_pack(lowerer, packed)
            # Handles are told by their identity, so the instructions that they hold must stay.
            self._instructions = unpack(packed.array.tobytes()) | self._instructions
            self._lowerers[stage, access] = lowerer
        return self._lowerers[stage, access]

    def _result_id(self, handle: SpirvType) -> int:
        if self._instructions.get(handle.instruction.result_id) is not handle.instruction:
            raise ValueError(f"`{handle.instruction}` belongs to another registry")
        return handle.instruction.result_id


def _blamed_positions(lowerer: Lowerer, type_id: int) -> Iterator[int]:
    while (position := lowerer.lowered[type_id].blamed) != NONE:
        yield position
        type_id = sub_type(lowerer.batch, type_id, position)


@entry
def _lower_and_pack(lowerer: Lowerer, packed: Vector[U8]) -> None:
    walk.reset(lowerer.walker)
    lower_module(lowerer, lowerer.batch.modules[0])
    classify(lowerer.pool)
    pack(lowerer.pool, packed)
