"""Which modules, findings and failures of one run are those of another.

Only hashes are held for whole runs, a few words for each module. They are never stored.
"""

import functools

import polars as pl

from bcsurvey.analyses.summaries import summaries
from bcsurvey.gate.sides import Side
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.sources.names import SEPARATOR

FINDING_IDENTITY = ("code", "severity", "subject")
_PATHS = ("key", "source")


class Pairing:
    """Places match by their path. Each then stands for the module that is counted for it."""

    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        self.verdicts = functools.cache(self._verdicts)
        before, after = old.places(), new.places()
        if _count_shared(before, after, "source") > _count_shared(before, after, "key"):
            # An input in another folder has moved the point from which every key counts.
            before, after = (places.with_columns(key="source") for places in (before, after))
        before, after = (
            _with_slots(places).select(
                "slot",
                id=COUNTED_ID,
                content=pl.col("content_hash").hash(),
            )
            for places in (before, after)
        )
        is_rebuilt = pl.col("content") != pl.col("content_new")
        both = before.join(after, on="slot", suffix="_new")
        self.pairs = (
            both.select(old_id="id", new_id="id_new", is_rebuilt=is_rebuilt).unique().collect()
        )

    @functools.cached_property
    def added(self) -> pl.Series:
        return _unpaired(self.new, self.pairs["new_id"])

    @functools.cached_property
    def unknown(self) -> pl.Series:
        """The old modules whose file, or a container of it, can no longer be read."""
        lost = _unpaired(self.old, self.pairs["old_id"])
        places = self.old.places().filter(pl.col("module_id").is_in(lost.implode()))
        failures = self.new.table("failures")
        hits = (
            _ways_to(places, path).join(failures, on=path, how="semi").select("module_id")
            for path in _PATHS
        )
        return pl.concat(hits).unique().collect().to_series()

    def once_read(self, failures: pl.LazyFrame) -> pl.LazyFrame:
        """The failures whose input gave a module in the old run."""
        hits = (
            failures.join(_ways_to(self.old.places(), path), on=path, how="semi") for path in _PATHS
        )
        return pl.concat(hits).unique()

    @functools.cached_property
    def removed(self) -> pl.Series:
        lost = _unpaired(self.old, self.pairs["old_id"])
        return lost.filter(~lost.is_in(self.unknown.implode()))

    def warnings(self) -> list[str]:
        if self.pairs.height or self.added.is_empty() or self.removed.is_empty():
            return []
        return [
            "No module is in both runs. Modules match by their path within the inputs, so give both"
            " scans the same level of folder."
        ]

    def beside(self, old: pl.LazyFrame, new: pl.LazyFrame, *keys: str) -> pl.LazyFrame:
        """The `old` and `new` `value` of each paired module, under its new `module_id`."""
        before = old.select(*keys, old_id="module_id", old="value")
        after = new.rename({"module_id": "new_id", "value": "new"})
        # Collected, or polars may first join the two runs on the few values of `keys` alone.
        paired = self.pairs.lazy().join(before, on="old_id").collect()
        both = paired.lazy().join(after, on=["new_id", *keys])
        return both.rename({"new_id": "module_id"})

    def _verdicts(self, analysis: str) -> pl.LazyFrame:
        """The `old` and `new` verdict of each `module_id` and `target` that both runs have."""
        verdicts, sides = summaries([analysis])[analysis].verdicts, (self.old, self.new)
        assert verdicts
        value = pl.col(verdicts.column).cast(pl.Enum(verdicts.order), strict=False)
        old, new = (
            side.table(verdicts.table).select("module_id", target=verdicts.title, value=value)
            for side in sides
        )
        both = self.beside(old, new, "target")
        # A newer forecast may judge the same bytes otherwise, which is no change in the module.
        if len({side.run.manifest.analysis_versions[analysis] for side in sides}) > 1:
            both = both.with_columns(old=pl.when("is_rebuilt").then("old").otherwise("new"))
        return both.collect().lazy()

    def findings(self, old: pl.LazyFrame, new: pl.LazyFrame) -> tuple[pl.LazyFrame, pl.LazyFrame]:
        """The findings that only `old` has, and those that only `new` has."""
        # Most modules keep all their findings, and a digest says so without a join on every row.
        pairs = (
            self.pairs.lazy()
            .join(_digests(old, "old"), on="old_id", how="left")
            .join(_digests(new, "new"), on="new_id", how="left")
            .select("old_id", "new_id", is_same=pl.col("old").eq_missing(pl.col("new")))
            .collect()
        )
        return (
            _only_in(old, new, pairs.rename({"old_id": "own", "new_id": "other"})),
            _only_in(new, old, pairs.rename({"new_id": "own", "old_id": "other"})),
        )


def failures_lacking(failures: pl.LazyFrame, other: pl.LazyFrame) -> pl.LazyFrame:
    """The failures whose input did not fail in the other run, for whatever reason."""
    known = _with_slots(other).select("slot")
    lacking = _with_slots(failures).join(known, on="slot", how="anti").drop("slot")
    return lacking.join(other.select("source"), on="source", how="anti")


def _unpaired(side: Side, paired: pl.Series) -> pl.Series:
    ids = side.table("modules").select("module_id").collect().to_series()
    return ids.filter(~ids.is_in(paired.implode()))


def _ways_to(places: pl.LazyFrame, path: str) -> pl.LazyFrame:
    """Each `module_id` with its own path, and with that of each container around it."""
    parts = pl.col(path).str.split(SEPARATOR)
    ways = places.select("module_id", parts, depth=pl.int_ranges(1, parts.list.len() + 1))
    prefix = pl.col(path).list.head(pl.col("depth")).list.join(SEPARATOR)
    return ways.explode("depth").select("module_id", prefix)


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


def _only_in(findings: pl.LazyFrame, others: pl.LazyFrame, pairs: pl.DataFrame) -> pl.LazyFrame:
    unchanged = pairs.filter("is_same")["own"]
    differing = pairs.remove("is_same").lazy()
    known = others.join(differing, left_on="module_id", right_on="other")
    known = known.select(*FINDING_IDENTITY, module_id="own")
    candidates = findings.remove(pl.col("module_id").is_in(unchanged.implode()))
    return candidates.join(known, on=["module_id", *FINDING_IDENTITY], how="anti", nulls_equal=True)
