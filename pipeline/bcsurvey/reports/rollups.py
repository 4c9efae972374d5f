"""The corpus-level tables that a finished run stores, under `corpus/`."""

import polars as pl

from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import costs, findings, mlir, modules, recursion, spirv, tbaa
from bcsurvey.store.run import Run

_SECTIONS = (modules, recursion, tbaa, mlir, spirv, costs, findings)
_FOLDS = [fold for section in _SECTIONS for fold in section.ROLLUPS]


def rollups(run: Run) -> dict[str, pl.LazyFrame]:
    """Each in the order of its keys. Reports without `by` and `where` read these."""
    scope = Scope(run)
    return {
        **{fold.name: scope.fold(fold).sort(fold.keys) for fold in _FOLDS},
        "plan": costs.plan(scope),
        "human_costs": costs.human_costs(scope),
    }
