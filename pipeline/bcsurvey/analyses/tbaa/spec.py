"""The settings, tables and findings of this analysis."""

from bcsurvey.schema import Analysis
from bcsurvey.settings import Section


class TbaaSettings(Section, frozen=True):
    """The `[tbaa]` section."""


ANALYSIS = Analysis("tbaa", version=1, tables=(), is_per_batch=False)
