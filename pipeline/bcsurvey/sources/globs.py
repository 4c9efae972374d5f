"""The patterns of settings and options: `*` is any text, `/` included, and `?` one character."""

from collections.abc import Iterable

import polars as pl


def matches(text: pl.Expr, patterns: Iterable[str]) -> pl.Expr:
    """Whether the whole text matches one of the patterns. Brackets stand for themselves."""
    choices = [pl.escape_regex(p).replace(r"\*", ".*").replace(r"\?", ".") for p in patterns]
    if not choices:
        return pl.lit(False)
    return text.str.contains(f"(?s)^(?:{'|'.join(choices)})$").fill_null(False)
