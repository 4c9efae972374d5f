"""The settings, tables and findings of this analysis."""

from bcsurvey.schema import Analysis
from bcsurvey.settings import Section


class SpirvSettings(Section, frozen=True):
    """The `[spirv]` section."""


ANALYSIS = Analysis("spirv", version=1, tables=(), is_per_batch=False)
