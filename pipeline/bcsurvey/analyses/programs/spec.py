"""The tables and findings of this analysis."""

from bcsurvey.schema import Analysis

ANALYSIS = Analysis("programs", version=1, tables=(), is_supporting=True)
