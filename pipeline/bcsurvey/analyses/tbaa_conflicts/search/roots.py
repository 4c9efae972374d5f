"""Unrelated trees whose roots a link merges, since a front end numbered them or gave no name."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import Cause
from bcsurvey.analyses.tbaa_conflicts.search.sides import Candidates, Conflicts, Verdict
from bcsurvey.queries.connected import connected
from bcsurvey.queries.folds import Tables

_IS_NUMBERED_OR_NAMELESS = pl.col("name").fill_null("").str.contains(r"^$|(^|[^0-9A-Za-z])\d+$")
_VERDICT = Verdict("warning", Cause.SHARED_ROOT, "is the root of trees with no type in common")


def root_conflicts(run_tables: Tables, builds: pl.DataFrame) -> Iterator[Conflicts]:
    types = run_tables(spec.TYPES.name)
    roots = types.filter(_IS_NUMBERED_OR_NAMELESS, kind="root").collect(engine="streaming")
    roots = roots.filter(pl.col("fingerprint").is_duplicated())
    if roots.is_empty():
        return
    candidates = Candidates(run_tables, builds, roots.lazy())
    claims = candidates.nodes.join(_trees(types, roots), on=("module_id", "type_id"))
    yield candidates.judged(candidates.pairs(claims), lambda *_: _VERDICT, seed=3)


def _trees(types: pl.LazyFrame, roots: pl.DataFrame) -> pl.DataFrame:
    """A `variant` for each root, equal where some chain of modules shares types under it."""
    keyed = roots.lazy().select("module_id", root_id="type_id", key="fingerprint")
    held = (
        types.filter(pl.col("parent_id") == pl.col("root_id"))
        .select("module_id", "root_id", "fingerprint")
        .join(keyed, on=("module_id", "root_id"))
        .with_columns(first=pl.min("fingerprint").over("module_id", "root_id"))
        .collect()
    )
    leaders = connected(held.select("first", "fingerprint").unique().iter_rows())
    variant = pl.col("first").replace_strict(leaders, return_dtype=pl.Int64)
    return held.select("module_id", "key", type_id="root_id", variant=variant).unique()
