"""Symbols that one module uses otherwise than another defines them."""

import polars as pl

from bcsurvey.analyses.linking import spec
from bcsurvey.analyses.linking.checks.abi import Side, Target, Verdict, compare
from bcsurvey.analyses.linking.checks.faults import (
    NO_FAULTS,
    SHORT_SUBJECT,
    SUBJECT,
    Corpus,
    each,
    faults,
    judged,
)
from bcsurvey.models.layout.data_layout import parse_data_layout
from bcsurvey.text.names import short_path

_RANKS = {"defined": 3, "defined weakly": 2, "declared": 1}
_VTABLES = r"^_ZT[VTC]|^\?\?_[78]"
_MISMATCH_CASE = [
    *("role", "signature", "compiler", "other_role", "other_signature", "other_compiler"),
    "data_layout",
]


def type_mismatches(corpus: Corpus) -> pl.DataFrame:
    """A vtable with two sizes is among them, under the code of the one-definition rule."""
    rows = corpus.disputes(
        corpus.table(spec.SIGNATURES.name).with_columns(
            key="name_hash",
            variant="signature_hash",
            rank=pl.col("role").replace_strict(_RANKS, default=0, return_dtype=pl.Int8),
        )
    )
    if rows is None:
        return NO_FAULTS
    layouts = corpus.table(spec.SETTINGS.name).filter(kind="data layout")
    rows = rows.join(
        layouts.select("module_id", data_layout="value").collect(), on="module_id", how="left"
    ).with_columns(pl.col("compiler", "other_compiler").fill_null(""))
    if (rows := judged(rows, _MISMATCH_CASE, _judge)).is_empty():
        return NO_FAULTS
    rows = corpus.with_symbols(rows)
    # Rust names its personality routine with any type.
    is_idle = (pl.col("role") == "named") & pl.col("symbol").str.contains("personality")
    is_vtable = pl.col("symbol").str.contains(_VTABLES)
    there = each(pl.coalesce("other_file", "other_source_filename", "other_path"), short_path)
    verb = (
        pl.when(pl.col("role").str.starts_with("defined"))
        .then(pl.lit("define"))
        .otherwise(pl.lit("declare"))
    )
    return faults(
        rows.remove(is_idle).with_columns(subject=SUBJECT),
        code=pl.when(is_vtable)
        .then(pl.lit(spec.ODR_VIOLATION.code))
        .otherwise(pl.lit(spec.TYPE_MISMATCH.code)),
        cause=pl.format("`{}` has two types", SHORT_SUBJECT),
        cure=pl.format("{} `{}` as {} does", verb, SHORT_SUBJECT, there),
        functions="users",
    )


def _judge(
    role: str,
    signature: str,
    compiler: str,
    other_role: str,
    other_signature: str,
    other_compiler: str,
    layout: str | None,
) -> Verdict | None:
    own, leader = Side(role, signature), Side(other_role, other_signature)
    is_mixed = compiler != other_compiler or "rustc" in compiler
    target = Target(
        pointer=f"i{8 * parse_data_layout(layout or '').pointer_size}",
        is_mixed=is_mixed,
        is_foreign=is_mixed and not ("clang" in compiler and "clang" in other_compiler),
    )
    found = compare(own, leader, target)
    return found and (found[0], f"is {own.shown} here, and {leader.shown} there: {found[1]}")


def calls_without_locations(corpus: Corpus) -> pl.DataFrame:
    signatures = corpus.table(spec.SIGNATURES.name)
    callees = signatures.filter("lacks_location").select("name_hash").collect()
    if callees.is_empty():
        return NO_FAULTS
    # The verifier looks only at calls whose type is the callee's.
    claims = signatures.filter(
        pl.col("name_hash").is_in(callees.to_series().unique().implode()),
        pl.col("has_subprogram") | pl.col("lacks_location"),
    ).with_columns(
        key="name_hash", variant=pl.col("has_subprogram").cast(pl.Int8), rank="has_subprogram"
    )
    rows = corpus.disputes(claims)
    if rows is None:
        return NO_FAULTS
    function_type = pl.col("signature", "other_signature").str.replace_all(
        r" (signext|zeroext|inreg)", ""
    )
    rows = rows.with_columns(function_type).filter(pl.col("signature") == pl.col("other_signature"))
    return faults(
        corpus.with_symbols(rows),
        code=pl.lit(spec.CALL_WITHOUT_LOCATION.code),
        severity=pl.lit("error"),
        subject=SUBJECT,
        cause=pl.lit("A call without a location reaches a function that has debug info"),
        difference=pl.lit("is called without a location here, and has debug info there"),
        cure=pl.lit("give each call a location, or strip the debug info with `opt --strip-debug`"),
        functions="users",
    )
