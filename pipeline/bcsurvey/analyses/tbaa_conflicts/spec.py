"""The tables and findings of this analysis."""

from bcsurvey.schema import Analysis

ANALYSIS = Analysis("tbaa-conflicts", version=1, tables=(), needs=("programs",), is_supporting=True)
