"""Conflicts between type nodes that have one root and name, and different structures."""

import re
from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import Cause, Dialect
from bcsurvey.analyses.tbaa_conflicts.search.comparison import Comparer, Difference
from bcsurvey.analyses.tbaa_conflicts.search.proof import with_proof
from bcsurvey.analyses.tbaa_conflicts.search.sides import (
    ONE_NAME_FOR_BOOL,
    Candidates,
    Conflicts,
    Side,
    Verdict,
)
from bcsurvey.analyses.tbaa_conflicts.search.structures import TypeNode, TypeNodes
from bcsurvey.queries.folds import Tables

# In a mangled name: an unnamed namespace or type, or a class local to `main` or a static function.
_INTERNAL = re.compile(r"_ZTS.*(_GLOBAL__N|\$_\d|Z4main|ZL\d)")

# A difference in format shows in every type. It is reported once, for those just below the root,
# and the other types are compared within their format.
_IS_BELOW_TOP = ~pl.col("is_at_top")
_SUBJECT = (
    pl.col("root_fingerprint"),
    ONE_NAME_FOR_BOOL,
    pl.when(_IS_BELOW_TOP).then(pl.col("format") == "size-aware").alias("is_sized"),
)


def namesake_conflicts(run_tables: Tables, builds: pl.DataFrame) -> Iterator[Conflicts]:
    """A side is paired with only a few others, so likely rivals get a key to themselves.

    Then no crowd of unrelated structs hides a conflict, or makes the search quadratic.
    """
    types = run_tables(spec.TYPES.name).filter(pl.col("kind") != "root")
    names = _contested_names(types, builds)
    if names.is_empty():
        return
    candidates = Candidates(run_tables, builds, types.filter(pl.col("name").is_in(names.implode())))
    sides = candidates.sides
    has_early_clang = any(
        Dialect(name, None).lacks_bases_and_enums for name in sides["compiler"].unique()
    )
    likenesses = ["shape", "outline"] if has_early_clang else ["shape"]
    pairs = pl.concat(
        candidates.pairs(candidates.claims(_by_likeness(sides, each))) for each in likenesses
    )
    made = with_proof(run_tables, candidates.judged(pairs, _Judge().by_compiler, seed=0))
    yield made

    stances = sides.filter(pl.col("name") != "").select(
        "side", key=pl.struct(_SUBJECT).hash(), variant="fingerprint"
    )
    is_settled = made.pairs.select("module_id", "type_id").unique()
    if len(is_settled):  # Their keys need no second look, unless a third struct has the name.
        crowded = sides.filter(pl.col("shape").n_unique().over(_SUBJECT) > 1)["side"]
        unsettled = sides.join(made.verdicts, on="side", how="anti")["side"]
        is_open = pl.col("side").is_in(pl.concat([crowded, unsettled]).implode())
        stances = stances.filter(is_open.any().over("key"))
    others = (
        candidates.pairs(candidates.claims(stances))
        .filter(pl.col("module_id") != pl.col("other_module_id"))  # Its compiler knew them for two.
        .join(is_settled, on=("module_id", "type_id"), how="anti")
        .sort("assumed", maintain_order=True)
        .unique(("module_id", "type_id"), keep="first")
    )
    yield candidates.judged(others, _Judge().by_definition, seed=1)


def _contested_names(types: pl.LazyFrame, builds: pl.DataFrame) -> pl.Series:
    """A cheap first cut, after which most runs have little or nothing left."""
    # Unnamed structs are told apart by layout alone, which needs two kinds of build to suspect.
    kinds = builds.select("compiler", "lacks_pointer_tbaa").n_unique()
    named = types if kinds > 1 else types.filter(pl.col("name") != "")
    distinct = named.select("name", "fingerprint").unique().drop_nulls().collect(engine="streaming")
    return distinct.filter(pl.len().over(ONE_NAME_FOR_BOOL) > 1)["name"].unique()


def _by_likeness(sides: pl.DataFrame, likeness: str) -> pl.DataFrame:
    alike = pl.struct(*_SUBJECT, pl.when(_IS_BELOW_TOP).then(likeness)).hash()
    is_told_by_members = pl.col("member_names").is_not_null().all().over("alike")
    is_in_c = ~pl.col("name").str.starts_with("_ZTS")
    key = pl.struct("alike", pl.when(is_told_by_members & is_in_c).then("member_names")).hash()
    return (
        sides.with_columns(alike=alike)
        .with_columns(key=key)
        .filter(pl.col("fingerprint").n_unique().over("key") > 1)
        .select("side", "key", variant="side")
    )


class _Judge:
    """For one set of nodes."""

    def __init__(self) -> None:
        self._comparers: dict[tuple[Dialect, Dialect], Comparer] = {}

    def by_compiler(self, nodes: TypeNodes, side: Side, other: Side) -> Verdict | None:
        name = nodes[side.fingerprint].name
        if side.fingerprint == other.fingerprint or _INTERNAL.match(name):
            return None
        cause, text = self._compare(nodes, side, other)
        if cause == Cause.DIFFERENT_DEFINITIONS:
            return None
        is_shown = side.dialect.lacks_pointer_tbaa or other.dialect.lacks_pointer_tbaa
        if name.startswith("_ZTS"):  # In C++, a name with linkage is one type in every module.
            return Verdict("error", cause, text, is_shown or cause != Cause.POINTER_TBAA)
        if side.member_names and other.member_names and side.member_names != other.member_names:
            return None
        is_ambiguous = name and (side.is_ambiguous or other.is_ambiguous)
        if cause == Cause.POINTER_TBAA and (is_ambiguous or not is_shown):
            return Verdict("note", cause, text, is_shown=False) if name else None
        return Verdict("error", cause, text)

    def by_definition(self, nodes: TypeNodes, side: Side, other: Side) -> Verdict:
        name = nodes[side.fingerprint].name
        is_global = name.startswith("_ZTS") and not _INTERNAL.match(name)
        text = self._compare(nodes, side, other).text
        return Verdict("warning" if is_global else "note", Cause.DIFFERENT_DEFINITIONS, text)

    def _compare(self, nodes: TypeNodes, side: Side, other: Side) -> Difference:
        dialects = side.dialect, other.dialect
        comparer = self._comparers.setdefault(dialects, Comparer(nodes, dialects))
        return comparer.compare(_as_declared(nodes, side), _as_declared(nodes, other))


def _as_declared(nodes: TypeNodes, side: Side) -> TypeNode:
    node = nodes[side.fingerprint]
    if side.declared in (None, [member.declared for member in node.members]):
        return node
    fields = zip(node.members, side.declared or (), strict=True)
    return node._replace(members=tuple(member._replace(declared=how) for member, how in fields))
