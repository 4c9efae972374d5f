"""Every type node that conflicts with one that it meets in a link."""

import polars as pl

from bcsurvey.analyses.tbaa_conflicts.dialects import Cause
from bcsurvey.analyses.tbaa_conflicts.search.namesakes import namesake_conflicts
from bcsurvey.analyses.tbaa_conflicts.search.pointers import pointer_conflicts
from bcsurvey.analyses.tbaa_conflicts.search.roots import root_conflicts
from bcsurvey.analyses.tbaa_conflicts.search.sides import Conflicts
from bcsurvey.queries.columns import rank
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import SEVERITIES


def find_conflicts(run_tables: Tables, builds: pl.DataFrame) -> Conflicts | None:
    """The gravest conflict of each node, or None if there is none."""
    if builds.is_empty():
        return None
    found = [*namesake_conflicts(run_tables, builds), *root_conflicts(run_tables, builds)]
    found += pointer_conflicts(run_tables, _without_pointer_errors(run_tables, builds, found))
    found = [each for each in found if len(each.pairs)]
    if not found:
        return None
    pairs, verdicts = (pl.concat(frames) for frames in zip(*found, strict=True))
    gravity = verdicts.select("verdict", gravity=rank("severity", SEVERITIES))
    is_with_another = pl.col("module_id") != pl.col("other_module_id")
    if pairs.select(pl.struct("module_id", "type_id").hash().is_duplicated().any()).item():
        pairs = (
            pairs.join(gravity, on="verdict")
            .sort("gravity", is_with_another, "assumed", "verdict")
            .unique(("module_id", "type_id"), keep="first")
            .drop("gravity")
        )
    return Conflicts(pairs, verdicts)


def _without_pointer_errors(
    run_tables: Tables, builds: pl.DataFrame, found: list[Conflicts]
) -> pl.DataFrame:
    """Leaves out the links that are already known to mix builds."""
    is_error = (pl.col("severity") == "error") & pl.col("cause").is_in(
        [Cause.POINTER_TBAA.value, Cause.COMPILER_VERSION.value]
    )
    for conflicts in found:
        if conflicts.verdicts.select(is_error.any()).item():
            links = conflicts.joined().filter(is_error).select("program").unique()
            seats = run_tables("programs").join(links, on="program").select("module_id")
            builds = builds.join(seats.unique().collect(), on="module_id", how="anti")
    return builds
