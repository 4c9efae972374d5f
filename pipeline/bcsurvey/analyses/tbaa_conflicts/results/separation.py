"""Which modules need a TBAA root of their own, so that no conflict is left."""

import polars as pl

from bcsurvey.analyses.programs.spec import PROGRAMS, SYMBOLS
from bcsurvey.analyses.programs.targets import target_of
from bcsurvey.analyses.tbaa_conflicts.results.cures import find_cures, troubled_modules
from bcsurvey.analyses.tbaa_conflicts.search.builds import read_builds
from bcsurvey.analyses.tbaa_conflicts.search.conflicts import find_conflicts
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.queries.folds import Tables

_SIDES = pl.Schema({"module_id": pl.Int64, "side": pl.Int64, "cause": pl.String})


def separate(run_tables: Tables, *, assume_linked: bool = False) -> pl.DataFrame:
    """A row for each module that must move, copies too. Those of one `side` may share a new root.

    No root helps a linked module that conflicts with itself, so it has no row.
    With `assume_linked`, all modules of a target meet, and a doubtful conflict counts.
    """
    tables = _with_one_link_per_target(run_tables) if assume_linked else run_tables
    builds = read_builds(tables)
    conflicts = find_conflicts(tables, builds)
    if conflicts is None:
        return _SIDES.to_frame()
    is_grave = pl.lit(assume_linked) | (pl.col("severity") != "note")
    troubled = troubled_modules(conflicts.joined().filter(is_grave))
    if troubled.is_empty():
        return _SIDES.to_frame()
    moves = find_cures(tables, builds, troubled).drop_nulls("way").sort("cause")
    sides = moves.group_by("module_id").agg(
        pl.first("cause"), side=pl.format("{} {}", "cause", "way").str.join(",")
    )
    places = tables("modules").select("module_id", counted=COUNTED_ID)
    numbered = sides.with_columns(pl.col("side").rank("dense").cast(pl.Int64))
    return (
        places.collect()
        .join(numbered, left_on="counted", right_on="module_id")
        .select(_SIDES.names())
    )


def _with_one_link_per_target(run_tables: Tables) -> Tables:
    modules = run_tables("modules").select("module_id", pl.col("triple").fill_null("")).collect()
    targets = {triple: target_of(triple) for triple in modules["triple"].unique()}
    target = pl.col("triple").replace_strict(targets, return_dtype=pl.String)
    programs = modules.select(
        "module_id", program=target, program_id=target.rank("dense").cast(pl.Int32), assumed=True
    )
    own = {PROGRAMS.name: programs.lazy(), SYMBOLS.name: pl.LazyFrame(SYMBOLS.schema.empty_table())}
    return lambda name: own[name] if name in own else run_tables(name)
