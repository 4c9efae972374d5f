"""The settings and tables of the MLIR forecast."""

from enum import IntEnum
from typing import Annotated

import msgspec

from bcsurvey.analyses.mlir.codes import CODES
from bcsurvey.analyses.mlir.rules.problems import Effect
from bcsurvey.analyses.mlir.rules.profiles import PROFILES
from bcsurvey.schema import (
    BOOL,
    COUNT,
    LABEL,
    MODULE_ID,
    TEXT,
    Analysis,
    Column,
    Table,
)
from bcsurvey.settings import Section


class MlirSettings(Section, frozen=True):
    """The `[mlir]` section. A module may take `budget + budget_per_node * nodes` steps."""

    profiles: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("22",)
    budget: Annotated[int, msgspec.Meta(gt=0, le=10**15)] = 40_000_000
    budget_per_node: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = 100

    def __post_init__(self) -> None:
        for name in self.profiles:
            if name not in PROFILES:
                raise ValueError(f"there is no profile {name!r}; there are {', '.join(PROFILES)}")


class Verdict(IntEnum):
    """What becomes of a module, from the best to the worst."""

    CLEAN = 0
    LOSSY = 1
    EXPORT_ERROR = 2
    OVER_BUDGET = 3
    IMPORT_CRASH = 4
    IMPORT_ERROR = 5


VERDICTS = tuple(verdict.name.lower().replace("_", "-") for verdict in Verdict)
EFFECTS = tuple(effect.name.lower().replace("_", "-") for effect in Effect)

_PROFILE = Column("profile", LABEL, f"One of `{'`, `'.join(PROFILES)}`.")

MLIR = Table(
    "mlir",
    "module and configured profile",
    (
        MODULE_ID,
        _PROFILE,
        Column("verdict", LABEL, f"One of `{'`, `'.join(VERDICTS)}`."),
        Column("exact", BOOL, "False if it was cut short, or is from before LLVM 4: lower bounds."),
        Column("composites", COUNT, "`di_composite_type` attributes, self references included."),
        Column("subprograms", COUNT, "`di_subprogram` attributes, likewise."),
        Column("recursive_definitions", COUNT, "Attributes that define a recursion id."),
        Column("self_references", COUNT, "Attributes that refer to one."),
        Column(
            "attributes", COUNT, "Debug-info attributes that are printed on a line of their own."
        ),
        Column("references", COUNT, "References from one attribute to another."),
        Column("string_bytes", COUNT, "The names, paths and other text in the attributes."),
        Column("steps", COUNT, "How often the importer translates a node, repeats included."),
        Column("depth", COUNT, "The most translations that are under way at once."),
        Column(
            "input_nodes", COUNT, "Debug-info nodes, less locations, expressions and assign ids."
        ),
        Column("reached_nodes", COUNT, "Those of them that the import reaches."),
        Column("exported_nodes", COUNT, "Such nodes after export; null if `exact` is false."),
        Column("exported_composites", COUNT, "The `DICompositeType` nodes among them."),
        Column("dropped_records", COUNT, "Debug records that are lost."),
        Column("losses", COUNT, "The sum of `count` in `mlir_losses`."),
    ),
)

MLIR_KINDS = Table(
    "mlir_kinds",
    "module, profile and kind of debug-info node",
    (
        MODULE_ID,
        _PROFILE,
        Column("kind", LABEL, "LLVM's name; `null` for `di_null_type`, `MDTuple` for annotations."),
        Column("input_nodes", COUNT, "Nodes in the module; null for what is no debug info."),
        Column("reached_nodes", COUNT, "Those that the import reaches, likewise."),
        Column(
            "attributes", COUNT, "Attributes that they become, those printed in place included."
        ),
        Column("exported_nodes", COUNT, "Nodes after export; also null if `exact` is false."),
    ),
)

MLIR_LOSSES = Table(
    "mlir_losses",
    "module, profile and thing lost on the round trip",
    (
        MODULE_ID,
        _PROFILE,
        Column("effect", LABEL, f"From the worst down: `{'`, `'.join(EFFECTS)}`."),
        Column(
            "kind", LABEL, "A node's kind, or the like of `debug record`, `attachment`, `call`."
        ),
        Column("field", TEXT, "Its field, `whole node`, why the record is lost, or the name."),
        Column("count", COUNT, "How many, of those that the import reaches."),
    ),
)

MLIR_COPIES = Table(
    "mlir_copies",
    "module, profile and one of its five most copied types",
    (
        MODULE_ID,
        _PROFILE,
        Column("name", TEXT, "The type's name."),
        Column("file", TEXT, "Its source file."),
        Column("line", COUNT, "Its line."),
        Column("copies", COUNT, "The attributes that it becomes, less its self reference."),
        Column("translations", COUNT, "How often it is translated."),
        Column("cycle", TEXT, "The names along a cycle that makes the importer copy it."),
    ),
)

MLIR_REMEDIES = Table(
    "mlir_remedies",
    "module, profile and remedy whose effect can be computed",
    (
        MODULE_ID,
        _PROFILE,
        Column("remedy", LABEL, "Such as `dwarf-4`; see [remedies](mlir.md#remedies)."),
        Column("verdict", LABEL, "The verdict after that remedy alone."),
        Column("exact", BOOL, "As in `mlir`, like the rest."),
        Column("attributes", COUNT, "Attributes after it; null where only a new scan would tell."),
        Column("steps", COUNT, "Steps after it, likewise."),
        Column("dropped_records", COUNT, "Debug records still lost."),
    ),
)

MLIR_BLOCKERS = Table(
    "mlir_blockers",
    "module, profile and kind of thing that stops it",
    (
        MODULE_ID,
        _PROFILE,
        Column("blocker", LABEL, "Such as `static-member`. The module's findings say where."),
        Column("step", LABEL, "`import` or `export`."),
        Column("error", TEXT, "Part of MLIR's message; null for a crash, or if it has none."),
        Column("is_first", BOOL, "It is the one that MLIR meets first."),
        Column("is_only", BOOL, "No other kind of thing is known to stop the module."),
    ),
)

ANALYSIS = Analysis(
    "mlir",
    version=2,
    tables=(MLIR, MLIR_KINDS, MLIR_LOSSES, MLIR_COPIES, MLIR_REMEDIES, MLIR_BLOCKERS),
    findings=CODES,
    settings=MlirSettings,
    needs=("soundness", "cost"),
)
