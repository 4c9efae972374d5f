"""The settings and the table of the cost model."""

from typing import Annotated

import msgspec

from bcsurvey.analyses.mlir import spec as mlir
from bcsurvey.analyses.spirv import spec as spirv
from bcsurvey.analyses.tbaa import spec as tbaa
from bcsurvey.analyses.tbaa_conflicts import spec as conflicts
from bcsurvey.schema import COUNT, MODULE_ID, Analysis, Column, Table
from bcsurvey.settings import Section, nearest

Hours = Annotated[float, msgspec.Meta(ge=0, le=1e6)]

DECIMALS = 5
"""Costs are stored to this many places, so that their sum does not depend on their order."""

PEAK_MEASURES = ("peak_bytes", "depth")
"""Measures whose total over several modules is their maximum, and not their sum."""

MIGRATION_OF = {
    kind.code: analysis.name.partition("-")[0]
    for analysis in (mlir.ANALYSIS, tbaa.ANALYSIS, conflicts.ANALYSIS, spirv.ANALYSIS)
    for kind in analysis.findings
}


class CostSettings(Section, frozen=True):
    """The `[cost]` section. The hours are assumptions, for one root cause each."""

    machine_scale: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1.0  # Multiplies all seconds.
    assumed_blocker_hours: Hours = 2.0
    assumed_warning_hours: Hours = 0.5
    assumed_hours: dict[str, Hours] = msgspec.field(default_factory=dict)  # By finding code.

    def __post_init__(self) -> None:
        if unknown := sorted(self.assumed_hours.keys() - MIGRATION_OF.keys()):
            hint = nearest(unknown[0], MIGRATION_OF)
            raise ValueError(f"no migration has the finding `{unknown[0]}`{hint}")


WORKLOAD = Table(
    "workload",
    "module",
    (
        MODULE_ID,
        Column("symbols", COUNT, "Functions, variables and aliases, declarations included."),
        Column("variables", COUNT, "The variables among them."),
        Column("calls", COUNT, "Calls and invokes."),
        Column("memory_instructions", COUNT, "Loads, stores and `getelementptr`s."),
        Column("phis", COUNT, "Phi nodes."),
        Column("locations", COUNT, "Instructions whose debug location differs from the last."),
        Column("attached", COUNT, "Attachments on instructions and globals."),
        Column("list_items", COUNT, "Elements of the tuples attached, once for each attachment."),
        Column("name_bytes", COUNT, "Symbols' names, once each and once more for each call."),
        Column("type_bytes", COUNT, "About the text of the types used, spelled out at each use."),
        Column("data_elements", COUNT, "Elements of constant arrays and vectors of numbers."),
        Column("characters", COUNT, "Bytes in constant arrays, which `data_elements` leaves out."),
        Column("constant_members", COUNT, "Members of other constant aggregates."),
        Column("constant_type_bytes", COUNT, "About the text of their types, once a member."),
    ),
)

ANALYSIS = Analysis(
    "cost", version=1, tables=(WORKLOAD,), settings=CostSettings, is_supporting=True
)
