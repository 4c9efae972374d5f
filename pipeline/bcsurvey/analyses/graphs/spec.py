"""The tables and findings of this analysis."""

from bcsurvey.schema import Analysis

ANALYSIS = Analysis("graphs", version=1, tables=())
