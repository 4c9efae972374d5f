"""Inline functions with two definitions. Bodies from one source differ, so each test is narrow."""

import polars as pl

from bcsurvey.analyses.linking import spec
from bcsurvey.analyses.linking.checks.faults import SUBJECT, Corpus, faults, no_faults, with_both

# The standard library's bodies follow `-std` and its hardening macros, by design.
_LIBRARY = r"^_ZZ?N?[KRO]*(S[tabsiod]|9__gnu_cxx)|@std@@"
_BODY = ("outline_hash", "constants_hash")


def two_bodies(corpus: Corpus) -> pl.DataFrame:
    bodies = corpus.table(spec.INLINE_FUNCTIONS.name)
    compilers = corpus.table("modules").select("module_id", build=pl.col("compiler").hash())
    tests = {
        "has two bodies, from two places": bodies.drop_nulls("place_hash").with_columns(
            key="name_hash", variant="place_hash"
        ),
        "has two bodies, which differ in a constant": bodies.with_columns(
            key=pl.col("name_hash") ^ pl.col("outline_hash"), variant="constants_hash"
        ),
        "has two bodies before any optimisation": bodies.filter("optnone")
        .join(compilers, on="module_id")
        .with_columns(
            key=pl.col("name_hash") ^ pl.col("build").reinterpret(signed=True),
            variant="outline_hash",
        )
        .drop("build"),
    }
    found = [
        rows.with_columns(difference=pl.lit(difference))
        for difference, claims in tests.items()
        if not (rows := corpus.disputes(claims)).is_empty()
    ]
    if not found:
        return no_faults()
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
    return faults(
        rows,
        code=pl.lit(spec.ODR_VIOLATION.code),
        severity=pl.when(is_alike).then(pl.lit("note")).otherwise(pl.lit("warning")),
        subject=SUBJECT,
        difference=pl.col("difference") + remark,
        functions=pl.concat_list("symbol"),
    )
