"""Globals that are stored through one tag, and loaded through another that cannot alias it."""

from graphlib import TopologicalSorter
from typing import NamedTuple

import polars as pl

from bcsurvey.analyses.programs.meetings import disagreements
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.search.structures import (
    Member,
    TypeNode,
    TypeNodes,
    load_nodes,
    type_name,
)
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.alias import Aliasing, may_alias
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model
from bcsurvey.queries.folds import Tables

_TAG = ("base", "access", "tag_offset")
_BOTH_TAGS = (*_TAG, *(f"other_{name}" for name in _TAG))


class Punning(NamedTuple):
    loads: pl.DataFrame  # By module and global, with a store as `other_`, and `tag` as text.
    storers: pl.Series  # The modules that have any of the stores.


def find_punning(run_tables: Tables, conflicting: pl.LazyFrame | None) -> Punning | None:
    """Type nodes that are `conflicting` have a finding already."""
    accesses = _accesses_by_several_tags(run_tables)
    if accesses.is_empty():
        return None
    if conflicting is not None:
        bases = conflicting.select("module_id", base_id="type_id")
        accesses = accesses.lazy().join(bases, on=("module_id", "base_id"), how="anti").collect()
    claims = _with_fingerprints(run_tables, accesses)
    pairs = disagreements(run_tables, claims.lazy(), everyone=True)
    if pairs is None:
        return None
    pairs = pairs.filter(~pl.col("is_store"), "other_is_store")
    doubtful = pairs.remove(_plainly_alias()).unique(_BOTH_TAGS)
    if doubtful.is_empty():
        return None
    nodes = load_nodes(run_tables, pl.concat([doubtful["module_id"], doubtful["other_module_id"]]))
    answers = _separated(nodes, doubtful.select(_BOTH_TAGS))
    is_separated = pl.col("tag").is_not_null()
    # Storage that is reused has a store for each of its loads.
    has_no_store = is_separated.all().over("module_id", "key", "variant")
    punned = pairs.join(answers, on=_BOTH_TAGS, how="left", maintain_order="left").filter(
        is_separated, pl.col("is_plain") | has_no_store
    )
    if punned.is_empty():
        return None
    stores = claims.join(
        punned.select("key", variant="other_variant"), on=("key", "variant"), how="semi"
    )
    loads = punned.sort("assumed", maintain_order=True).unique(("module_id", "name"), keep="first")
    return Punning(loads, stores["module_id"].unique())


def _plainly_alias() -> pl.Expr:
    """Most tags of one place differ only in that one has lost its path."""
    base, access, offset, other_base, other_access, other_offset = map(pl.col, _BOTH_TAGS)
    is_bare = (base == access) | (other_base == other_access)
    return (access == other_access) & (is_bare | (base == other_base) & (offset == other_offset))


def _with_fingerprints(run_tables: Tables, accesses: pl.DataFrame) -> pl.DataFrame:
    is_needed = pl.col("module_id").is_in(accesses["module_id"].unique().implode())
    types = run_tables(spec.TYPES.name).filter(is_needed, ~pl.col("is_damaged"))
    claims = accesses.lazy()
    for end in ("base", "access"):
        named = types.select("module_id", **{f"{end}_id": "type_id", end: "fingerprint"})
        claims = claims.join(named, on=("module_id", f"{end}_id"))
    variant = pl.struct(*_TAG, "is_store").hash()
    return claims.with_columns(variant=variant, rank="is_store").collect(engine="streaming")


def _accesses_by_several_tags(run_tables: Tables) -> pl.DataFrame:
    """A first cut: places that are both stored and loaded, and not by one tag of one module."""
    counted = run_tables("modules").filter(pl.col("duplicate_of").is_null()).select("module_id")
    owner = pl.when("is_local").then("module_id")
    is_store = pl.col("is_store")
    # The optimiser splits a local struct or union into parts called `name.N`.
    is_part = pl.col("name").str.contains(r"\.\d+$") & pl.col("is_local")
    return (
        run_tables(spec.GLOBALS.name)
        .filter(pl.col("name") != "")
        .join(counted, on="module_id", how="semi")
        .with_columns(pl.col("is_plain") & ~is_part, key=pl.struct("name", owner, "offset").hash())
        .collect(engine="streaming")
        .filter(
            (is_store.any() & ~is_store.all()).over("key"),
            pl.struct("module_id", "base_id", "tag_offset").hash().n_unique().over("key") > 1,
        )
    )


def _separated(nodes: TypeNodes, tags: pl.DataFrame) -> pl.DataFrame:
    """The pairs of tags that cannot alias once their modules are linked, with their texts."""
    model, rows = _linked_model(nodes)
    aliasing, separated = Aliasing(model=model), []
    for pair in tags.iter_rows():
        is_sized = {nodes[access].format == "size-aware" for access in (pair[1], pair[4])}
        if len(is_sized) > 1:  # That is the conflict between formats.
            continue
        for base, access, offset in (pair[:3], pair[3:]):
            tag = model.tags.push()
            tag.base, tag.access, tag.offset = rows[base], rows[access], offset
            tag.format = Format.SIZE_AWARE if any(is_sized) else Format.STRUCT_PATH
        if not may_alias(aliasing, len(model.tags) - 2, len(model.tags) - 1):
            separated.append((*pair, _tag_text(nodes, *pair[:3]), _tag_text(nodes, *pair[3:])))
    schema = tags.schema | dict.fromkeys(("tag", "other_tag"), pl.String)
    return pl.DataFrame(separated, schema, orient="row")


def _linked_model(nodes: TypeNodes) -> tuple[Model, dict[int, int]]:
    """As much of a model as alias queries read, and the row of each fingerprint."""
    model, rows = Model(), dict[int, int]()
    for key in TopologicalSorter(
        {key: _referred(node) for key, node in nodes.items()}
    ).static_order():
        node, row = nodes[key], model.types.push()
        rows[key] = row.root = len(rows)
        members, parent, row.parent = node.members, node.parent, NONE
        if node.format != "size-aware" and (held := _referred(node)):
            members, parent = members or (Member(0, held[0], None, None),), held[0]
        if parent is not None:
            above = model.types[rows[parent]]
            row.parent, row.root, row.level = rows[parent], above.root, above.level + 1
        row.fields_begin = len(model.fields)
        for member in members:
            field = model.fields.push()
            field.offset, field.type = member.offset, rows[member.type]
        row.fields_end = len(model.fields)
    return model, rows


def _referred(node: TypeNode) -> list[int]:
    return [each.type for each in node.members] + ([] if node.parent is None else [node.parent])


def _tag_text(nodes: TypeNodes, base: int, access: int, offset: int) -> str:
    within = "" if base == access else f" at offset {offset} of {type_name(nodes[base].name)}"
    return type_name(nodes[access].name) + within
