"""The `programs` table: which modules meet in a link."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bcsurvey.analyses.programs.columns import append, frame_of
from bcsurvey.analyses.programs.index import Index, Listing, Role, add_listings
from bcsurvey.analyses.programs.links import Links, find_links
from bcsurvey.analyses.programs.places import claims_on, places_of
from bcsurvey.analyses.programs.resolving import Reason, Resolver
from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.analyses.programs.spec import PROGRAMS, SYMBOLS
from bcsurvey.kernels import I64, NONE, U8, Vector
from bcsurvey.queries.folds import Tables
from bcsurvey.settings import Settings

BUDGET = 4_000_000
"""Rows of `programs`, besides one for each module. Links can share modules without limit."""

_ENTRY_POINTS = ("main", "wmain", "WinMain", "wWinMain", "__main_argc_argv")
# No correct program counts on another module's copy of an inline function.
_IGNORED_LINKAGES = ("linkonce", "linkonce_odr", "extern_weak")
_ROLE = (
    pl.when(~pl.col("defined"))
    .then(int(Role.NEEDS))
    .when(pl.col("linkage") == "external")
    .then(int(Role.DEFINES))
    .otherwise(int(Role.DEFINES_WEAKLY))
)
_KINDS = {"main": "program", "archive": "library", "library": "library", "loose": "loose"}
_REASON = pl.col("reason").replace_strict({each.value: each.name.lower() for each in Reason})


def conclude(run_tables: Tables, config: Settings) -> Iterator[tuple[str, pl.LazyFrame]]:
    places = places_of(run_tables("modules"))
    claims = claims_on(places, config.of(TbaaSettings).link_groups)
    configured = _configured(claims)
    yield PROGRAMS.name, configured.lazy()
    free = places.join(claims, on="module_id", how="anti", maintain_order="left")
    if not free.is_empty():
        yield (
            PROGRAMS.name,
            _inferred(free, run_tables(SYMBOLS.name), configured["program"].n_unique()),
        )


def _configured(claims: pl.DataFrame) -> pl.DataFrame:
    has_targets = pl.col("target").n_unique().over("group") > 1
    name = pl.when(has_targets).then(pl.format("{} ({})", "group", "target")).otherwise("group")
    return (
        claims.select(module_id="counted_id", program=name)
        .unique(maintain_order=True)
        .with_columns(
            program_id=pl.col("program").rank("dense").cast(pl.Int32) - 1,
            kind=pl.lit("configured"),
            reason=pl.lit("configured"),
            needed_by=pl.lit(None, pl.Int64),
            symbol=pl.lit(None, pl.String),
            assumed=False,
            followed=True,
        )
    )


def _inferred(places: pl.DataFrame, symbols: pl.LazyFrame, first_id: int) -> pl.LazyFrame:
    members = _members(places, symbols)
    links = _named(_distinct_links(members), places).with_row_index("program_id", first_id)
    needed = pl.col("name_hash").is_in(members["name_hash"].drop_nulls().unique().implode())
    names = symbols.filter("defined", needed).group_by("name_hash").agg(symbol=pl.first("name"))
    return (
        members.lazy()
        .join(links.lazy(), on="link", maintain_order="left")
        .join(names.collect().lazy(), on="name_hash", how="left", maintain_order="left")
        .with_columns(_REASON)
    )


def _members(places: pl.DataFrame, symbols: pl.LazyFrame) -> pl.DataFrame:
    resolver = Resolver(index=_index(places, symbols), budget=BUDGET + len(places))
    find_links(Links(resolver=resolver))
    index, counted = resolver.index, pl.lit(places["counted_id"])
    hashes = pl.lit(pl.Series(index.names.array["name_hash"].copy()))
    return frame_of(resolver.members.array).select(
        *("link", "place", "reason"),
        assumed="is_assumed",
        followed="is_followed",
        module_id=counted.gather("place"),
        twin=pl.lit(pl.Series(index.places.array["twin"].copy())).gather("place"),
        needed_by=counted.gather(pl.col("needed_by").replace(NONE, None)),
        name_hash=hashes.gather(pl.col("name").replace(NONE, None)),
    )


def _index(places: pl.DataFrame, symbols: pl.LazyFrame) -> Index:
    mains = symbols.filter("defined", pl.col("name").is_in(_ENTRY_POINTS)).select("module_id")
    world = ("target", "package")
    index = Index(
        paths=Vector.of(U8, np.frombuffer(places["source"].str.join().item().encode(), np.uint8)),
        path_offsets=Vector.of(I64, np.append(0, places["source"].str.len_bytes().cum_sum())),
    )
    append(
        index.places,
        places.with_row_index("place").select(
            "module_id",
            "is_archived",
            twin=pl.col("place").min().over(*world, "counted_id"),
            world=pl.struct(world).rle_id(),
            home=pl.struct(*world, "home").rle_id(),
            file=pl.struct(*world, "file").rle_id(),
            is_main=pl.col("module_id").is_in(mains.collect().to_series().implode()),
            needs_main=False,
        ),
    )
    listings: Vector[Listing] = Vector(Listing)
    relevant = symbols.filter(~pl.col("linkage").is_in(_IGNORED_LINKAGES))
    for rows in relevant.select("module_id", "name_hash", role=_ROLE).collect_batches():
        listings.clear()
        append(listings, rows)
        add_listings(index, listings)
    return index


def _distinct_links(members: pl.DataFrame) -> pl.DataFrame:
    """Without repeats, replaced programs, and lone modules that are also in a larger link."""
    links = members.group_by("link").agg(
        pl.first("place", "reason", "twin"),
        size=pl.len(),
        content=pl.col("twin").hash().bitwise_xor(),
    )
    in_company = members.join(links.filter(pl.col("size") > 1), on="link", how="semi")["twin"]
    is_covered = pl.col("twin").is_in(in_company.unique().implode())
    return (
        links.filter((pl.col("size") > 1) | (pl.col("reason") == Reason.MAIN) | ~is_covered)
        .filter(
            (pl.col("reason") != Reason.MAIN)
            | (pl.col("link") == pl.max("link").over("place", "reason"))
        )
        .sort(pl.when(reason=int(Reason.MAIN)).then("place"), "link", nulls_last=True)
        .unique("content", keep="first", maintain_order=True)
    )


def _named(links: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    """A link is named after its first module, or its archive. Later ones of a name are numbered."""
    firsts = places[links["place"]].hstack(links.select("link", _REASON))
    reason, name = pl.col("reason"), pl.col("program")
    loose = pl.format("loose modules of {}", pl.coalesce("package", "target"))
    number = pl.int_range(1, pl.len() + 1).over("program")
    return firsts.select(
        "link",
        kind=reason.replace_strict(_KINDS),
        program=pl.when(reason == "archive")
        .then("home")
        .when(reason == "loose")
        .then(loose)
        .otherwise("source"),
    ).with_columns(pl.when(number == 1).then(name).otherwise(pl.format("{} #{}", name, number)))
