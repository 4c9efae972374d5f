"""Which of several identical modules is counted."""

import polars as pl

_HASH = pl.col("content_hash")


def repeats(values: pl.Series) -> pl.Series:
    """All but one of each value, sorted. A sort takes less memory than a hash table."""
    values = values.sort()
    return values.filter(values == values.shift())


def copies_among(modules: pl.LazyFrame) -> pl.LazyFrame:
    """The `module_id` and `duplicate_of` of each copy.

    The least deeply nested module is counted, so a loose file before a member, and then the first
    by key.
    """
    # Short hashes first, so that of millions of modules only the few with twins are held whole.
    short = _HASH.hash()
    repeated = repeats(modules.select(short).collect().to_series()).implode()
    return (
        modules.drop_nulls("content_hash")
        .filter(short.is_in(repeated))
        .sort(pl.col("source").str.count_matches("!", literal=True), "key", "source")
        .select("module_id", duplicate_of=pl.col("module_id").first().over(_HASH))
        .filter(pl.col("module_id") != pl.col("duplicate_of"))
    )


def with_copies_marked(modules: pl.LazyFrame) -> pl.LazyFrame:
    marked = modules.drop("duplicate_of").join(copies_among(modules), on="module_id", how="left")
    return marked.select(modules.collect_schema().names())
