"""The fewest modules to rebuild, so that the conflicts of a cause end and no new ones arise.

A module without a conflict would get one if only its neighbours changed. So one way of building
stays, the commonest among all links that share modules, and every module of another way moves.
"""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import Cause
from bcsurvey.analyses.tbaa_conflicts.search.builds import clusters
from bcsurvey.queries.columns import COMPILER
from bcsurvey.queries.folds import Tables

_RELINK = "run `bcsurvey fix --for link`, or build its parts alike and link them again"

_WAY, _KEPT = pl.col("way"), pl.col("kept_compiler")
_WITH_KEPT = (
    pl.when(pl.col("compiler") != _KEPT).then(pl.format("{} and ", _KEPT)).otherwise(pl.lit(""))
)
_CURES = {
    Cause.FORMAT: pl.when(_WAY == "true")
    .then(pl.format("rebuild with {}no `-new-struct-path-tbaa`", _WITH_KEPT))
    .otherwise(pl.format("rebuild with {}`-Xclang -new-struct-path-tbaa`", _WITH_KEPT)),
    Cause.POINTER_TBAA: pl.when(_WAY == "true")
    .then(pl.lit("rebuild with `-fno-pointer-tbaa`"))
    .when("is_old")
    .then(pl.format("rebuild with {}", _KEPT))
    .otherwise(pl.lit("rebuild without `-fno-pointer-tbaa`")),
    Cause.COMPILER_VERSION: pl.format("rebuild with {}", _KEPT),
    Cause.C_STANDARD: pl.when(_WAY == "bool")
    .then(pl.lit("rebuild with `-std=gnu17`"))
    .otherwise(pl.lit("rebuild with `-std=gnu2x`")),
    Cause.SHARED_ROOT: pl.lit("give its TBAA root a name of its own"),
}


def find_cures(run_tables: Tables, builds: pl.DataFrame, troubled: pl.DataFrame) -> pl.DataFrame:
    """`module_id`, `cause`, `way` and `cure`, given the modules in conflict by cause and root.

    A module that was linked from unlike parts has no one `way`.
    """
    modules = builds.join(clusters(run_tables), on="module_id").with_columns(compiler=COMPILER)
    return pl.concat(
        cures.select("module_id", "way", "cure", cause=pl.lit(cause))
        for (cause,), rows in sorted(troubled.group_by("cause"), key=lambda group: group[0])
        for cures in _cures(run_tables, modules, Cause(cause), rows)
    )


def _cures(
    run_tables: Tables, modules: pl.DataFrame, cause: Cause, troubled: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    is_torn = troubled.filter("is_with_itself")["module_id"].implode()
    modules = (
        modules.with_columns(
            is_mixed=pl.col("module_id").is_in(is_torn),
            is_troubled=pl.col("module_id").is_in(troubled["module_id"].implode()),
        )
        .sort("lacks_pointer_tbaa")
        .unique("module_id", keep="first")
    )
    yield modules.filter("is_mixed").with_columns(way=pl.lit(None, pl.String), cure=pl.lit(_RELINK))
    near = modules.filter(pl.col("is_troubled").any().over("cluster"), ~pl.col("is_mixed"))
    ways = near.join(_ways(run_tables, near, cause, troubled), on="module_id").drop_nulls("way")
    # Of two ways that are as common, the one with pointer TBAA moves, which takes only a flag.
    kept = (
        ways.with_columns(
            share=pl.len().over("cluster", "way"), own=pl.len().over("cluster", "way", "compiler")
        )
        .sort(-pl.col("share").cast(int), "way", -pl.col("own").cast(int), "compiler")
        .unique("cluster", keep="first")
        .select("cluster", kept_way="way", kept_compiler="compiler")
    )
    moved = ways.join(kept, on="cluster").filter(pl.col("kept_way") != _WAY)
    yield moved.with_columns(cure=_CURES[cause])


def _ways(
    run_tables: Tables, modules: pl.DataFrame, cause: Cause, troubled: pl.DataFrame
) -> pl.DataFrame:
    """How each module was built, as far as the cause goes. Null where that does not matter."""
    types = run_tables(spec.TYPES.name)
    is_troubled = pl.col("fingerprint").is_in(troubled["root_fingerprint"].unique().implode())
    roots = types.filter(is_troubled).select("module_id", root_id="type_id")
    rooted = types.join(roots, on=("module_id", "root_id"))
    if cause == Cause.SHARED_ROOT:
        tops = rooted.filter(pl.col("parent_id") == pl.col("root_id")).group_by("module_id")
        ways = tops.agg(way=pl.col("fingerprint").sort().cast(pl.String).str.join(" "))
    elif cause == Cause.C_STANDARD:
        spelling = pl.col("name").str.extract(r"^(?:p\d+ )?(_Bool|bool)$")
        ways = rooted.select("module_id", way=spelling).drop_nulls().unique("module_id")
    else:
        built = modules.lazy().select("module_id", way=_way_of_build(cause).cast(pl.String))
        ways = built.join(roots, on="module_id", how="semi")
    return ways.collect(engine="streaming")


def _way_of_build(cause: Cause) -> pl.Expr:
    if cause == Cause.FORMAT:
        return pl.when(pl.col("format") != "none").then(pl.col("format") == "size-aware")
    if cause == Cause.COMPILER_VERSION:
        return pl.col("compiler").str.replace(r"\.[\d.]+$", "")  # Point releases agree.
    # A module that shows neither is taken to lack pointer TBAA, if one like it is in conflict.
    has_it = pl.col("pointer_tbaa").fill_null(False)
    is_flagged = pl.col("is_troubled") & ~pl.col("is_old") & ~has_it
    lacks = pl.col("lacks_pointer_tbaa") | is_flagged.any().over("cluster")
    return pl.when(has_it | (pl.col("has_pointers") & lacks)).then(has_it)


def troubled_modules(conflicts: pl.LazyFrame) -> pl.DataFrame:
    """What `find_cures` takes."""
    return (
        conflicts.filter(pl.col("cause") != Cause.DIFFERENT_DEFINITIONS.value)
        .group_by("module_id", "cause", "root_fingerprint")
        .agg(is_with_itself=(pl.col("module_id") == pl.col("other_module_id")).any())
        .collect(engine="streaming")
    )
