"""The corpus-level tables that a finished run stores, under `corpus/`."""

import polars as pl

from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import costs, findings, mlir, modules, recursion, spirv, tbaa
from bcsurvey.store.run import Run

_SECTIONS = (modules, recursion, tbaa, mlir, spirv, costs, findings)
_FOLDS = [fold for section in _SECTIONS for fold in section.ROLLUPS]
_SMALL_BITCODE_BYTES = 250e6


def rollups(run: Run) -> dict[str, pl.LazyFrame]:
    """Each in the order of its keys. Reports without `by` and `where` read these."""
    scope = Scope(run)
    folded = [scope.fold(fold).sort(fold.keys) for fold in _FOLDS]
    if run.manifest.bitcode_bytes < _SMALL_BITCODE_BYTES:  # Together, they read each table once.
        folded = [rows.lazy() for rows in pl.collect_all(folded, engine="in-memory")]
    return {
        **{fold.name: rows for fold, rows in zip(_FOLDS, folded, strict=True)},
        "plan": costs.plan(scope),
        "human_costs": costs.human_costs(scope),
    }
