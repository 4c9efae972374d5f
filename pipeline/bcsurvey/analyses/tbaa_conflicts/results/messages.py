"""Conflicts in words. Each text is made once for all the modules that share it."""

from collections.abc import Callable

import polars as pl

from bcsurvey.analyses.programs.meetings import ASSUMED
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import Cause
from bcsurvey.analyses.tbaa_conflicts.search.sides import ONE_NAME_FOR_BOOL, Conflicts
from bcsurvey.queries.columns import COMPILER
from bcsurvey.text.names import demangled_all, short_path

_CAUSES = {
    Cause.FORMAT: "two TBAA formats share a root, so every type under it differs",
    Cause.POINTER_TBAA: "pointer TBAA, the default from clang 20, is on for one side only",
    Cause.COMPILER_VERSION: "the compiler versions describe types differently",
    Cause.C_STANDARD: "clang names the type `bool` from C23 on, and `_Bool` before",
    Cause.SHARED_ROOT: "unrelated TBAA trees share a numbered or nameless root",
    Cause.DIFFERENT_DEFINITIONS: "different definitions, which is harmless if they are unrelated",
}
_UNSHOWN = " These may also be two structs, of which one has `void *` there. Debug info would tell."

IS_ROOT = pl.col("cause") == Cause.SHARED_ROOT.value
CAUSE_TITLE = pl.col("cause").replace_strict(
    {each.value: text[0].upper() + text[1:] for each, text in _CAUSES.items()}
)
CODE = (
    pl.when(IS_ROOT).then(pl.lit(spec.SHARED_ROOT.code)).otherwise(pl.lit(spec.LINK_CONFLICT.code))
)
_IF_ASSUMED = pl.when("assumed").then(pl.lit(f" {ASSUMED}")).otherwise(pl.lit(""))

_CAUSE_TEXT = pl.col("cause").replace_strict({each.value: text for each, text in _CAUSES.items()})
_LONG_TEXTS = ("structure", "other_structure", "difference", "subject", "message", "type", "brief")
_ROOT = pl.col("root").replace("", "(nameless)")
_IS_NAMED = pl.col("name") != ""


def described(conflicts: Conflicts, builds: pl.DataFrame) -> Conflicts:
    """Adds a finding's `code`, `subject` and `message`, and the plan's `type` and `brief`.

    Long texts become categories, so that a pair's row holds only their numbers.
    """
    verdicts = _with_holders(conflicts, builds)
    other_compiler = verdicts.select(compiler="other_compiler").select(COMPILER).to_series()
    name = pl.when(_IS_NAMED).then(ONE_NAME_FOR_BOOL)
    either_structure = pl.min_horizontal("structure", "other_structure")
    unnamed = pl.format("struct{}", either_structure.str.strip_prefix("(unnamed)"))
    subject = pl.format("{} ({})", name.otherwise("structure"), _ROOT)
    verdicts = verdicts.with_columns(
        code=CODE,
        subject=pl.when(IS_ROOT).then(_ROOT).otherwise(subject),
        message=_readable(_message()),
        type=_readable(pl.when(IS_ROOT).then(_ROOT).otherwise(name.otherwise(unnamed))),
        brief=_readable(_brief(pl.lit(other_compiler))),
        name=ONE_NAME_FOR_BOOL,
    )
    return conflicts._replace(verdicts=verdicts.cast(dict.fromkeys(_LONG_TEXTS, pl.Categorical)))


def described_punning(punned: pl.DataFrame, builds: pl.DataFrame) -> pl.DataFrame:
    """Adds the `subject`, `difference` and `message` of each load."""
    keys = builds.select(other_module_id="module_id", stored_in="key").unique()
    name = _readable(pl.col("name"))
    loader, storer = (
        pl.col(each).fill_null("(unnamed)") for each in ("function", "other_function")
    )
    accesses = pl.format(
        "loaded as {} in {}, and stored as {} in {}", "tag", loader, "other_tag", storer
    )
    difference = pl.format("is {} ({})", _readable(accesses), _short(pl.col("stored_in")))
    return punned.join(keys, on="other_module_id").with_columns(
        subject=name,
        difference=difference,
        message=pl.format("{} {}. These tags cannot alias.{}", name, difference, _IF_ASSUMED),
    )


def _with_holders(conflicts: Conflicts, builds: pl.DataFrame) -> pl.DataFrame:
    """The verdicts, with how many `modules` each side has, and the `key` of one."""
    keys = builds.lazy().select("module_id", "key").unique()
    holders = (
        conflicts.pairs.lazy()
        .join(keys, on="module_id")
        .join(keys.select(other_module_id="module_id", other_key="key"), on="other_module_id")
        .group_by("verdict")
        .agg(pl.min("key", "other_key"), modules=pl.len())
        .collect(engine="streaming")
    )
    verdicts = conflicts.verdicts.join(holders, on="verdict")
    others = verdicts.group_by(other_side="side").agg(other_modules=pl.max("modules"))
    return verdicts.join(others, on="other_side", how="left")


def _message() -> pl.Expr:
    of_type = pl.format(
        "Under the root {}, this module has {}, and others have {}. First difference: {}."
        " Likely cause: {}.{}",
        *(_ROOT, _side(""), _side("other_"), "difference", _CAUSE_TEXT),
        pl.when("is_shown").then(pl.lit("")).otherwise(pl.lit(_UNSHOWN)),
    )
    of_root = pl.format("In this module and another, {} {}.", _ROOT, "difference")
    return pl.when(IS_ROOT).then(of_root).otherwise(of_type)


def _side(prefix: str) -> pl.Expr:
    structure, key, count, compiler = (
        pl.col(prefix + name) for name in ("structure", "key", "modules", "compiler")
    )
    more = pl.when(count > 1).then(pl.format(" and {} more", count - 1)).otherwise(pl.lit(""))
    return pl.format("{} ({}{}, by {})", structure, _short(key), more, compiler)


def _brief(other_compiler: pl.Expr) -> pl.Expr:
    """The difference, to follow the type's name."""
    own = pl.format("{} ", pl.when(_IS_NAMED).then("name").otherwise(pl.lit("the struct")))
    builders = pl.format(" ({} and {})", COMPILER, other_compiler)
    are_two = pl.col("compiler") != pl.col("other_compiler")
    return pl.concat_str(
        pl.col("difference").str.strip_prefix(own),
        pl.when(are_two).then(builders),
        ignore_nulls=True,
    )


def _readable(texts: pl.Expr) -> pl.Expr:
    return _mapped(texts, demangled_all)


def _short(paths: pl.Expr) -> pl.Expr:
    return _mapped(paths, lambda distinct: list(map(short_path, distinct)))


def _mapped(texts: pl.Expr, change: Callable[[list[str]], list[str]]) -> pl.Expr:
    def changed(column: pl.Series) -> pl.Series:
        distinct = column.drop_nulls().unique().to_list()
        return column.replace(distinct, change(distinct)) if distinct else column

    return texts.map_batches(changed, pl.String)
