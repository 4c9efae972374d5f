"""The settings, table and findings on modules that LLVM refuses or strips."""

from typing import Literal

from bcsurvey.schema import BOOL, LABEL, MODULE_ID, Analysis, Column, FindingCode, Table
from bcsurvey.settings import Section


class SoundnessSettings(Section, frozen=True):
    """The `[soundness]` section."""

    # Which modules LLVM itself checks. `unfamiliar`: those not from clang, flang or rustc.
    llvm_check: Literal["unfamiliar", "all", "none"] = "unfamiliar"


OUTCOMES = ("sound", "stripped", "refused")

SOUNDNESS = Table(
    "soundness",
    "module",
    (
        MODULE_ID,
        Column("outcome", LABEL, "`sound`, `stripped` or `refused`: what LLVM 22 does on loading."),
        Column("llvm_checked", BOOL, "LLVM itself checked it. If not, `sound` is no known defect."),
    ),
)

_SHOW = "Mend what `opt -disable-output -disable-debug-info-type-map` prints of the module."

REFUSED = FindingCode(
    "llvm-refuses-module",
    "error",
    "LLVM 22 refuses to load the module, and so does every tool that is built on it.",
    f"{_SHOW} If that is `llvm.coro.end` from before LLVM 22, compile without"
    " `-disable-llvm-passes`.",
)
STRIPPED = FindingCode(
    "llvm-strips-debug-info",
    "warning",
    "The debug info is invalid, so LLVM strips all of it as it loads the module.",
    f"{_SHOW} The module flag `Debug Info Version` must be 3.",
)
UNCHECKED = FindingCode(
    "llvm-check-unfinished",
    "note",
    "LLVM met a limit as it checked the module, so only the common rules were checked.",
    "Raise `llvm_seconds` or `expansion_bytes` under `[limits]`.",
)

ANALYSIS = Analysis(
    "soundness",
    version=1,
    tables=(SOUNDNESS,),
    findings=(REFUSED, STRIPPED, UNCHECKED),
    settings=SoundnessSettings,
    is_supporting=True,
)
