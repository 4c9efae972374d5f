"""The settings and the table of the cost model."""

from typing import Annotated

import msgspec

from bcsurvey.schema import Analysis
from bcsurvey.settings import Section

Hours = Annotated[float, msgspec.Meta(ge=0, le=1e6)]

PEAK_MEASURES = ("peak_bytes",)
"""Measures whose total over several modules is their maximum, and not their sum."""


class CostSettings(Section, frozen=True):
    """The `[cost]` section. The hours are assumptions, for one root cause each."""

    machine_scale: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1.0  # Multiplies all seconds.
    assumed_blocker_hours: Hours = 2.0
    assumed_warning_hours: Hours = 0.5
    assumed_hours: dict[str, Hours] = msgspec.field(default_factory=dict)  # By finding code.


ANALYSIS = Analysis("cost", version=1, tables=(), is_per_batch=False)
