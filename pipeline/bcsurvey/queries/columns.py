"""Expressions that several queries share."""

from collections.abc import Sequence

import polars as pl

ONE = pl.lit(1, pl.Int64)

COUNTED_ID = pl.coalesce("duplicate_of", "module_id")
"""Of a row of `modules`: the id of the module that is counted for it."""

LOCATION = (
    pl.when(~pl.col("file").is_in(["", "<unknown>"]))  # As rustc writes for most types.
    .then(pl.concat_str("file", pl.col("line").replace(0, None), separator=":", ignore_nulls=True))
    .alias("location")
)

COMPILER = (
    pl.col("compiler")
    .str.extract(r"([A-Za-z][\w-]* version \d[\d.]*)")
    .str.replace(" version", "")
    .fill_null(pl.col("compiler"))
)
"""Its name and version, without the vendor's words and the commit."""


def known_sum(name: str) -> pl.Expr:
    """The sum of a column; null, and not zero, if none of its values is known."""
    return pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()).alias(name)


def rank(column: str, values: Sequence[str]) -> pl.Expr:
    """An order for a ranking, in which the first of `values` comes first."""
    places = {value: -place for place, value in enumerate(values)}
    return pl.col(column).replace_strict(places, default=None, return_dtype=pl.Int64)
