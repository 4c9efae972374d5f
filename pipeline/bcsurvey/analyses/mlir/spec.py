"""The settings, tables and findings of the MLIR forecast."""

from enum import IntEnum
from typing import Annotated

import msgspec

from bcsurvey.analyses.mlir.rules.profiles import PROFILES
from bcsurvey.schema import (
    BOOL,
    COUNT,
    LABEL,
    MODULE_ID,
    TEXT,
    Analysis,
    Column,
    FindingCode,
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
    """What becomes of a module's metadata. Of several that apply, the highest is met first."""

    CLEAN = 0
    LOSSY = 1
    EXPORT_ERROR = 2
    OVER_BUDGET = 3
    IMPORT_CRASH = 4
    IMPORT_ERROR = 5


class Effect(IntEnum):
    """What a loss does, the worst first."""

    WRONG_VALUES = 0
    MISSING_VARIABLES = 1
    LOST_OPTIMISATION = 2
    LOST_CFI = 3
    COSMETIC = 4


VERDICTS = tuple(verdict.name.lower().replace("_", "-") for verdict in Verdict)
EFFECTS = tuple(effect.name.lower().replace("_", "-") for effect in Effect)
VERDICT_SCOPE = "The verdict covers metadata, not instructions or types that MLIR does not support."

_PROFILE = Column("profile", LABEL, f"One of `{'`, `'.join(PROFILES)}`.")

MLIR = Table(
    "mlir",
    "module and configured profile",
    (
        MODULE_ID,
        _PROFILE,
        Column("verdict", LABEL, f"One of `{'`, `'.join(VERDICTS)}`. {VERDICT_SCOPE}"),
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
        Column("kind", LABEL, "A node's kind, `debug record`, `attachment` or `named metadata`."),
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
        Column("remedy", LABEL, "`convert-tbaa`, `dwarf-4`, `convert-records` or `drop-members`."),
        Column("verdict", LABEL, "The verdict after that remedy alone."),
        Column("exact", BOOL, "As in `mlir`, like the rest."),
        Column("attributes", COUNT, "Attributes after it; null where only recompiling would tell."),
        Column("steps", COUNT, "Steps after it, likewise."),
        Column("dropped_records", COUNT, "Debug records still lost."),
    ),
)

_SMALLER = (
    "Compile without `-fstandalone-debug`, or import with `--drop-di-composite-type-elements`,"
    " which drops every member."
)

SIZE_AWARE_TBAA = FindingCode(
    "mlir-size-aware-tbaa",
    "error",
    "MLIR refuses the whole module because its TBAA is in the size-aware format.",
    "Compile without `-new-struct-path-tbaa`, or run `bcsurvey convert-tbaa --to struct-path`.",
)
UNSUPPORTED_TBAA = FindingCode(
    "mlir-unsupported-tbaa",
    "error",
    "MLIR refuses a TBAA root that refers to itself, and MLIR 19 cannot export a nameless one.",
    "Give the root a name and no other operand, or compile with `-fno-strict-aliasing`.",
)
ASSIGNMENT_TRACKING = FindingCode(
    "mlir-assignment-tracking",
    "error",
    "MLIR 19 refuses the whole module because it has `llvm.dbg.assign`, which MLIR 22 drops.",
    "Compile with `-Xclang -fexperimental-assignment-tracking=disabled`.",
)
DISPLACED_LANDING_PAD = FindingCode(
    "mlir-displaced-landing-pad",
    "error",
    "MLIR 19 moves a debug value ahead of a landing pad, and then rejects its own import.",
    "Use MLIR 22, or compile with `-gline-tables-only`.",
)
WIDE_SWITCH = FindingCode(
    "mlir-wide-switch",
    "error",
    "MLIR cannot read back a `switch` case of over 64 bits. No other instruction is forecast.",
    "Run `opt -passes=lower-switch` first.",
)
MISSING_FIELD = FindingCode(
    "mlir-missing-field",
    "error",
    "An attribute lacks a field that MLIR takes for granted, so printing the import crashes.",
    "Compile with `-gline-tables-only`, or make the front end fill the field: a global's file and"
    " type, or the name of a string type, which flang leaves out.",
)
UNBREAKABLE_CYCLE = FindingCode(
    "mlir-unbreakable-cycle",
    "error",
    "No node on a debug-info cycle can carry a recursion id, so the importer overflows its stack.",
    "Make the front end close the cycle through a composite type, or strip the debug info.",
)
TOO_DEEP = FindingCode(
    "mlir-too-deep",
    "error",
    "A chain of debug info is so long that the import overflows the usual 8 MB stack.",
    "Raise the limit with `ulimit -s`, or import with `--drop-di-composite-type-elements`.",
)
OVER_BUDGET = FindingCode(
    "mlir-over-budget",
    "error",
    "Types that refer to each other make the import take more steps than the budget allows.",
    f"{_SMALLER} For exact figures, raise `budget` under `[mlir]`.",
)
STATIC_MEMBER = FindingCode(
    "mlir-static-member",
    "error",
    "A static member loses its flag on import, so the export fails with `invalid tag`.",
    "Compile with `-gdwarf-4`, which describes static members with another tag.",
)
UNRESOLVED_CYCLE = FindingCode(
    "mlir-unresolved-cycle",
    "error",
    "A cycle, as through a variant part, has no distinct node on export, which then fails.",
    "Import with `--drop-di-composite-type-elements`, or close the cycle through a struct.",
)
INVALID_ATTRIBUTE = FindingCode(
    "mlir-invalid-attribute",
    "error",
    "The import writes an attribute that MLIR cannot read back or LLVM rejects, so export fails.",
    "Use a newer MLIR, or compile with `-gline-tables-only`.",
)
TYPE_COPIES = FindingCode(
    "mlir-type-copies",
    "warning",
    "The import makes many copies of a type, and the export never merges them.",
    _SMALLER,
)
WRONG_VALUES = FindingCode(
    "mlir-wrong-values",
    "warning",
    "After the round trip a debugger shows wrong values, as for bit-fields, with no warning.",
    "No flag avoids it. Do not trust the debugger on these types, or keep the module out of MLIR.",
)
DROPPED_RECORDS = FindingCode(
    "mlir-dropped-records",
    "note",
    "Debug records directly before a call of an intrinsic are dropped, with no warning.",
    "Import with `--convert-debug-rec-to-intrinsics`. That refuses `#dbg_assign`, so compile"
    " optimised code with `-Xclang -fexperimental-assignment-tracking=disabled`.",
)
DEBUG_INFO_STRIPPED = FindingCode(
    "mlir-debug-info-stripped",
    "warning",
    "LLVM strips the module's debug info as it reads it, so none reaches MLIR.",
    "Make the front end write valid debug info and the module flag `Debug Info Version` 3.",
)
NEWER_PRODUCER = FindingCode(
    "mlir-newer-producer",
    "warning",
    "A later LLVM than the profile's wrote the module, so that MLIR may not read it at all.",
    "Choose the profile, and the MLIR, of the release that wrote the module.",
)

ANALYSIS = Analysis(
    "mlir",
    version=1,
    tables=(MLIR, MLIR_KINDS, MLIR_LOSSES, MLIR_COPIES, MLIR_REMEDIES),
    findings=(
        SIZE_AWARE_TBAA,
        UNSUPPORTED_TBAA,
        ASSIGNMENT_TRACKING,
        DISPLACED_LANDING_PAD,
        WIDE_SWITCH,
        MISSING_FIELD,
        UNBREAKABLE_CYCLE,
        TOO_DEEP,
        OVER_BUDGET,
        STATIC_MEMBER,
        UNRESOLVED_CYCLE,
        INVALID_ATTRIBUTE,
        TYPE_COPIES,
        WRONG_VALUES,
        DROPPED_RECORDS,
        DEBUG_INFO_STRIPPED,
        NEWER_PRODUCER,
    ),
    settings=MlirSettings,
    needs=("soundness", "cost"),
)
