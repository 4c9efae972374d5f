"""The tables and findings of this analysis."""

from bcsurvey.schema import Analysis

ANALYSIS = Analysis("code", version=1, tables=())
