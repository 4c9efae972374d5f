"""The tables and findings of this analysis."""

from bcsurvey.schema import Analysis

ANALYSIS = Analysis("linking", version=1, tables=(), needs=("programs", "tbaa-conflicts"))
