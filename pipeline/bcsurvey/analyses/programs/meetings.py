"""Which modules disagree with one that they meet. Every check of a link asks this."""

from collections.abc import Callable

import polars as pl

from bcsurvey.analyses.programs.columns import fill, frame_of
from bcsurvey.analyses.programs.pairing import Pairing, pair_claims
from bcsurvey.analyses.programs.spec import PROGRAMS

ASSUMED = "The link is assumed: the symbols cannot tell whether these modules meet."


def disagreements(
    run_tables: Callable[[str], pl.LazyFrame], claims: pl.LazyFrame, *, everyone: bool = False
) -> pl.DataFrame:
    """The claims that differ from the leading one of a link, once for each variant that leads.

    A claim has a `module_id`, a `key` for what it describes and a `variant` for how. The one with
    the highest `rank` leads, if there is that column, and then the variant that most modules have.
    With `everyone`, a claim is paired with each other variant in the link, up to eight.

    The result has the columns of both, the second with `other_`, and also a `program` in which
    they meet, how many `programs` there are, and whether it is only `assumed` that they do.
    """
    contested = _contested(claims)
    if contested.is_empty():
        return _paired(contested, contested, pl.DataFrame(schema=_MEETING))
    programs = run_tables(PROGRAMS.name)
    modules = contested.select(pl.col("module_id").unique()).with_row_index("module")
    seats = (
        programs.join(modules.lazy(), on="module_id")
        .select("module", link="program_id", is_assumed="assumed")
        .collect(engine="streaming")
        .sort("link")
    )
    numbered = contested.join(modules, on="module_id", maintain_order="left").select(
        "module", key=pl.col("key").rle_id(), variant=pl.struct("key", "variant").rle_id()
    )
    pairing = Pairing(modules=len(modules), keys=numbered["key"][-1] + 1, is_mutual=everyone)
    fill(pairing.claims, numbered)
    fill(pairing.seats, seats)
    pair_claims(pairing)
    pairs = frame_of(pairing.pairs).sort("claim", "other")
    names = programs.filter(pl.col("program_id").is_in(pairs["link"].unique().implode()))
    meetings = pairs.join(
        names.group_by(link="program_id").agg(pl.first("program")).collect(engine="streaming"),
        on="link",
        maintain_order="left",
    ).select("program", programs="links", assumed="is_assumed")
    return _paired(contested[pairs["claim"]], contested[pairs["other"]], meetings)


_MEETING = pl.Schema({"program": pl.String, "programs": pl.Int32, "assumed": pl.Boolean})


def _contested(claims: pl.LazyFrame) -> pl.DataFrame:
    """The claims on keys that have several variants, with those that lead first."""
    rank = pl.col("rank") if "rank" in claims.collect_schema() else pl.lit(0)
    keys = (
        claims.group_by("key")
        .agg(least=pl.min("variant"), most=pl.max("variant"))
        .filter(pl.col("least") != pl.col("most"))
        .collect(engine="streaming")
    )
    if keys.is_empty():
        return pl.DataFrame(schema=claims.collect_schema())
    rows = claims.filter(pl.col("key").is_in(keys["key"].implode())).collect(engine="streaming")
    side = ("key", "variant")
    return rows.sort(
        *("key", rank.max().over(side), pl.len().over(side), "variant", rank, "module_id"),
        descending=[False, True, True, False, True, False],
    )


def _paired(claims: pl.DataFrame, others: pl.DataFrame, meetings: pl.DataFrame) -> pl.DataFrame:
    return claims.hstack(others.select(pl.all().name.prefix("other_"))).hstack(meetings)
