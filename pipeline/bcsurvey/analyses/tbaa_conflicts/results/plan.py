"""The rows of `link_causes`: each conflict with the functions at risk, and its cure."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.programs.spec import CAUSES
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import Cause
from bcsurvey.analyses.tbaa_conflicts.results.cures import find_cures, troubled_modules
from bcsurvey.analyses.tbaa_conflicts.results.messages import CAUSE_TITLE, CODE, IS_ROOT
from bcsurvey.analyses.tbaa_conflicts.search.sides import Conflicts
from bcsurvey.queries.folds import Tables

_MODULES_AT_ONCE = 25_000  # Their functions are held in memory.


def plan(run_tables: Tables, builds: pl.DataFrame, conflicts: Conflicts) -> Iterator[pl.LazyFrame]:
    rows = _with_root_cause(conflicts.joined())
    troubled = troubled_modules(rows)
    if troubled.is_empty():
        return
    cures = find_cures(run_tables, builds, troubled)
    for modules in troubled.select(pl.col("module_id").unique().sort()).iter_slices(
        _MODULES_AT_ONCE
    ):
        is_chosen = pl.col("module_id").is_in(modules["module_id"].implode())
        functions = run_tables(spec.FUNCTIONS.name).filter(is_chosen).collect(engine="streaming")
        at_risk = _with_functions(rows.filter(is_chosen), functions.lazy())
        cured = at_risk.join(cures.lazy(), on=("module_id", "cause"), how="left")
        yield _causes(cured.with_columns(subject="type", difference="brief"))
    severities = rows.group_by("cause").agg(pl.min("severity"))
    bystanders = cures.join(troubled, on=("module_id", "cause"), how="anti")
    yield _causes(bystanders.lazy().join(severities, on="cause"))


def punning_plan(loads: pl.LazyFrame, storers: pl.Series) -> pl.LazyFrame:
    """Either the loads or the stores lose their tags, whichever takes fewer objects."""
    loaders = loads.select(pl.col("module_id").unique()).collect().to_series()
    rebuilt = min(loaders, storers, key=len)
    bystanders = rebuilt.filter(~rebuilt.is_in(loaders.implode())).to_frame().lazy()
    rows = pl.concat(
        [loads.with_columns(functions=pl.concat_list("function")), bystanders], how="diagonal"
    )
    is_rebuilt = pl.col("module_id").is_in(rebuilt.implode())
    return rows.with_columns(
        code=pl.lit(spec.PUNNED_GLOBAL.code),
        severity=pl.lit(spec.PUNNED_GLOBAL.severity),
        cause=pl.lit("A global is stored and loaded through tags that cannot alias"),
        cure=pl.when(is_rebuilt).then(pl.lit("rebuild with `-fno-strict-aliasing`")),
        repairable=False,
    )


def _with_root_cause(conflicts: pl.LazyFrame) -> pl.LazyFrame:
    """Classes with two definitions are left to the analysis `linking`, and notes need no cure."""
    cause = pl.col("cause")
    rows = conflicts.filter(
        cause != Cause.DIFFERENT_DEFINITIONS.value, pl.col("severity") != "note"
    )
    # One compiler for all also ends the difference in pointers between two.
    version = pl.lit(Cause.COMPILER_VERSION.value)
    programs = rows.filter(cause == version).select("program").unique().collect().to_series()
    is_by_version = (
        (cause == Cause.POINTER_TBAA.value)
        & (pl.col("compiler") != pl.col("other_compiler"))
        & pl.col("program").is_in(programs.implode())
    )
    return rows.with_columns(cause=pl.when(is_by_version).then(version).otherwise(cause))


def _with_functions(rows: pl.LazyFrame, functions: pl.LazyFrame) -> pl.LazyFrame:
    node = ("module_id", "type_id")
    by_type = (
        functions.select("module_id", "name", type_id="type_ids")
        .explode("type_id")
        .join(rows, on=node, how="semi")
        .group_by(node)
        .agg(some=pl.col("name").sort())
    )
    by_module = functions.group_by("module_id").agg(every=pl.col("name").sort())
    is_whole_tree = IS_ROOT | (pl.col("cause") == Cause.FORMAT.value)
    return (
        rows.join(by_type, on=node, how="left")
        .join(by_module, on="module_id", how="left")
        .with_columns(functions=pl.when(is_whole_tree).then("every").otherwise("some"))
    )


def _causes(rows: pl.LazyFrame) -> pl.LazyFrame:
    described = rows.with_columns(code=CODE, cause=CAUSE_TITLE, repairable=True)
    absent = set(CAUSES.schema.names).difference(described.collect_schema())
    types = pl.DataFrame(CAUSES.schema.empty_table()).schema
    return described.with_columns(pl.lit(None, types[name]).alias(name) for name in absent)
