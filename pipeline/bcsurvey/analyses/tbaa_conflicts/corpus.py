"""The conflicts of a run, as its table, its findings and its part of the plan."""

from collections.abc import Callable, Iterator

import polars as pl

from bcsurvey.analyses.programs.meetings import ASSUMED
from bcsurvey.analyses.programs.spec import CAUSES
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.builds import read_builds
from bcsurvey.analyses.tbaa_conflicts.conflicts import find_conflicts
from bcsurvey.analyses.tbaa_conflicts.plan import CAUSE_TEXT, CODE, IS_ROOT, plan
from bcsurvey.analyses.tbaa_conflicts.punning import find_punning
from bcsurvey.analyses.tbaa_conflicts.sides import ONE_NAME_FOR_BOOL, Conflicts
from bcsurvey.queries.columns import COMPILER, rank
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import SEVERITIES
from bcsurvey.settings import Settings
from bcsurvey.text.names import demangled_all, short_path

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
        yield from ((CAUSES.name, part) for part in plan(run_tables, builds, conflicts))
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
    others_brief = verdicts.select(compiler="other_compiler").select(COMPILER).to_series()
    verdicts = verdicts.with_columns(brief=COMPILER, other_brief=others_brief)
    here = _modules_text(pl.col("key"), pl.col("modules"), "compiler")
    others = pl.when(~IS_ROOT).then("others").fill_null(1)
    there = _modules_text(
        pl.coalesce(pl.when(~IS_ROOT).then("first"), "key_other"), others, "other_compiler"
    )
    root = pl.when(pl.col("root") != "").then("root").otherwise(pl.lit("(nameless)"))
    name = pl.when(pl.col("name") != "").then(ONE_NAME_FOR_BOOL).otherwise("structure")
    unnamed = pl.min_horizontal("structure", "other_structure").str.replace(
        r"^\(unnamed\)", "struct"
    )
    one_name = pl.when(pl.col("name") != "").then(ONE_NAME_FOR_BOOL).otherwise(unnamed)
    of_type = pl.format(
        "Under the root {}, this module has {} ({}), and others have {} ({})."
        " First difference: {}. Likely cause: {}.{}",
        *(root, "structure", here, "other_structure", there, "difference", CAUSE_TEXT),
        pl.when("is_shown").then(pl.lit("")).otherwise(pl.lit(_UNSHOWN)),
    )
    of_root = pl.format(
        "This module shares the TBAA root {} with another, but {}.", root, "difference"
    )
    own = pl.when(pl.col("name") != "").then("name").otherwise(pl.lit("the struct"))
    within = pl.col("difference").str.strip_prefix(pl.format("{} ", own))
    compilers = (
        pl.when(pl.col("compiler") != pl.col("other_compiler"))
        .then(pl.format(" (by {} and by {})", "brief", "other_brief"))
        .otherwise(pl.lit(""))
    )
    return verdicts.with_columns(
        code=CODE,
        subject=pl.when(IS_ROOT).then(root).otherwise(pl.format("{} ({})", name, root)),
        type=_mapped(pl.when(IS_ROOT).then(root).otherwise(one_name), demangled_all),
        message=_mapped(pl.when(IS_ROOT).then(of_root).otherwise(of_type), demangled_all),
        plain_difference=_mapped(pl.concat_str(within, compilers), demangled_all),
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
