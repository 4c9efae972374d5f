"""How TBAA is used, and whether it is valid."""

import polars as pl

from bcsurvey.analyses.tbaa.spec import INVALID_COPY
from bcsurvey.analyses.tbaa_conflicts.spec import LINK_CONFLICT, PUNNED_GLOBAL, SHARED_ROOT
from bcsurvey.queries.columns import COMPILER
from bcsurvey.queries.findings import CAUSES
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.queries.summary import (
    EXACT,
    Fact,
    Headline,
    Metric,
    Share,
    Summary,
    Tone,
    Trait,
    sums_of,
)
from bcsurvey.queries.view import View
from bcsurvey.schema import FindingCode
from bcsurvey.text.quantities import counted, quantity, tally

ACCESSES = ("accesses", "tagged_accesses", "char_accesses", "scalar_accesses", "path_accesses")
_SIZES = ("sizes_known", "sizes_inferred", "sizes_guessed")


def _use(tables: Tables) -> pl.LazyFrame:
    return tables("tbaa").with_columns(
        invalid_modules=(pl.col("invalid_tags") > 0).cast(pl.Int64),
        over_budget=(~pl.col("exact")).cast(pl.Int64),
    )


def _conflicts(tables: Tables) -> pl.LazyFrame:
    modules = tables("modules").select("module_id", "compiler", "producer", example="source")
    rows = tables("tbaa_conflicts").join(modules, on="module_id")
    return rows.with_columns(written_by=pl.coalesce(COMPILER, "producer"))


USE = Fold(
    "tbaa",
    _use,
    ("format",),
    (*ACCESSES, "invalid_modules", "pairs", "separated_pairs", "over_budget"),
    is_disjoint=True,
)
CONFLICTS = Fold(
    "tbaa_conflicts",
    _conflicts,
    ("severity", "cause", "link_group", "root", "name", "structure", "written_by"),
    examples=("difference", "example"),
)
PLANS = Fold(
    "tbaa_plans",
    lambda tables: tables("tbaa_plans"),
    ("to", "advice", "reason"),
    ("type_nodes", "tags", "operands", "operands_added", "operands_dropped", *_SIZES),
    is_disjoint=True,
)
ARRAYS = Fold(
    "tbaa_array_holders",
    lambda tables: tables("tbaa_types").filter(pl.col("array_fields") > 0),
    ("name", "fingerprint"),
    ("accesses",),
    ("array_fields",),
)


def headline(view: View) -> Headline:
    formats = view.fold(USE).sort(-pl.col("modules"), "format").collect()
    figures = formats.select(pl.sum("accesses", "tagged_accesses", "invalid_modules"))
    total = figures.row(0, named=True)
    is_known = view.has_every_finding
    subjects = view.fold(CAUSES).group_by("code", "severity").len().collect()

    def count(severity: str, *kinds: FindingCode) -> int:
        is_chosen = pl.col("code").is_in([kind.code for kind in kinds])
        return int(subjects.filter(is_chosen, severity=severity)["len"].sum())

    total["unsafe_types"] = count("error", LINK_CONFLICT) if is_known else None
    errors = []
    if total["unsafe_types"]:
        errors.append(f"unsafe to link: {counted(total['unsafe_types'], 'type')} in conflict")
    if total["invalid_modules"]:
        errors.append(f"invalid in {counted(total['invalid_modules'], 'module')}")
    if count("error", INVALID_COPY):
        errors.append("a `!tbaa.struct` is malformed")
    doubts = count("warning", LINK_CONFLICT, SHARED_ROOT, PUNNED_GLOBAL)
    dangers = errors + [f"may miscompile: {counted(doubts, 'warning')}"] * bool(doubts)
    tone: Tone = "error" if errors else "warning" if doubts else "good" if is_known else "plain"
    if dangers or (formats["format"] != "none").fill_null(True).any():
        share = total["tagged_accesses"] / (total["accesses"] or 1)
        value = f"{quantity(share, 'share')} of {total['accesses']:,} accesses are tagged"
        safety = ["valid, and no conflict that a compiler made"] * (tone == "good")
        if dangers:
            value, *safety = dangers[0][0].upper() + dangers[0][1:], *dangers[1:], value
        detail = "; ".join([*safety, "formats: " + tally(formats["format", "modules"].rows())])
        fact = Fact("TBAA", value, detail, tone)
    else:
        fact = Fact(
            "TBAA",
            "No module has any",
            "clang writes it from -O1 on, unless given -fno-strict-aliasing; rustc never does",
        )
    return Headline([fact], {f"tbaa_{name}": value for name, value in total.items()})


SUMMARY = Summary(
    "fault",
    headline,
    rollups=(CONFLICTS, ARRAYS),
    metrics=(
        *sums_of("tbaa", "accesses", "tagged_accesses", "char_accesses", "pairs"),
        *sums_of("tbaa", "invalid_tags", better="lower"),
        Metric(
            "tbaa",
            pl.lit("tbaa.separated_pairs"),
            pl.col("separated_pairs"),
            basis=pl.when("exact").then(EXACT).otherwise(pl.lit("lower-bound")),
        ),
    ),
    shares=(
        Share("tbaa.tagged_share", "tbaa.tagged_accesses", "tbaa.accesses", "higher"),
        Share("tbaa.separated_share", "tbaa.separated_pairs", "tbaa.pairs", "higher"),
    ),
    trend=("tbaa.tagged_share",),
    traits=(
        Trait(
            "tbaa",
            pl.when(pl.col("accesses") > 0).then(pl.col("tagged_accesses") > 0),
            "lost all {its} TBAA tags",
            "gained TBAA tags",
        ),
    ),
)
