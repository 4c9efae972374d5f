"""The tables and findings of this analysis."""

from bcsurvey.schema import Analysis

ANALYSIS = Analysis("soundness", version=1, tables=(), is_supporting=True)
