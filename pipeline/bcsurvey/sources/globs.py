"""The patterns of settings and options: `*` is any text, `/` included, and `?` one character."""

from collections.abc import Iterable

import polars as pl


def matches(text: pl.Expr, patterns: Iterable[str]) -> pl.Expr:
    """Whether the whole text matches one of the patterns. Brackets stand for themselves."""
    patterns = list(patterns)
    # Whole paths may be listed by the thousand, which is more than one regex can hold.
    is_listed = text.is_in([p for p in patterns if not _is_wild(p)])
    choices = [
        pl.escape_regex(p).replace(r"\*", ".*").replace(r"\?", ".")
        for p in filter(_is_wild, patterns)
    ]
    if choices:
        is_listed |= text.str.contains(f"(?s)^(?:{'|'.join(choices)})$")
    return is_listed.fill_null(False)


def _is_wild(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern
