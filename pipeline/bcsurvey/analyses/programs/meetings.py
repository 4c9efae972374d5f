"""Which modules disagree with one that they meet. Every check of a link asks this."""

import numpy as np
import polars as pl

from bcsurvey.analyses.programs.columns import append, frame_of
from bcsurvey.analyses.programs.pairing import Pairing, pair_claims
from bcsurvey.analyses.programs.spec import PROGRAMS
from bcsurvey.queries.folds import Tables

ASSUMED = "The link is assumed: the symbols cannot tell whether these modules meet."

_FEW_CLAIMS = 250_000
_CLAIM = ("module_id", "key", "variant")
_ID = pl.struct(_CLAIM).hash().alias("claim")  # One column is far quicker to join.
_OTHER = tuple(f"other_{name}" for name in _CLAIM)
_SIDE = ("key", "variant", "rank")


def disagreements(
    run_tables: Tables, claims: pl.LazyFrame, *, everyone: bool = False
) -> pl.DataFrame | None:
    """The claims that differ from the leading one of a link, once for each variant that leads.

    A claim has a `module_id`, a `key` for what it describes and a `variant` for how. The claim with
    the highest `rank` leads, if there is that column, and then the variant that most modules have.
    With `everyone`, a claim is paired with each other variant in the link, up to eight.

    The result has the columns of both, the second with `other_`, and also a `program` in which
    they meet, how many `programs` there are, and whether it is only `assumed` that they do.
    It is None if all agree.
    """
    contested = _contested_keys(claims)
    if contested.is_empty():
        return None
    claims = claims.filter(pl.col("key").is_in(contested["key"].implode()))
    if contested["len"].sum() <= _FEW_CLAIMS:  # More are read three times rather than held.
        claims = claims.collect().lazy()
    schema = claims.collect_schema()
    rank = pl.col("rank") if "rank" in schema else pl.lit(0)
    pairs = _pairs(run_tables, claims.select(*_CLAIM, rank=rank), everyone)
    if pairs is None:
        return None
    wanted = pl.concat([pairs["claim"], pairs["other_claim"]]).implode()
    rows = claims.with_columns(_ID).filter(pl.col("claim").is_in(wanted)).collect().lazy()
    speakers = rows.sort(rank, descending=True, maintain_order=True) if "rank" in schema else rows
    others = speakers.unique("claim", keep="first").select(pl.all().name.prefix("other_"))
    paired = pairs.lazy().join(rows, on="claim").join(others, on="other_claim")
    return paired.drop("claim", "other_claim").sort(*_CLAIM, *_OTHER).collect(engine="in-memory")


def _contested_keys(claims: pl.LazyFrame) -> pl.DataFrame:
    extremes = claims.group_by("key").agg(pl.len(), least=pl.min("variant"), most=pl.max("variant"))
    return extremes.filter(pl.col("least") != pl.col("most")).select("key", "len").collect()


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

    def ids(claims: pl.Series) -> pl.Series:
        rows = frame_of(pairing.claims.array[claims.to_numpy()])
        return modules[rows["module"]].hstack(sides[rows["side"]]).select(_ID).to_series()

    pairs = frame_of(pairing.pairs.array)
    named = programs.filter(pl.col("program_id").is_in(pairs["link"].implode()))
    names = named.group_by(link="program_id").agg(pl.first("program")).collect()
    return (
        pairs.with_columns(claim=ids(pairs["claim"]), other_claim=ids(pairs["other"]))
        .unique(("claim", "other_claim"))  # A module may make one claim twice.
        .join(names, on="link")
        .select("claim", "other_claim", "program", programs="links", assumed="is_assumed")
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
