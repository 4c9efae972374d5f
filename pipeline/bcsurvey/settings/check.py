"""What makes `check` fail."""

import math
from datetime import date
from typing import Annotated, Literal

import msgspec

from bcsurvey.settings import Section

LIMITS = (
    "max",
    "min",
    "max_increase",
    "max_decrease",
    "max_increase_percent",
    "max_decrease_percent",
)


class Threshold(Section, frozen=True):
    """A `[[check.threshold]]`: limits on a metric's total, or on its change since the baseline."""

    metric: str
    max: float | None = None
    min: float | None = None
    max_increase: float | None = None
    max_decrease: float | None = None
    max_increase_percent: float | None = None
    max_decrease_percent: float | None = None

    def __post_init__(self) -> None:
        if not self.limits:
            raise ValueError(f"the threshold on `{self.metric}` needs one of {', '.join(LIMITS)}")
        for name, limit in self.limits.items():
            if not 0 <= limit < math.inf:
                raise ValueError(f"`{name}` must be a number that is not negative")

    @property
    def limits(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in LIMITS if getattr(self, name) is not None}


class Suppression(Section, frozen=True):
    """A `[[check.suppress]]`: findings that are accepted, and why. `*` matches any text."""

    code: str
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    subject: str = "*"
    module: str = "*"  # Its `key`.
    until: date | None = None  # The last day on which it holds.


class CheckSettings(Section, frozen=True):
    """The `[check]` section."""

    fail_on: Literal["error", "warning", "note"] = "error"  # The mildest new finding that fails.
    # Which new findings of a migration count: those that worsen a module's verdict, or all.
    migration_findings: Literal["worsening", "all"] = "worsening"
    threshold: tuple[Threshold, ...] = ()
    suppress: tuple[Suppression, ...] = ()
