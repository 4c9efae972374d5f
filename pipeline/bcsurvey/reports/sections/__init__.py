"""The sections of a report.

Each has `blocks(scope)`. Those with a line in the summary have `headline(scope)` too, and those
with corpus-level tables list them in `ROLLUPS`.
"""
