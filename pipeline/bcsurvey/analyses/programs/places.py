"""Where modules lie, which settles what their symbols leave open."""

from collections.abc import Mapping, Sequence

import polars as pl

from bcsurvey.analyses.programs.targets import target_of
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.sources.globs import matches

_ARCHIVE = r"^(.*\.(?:a|lib|rlib))!"
_FOLDER = r"^(.*[/!])"
_MODULE_OF_FILE = r"!\d+$"


def places_of(modules: pl.LazyFrame) -> pl.DataFrame:
    """Every module, copies too, so that those of one archive, folder or file are adjacent."""
    file = pl.col("source").str.replace(_MODULE_OF_FILE, "")
    archive = file.str.extract(_ARCHIVE)
    places = modules.select(
        *("module_id", "source", "key", "package"),
        counted_id=COUNTED_ID,
        triple=pl.col("triple").fill_null(""),
        file=file,
        home=pl.coalesce(archive, file.str.extract(_FOLDER), pl.lit("")),
        is_archived=archive.is_not_null(),
    ).collect()
    targets = {triple: target_of(triple) for triple in places["triple"].unique()}
    target = pl.col("triple").replace_strict(targets, return_dtype=pl.String)
    return places.with_columns(target=target).sort("target", "package", "home", "file", "source")


def claims_on(places: pl.DataFrame, groups: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """The places that `[tbaa.link_groups]` names, once for each `group` that does."""
    claims = [places.clear().with_columns(group=pl.lit(""))]
    for name, patterns in groups.items():
        is_claimed = matches(pl.col("source"), patterns) | matches(pl.col("key"), patterns)
        claims.append(places.filter(is_claimed).with_columns(group=pl.lit(name)))
    return pl.concat(claims)
