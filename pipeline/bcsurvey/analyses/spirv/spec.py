"""The settings, tables and findings of this analysis."""

import difflib
from typing import Literal

import pyarrow as pa

from bcsurvey.analyses.spirv.extensions import KNOWN_EXTENSIONS
from bcsurvey.schema import (
    BOOL,
    COUNT,
    ID,
    LABEL,
    MODULE_ID,
    TEXT,
    Analysis,
    Column,
    FindingCode,
    Table,
)
from bcsurvey.settings import Section

MIGRATION = "spirv"

SCOPE = "This covers types, not instructions: a module whose types all lower may still not compile."
"""Shown wherever the results are."""


class SpirvSettings(Section, frozen=True):
    """The `[spirv]` section."""

    environment: Literal["spirv64", "vulkan"] = "spirv64"
    extensions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.extensions:
            if name not in KNOWN_EXTENSIONS:
                (nearest,) = difflib.get_close_matches(name, KNOWN_EXTENSIONS, n=1, cutoff=0)
                raise ValueError(f"llc 22 has no extension {name!r}; the nearest is {nearest}")


_CAPABILITIES = Column(
    "capabilities",
    TEXT,
    "Those it needs beyond the environment's own, separated by spaces.",
    is_required=True,
)
_EXTENSIONS = Column(
    "extensions", TEXT, "Those it needs, enabled or not, separated by spaces.", is_required=True
)

SPIRV_MODULES = Table(
    "spirv_modules",
    "module",
    (
        MODULE_ID,
        Column("environment", LABEL, "`spirv64` or `vulkan`, as configured."),
        Column("outcome", LABEL, "The worst outcome of a type that it uses."),
        _CAPABILITIES,
        _EXTENSIONS,
        Column("missing_extensions", TEXT, "Those of them that the configuration lacks."),
        Column("types", COUNT, "Types that it uses, scalars included."),
        Column("stage_dependent_types", COUNT, "Those of them that depend on the stage."),
        Column("blocked_functions", COUNT, "Bodies that use a type worse than `changed`."),
    ),
)

SPIRV_TYPES = Table(
    "spirv_types",
    "used aggregate, vector, target extension or problem type",
    (
        MODULE_ID,
        Column("type_id", ID, "As in `types`.", is_required=True),
        Column("name", TEXT, "As in `types`."),
        Column(
            "text",
            TEXT,
            "In LLVM's syntax, such as `%packet` or `[0 x i8]`; cut if long.",
            is_required=True,
        ),
        Column(
            "outcome",
            LABEL,
            "`valid`, `changed`, `extension`, `invalid` or `fails`; null if it is not known.",
        ),
        Column("problem", LABEL, "Why it is not valid; see [SPIR-V](spirv.md)."),
        Column("culprit_id", ID, "The `type_id` where that problem arises, perhaps its own."),
        Column("path", TEXT, "The positions that lead there, such as `1.0`; cut if long."),
        Column("blamed_id", ID, "The part that is the first step on that path."),
        _CAPABILITIES,
        _EXTENSIONS,
        Column("depends_on_stage", BOOL, "Whether lowering it makes a constant.", is_required=True),
        Column(
            "arrays_replaced",
            BOOL,
            "Whether this is its fate where llc replaces arrays.",
            is_required=True,
        ),
        Column("result_id", ID, "Equal for types that become one SPIR-V type; null if llc fails."),
        Column("match_class", ID, "Equal for types of a module that match logically."),
        Column(
            "parts",
            pa.list_(ID),
            "The `type_id` of each type here that it holds by value.",
            is_required=True,
        ),
    ),
)

SPIRV_USERS = Table(
    "spirv_users",
    "function or variable that uses a type of `spirv_types`",
    (
        MODULE_ID,
        Column("name", TEXT, "Its symbol."),
        Column("kind", LABEL, "`function` or `variable`.", is_required=True),
        Column(
            "type_ids",
            pa.list_(ID),
            "The types that it uses directly, without their parts.",
            is_required=True,
        ),
    ),
)

SPIRV_INSTRUCTIONS = Table(
    "spirv_instructions",
    "module",
    (
        MODULE_ID,
        Column("packed", pa.binary(), "What its types lower to, in the form that `explain` reads."),
    ),
)

CHANGED = FindingCode(
    "spirv-type-changed",
    "warning",
    "llc accepts the type, and without a word emits one of another size or layout.",
    "Use a type that SPIR-V has, or enable the extension that the message names.",
)
NEEDS_EXTENSION = FindingCode(
    "spirv-needs-extension",
    "note",
    "llc refuses the type unless an extension is enabled.",
    "If the device has the extension, list it in `[spirv] extensions` and pass it to llc.",
)
INVALID = FindingCode(
    "spirv-type-invalid",
    "warning",
    "llc accepts the type, but the module that it writes is not valid SPIR-V.",
    "Replace the type as the message says. llc's exit status will not show this.",
)
FAILS = FindingCode(
    "spirv-type-fails",
    "warning",
    "llc stops at the type, with an error or an abort, whichever extensions are enabled.",
    "Replace the type as the message says.",
)
CAPABILITY_AT_RISK = FindingCode(
    "spirv-capability-at-risk",
    "note",
    "llc 22 leaves out Int8 and Int16 if it meets an integer of arbitrary precision first, and "
    "the module is then invalid. Whether it does depends on the order of the code.",
    "Run spirv-val on llc's output, and add the capability if it is missing.",
)
UNKNOWN = FindingCode(
    "spirv-type-unknown",
    "note",
    "bcsurvey has no rule for the type, so its outcome is not known.",
    "Run llc and spirv-val on the module.",
)

BLOCKING = (NEEDS_EXTENSION, INVALID, FAILS)
"""The findings that stand between a module and valid SPIR-V."""

ANALYSIS = Analysis(
    "spirv",
    version=1,
    tables=(SPIRV_MODULES, SPIRV_TYPES, SPIRV_USERS, SPIRV_INSTRUCTIONS),
    findings=(CHANGED, NEEDS_EXTENSION, INVALID, FAILS, CAPABILITY_AT_RISK, UNKNOWN),
    settings=SpirvSettings,
    needs=("soundness", "cost"),
)
