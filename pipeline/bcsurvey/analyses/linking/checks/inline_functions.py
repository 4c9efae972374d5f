"""Inline functions and vtables with two contents. One source can give two, so tests are narrow."""

import polars as pl

from bcsurvey.analyses.linking import spec
from bcsurvey.analyses.linking.checks.faults import NO_FAULTS, SUBJECT, Corpus, faults, with_both

# The standard library's bodies follow `-std` and its hardening macros, by design.
_LIBRARY = r"^_Z(Z|TV)?N?[KRO]*(S[tabsiod]|9__gnu_cxx)|@std@@"
_BODY = ("outline_hash", "constants_hash")


def two_bodies(corpus: Corpus) -> pl.DataFrame:
    if not corpus.has(spec.INLINE_FUNCTIONS.name):
        return NO_FAULTS
    compilers = corpus.modules.select("module_id", build=pl.col("compiler").hash())
    build = pl.col("build").reinterpret(signed=True)
    bodies = corpus.table(spec.INLINE_FUNCTIONS.name).join(compilers.lazy(), on="module_id")
    # Two optimisers may order the same branches differently, and their constants with them.
    optimiser = pl.when(pl.col("has_branches") & ~pl.col("optnone")).then(build).otherwise(0)
    tests = {
        "has two bodies, from two places": bodies.drop_nulls("place_hash").with_columns(
            key="name_hash", variant="place_hash"
        ),
        "has two bodies, which differ in a constant": bodies.with_columns(
            key=pl.col("name_hash") ^ pl.col("outline_hash") ^ optimiser, variant="constants_hash"
        ),
        "has two bodies before any optimisation": bodies.filter("optnone").with_columns(
            key=pl.col("name_hash") ^ build, variant="outline_hash"
        ),
    }
    found = [
        rows.with_columns(difference=pl.lit(difference))
        for difference, claims in tests.items()
        if (rows := corpus.disputes(claims)) is not None
    ]
    if not found:
        return NO_FAULTS
    rows = pl.concat(found).unique(("module_id", "name_hash"), keep="first", maintain_order=True)
    rows = corpus.with_symbols(rows).remove(pl.col("symbol").str.contains(_LIBRARY))
    places = (
        corpus.table(spec.SIGNATURES.name)
        .filter(pl.col("name_hash").is_in(rows["name_hash"].unique().implode()))
        .select("module_id", "name_hash", "file", "line")
    )
    rows = with_both(rows, places.collect(), "module_id", "name_hash")
    is_alike = pl.all_horizontal(pl.col(name) == pl.col(f"other_{name}") for name in _BODY)
    is_unplaced = pl.col("file").is_null() | pl.col("other_file").is_null()
    remark = (
        pl.when(is_alike)
        .then(pl.lit(", which look alike"))
        .when(is_unplaced)
        .then(pl.lit(" (weaker evidence, from the code alone: build with -g)"))
        .otherwise(pl.lit(""))
    )
    is_vtable = pl.col("symbol").str.starts_with("_ZTV")
    return faults(
        rows,
        code=pl.lit(spec.ODR_VIOLATION.code),
        severity=pl.when(is_alike).then(pl.lit("note")).otherwise(pl.lit("warning")),
        subject=SUBJECT,
        difference=pl.when(is_vtable)
        .then(pl.lit("has two definitions, with different virtual functions in one slot"))
        .otherwise(pl.col("difference") + remark),
        functions=pl.when(~is_vtable).then(pl.concat_list("symbol")),
    )
