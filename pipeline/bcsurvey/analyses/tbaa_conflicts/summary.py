"""Its warnings are faults of a link. The summaries of `tbaa` and `linking` show them."""

from bcsurvey.queries.summary import Summary

SUMMARY = Summary("fault", warnings_fail=True)
