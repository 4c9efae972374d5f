"""What the checks share: the run as they see it, and the faults that they give."""

import functools
from collections.abc import Callable
from typing import Any

import polars as pl

from bcsurvey.analyses.programs.meetings import disagreements
from bcsurvey.queries.folds import Tables
from bcsurvey.text.names import demangled_all, short_name, short_path

FAULT = pl.Schema(
    {
        **dict.fromkeys(("module_id", "other_module_id", "line", "other_line"), pl.Int64()),
        **dict.fromkeys(("code", "severity", "cause", "subject", "difference"), pl.String()),
        **dict.fromkeys(("file", "other_file", "program", "cure"), pl.String()),
        "functions": pl.List(pl.String),
        "assumed": pl.Boolean(),
    }
)
"""The columns of `link_causes`. `difference` completes "The subject ..."."""

NO_FAULTS = FAULT.to_frame()


class Corpus:
    def __init__(self, tables: Tables) -> None:
        self.table = tables

    def has(self, table: str) -> bool:
        """Whether it has rows. Those of C++ have none in most runs."""
        return bool(self.table(table).select(pl.len()).collect().item())

    @functools.cached_property
    def modules(self) -> pl.DataFrame:
        columns = ("module_id", "key", "source_filename", "compiler", "has_summary")
        return self.table("modules").select(columns).rename({"key": "path"}).collect()

    def disputes(self, claims: pl.LazyFrame) -> pl.DataFrame | None:
        """`disagreements`, with what `modules` says of both sides."""
        rows = disagreements(self.table, claims)
        return None if rows is None else with_both(rows, self.modules, "module_id")

    def with_symbols(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds the `symbol` that each `name_hash` stands for."""
        symbols = self.table("symbols").filter(
            pl.col("name_hash").is_in(rows["name_hash"].unique().implode())
        )
        names = symbols.group_by("name_hash").agg(symbol=pl.first("name"))
        return rows.join(names.collect(), on="name_hash")


def with_both(rows: pl.DataFrame, details: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Joins `details` to each side of some disputes."""
    others = details.select(pl.all().name.prefix("other_"))
    rows = rows.join(details, on=keys, how="left")
    return rows.join(others, on=[f"other_{key}" for key in keys], how="left")


def judged(
    rows: pl.DataFrame, columns: list[str], judge: Callable[..., tuple[str, str] | None]
) -> pl.DataFrame:
    """The rows to which `judge` gives a `severity` and a `difference`. It sees each case once."""
    cases = rows.select(columns).unique()
    verdicts = [judge(*case) or (None, None) for case in cases.iter_rows()]
    schema = {"severity": pl.String, "difference": pl.String}
    cases = cases.hstack(pl.DataFrame(verdicts, schema, orient="row")).drop_nulls("severity")
    return rows.join(cases, on=columns, nulls_equal=True)


def faults(rows: pl.DataFrame, **columns: Any) -> pl.DataFrame:
    """A frame of FAULT, with null in the columns that neither `rows` nor `columns` has."""
    rows = rows.with_columns(**columns)
    return rows.select(
        pl.col(name).cast(kind) if name in rows else pl.lit(None, kind).alias(name)
        for name, kind in FAULT.items()
    )


def each(column: str | pl.Expr, change: Callable[[str], str]) -> pl.Expr:
    """Calls Python once for each distinct text."""

    def changed(texts: pl.Series) -> pl.Series:
        return texts.replace({text: change(text) for text in texts.unique().drop_nulls()})

    texts = pl.col(column) if isinstance(column, str) else column
    return texts.map_batches(changed, pl.String)


def demangling(names: pl.Expr) -> pl.Expr:
    def changed(texts: pl.Series) -> pl.Series:
        distinct = texts.unique().drop_nulls().to_list()
        return texts.replace(dict(zip(distinct, demangled_all(distinct), strict=True)))

    return names.map_batches(changed, pl.String)


SUBJECT = demangling(pl.col("symbol"))
SHORT_SUBJECT = each("subject", short_name)
OTHER_OBJECT = each("other_path", short_path)
