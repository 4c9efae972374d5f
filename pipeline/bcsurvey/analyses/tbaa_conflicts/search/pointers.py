"""Builds with and without pointer TBAA conflict even where they share no struct.

One reaches a member as `any pointer` by its struct. The other is given the member's address, and
reaches it as `p1 int`, which that struct does not hold.
"""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.dialects import Cause
from bcsurvey.analyses.tbaa_conflicts.search.sides import Candidates, Conflicts, Side, Verdict
from bcsurvey.analyses.tbaa_conflicts.search.structures import TypeNodes, type_name
from bcsurvey.queries.folds import Tables


def pointer_conflicts(run_tables: Tables, builds: pl.DataFrame) -> Iterator[Conflicts]:
    lacks = pl.col("lacks_pointer_tbaa")
    example = pl.when(lacks).then("untyped_id").otherwise("typed_id").alias("type_id")
    examples = builds.with_columns(example).drop_nulls("type_id")
    if examples["lacks_pointer_tbaa"].n_unique() < 2:
        return
    chosen = run_tables(spec.TYPES.name).join(
        examples.lazy(), on=("module_id", "type_id"), how="semi"
    )
    candidates = Candidates(run_tables, builds, chosen)
    is_pointer = pl.col("name").str.contains(r"^(any )?p\d+ ")
    stances = candidates.sides.filter(is_pointer != lacks).select(
        "side", key="root_fingerprint", variant=lacks.cast(pl.Int64)
    )
    yield candidates.judged(candidates.pairs(candidates.claims(stances)), _judge, seed=2)


def _judge(nodes: TypeNodes, side: Side, other: Side) -> Verdict:
    struct, pointer = (side, other) if side.dialect.lacks_pointer_tbaa else (other, side)
    text = (
        f"a member of {type_name(nodes[struct.fingerprint].name)} is accessed as any pointer, and"
        f" cannot alias an access as {type_name(nodes[pointer.fingerprint].name)}"
    )
    return Verdict("warning", Cause.POINTER_TBAA, text)
