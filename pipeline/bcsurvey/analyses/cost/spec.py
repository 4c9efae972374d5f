"""The settings, tables and findings of this analysis."""

from bcsurvey.schema import Analysis
from bcsurvey.settings import Section


class CostSettings(Section, frozen=True):
    """The `[cost]` section."""


ANALYSIS = Analysis("cost", version=1, tables=(), is_per_batch=False)
