"""How each module was compiled, and which modules a rebuild of one can affect."""

import polars as pl

from bcsurvey.analyses.programs.spec import PROGRAMS
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import predates_pointer_tbaa
from bcsurvey.queries.connected import connected
from bcsurvey.queries.folds import Tables


def read_builds(run_tables: Tables) -> pl.DataFrame:
    """`tbaa_builds` for the counted modules, with `key`, `is_old` and `lacks_pointer_tbaa`."""
    modules = run_tables("modules").filter(pl.col("duplicate_of").is_null())
    named = modules.select("module_id", "key", written_by=pl.coalesce("compiler", "producer"))
    builds = (
        run_tables(spec.BUILDS.name)
        .join(named, on="module_id")
        .with_columns(pl.coalesce("compiler", "written_by", pl.lit("an unknown compiler")))
        .drop("written_by")
        .collect()
    )
    old = pl.Series(filter(predates_pointer_tbaa, builds["compiler"].unique()), dtype=pl.String)
    is_old = pl.col("compiler").is_in(old.implode())
    return builds.with_columns(
        is_old=is_old, lacks_pointer_tbaa=(~pl.col("pointer_tbaa")).fill_null(is_old)
    )


def clusters(run_tables: Tables) -> pl.DataFrame:
    """A `cluster` for each `module_id`: links that share a module are in the same one."""
    seats = run_tables(PROGRAMS.name).select("module_id", "program_id")
    firsts = seats.group_by("module_id").agg(first=pl.min("program_id")).collect(engine="streaming")
    edges = seats.join(firsts.lazy(), on="module_id").select("first", "program_id").unique()
    leaders = connected(edges.collect(engine="streaming").iter_rows())
    cluster = pl.col("first").replace_strict(leaders, return_dtype=pl.Int64)
    return firsts.select("module_id", cluster=cluster)
