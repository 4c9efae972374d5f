"""The settings, tables and findings of this analysis."""

from bcsurvey.schema import Analysis
from bcsurvey.settings import Section


class MlirSettings(Section, frozen=True):
    """The `[mlir]` section."""


ANALYSIS = Analysis("mlir", version=1, tables=(), is_per_batch=False)
