"""The conflicts of a run, as its table, its findings and its part of the plan."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.programs.meetings import ASSUMED
from bcsurvey.analyses.programs.spec import CAUSES
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.results.messages import (
    described,
    described_punning,
)
from bcsurvey.analyses.tbaa_conflicts.results.plan import plan, punning_plan
from bcsurvey.analyses.tbaa_conflicts.results.punning import find_punning
from bcsurvey.analyses.tbaa_conflicts.search.builds import read_builds
from bcsurvey.analyses.tbaa_conflicts.search.conflicts import find_conflicts
from bcsurvey.analyses.tbaa_conflicts.search.sides import Conflicts
from bcsurvey.queries.columns import rank
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import SEVERITIES
from bcsurvey.settings import Settings


def conclude(run_tables: Tables, _config: Settings) -> Iterator[tuple[str, pl.LazyFrame]]:
    builds = read_builds(run_tables)
    if builds.is_empty():
        return
    errors = None
    if conflicts := find_conflicts(run_tables, builds):
        conflicts = described(conflicts, builds)
        rows = conflicts.joined()
        yield spec.CONFLICTS.name, rows.with_columns(link_group="program")
        yield FINDINGS.name, _findings(conflicts)
        yield from ((CAUSES.name, part) for part in plan(run_tables, builds, conflicts))
        errors = rows.filter(severity="error").select("module_id", "type_id")
    if punning := find_punning(run_tables, errors):
        kind = spec.PUNNED_GLOBAL
        loads = described_punning(punning.loads, builds).lazy()
        yield (
            FINDINGS.name,
            loads.with_columns(code=pl.lit(kind.code), severity=pl.lit(kind.severity)),
        )
        yield CAUSES.name, punning_plan(loads, punning.storers)


def _findings(conflicts: Conflicts) -> pl.LazyFrame:
    """Of a module's nodes of one name, the gravest."""
    order = conflicts.verdicts.sort(rank("severity", SEVERITIES), "message").select(
        "verdict", name=pl.col("subject").rank("dense"), order=pl.int_range(pl.len())
    )
    pairs = conflicts.pairs.join(order, on="verdict")
    if pairs.select(pl.struct("module_id", "name").hash().is_duplicated().any()).item():
        pairs = pairs.sort("order", "type_id").unique(("module_id", "name"), keep="first")
    if_assumed = pl.concat_str("message", pl.lit(ASSUMED), separator=" ").cast(pl.Categorical)
    rows = Conflicts(pairs.drop("name"), conflicts.verdicts.with_columns(if_assumed=if_assumed))
    message = pl.when("assumed").then("if_assumed").otherwise("message")
    return rows.joined().with_columns(message=message)
