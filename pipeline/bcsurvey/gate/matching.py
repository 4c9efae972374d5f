"""Which modules, findings and failures of one run are those of another.

Only hashes are held for whole runs, a few words for each module. They are never stored.
"""

import polars as pl

FINDING_IDENTITY = ("code", "severity", "subject")


def pair_modules(old: pl.LazyFrame, new: pl.LazyFrame) -> pl.DataFrame:
    """`old_id` and `new_id`, of which an added or removed module has one, and `is_rebuilt`."""
    if _count_shared(old, new, "source") > _count_shared(old, new, "key"):
        # An input in another folder has moved the point from which every key counts.
        old, new = (modules.with_columns(key="source") for modules in (old, new))
    old, new = (
        _with_slots(modules).select("slot", "module_id", content=pl.col("content_hash").hash())
        for modules in (old, new)
    )
    return (
        old.join(new, on="slot", how="full", suffix="_new")
        .select(
            old_id="module_id",
            new_id="module_id_new",
            is_rebuilt=pl.col("content") != pl.col("content_new"),
        )
        .collect()
    )


def mismatch(pairs: pl.DataFrame) -> list[str]:
    """A warning, if both runs have modules and share none."""
    if pairs["is_rebuilt"].count() or not pairs["old_id"].count() or not pairs["new_id"].count():
        return []
    return [
        "No module is in both runs. Modules match by their path within the inputs, so give both"
        " scans the same level of folder."
    ]


def compare_findings(
    old: pl.LazyFrame, new: pl.LazyFrame, pairs: pl.DataFrame
) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """The findings that only `old` has, and those that only `new` has."""
    # Most modules keep all their findings, and a digest says so without a join on every row.
    differing = (
        pairs.lazy()
        .join(_digests(old, "old"), on="old_id", how="left")
        .join(_digests(new, "new"), on="new_id", how="left")
        .filter(pl.col("old").ne_missing(pl.col("new")))
        .select("old_id", "new_id")
        .with_row_index("pair")
        .collect()
        .lazy()
    )
    old = old.join(differing.select("pair", module_id="old_id"), on="module_id")
    new = new.join(differing.select("pair", module_id="new_id"), on="module_id")
    return _only_in(old, new), _only_in(new, old)


def failures_lacking(failures: pl.LazyFrame, other: pl.LazyFrame) -> pl.LazyFrame:
    """The failures whose input did not fail in the other run, for whatever reason."""
    known = _with_slots(other).select("slot")
    lacking = _with_slots(failures).join(known, on="slot", how="anti").drop("slot")
    return lacking.join(other.select("source"), on="source", how="anti")


def _count_shared(old: pl.LazyFrame, new: pl.LazyFrame, column: str) -> int:
    old, new = (modules.select(pl.col(column).hash()) for modules in (old, new))
    return int(new.join(old, on=column, how="semi").select(pl.len()).collect().item())


def _with_slots(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Adds `slot`, which stands for `key`. Rows that share a key pair off in order of `source`."""
    key = pl.col("key").hash()
    repeated = rows.select(key).filter(pl.col("key").is_duplicated()).collect()["key"]
    turns = (
        rows.filter(key.is_in(repeated.implode()))
        .select("source", turn=pl.col("source").rank("dense").over("key") - 1)
        .unique()
        .collect()
    )
    turn = pl.col("source").replace_strict(turns["source"], turns["turn"], default=0)
    return rows.with_columns(slot=key ^ turn.cast(pl.UInt64) if turns.height else key)


def _digests(findings: pl.LazyFrame, side: str) -> pl.LazyFrame:
    return (
        findings.select("module_id", digest=pl.struct(FINDING_IDENTITY).hash())
        .group_by("module_id")
        .agg(pl.col("digest").sum())
        .rename({"module_id": f"{side}_id", "digest": side})
    )


def _only_in(findings: pl.LazyFrame, other: pl.LazyFrame) -> pl.LazyFrame:
    identity = ["pair", *FINDING_IDENTITY]
    others = other.select(identity)
    return findings.join(others, on=identity, how="anti", nulls_equal=True).drop("pair")
