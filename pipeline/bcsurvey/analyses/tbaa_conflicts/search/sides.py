"""The steps that every search for conflicts takes.

A *side* is the modules that have one node and were compiled alike. Queries pair the sides that
meet, and only those reach Python, so the work there does not grow with the number of modules.
"""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from bcsurvey.analyses.programs.meetings import disagreements
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import Cause, Dialect
from bcsurvey.analyses.tbaa_conflicts.search.structures import TypeNodes, load_nodes, structure_text
from bcsurvey.queries.folds import Tables
from bcsurvey.schema import Severity

# C23 renamed the type, and clang its node.
ONE_NAME_FOR_BOOL = pl.col("name").str.replace(r"^(p\d+ )?_Bool$", "${1}bool")

_IDENTITY = ("root_fingerprint", "fingerprint", "compiler", "pointer_tbaa")
_DECLARATION = ("declared", "member_names", "is_ambiguous")
_TRAITS = ("root", "name", "shape", "outline", "format", "is_at_top", "lacks_pointer_tbaa")
_PAIR = pl.Schema(
    dict.fromkeys(("module_id", "line", "other_module_id", "other_line"), pl.Int64)
    | dict.fromkeys(("side", "other_side"), pl.UInt64)
    | dict.fromkeys(("file", "other_file", "program"), pl.String)
    | {"type_id": pl.Int32, "assumed": pl.Boolean}
)
_VERDICT = pl.Schema(
    dict.fromkeys(("side", "other_side"), pl.UInt64)
    | dict.fromkeys(("fingerprint", "other_fingerprint", "root_fingerprint"), pl.Int64)
    | dict.fromkeys(("root", "name", "compiler", "other_compiler"), pl.String)
    | dict.fromkeys(("structure", "other_structure", "severity", "cause", "difference"), pl.String)
    | {"is_shown": pl.Boolean}
)


class Side(NamedTuple):
    fingerprint: int
    dialect: Dialect
    member_names: int | None
    is_ambiguous: bool | None  # Debug info has several structs that the node may stand for.
    declared: list[str | None] | None  # What its modules show each field to be.


class Verdict(NamedTuple):
    severity: Severity
    cause: Cause
    difference: str
    is_shown: bool = True  # If not, the builds may be alike, and the types unrelated.


Judge = Callable[[TypeNodes, Side, Side], Verdict | None]


class Conflicts(NamedTuple):
    """Kept apart, since there may be millions of pairs and a verdict has long texts."""

    pairs: pl.DataFrame  # A node of a module, a module that it meets, and their `verdict`.
    verdicts: pl.DataFrame  # One for each two sides.

    def joined(self) -> pl.LazyFrame:
        verdicts = self.verdicts.lazy().drop("side", "other_side")
        return self.pairs.lazy().join(verdicts, on="verdict")


class Candidates:
    """Some type `nodes` of a run. `sides` has a row for each side among them."""

    def __init__(self, run_tables: Tables, builds: pl.DataFrame, chosen: pl.LazyFrame) -> None:
        self._run_tables = run_tables
        roots = (
            run_tables(spec.TYPES.name)
            .filter(kind="root")
            .select("module_id", root_id="type_id", root="name", root_fingerprint="fingerprint")
        )
        dialects = builds.lazy().select(
            "module_id", "compiler", "pointer_tbaa", "lacks_pointer_tbaa"
        )
        nodes = (
            chosen.filter(~pl.col("is_damaged"))
            .join(roots, on=("module_id", "root_id"))
            .join(dialects, on="module_id")
            .with_columns(is_ambiguous=pl.col("member_names").is_null() & (pl.col("line") > 0))
            .with_columns(
                side=pl.struct(*_IDENTITY, *_DECLARATION).hash(),
                is_at_top=pl.col("parent_id").eq_missing(pl.col("root_id")),
            )
        )
        # Where there are too many variants to pair them all, those without pointer TBAA come first.
        rank = pl.col("lacks_pointer_tbaa").cast(pl.Int8)
        sides = nodes.group_by("side").agg(
            pl.first(*_IDENTITY, *_DECLARATION, *_TRAITS), pl.min("module_id")
        )
        nodes = nodes.select("module_id", "type_id", "file", "line", "side", rank=rank)
        self.nodes, self.sides = pl.collect_all([nodes, sides], engine="streaming")

    def claims(self, stances: pl.DataFrame) -> pl.DataFrame:
        """For each node of the sides that have a `key` and a `variant`, these."""
        return self.nodes.join(stances.filter(pl.col("variant").n_unique().over("key") > 1), "side")

    def pairs(self, claims: pl.DataFrame) -> pl.DataFrame:
        rows = disagreements(self._run_tables, claims.lazy(), everyone=True)
        return _PAIR.to_frame() if rows is None else rows.select(_PAIR.names())

    def judged(self, pairs: pl.DataFrame, judge: Judge, seed: int) -> Conflicts:
        """`seed` keeps apart the verdicts of different judges."""
        rivals = pairs.select("side", "other_side").unique()
        named = pl.concat([rivals["side"], rivals["other_side"]]).implode()
        chosen = self.sides.filter(pl.col("side").is_in(named))
        rows = self._verdicts(chosen, rivals, judge) if len(rivals) else []
        number = pl.struct("side", "other_side").hash(seed).alias("verdict")
        verdicts = pl.DataFrame(rows, _VERDICT, orient="row").with_columns(number)
        pairs = pairs.with_columns(number).drop("side", "other_side")
        return Conflicts(
            pairs.filter(pl.col("verdict").is_in(verdicts["verdict"].implode())), verdicts
        )

    def _verdicts(
        self, chosen: pl.DataFrame, rivals: pl.DataFrame, judge: Judge
    ) -> list[tuple[object, ...]]:
        nodes = load_nodes(self._run_tables, chosen["module_id"])
        sides, roots, structures = {}, {}, {}
        for row in self._with_fields(chosen).iter_rows(named=True):
            number, dialect = row["side"], Dialect(row["compiler"], row["pointer_tbaa"])
            shown = row["member_names"], row["is_ambiguous"], row["fields"]
            sides[number] = Side(row["fingerprint"], dialect, *shown)
            roots[number] = row["root_fingerprint"], row["root"] or "", row["name"] or ""
            structures[number] = structure_text(nodes, row["fingerprint"])
        return [
            (
                *(one, other, sides[one].fingerprint, sides[other].fingerprint, *roots[one]),
                *(sides[one].dialect.compiler, sides[other].dialect.compiler),
                *(structures[one], structures[other], *verdict),
            )
            for one, other in rivals.iter_rows()
            if (verdict := judge(nodes, sides[one], sides[other]))
        ]

    def _with_fields(self, sides: pl.DataFrame) -> pl.DataFrame:
        """One node can stand for unlike types of the source, so what a side shows is its own."""
        is_example = pl.col("module_id").is_in(sides["module_id"].unique().implode())
        types, fields = (
            self._run_tables(table.name).filter(is_example) for table in (spec.TYPES, spec.FIELDS)
        )
        declared = (
            fields.group_by("module_id", "type_id")
            .agg(fields=pl.col("declared").sort_by("position"))
            .join(types.select("module_id", "type_id", "fingerprint"), on=("module_id", "type_id"))
        )
        return sides.join(declared.collect(), on=("module_id", "fingerprint"), how="left")
