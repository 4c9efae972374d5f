"""Type nodes as plain values, for comparing the few that conflict."""

from typing import NamedTuple

import polars as pl

from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.queries.folds import Tables

_MOST_FIELDS_SHOWN = 12


class Member(NamedTuple):
    offset: int
    type: int  # A fingerprint.
    size: int | None  # If the format states it.
    declared: str | None


class TypeNode(NamedTuple):
    name: str
    format: str | None
    size: int | None  # If the format states it.
    parent: int | None
    members: tuple[Member, ...]


TypeNodes = dict[int, TypeNode]
"""By fingerprint. With each node come all that it refers to, and they form no cycle."""


def load_nodes(run_tables: Tables, module_ids: pl.Series) -> TypeNodes:
    """The distinct nodes of some modules. A field is declared as all that know of it agree."""
    types, fields = (
        run_tables(table.name)
        .filter(pl.col("module_id").is_in(module_ids.unique().implode()))
        .with_columns(size=pl.when(pl.col("size_source") == "stated").then("size"))
        .collect(engine="streaming")
        .lazy()
        for table in (spec.TYPES, spec.FIELDS)
    )
    types = types.filter(~pl.col("is_damaged"))

    def fingerprints(column: str, alias: str) -> pl.LazyFrame:
        return types.select("module_id", pl.col("type_id").alias(column), **{alias: "fingerprint"})

    members = (
        fields.join(fingerprints("field_type_id", "type"), on=("module_id", "field_type_id"))
        .join(fingerprints("type_id", "fingerprint"), on=("module_id", "type_id"))
        .group_by("fingerprint", "position")
        .agg(
            pl.first("offset", "type", "size"),
            declared=pl.when(pl.min("declared") == pl.max("declared")).then(pl.min("declared")),
        )
        .group_by("fingerprint")
        .agg(members=pl.struct(Member._fields).sort_by("position"))
    )
    nodes = (
        types.join(fingerprints("parent_id", "parent"), on=("module_id", "parent_id"), how="left")
        .sort("kind")
        .unique("fingerprint", keep="last")
        .join(members, on="fingerprint", how="left")
        .select("fingerprint", pl.col("name").fill_null(""), "format", "size", "parent", "members")
    )
    return {
        fingerprint: TypeNode._make([*head, tuple(Member(**member) for member in own or ())])
        for fingerprint, *head, own in nodes.collect().iter_rows()
    }


def structure_text(nodes: TypeNodes, fingerprint: int) -> str:
    """For example `bag { 0: any pointer, 8: int }`, or `int under omnipotent char`."""
    node = nodes[fingerprint]
    if node.members:
        fields = [f"{member.offset}: {member_text(nodes, member)}" for member in node.members]
        if len(fields) > _MOST_FIELDS_SHOWN:
            fields[_MOST_FIELDS_SHOWN:] = [f"and {len(fields) - _MOST_FIELDS_SHOWN} more"]
        return f"{_sized(node.name, node.size)} {{ {', '.join(fields)} }}"
    under = " {}" if node.parent is None else f" under {nodes[node.parent].name}"
    return _sized(node.name, node.size) + under


def member_text(nodes: TypeNodes, member: Member) -> str:
    return _sized(nodes[member.type].name, member.size)


def type_name(name: str) -> str:
    return name or "(unnamed)"


def _sized(name: str, size: int | None) -> str:
    return type_name(name) + ("" if size is None else f" ({size} B)")
