"""Whether two C structs of one name are one type, where their builds are not seen to differ.

Without debug info, a struct that holds a `void *` looks just like one that holds an `int *` and
was built with `-fno-pointer-tbaa`. It is one type if the modules hand it to each other.
"""

import polars as pl

from bcsurvey.analyses.programs.spec import SYMBOLS
from bcsurvey.analyses.tbaa_conflicts import spec
from bcsurvey.analyses.tbaa_conflicts.search.sides import Conflicts
from bcsurvey.queries.folds import Tables

_NODE = ("module_id", "type_id")
_RIVALS = ("fingerprint", "other_fingerprint")
_REVERSED = {"fingerprint": "other_fingerprint", "other_fingerprint": "fingerprint"}


def with_proof(run_tables: Tables, conflicts: Conflicts) -> Conflicts:
    """Makes a doubtful conflict an error if the struct is passed, and a warning if it may be."""
    if conflicts.verdicts["is_shown"].all():
        return conflicts
    doubtful = conflicts.joined().filter(~pl.col("is_shown"))
    nodes = doubtful.select(*_NODE, *_RIVALS, "other_module_id").collect().lazy()
    functions = run_tables(spec.FUNCTIONS.name)
    by_parameter = functions.select("module_id", "name", type_id="parameter_type_ids")
    variables = run_tables(spec.GLOBALS.name).select("module_id", "name", type_id="base_id")
    by_pointer = functions.filter("returns_pointer").select("module_id", "name", type_id="type_ids")
    passed = _handed_over(
        run_tables, nodes, pl.concat([by_parameter.explode("type_id"), variables])
    )
    # Then those two modules were built differently, which explains their other structs too.
    ends = ("module_id", "other_module_id")
    unlike = nodes.join(passed.lazy(), on=_RIVALS).select(ends)
    proven = nodes.join(unlike, on=ends, how="semi").select(_RIVALS).collect()
    possible = _handed_over(run_tables, nodes, by_pointer.explode("type_id"))

    def among(rivals: pl.DataFrame) -> pl.Expr:
        both = pl.concat([rivals, rivals.rename(_REVERSED).select(_RIVALS)])
        return pl.struct(_RIVALS).is_in(both.to_struct().implode())

    is_shown = pl.col("is_shown") | among(proven)
    is_error = is_shown | (pl.col("severity") == "error")
    severity = pl.when(is_error).then(pl.lit("error")).when(among(possible)).then(pl.lit("warning"))
    verdicts = conflicts.verdicts.with_columns(is_shown, severity=severity.otherwise("severity"))
    return conflicts._replace(verdicts=verdicts)


def _handed_over(run_tables: Tables, nodes: pl.LazyFrame, reached: pl.LazyFrame) -> pl.DataFrame:
    """The rivals of which one is `reached` through a symbol that a holder of the other needs."""
    offered = reached.join(nodes, on=_NODE).select("name", *_RIVALS).unique()
    needs = run_tables(SYMBOLS.name).filter(~pl.col("defined")).select("module_id", "name")
    holders = nodes.select("module_id", other_fingerprint="fingerprint").unique()
    return (
        needs.join(offered, on="name")
        .join(holders, on=("module_id", "other_fingerprint"), how="semi")
        .select(_RIVALS)
        .unique()
        .collect(engine="streaming")
    )
