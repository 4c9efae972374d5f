"""The `programs` table: which modules meet in a link."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from bcsurvey.analyses.programs.columns import append
from bcsurvey.analyses.programs.index import Index, Listing, Role, add_listings
from bcsurvey.analyses.programs.links import Links, find_links
from bcsurvey.analyses.programs.places import claims_on, places_of
from bcsurvey.analyses.programs.resolving import Reason, Resolver
from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.analyses.programs.spec import PROGRAMS, SYMBOLS
from bcsurvey.kernels import I64, NONE, U8, Vector
from bcsurvey.kernels.hashing import hash_bytes
from bcsurvey.queries.folds import Tables
from bcsurvey.settings import Settings

BUDGET = 4_000_000
"""Rows of `programs`, besides one for each module. Links can share modules without limit."""

_ROWS_AT_ONCE = 1 << 20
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
_REASONS = pl.Enum([each.name.lower() for each in Reason])
_KINDS = {"main": "program", "archive": "library", "library": "library", "loose": "loose"}


def conclude(run_tables: Tables, config: Settings) -> Iterator[tuple[str, pl.LazyFrame]]:
    places, first_id = places_of(run_tables("modules")), 0
    if groups := config.of(TbaaSettings).link_groups:
        claims = claims_on(places, groups)
        configured = _configured(claims)
        yield PROGRAMS.name, configured.lazy()
        places = places.join(claims, on="module_id", how="anti", maintain_order="left")
        first_id = configured["program"].n_unique()
    if not places.is_empty():
        for rows in _inferred(places, run_tables(SYMBOLS.name), first_id):
            yield PROGRAMS.name, rows.lazy()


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


def _inferred(places: pl.DataFrame, symbols: pl.LazyFrame, first_id: int) -> Iterator[pl.DataFrame]:
    """Links share modules, so a text stands in many rows. They hold only its number."""
    resolver = Resolver(index=_index(places, symbols), budget=BUDGET + len(places))
    find_links(Links(resolver=resolver))
    members, index = resolver.members.array, resolver.index
    links = _named(_distinct_links(members, index.places.array["twin"]), places)
    numbers = np.full(resolver.link + 1, NONE, np.int32)
    numbers[links["link"].to_numpy()] = np.arange(len(links))
    names, ids = _needed_names(index, members, symbols), places["counted_id"]
    for start in range(0, len(members), _ROWS_AT_ONCE):
        rows = members[start : start + _ROWS_AT_ONCE]
        number = numbers.take(rows["link"])
        yield pl.DataFrame(
            {
                "module_id": _at(ids, rows["place"]),
                "program": _at(links["program"], number),
                "program_id": number + first_id,
                "kind": _at(links["kind"], number),
                "reason": pl.Series(rows["reason"]).cat.to(_REASONS),
                "needed_by": _at(ids, rows["needed_by"]),
                "symbol": _at(names, rows["name"]),
                "assumed": rows["is_assumed"],
                "followed": rows["is_followed"],
            }
        ).filter(number != NONE)


def _at(values: pl.Series, rows: npt.NDArray[Any]) -> pl.Series:
    """Null for NONE, which counts from the end."""
    return values.clone().extend_constant(None, 1).rechunk().gather(rows)


def _needed_names(index: Index, members: npt.NDArray[Any], symbols: pl.LazyFrame) -> pl.Series:
    """For each name of the index, its text if it brought a module in."""
    hashes = pl.Series("name_hash", index.names.array["name_hash"])
    is_needed = np.zeros(len(hashes) + 1, bool)
    is_needed[members["name"]] = True
    needed = pl.col("name_hash").is_in(hashes.filter(is_needed[:NONE]).implode())
    texts = symbols.filter("defined", needed).select("name_hash", "name").unique("name_hash")
    named = hashes.to_frame().lazy().join(texts, "name_hash", "left", maintain_order="left")
    return named.select(pl.col("name").cast(pl.Categorical)).collect().to_series()


def _index(places: pl.DataFrame, symbols: pl.LazyFrame) -> Index:
    hashes = list(map(name_hash, _ENTRY_POINTS))
    mains = symbols.filter("defined", pl.col("name_hash").is_in(hashes)).select("module_id")
    world = ("target", "package")
    index = Index(
        paths=_bytes(places["source"].str.join().item() + " " * 8),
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


def name_hash(name: str) -> int:
    """What `symbols.name_hash` holds for it. That column is far quicker to read than `name`."""
    text = _bytes(name)
    return hash_bytes(text, 0, len(text))


def _bytes(text: str) -> Vector[U8]:
    return Vector.of(U8, np.frombuffer(text.encode(), np.uint8))


def _distinct_links(members: npt.NDArray[Any], twins: npt.NDArray[Any]) -> pl.DataFrame:
    """Without repeats, replaced programs, and lone modules that are also in a larger link."""
    starts = np.flatnonzero(np.diff(members["link"], prepend=NONE))
    sizes, held = np.diff(starts, append=len(members)), twins.take(members["place"])
    has_company = np.zeros(len(twins), bool)
    has_company[held[np.repeat(sizes > 1, sizes)]] = True
    links = pl.LazyFrame(
        {name: members[name][starts] for name in ("link", "place", "reason")}
        | {"content": np.bitwise_xor.reduceat(pl.Series(held).hash().to_numpy(), starts)}
        | {"is_covered": (sizes == 1) & has_company[held[starts]]}
    )
    is_program = pl.col("reason") == Reason.MAIN
    is_latest = pl.col("link") == pl.max("link").over("place", "reason")
    return (
        links.filter(pl.when(is_program).then(is_latest).otherwise(~pl.col("is_covered")))
        .sort(pl.when(is_program).then("place"), "link", nulls_last=True)
        .unique("content", keep="first", maintain_order=True)
        .select("link", "place", pl.col("reason").cat.to(_REASONS).cast(pl.String))
        .collect(engine="in-memory")
    )


def _named(links: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    """A link is named after its first module, or its archive. Later ones of a name are numbered."""
    firsts = places[links["place"]].hstack(links)
    reason, name = pl.col("reason"), pl.col("program")
    loose = pl.format("loose modules of {}", pl.coalesce("package", "target"))
    number = pl.int_range(1, pl.len() + 1).over("program")
    numbered = pl.when(number == 1).then(name).otherwise(pl.format("{} #{}", name, number))
    return firsts.select(
        "link",
        kind=reason.replace_strict(_KINDS, return_dtype=pl.Enum(sorted({*_KINDS.values()}))),
        program=pl.when(reason == "archive")
        .then("home")
        .when(reason == "loose")
        .then(loose)
        .otherwise("source"),
    ).with_columns(program=numbered.cast(pl.Categorical))
