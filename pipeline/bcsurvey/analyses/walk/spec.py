"""The settings and the table of the sub-element walk."""

from bcsurvey.schema import BOOL, COUNT, LABEL, MODULE_ID, Analysis, Column, Table
from bcsurvey.settings import Positive, Section


class WalkSettings(Section, frozen=True):
    """The `[walk]` section. A walk may make `budget` visits, plus `budget_per_node` a node."""

    budget: Positive = 1_000_000
    budget_per_node: Positive = 100


WALKS = Table(
    "walks",
    "module, graph and mode",
    (
        MODULE_ID,
        Column("graph", LABEL, "`types` or `metadata`."),
        Column("mode", LABEL, "`visit-once`, or for types also `mutable-only`."),
        Column("visits", COUNT, "Elements reported by one walk over all roots."),
        Column("depth", COUNT, "The most elements on its stack, the root included."),
        Column("exact", BOOL, "False if the budget ran out, which makes both lower bounds."),
    ),
)

ANALYSIS = Analysis("walk", version=1, tables=(WALKS,), settings=WalkSettings)
