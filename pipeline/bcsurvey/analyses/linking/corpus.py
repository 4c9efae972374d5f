"""The faults of every link, as findings and as the rows of the plan."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.linking.checks import classes, inline_functions, settings, symbols
from bcsurvey.analyses.linking.checks.faults import (
    OTHER_OBJECT,
    SHORT_SUBJECT,
    Corpus,
    demangling,
    each,
    with_both,
)
from bcsurvey.analyses.linking.spec import ODR_VIOLATION
from bcsurvey.analyses.programs.meetings import ASSUMED
from bcsurvey.analyses.programs.spec import CAUSES
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.queries.columns import rank
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import SEVERITIES
from bcsurvey.settings import Settings
from bcsurvey.text.names import short_name, short_path

_CHECKS = (
    symbols.type_mismatches,
    symbols.calls_without_locations,
    classes.two_layouts,
    inline_functions.two_bodies,
    settings.flag_conflicts,
    settings.layout_conflicts,
)
_WORST_FIRST = (
    -rank("severity", SEVERITIES),
    "assumed",
    "subject",
    "difference",
    "other_path",
    "program",
    # A module has two rows for a symbol that it calls with and without a location.
    *(pl.col("file").is_null(), "file", "line", "other_file", "other_line"),
    pl.col("functions").list.first(),
)


def conclude(run_tables: Tables, _config: Settings) -> Iterator[tuple[str, pl.LazyFrame]]:
    corpus = Corpus(run_tables)
    rows = pl.concat(check(corpus) for check in _CHECKS)
    if rows.is_empty():
        return
    is_doubtful = pl.col("assumed") & (pl.col("severity") == "error")
    rows = (
        with_both(rows, corpus.modules, "module_id")
        .with_columns(severity=pl.when(is_doubtful).then(pl.lit("warning")).otherwise("severity"))
        .sort(_WORST_FIRST)
        .unique(("module_id", "code", "subject"), keep="first", maintain_order=True)
    )
    is_odr = pl.col("code") == ODR_VIOLATION.code
    rows = pl.concat([rows.remove(is_odr), _by_root_cause(rows.filter(is_odr))])
    yield CAUSES.name, rows.lazy().with_columns(repairable=False)
    yield FINDINGS.name, rows.with_columns(message=_message()).lazy()


def _by_root_cause(rows: pl.DataFrame) -> pl.DataFrame:
    """One macro can split many definitions, so those that split the same modules share a cause."""
    modules = pl.col("module_id").hash() ^ pl.col("other_module_id").hash()
    rows = rows.with_columns(split=modules.bitwise_xor().over("subject")).with_columns(
        first=pl.first("subject").over("split"),
        more=pl.n_unique("subject").over("split") - 1,
        is_one_file=_is_one_file().drop_nulls().first().over("split"),
    )
    first = each("first", short_name)
    cause = (
        pl.when(more=0)
        .then(pl.format("`{}` has two definitions", first))
        .otherwise(pl.format("`{}` and {} more have two definitions", first, "more"))
    )
    rename = "rename what is defined here, or put it in an unnamed namespace"
    rebuild = pl.format("rebuild with the macros and options of {}", OTHER_OBJECT)
    cure = (
        pl.when(pl.col("is_one_file").is_null())
        .then(pl.format("{}; or if it is another thing, " + rename, rebuild))
        .when("is_one_file")
        .then(rebuild)
        .otherwise(pl.lit(rename))
    )
    return rows.with_columns(cause=cause, cure=cure).drop("split", "first", "more", "is_one_file")


def _is_one_file() -> pl.Expr:
    """Null where it is not known. Each unit has its own way to a header."""
    files = [pl.col(name).str.replace(r"^(.*/)?\.\.?/", "") for name in ("file", "other_file")]
    base, other_base = (file.str.extract(r"([^/\\]*)$") for file in files)
    is_within = files[0].str.ends_with(files[1]) | files[1].str.ends_with(files[0])
    return pl.when(base != other_base).then(False).when(is_within).then(True)


def _message() -> pl.Expr:
    def place(side: str) -> pl.Expr:
        file, path = (each(f"{side}{name}", short_path) for name in ("file", "path"))
        line = pl.concat_str(file, f"{side}line", separator=":")
        return pl.coalesce(pl.format("{} in {}", pl.coalesce(line, file), path), path)

    user = each(demangling(pl.col("functions").list.first()), short_name)
    return pl.concat_str(
        pl.format("`{}` {}.", SHORT_SUBJECT, "difference"),
        pl.format("Here is {}, and there is {}.", place(""), place("other_")),
        pl.format("At risk: `{}`.", user),
        pl.when("assumed").then(pl.lit(ASSUMED)),
        separator=" ",
        ignore_nulls=True,
    )
