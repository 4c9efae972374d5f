"""Link conflicts: one root and name with different structures in one link group.

Queries narrow the run to the distinct nodes that conflict. Only those reach Python, so the work
there does not grow with the number of modules that share them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.analyses.tbaa import spec
from bcsurvey.analyses.tbaa_conflicts.link_groups import link_groups
from bcsurvey.analyses.tbaa_conflicts.rivals import Side, judge
from bcsurvey.models.tbaa.structures import Dialect, Member, Node
from bcsurvey.settings import Settings

RunTables = Callable[[str], pl.LazyFrame]

_NODE = ("module_id", "type_id")
# A difference in format shows in every type. It is reported once, for those just below the root,
# and the other types are compared within their `family` of formats.
_SUBJECT = ("link_group", "root_fingerprint", "name", "family")
_SIDE = (*_SUBJECT, "fingerprint", "compiler", "pointer_tbaa", "declared")
# C23 renamed the type, and clang its node.
_ONE_NAME_FOR_BOOL = pl.col("name").str.replace(r"^(p\d+ )?_Bool$", "${1}bool")
# Unnamed structs are told apart by layout alone, which needs two kinds of build to suspect.
_BUILD = pl.struct("compiler", pl.col("pointer_tbaa").fill_null(True))
_VERDICT = {
    "side": pl.Int64,
    **dict.fromkeys(("severity", "cause", "structure"), pl.String),
    "other_fingerprint": pl.Int64,
    **dict.fromkeys(("other_structure", "difference", "subject", "message"), pl.String),
}


def conclude(run_tables: RunTables, config: Settings) -> Iterator[tuple[str, pl.LazyFrame]]:
    conflicts = find_conflicts(run_tables, config.of(spec.TbaaSettings).link_groups)
    if conflicts is None:
        return
    yield spec.CONFLICTS.name, conflicts.select(spec.CONFLICTS.schema.names)
    findings = (
        conflicts.sort("severity", "message")  # Of a module's nodes of one name, an error first.
        .unique(("module_id", "subject"), keep="first")
        .with_columns(
            code=pl.lit(spec.LINK_CONFLICT.code),
            file=pl.lit(None, pl.String),
            line=pl.lit(None, pl.Int64),
        )
    )
    yield FINDINGS.name, findings.select(FINDINGS.schema.names)


def find_conflicts(
    run_tables: RunTables, patterns: Mapping[str, Sequence[str]]
) -> pl.LazyFrame | None:
    """The rows of `tbaa_conflicts`, with their findings. None if there are none."""
    types = run_tables(spec.TYPES.name).with_columns(_ONE_NAME_FOR_BOOL)
    names = _names_with_several_nodes(types)
    if names.is_empty():
        return None
    modules = _tagged_modules(run_tables, patterns)
    if names["name"].to_list() == [""] and modules.select(_BUILD.n_unique()).item() < 2:
        return None
    fields = run_tables(spec.FIELDS.name)
    sides = _sides(_uses(types, fields, names, modules), modules)
    if sides.is_empty():
        return None
    holders = modules.join(sides, left_on="key", right_on="example", how="semi")
    nodes = _load_nodes(run_tables, holders.select("module_id"))
    subjects = defaultdict(list)
    for row in sides.iter_rows(named=True):
        dialect = Dialect(row["compiler"], row["pointer_tbaa"])
        subjects[tuple(row[key] for key in _SUBJECT)].append(
            Side(
                row["side"],
                row["fingerprint"],
                dialect,
                row["modules"],
                row["example"],
                row["declared"],
            )
        )
    verdicts = [
        verdict
        for (group, root, *_), rivals in subjects.items()
        for verdict in judge(nodes, rivals, group, nodes[root].name)
    ]
    if not verdicts:
        return None
    judged = sides.join(pl.DataFrame(verdicts, _VERDICT, orient="row"), on="side")
    uses = _uses(types, fields, judged.select("name").unique(), modules)
    return uses.drop("root").join(judged.lazy(), on=_SIDE, nulls_equal=True)


def _names_with_several_nodes(types: pl.LazyFrame) -> pl.DataFrame:
    """A cheap first cut, after which most runs have little or nothing left."""
    distinct = types.filter(pl.col("kind") != "root").select("name", "fingerprint").unique()
    return distinct.group_by("name").len().filter(pl.col("len") > 1).drop_nulls().collect()


def _tagged_modules(run_tables: RunTables, patterns: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    summaries = run_tables(spec.SUMMARY.name).filter(
        pl.col("tagged_instructions") + pl.col("copies") > 0
    )
    modules = run_tables("modules").select(
        *("module_id", "source", "key", "triple", "package"),
        compiler=pl.coalesce("compiler", "producer", pl.lit("an unknown compiler")),
    )
    tagged = modules.join(summaries.select("module_id", "pointer_tbaa"), on="module_id")
    return link_groups(tagged.collect(), patterns)


def _uses(
    types: pl.LazyFrame, fields: pl.LazyFrame, names: pl.DataFrame, modules: pl.DataFrame
) -> pl.LazyFrame:
    """A row for each module, link group and node with one of the names."""
    roots = types.filter(pl.col("kind") == "root").select(
        "module_id", root_id="type_id", root="name", root_fingerprint="fingerprint"
    )
    is_at_top = pl.col("parent_id").eq_missing(pl.col("root_id"))
    family = pl.when(~is_at_top).then(pl.col("format") == "size-aware")
    named = types.filter(pl.col("kind") != "root").join(names.lazy(), on="name", how="semi")
    return (
        named.select(*_NODE, "root_id", "name", "fingerprint", family=family)
        .join(_declared(fields, named), on=_NODE, how="left")
        .join(roots, on=("module_id", "root_id"))
        .join(
            modules.lazy().select("module_id", "link_group", "compiler", "pointer_tbaa"),
            on="module_id",
        )
    )


def _declared(fields: pl.LazyFrame, types: pl.LazyFrame) -> pl.LazyFrame:
    """One node can stand for unlike types of the source, so what one module shows is its own."""
    return (
        fields.join(types, on=_NODE, how="semi")
        .group_by(_NODE)
        .agg(pl.col("declared").fill_null("").sort_by("position").str.join(" "))
    )


def _sides(uses: pl.LazyFrame, modules: pl.DataFrame) -> pl.DataFrame:
    """The modules that agree on a contested name, and were compiled alike, as one row."""
    keys = modules.lazy().select("module_id", "key").unique()
    sides = (
        uses.join(keys, on="module_id")
        .group_by(_SIDE)
        .agg(pl.col("root").first(), modules=pl.len(), example=pl.col("key").min())
        .collect()
    )
    return (
        sides.filter(pl.col("fingerprint").n_unique().over(_SUBJECT) > 1)
        .filter((pl.col("name") != "") | (_BUILD.n_unique().over(_SUBJECT) > 1))
        .sort(-pl.col("modules").cast(pl.Int64), "example", *_SIDE)
        .with_columns(side=pl.int_range(pl.len()))
    )


def _load_nodes(run_tables: RunTables, holders: pl.DataFrame) -> dict[int, Node]:
    """The distinct nodes of some modules. A field is declared as all that know of it agree."""
    types, fields = (
        run_tables(table.name)
        .join(holders.lazy(), on="module_id", how="semi")
        .with_columns(size=pl.when(pl.col("size_source") == "stated").then("size"))
        for table in (spec.TYPES, spec.FIELDS)
    )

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
        types.join(members, on="fingerprint", how="left")
        .join(fingerprints("parent_id", "parent"), on=("module_id", "parent_id"), how="left")
        .sort("kind")
        .unique("fingerprint", keep="last")
        .select("fingerprint", pl.col("name").fill_null(""), "format", "size", "parent", "members")
    )
    return {
        fingerprint: Node._make([*head, tuple(Member(**member) for member in own or ())])
        for fingerprint, *head, own in nodes.collect().iter_rows()
    }
