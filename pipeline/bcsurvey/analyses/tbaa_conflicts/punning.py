"""Globals that are stored through one tag, and loaded through another that cannot alias it."""

from graphlib import TopologicalSorter

import polars as pl

from bcsurvey.analyses.programs.meetings import disagreements
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.structures import Member, TypeNodes, load_nodes, type_name
from bcsurvey.kernels import NONE
from bcsurvey.models.tbaa.alias import Aliasing, may_alias
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.model import Model
from bcsurvey.queries.folds import Tables

_TAG = ("base", "access", "tag_offset")
_BOTH_TAGS = (*_TAG, *(f"other_{name}" for name in _TAG))
_Tag = tuple[int, int, int]


def find_punning(run_tables: Tables, conflicting: pl.LazyFrame | None) -> pl.DataFrame | None:
    """A row for each such load, with its store as `other_`, and the text of each `tag`.

    Types that are `conflicting` have a finding already.
    """
    accesses = _accesses_by_several_tags(run_tables)
    if accesses.is_empty():
        return None
    types = run_tables(spec.TYPES.name).filter(
        pl.col("module_id").is_in(accesses["module_id"].unique().implode()), ~pl.col("is_damaged")
    )
    claims = accesses.lazy()
    if conflicting is not None:
        claims = claims.join(
            conflicting,
            left_on=("module_id", "base_id"),
            right_on=("module_id", "type_id"),
            how="anti",
        )
    for end in ("base", "access"):
        named = types.select("module_id", **{f"{end}_id": "type_id", end: "fingerprint"})
        claims = claims.join(named, on=("module_id", f"{end}_id"))
    claims = claims.with_columns(variant=pl.struct(*_TAG, "is_store").hash(), rank="is_store")
    pairs = disagreements(run_tables, claims.collect(engine="streaming").lazy(), everyone=True)
    pairs = pairs.filter(~pl.col("is_store"), "other_is_store")
    # Most differ only in that one has lost its path.
    is_bare = (pl.col("base") == pl.col("access")) | (
        pl.col("other_base") == pl.col("other_access")
    )
    is_same = (pl.col("base") == pl.col("other_base")) & (
        pl.col("tag_offset") == pl.col("other_tag_offset")
    )
    doubtful = pairs.filter(~((pl.col("access") == pl.col("other_access")) & (is_bare | is_same)))
    if doubtful.is_empty():
        return None
    examples = doubtful.unique(_BOTH_TAGS)
    nodes = load_nodes(run_tables, pl.concat([examples["module_id"], examples["other_module_id"]]))
    answers = _separated(nodes, examples.select(_BOTH_TAGS))
    load = ("module_id", "key", "variant")
    # Storage that is reused has a store for each of its loads.
    is_punned = (
        pl.when("is_plain")
        .then(pl.col("tag").is_not_null())
        .otherwise(pl.col("tag").is_not_null().all().over(load))
    )
    return (
        pairs.join(answers, on=_BOTH_TAGS, how="left", maintain_order="left")
        .filter(is_punned)
        .sort("assumed", maintain_order=True)
        .unique(("module_id", "name"), keep="first", maintain_order=True)
    )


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
        for base, access, offset in (pair[:3], pair[3:]):
            tag = model.tags.push()
            tag.base, tag.access, tag.offset = rows[base], rows[access], offset
            is_sized = nodes[access].format == "size-aware"
            tag.format = Format.SIZE_AWARE if is_sized else Format.STRUCT_PATH
        if not may_alias(aliasing, len(model.tags) - 2, len(model.tags) - 1):
            separated.append((*pair, _tag_text(nodes, *pair[:3]), _tag_text(nodes, *pair[3:])))
    schema = tags.schema | dict.fromkeys(("tag", "other_tag"), pl.String)
    return pl.DataFrame(separated, schema, orient="row")


def _linked_model(nodes: TypeNodes) -> tuple[Model, dict[int, int]]:
    """As much of a model as alias queries read, and the row of each fingerprint."""
    model, rows = Model(), dict[int, int]()
    held = {
        key: {each.type for each in node.members} | {node.parent} - {None}
        for key, node in nodes.items()
    }
    for key in TopologicalSorter(held).static_order():
        node, row = nodes[key], model.types.push()
        rows[key] = row.root = len(rows)
        members, parent = node.members, node.parent
        if node.format != "size-aware" and (members or parent is not None):
            members = members or (Member(0, parent, None, None),)
            parent = members[0].type
        row.parent = NONE if parent is None else rows[parent]
        if parent is not None:
            row.root, row.level = model.types[row.parent].root, model.types[row.parent].level + 1
        row.fields_begin = len(model.fields)
        for member in members:
            field = model.fields.push()
            field.offset, field.type = member.offset, rows[member.type]
        row.fields_end = len(model.fields)
    return model, rows


def _tag_text(nodes: TypeNodes, base: int, access: int, offset: int) -> str:
    within = "" if base == access else f" at offset {offset} of {type_name(nodes[base].name)}"
    return type_name(nodes[access].name) + within
