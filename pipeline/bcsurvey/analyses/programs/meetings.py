"""Which modules disagree with one that they meet. Every check of a link asks this."""

import numpy as np
import polars as pl

from bcsurvey.analyses.programs.columns import append, frame_of
from bcsurvey.analyses.programs.pairing import Pairing, pair_claims
from bcsurvey.analyses.programs.spec import PROGRAMS
from bcsurvey.queries.folds import Tables

ASSUMED = "The link is assumed: the symbols cannot tell whether these modules meet."

_CLAIM = ("module_id", "key", "variant")
_OTHER = tuple(f"other_{name}" for name in _CLAIM)
_SIDE = ("key", "variant", "rank")
_MEETING = pl.Schema({"program": pl.String, "programs": pl.Int32, "assumed": pl.Boolean})


def disagreements(
    run_tables: Tables, claims: pl.LazyFrame, *, everyone: bool = False
) -> pl.DataFrame:
    """The claims that differ from the leading one of a link, once for each variant that leads.

    A claim has a `module_id`, a `key` for what it describes and a `variant` for how. The claim with
    the highest `rank` leads, if there is that column, and then the variant that most modules have.
    With `everyone`, a claim is paired with each other variant in the link, up to eight.

    The result has the columns of both, the second with `other_`, and also a `program` in which
    they meet, how many `programs` there are, and whether it is only `assumed` that they do.
    """
    schema = claims.collect_schema()
    rank = pl.col("rank") if "rank" in schema else pl.lit(0)
    keys = _contested_keys(claims)
    claims = claims.filter(pl.col("key").is_in(keys.implode()))
    bare = claims.select(*_CLAIM, rank=rank)
    pairs = None if keys.is_empty() else _pairs(run_tables, bare, everyone)
    if pairs is None:
        prefixed = {f"other_{name}": kind for name, kind in schema.items()}
        return pl.DataFrame(schema={**schema, **prefixed, **_MEETING})

    wanted = pl.concat(
        [pairs.select(_CLAIM), pairs.select(_OTHER).rename(dict(zip(_OTHER, _CLAIM, strict=True)))]
    )
    rows = claims.join(wanted.unique().lazy(), on=_CLAIM, how="semi").collect()
    speakers = rows.sort(rank, descending=True, maintain_order=True) if "rank" in schema else rows
    others = speakers.unique(_CLAIM, keep="first").select(pl.all().name.prefix("other_"))
    paired = pairs.join(rows, on=_CLAIM).join(others, on=_OTHER)
    return paired.select(*schema, *others.columns, *_MEETING).sort(*_CLAIM, *_OTHER)


def _contested_keys(claims: pl.LazyFrame) -> pl.Series:
    extremes = claims.group_by("key").agg(least=pl.min("variant"), most=pl.max("variant"))
    return extremes.filter(pl.col("least") != pl.col("most")).collect()["key"]


def _pairs(run_tables: Tables, claims: pl.LazyFrame, everyone: bool) -> pl.DataFrame | None:
    """The kernel sees only small numbers, so that millions of claims take little memory.

    Ties go by `key`, which stays the same when a tree is scanned at another path.
    """
    modules = run_tables("modules").sort("key", "source").select("module_id").collect()
    modules = modules.with_row_index("module")
    claims = claims.join(modules.lazy(), on="module_id")
    sides = _sides(claims)
    pairing = Pairing(modules=len(modules), keys=sides["key_number"][-1] + 1, is_mutual=everyone)
    numbered = claims.join(sides.lazy(), on=_SIDE)
    columns = numbered.select("module", "side", key="key_number", variant="variant_number")
    append(pairing.claims, columns.collect())
    programs = run_tables(PROGRAMS.name)
    claimants = modules[np.bincount(pairing.claims.array["module"]).nonzero()[0]]
    seats = programs.join(claimants.lazy(), on="module_id")
    seats = seats.select("module", link="program_id", is_assumed="assumed")
    append(pairing.seats, seats.collect().sort("link"))
    pair_claims(pairing)
    if len(pairing.pairs) == 0:
        return None
    pairs = frame_of(pairing.pairs.array)
    for column, names in (("claim", _CLAIM), ("other", _OTHER)):
        rows = frame_of(pairing.claims.array[pairs[column].to_numpy()])
        values = [modules["module_id"][rows["module"]], *sides[rows["side"], ["key", "variant"]]]
        pairs = pairs.hstack([each.alias(name) for each, name in zip(values, names, strict=True)])
    named = programs.filter(pl.col("program_id").is_in(pairs["link"].unique().implode()))
    return (
        pairs.lazy()
        .sort("is_assumed", "link")
        .unique((*_CLAIM, "other_variant"), keep="first")
        .join(named.group_by(link="program_id").agg(pl.first("program")), on="link")
        .select(*_CLAIM, *_OTHER, "program", programs="links", assumed="is_assumed")
        .collect()
    )


def _sides(claims: pl.LazyFrame) -> pl.DataFrame:
    """Each variant and rank of a key, in the order in which they lead."""
    order = {"key": False, "rank": True, "len": True, "module": False, "variant": False}
    return (
        claims.group_by(_SIDE)
        .agg(pl.len(), pl.min("module"))
        .sort(list(order), descending=list(order.values()))
        .select(*_SIDE, key_number=pl.col("key").rle_id())
        .with_row_index("side")
        .with_columns(variant_number=pl.min("side").over("key", "variant"))
        .collect()
    )
