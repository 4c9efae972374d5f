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

SCOPE = "A pass means no known blocker: llc has faults that no rule here foresees."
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
_PROBLEM = Column("problem", LABEL, "Why it is not valid; see [SPIR-V](spirv.md).")

SPIRV_MODULES = Table(
    "spirv_modules",
    "module",
    (
        MODULE_ID,
        Column("environment", LABEL, "`spirv64` or `vulkan`, as configured."),
        Column(
            "outcome", LABEL, "The worst outcome of anything in it; `valid` is no known blocker."
        ),
        _PROBLEM,
        _CAPABILITIES,
        _EXTENSIONS,
        Column("missing_extensions", TEXT, "Those of them that the configuration lacks."),
        Column("types", COUNT, "Types that it uses, scalars included."),
        Column("stage_dependent_types", COUNT, "Those of them that depend on the stage."),
        Column("blocked_functions", COUNT, "Functions whose `outcome` is worse than `changed`."),
    ),
)

SPIRV_FUNCTIONS = Table(
    "spirv_functions",
    "function with a body",
    (
        MODULE_ID,
        Column("name", TEXT, "Its symbol."),
        Column("is_kernel", BOOL, "A kernel or a shader's entry point.", is_required=True),
        Column("outcome", LABEL, "That of its own signature and body."),
        _PROBLEM,
        Column("type_id", ID, "The row of `spirv_types` that has the problem, if a type does."),
        Column("symbol", TEXT, "The function or variable that the problem is about, if any."),
        Column("file", TEXT, "Where the problem first arises."),
        Column("line", COUNT, "Its line."),
        Column(
            "outcome_with_callees",
            LABEL,
            "The worst of its own, of all that it calls, and of the variables that these name.",
        ),
        Column("problem_with_callees", LABEL, "The problem behind that."),
        Column("blocked_by", TEXT, "The function or variable that has it, if another does."),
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
        _PROBLEM,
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
    "llc refuses a type or an instruction unless an extension is enabled.",
    "If the device has the extension, list it in `[spirv] extensions` and pass it to llc.",
    blocks=True,
)
INVALID = FindingCode(
    "spirv-type-invalid",
    "warning",
    "llc accepts the type, but the module that it writes is not valid SPIR-V.",
    "Replace the type as the message says. llc's exit status will not show this.",
    blocks=True,
)
FAILS = FindingCode(
    "spirv-type-fails",
    "warning",
    "llc stops at the type, with an error or an abort, whichever extensions are enabled.",
    "Replace the type as the message says.",
    blocks=True,
)
CODE_DROPPED = FindingCode(
    "spirv-code-dropped",
    "note",
    "llc accepts the module, and without a word leaves part of it out.",
    "Do as the message says.",
)
CODE_INVALID = FindingCode(
    "spirv-code-invalid",
    "warning",
    "llc accepts an instruction or an initialiser, but what it writes is not valid SPIR-V.",
    "Change the code as the message says. llc's exit status will not show this.",
    blocks=True,
)
CODE_FAILS = FindingCode(
    "spirv-code-fails",
    "warning",
    "llc stops at an instruction or an initialiser, whichever extensions are enabled.",
    "Change the code as the message says.",
    blocks=True,
)
CAPABILITY_AT_RISK = FindingCode(
    "spirv-capability-at-risk",
    "note",
    "llc 22 leaves out Int8 and Int16 if it meets an integer of arbitrary precision first, and "
    "the module is then invalid. Whether it does depends on the order of the code.",
    "Run spirv-val on llc's output, and add the capability if it is missing.",
)
PRINTF_AT_RISK = FindingCode(
    "spirv-printf-at-risk",
    "warning",
    "llc 22 may abort at a valid `printf` that is not in the module's last function.",
    "Enable SPV_EXT_relaxed_printf_string_address_space, or put the function last.",
    has_one_cure=True,
)
UNKNOWN = FindingCode(
    "spirv-type-unknown",
    "note",
    "bcsurvey has no rule for the type or instruction, so its outcome is not known.",
    "Run llc and spirv-val on the module.",
)

ANALYSIS = Analysis(
    "spirv",
    version=2,
    tables=(SPIRV_MODULES, SPIRV_FUNCTIONS, SPIRV_TYPES, SPIRV_USERS, SPIRV_INSTRUCTIONS),
    findings=(
        CHANGED,
        NEEDS_EXTENSION,
        INVALID,
        FAILS,
        CODE_DROPPED,
        CODE_INVALID,
        CODE_FAILS,
        CAPABILITY_AT_RISK,
        PRINTF_AT_RISK,
        UNKNOWN,
    ),
    settings=SpirvSettings,
    needs=("soundness", "cost"),
)
