"""The conflicts of a run, as its table, its findings and its part of the plan."""

from collections.abc import Callable, Iterator

import polars as pl

from bcsurvey.analyses.programs.meetings import ASSUMED
from bcsurvey.analyses.programs.spec import CAUSES
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.builds import read_builds
from bcsurvey.analyses.tbaa_conflicts.conflicts import find_conflicts
from bcsurvey.analyses.tbaa_conflicts.cures import find_cures, troubled_modules
from bcsurvey.analyses.tbaa_conflicts.dialects import CAUSE_TEXTS, Cause
from bcsurvey.analyses.tbaa_conflicts.punning import find_punning
from bcsurvey.analyses.tbaa_conflicts.sides import ONE_NAME_FOR_BOOL, Conflicts
from bcsurvey.queries.columns import rank
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import SEVERITIES
from bcsurvey.settings import Settings
from bcsurvey.text.names import demangled_all, short_path

_CAUSE = pl.col("cause")
_IS_ROOT = Cause.SHARED_ROOT.value == _CAUSE
_CODE = (
    pl.when(_IS_ROOT).then(pl.lit(spec.SHARED_ROOT.code)).otherwise(pl.lit(spec.LINK_CONFLICT.code))
)
_CAUSE_TEXT = _CAUSE.replace_strict({cause.value: text for cause, text in CAUSE_TEXTS.items()})
_IF_ASSUMED = pl.when("assumed").then(pl.lit(f" {ASSUMED}")).otherwise(pl.lit(""))
_UNSHOWN = " These may also be two structs, of which one has `void *` there: build with -g to tell."


def conclude(run_tables: Tables, _config: Settings) -> Iterator[tuple[str, pl.LazyFrame]]:
    builds = read_builds(run_tables)
    if builds.is_empty():
        return
    errors = None
    if conflicts := find_conflicts(run_tables, builds):
        conflicts = conflicts._replace(verdicts=_described(conflicts, builds))
        rows = conflicts.joined()
        yield spec.CONFLICTS.name, rows.with_columns(ONE_NAME_FOR_BOOL, link_group="program")
        yield FINDINGS.name, _findings(conflicts)
        yield from _plan(run_tables, builds, rows)
        errors = rows.filter(severity="error").select("module_id", "type_id")
    punned = find_punning(run_tables, errors)
    if punned is not None and len(punned):
        yield from _punning(punned, builds)


def _described(conflicts: Conflicts, builds: pl.DataFrame) -> pl.DataFrame:
    """The verdicts, with the `subject` and `message` of their findings."""
    keys = builds.lazy().select("module_id", "key").unique()
    sides = conflicts.verdicts.lazy().select("verdict", "side")
    holders = (
        conflicts.pairs.lazy()
        .select("verdict", "module_id", "other_module_id")
        .join(keys, on="module_id")
        .join(keys, left_on="other_module_id", right_on="module_id", suffix="_other")
        .group_by("verdict")
        .agg(pl.min("key", "key_other"), modules=pl.len())
        .join(sides, on="verdict")
        .collect(engine="streaming")
    )
    by_side = holders.group_by(other_side="side").agg(others=pl.sum("modules"), first=pl.min("key"))
    verdicts = conflicts.verdicts.join(holders.drop("side"), on="verdict").join(
        by_side, on="other_side", how="left"
    )
    here = _modules_text(pl.col("key"), pl.col("modules"), "compiler")
    others = pl.when(~_IS_ROOT).then("others").fill_null(1)
    there = _modules_text(
        pl.coalesce(pl.when(~_IS_ROOT).then("first"), "key_other"), others, "other_compiler"
    )
    root = pl.when(pl.col("root") != "").then("root").otherwise(pl.lit("(nameless)"))
    name = pl.when(pl.col("name") != "").then(ONE_NAME_FOR_BOOL).otherwise("structure")
    either = pl.min_horizontal("structure", "other_structure")
    one_name = pl.when(pl.col("name") != "").then(ONE_NAME_FOR_BOOL).otherwise(either)
    of_type = pl.format(
        "Under the root {}, this module has {} ({}), and others have {} ({})."
        " First difference: {}. Likely cause: {}.{}",
        *(root, "structure", here, "other_structure", there, "difference", _CAUSE_TEXT),
        pl.when("is_shown").then(pl.lit("")).otherwise(pl.lit(_UNSHOWN)),
    )
    of_root = pl.format(
        "This module shares the TBAA root {} with another, but {}.", root, "difference"
    )
    return verdicts.with_columns(
        code=_CODE,
        subject=pl.when(_IS_ROOT).then(root).otherwise(pl.format("{} ({})", name, root)),
        type=_mapped(pl.when(_IS_ROOT).then(root).otherwise(one_name), demangled_all),
        message=_mapped(pl.when(_IS_ROOT).then(of_root).otherwise(of_type), demangled_all),
        plain_difference=_mapped(pl.col("difference"), demangled_all),
    )


def _modules_text(example: pl.Expr, count: pl.Expr, compiler: str) -> pl.Expr:
    more = pl.when(count > 1).then(pl.format(" and {} more", count - 1)).otherwise(pl.lit(""))
    return pl.format("{}{}, by {}", _mapped(example, _short_paths), more, compiler)


def _mapped(texts: pl.Expr, change: Callable[[list[str]], list[str]]) -> pl.Expr:
    """Gives Python each distinct text once."""

    def changed(column: pl.Series) -> pl.Series:
        distinct = column.drop_nulls().unique().to_list()
        return column.replace(distinct, change(distinct)) if distinct else column

    return texts.map_batches(changed, pl.String)


def _short_paths(paths: list[str]) -> list[str]:
    return list(map(short_path, paths))


def _findings(conflicts: Conflicts) -> pl.LazyFrame:
    """Of a module's nodes of one name, the gravest."""
    order = conflicts.verdicts.sort(rank("severity", SEVERITIES), "message").select(
        "verdict", name=pl.col("subject").rank("dense"), order=pl.int_range(pl.len())
    )
    pairs = conflicts.pairs.join(order, on="verdict")
    if pairs.select(pl.struct("module_id", "name").hash().is_duplicated().any()).item():
        pairs = pairs.sort("order", "type_id").unique(("module_id", "name"), keep="first")
    message = pl.concat_str("message", _IF_ASSUMED)
    return conflicts._replace(pairs=pairs.drop("name")).joined().with_columns(message=message)


def _plan(
    run_tables: Tables, builds: pl.DataFrame, conflicts: pl.LazyFrame
) -> Iterator[tuple[str, pl.LazyFrame]]:
    """Classes with two definitions are left to the analysis `linking`, and notes need no cure."""
    rows = conflicts.filter(
        Cause.DIFFERENT_DEFINITIONS.value != _CAUSE, pl.col("severity") != "note"
    )
    # One compiler for all also ends the difference in pointers between two.
    versions = rows.filter(cause=Cause.COMPILER_VERSION.value).select("program").unique().collect()
    is_by_version = (
        (Cause.POINTER_TBAA.value == _CAUSE)
        & (pl.col("compiler") != pl.col("other_compiler"))
        & pl.col("program").is_in(versions["program"].implode())
    )
    version = pl.lit(Cause.COMPILER_VERSION.value)
    rows = rows.with_columns(cause=pl.when(is_by_version).then(version).otherwise(_CAUSE))
    troubled = troubled_modules(rows)
    if troubled.is_empty():
        return
    cures = find_cures(run_tables, builds, troubled)
    functions = (
        run_tables(spec.FUNCTIONS.name)
        .filter(pl.col("module_id").is_in(troubled["module_id"].implode()))
        .select("module_id", "name", type_id="type_ids")
    )
    by_type = (
        functions.explode("type_id")
        .group_by("module_id", "type_id")
        .agg(functions=pl.col("name").sort())
    )
    by_module = functions.group_by("module_id").agg(every=pl.col("name").sort())
    is_whole_tree = _CAUSE.is_in([Cause.FORMAT.value, Cause.SHARED_ROOT.value])
    in_conflict = (
        rows.join(by_type, on=("module_id", "type_id"), how="left")
        .join(by_module, on="module_id", how="left")
        .join(cures.lazy(), on=("module_id", "cause"), how="left")
        .with_columns(
            subject="type",
            difference="plain_difference",
            functions=pl.when(is_whole_tree).then("every").otherwise("functions"),
        )
    )
    severities = rows.group_by("cause").agg(pl.min("severity")).collect()
    bystanders = cures.join(troubled, on=("module_id", "cause"), how="anti").join(
        severities, on="cause"
    )
    is_repairable = pl.col("cure").is_null() | pl.col("way").is_not_null()
    empty = pl.LazyFrame(CAUSES.schema.empty_table()).cast({pl.Categorical: pl.String})
    for part in (in_conflict, bystanders.lazy()):
        described = part.with_columns(code=_CODE, cause=_CAUSE_TEXT, repairable=is_repairable)
        yield CAUSES.name, pl.concat([empty, described], how="diagonal_relaxed")


def _punning(punned: pl.DataFrame, builds: pl.DataFrame) -> Iterator[tuple[str, pl.LazyFrame]]:
    name, loaded, loader, stored, storer = (
        _mapped(pl.col(each), demangled_all)
        for each in ("name", "tag", "function", "other_tag", "other_function")
    )
    keys = builds.select(other_module_id="module_id", stored_in="key").unique()
    difference = pl.format(
        "loaded as {} in {}, and stored as {} in {} ({})",
        *(loaded, loader, stored, storer, _mapped(pl.col("stored_in"), _short_paths)),
    )
    rows = punned.join(keys, on="other_module_id").with_columns(
        code=pl.lit(spec.PUNNED_GLOBAL.code),
        severity=pl.lit(spec.PUNNED_GLOBAL.severity),
        subject=name,
        difference=difference,
        message=pl.format("{} is {}. These tags cannot alias.{}", name, difference, _IF_ASSUMED),
        cause=pl.lit("a global is stored and loaded through tags that cannot alias"),
        functions=pl.concat_list("function"),
        cure=pl.lit("rebuild with `-fno-strict-aliasing`"),
        repairable=False,
    )
    yield FINDINGS.name, rows.lazy()
    yield CAUSES.name, rows.lazy()
