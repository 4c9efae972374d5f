"""How TBAA is used, whether it is valid and safe to link, and what converting it takes."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.tbaa.spec import LINK_CONFLICT
from bcsurvey.reports.cells import counted, quantity
from bcsurvey.reports.charts import bars, group_label
from bcsurvey.reports.dimensions import COMPILER
from bcsurvey.reports.document import Block, Fact, Facts, Paragraph, Tone
from bcsurvey.reports.headline import Headline, tally
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Fold, Scope, Tables, rank
from bcsurvey.reports.sections import findings
from bcsurvey.schema import SEVERITIES

_ACCESSES = ("accesses", "tagged_accesses", "char_accesses", "scalar_accesses", "path_accesses")
_SIZES = ("sizes_known", "sizes_inferred", "sizes_guessed")


def _use(tables: Tables) -> pl.LazyFrame:
    return tables("tbaa").with_columns(
        invalid_modules=(pl.col("invalid_tags") > 0).cast(pl.Int64),
        over_budget=(~pl.col("exact")).cast(pl.Int64),
    )


def _conflicts(tables: Tables) -> pl.LazyFrame:
    return tables("tbaa_conflicts").join(
        tables("modules").select(
            "module_id", example="source", written_by=pl.coalesce(COMPILER, "producer")
        ),
        on="module_id",
    )


USE = Fold(
    "tbaa",
    _use,
    ("format",),
    (*_ACCESSES, "invalid_modules", "pairs", "separated_pairs", "over_budget"),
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
ROLLUPS = (CONFLICTS, ARRAYS)


def headline(scope: Scope) -> Headline:
    formats = scope.fold(USE).sort(-pl.col("modules"), "format").collect()
    figures = formats.select(pl.sum("accesses", "tagged_accesses", "invalid_modules"))
    total = figures.row(0, named=True)
    is_known = scope.has_every_finding
    errors = scope.fold(findings.CAUSES).filter(code=LINK_CONFLICT.code, severity="error")
    total["unsafe_types"] = errors.select(pl.len()).collect().item() if is_known else None

    dangers = []
    if total["unsafe_types"]:
        dangers.append(f"unsafe to link: {counted(total['unsafe_types'], 'type')} in conflict")
    if total["invalid_modules"]:
        dangers.append(f"invalid in {counted(total['invalid_modules'], 'module')}")
    tone: Tone = "error" if dangers else "good" if is_known else "plain"
    if (formats["format"] != "none").fill_null(True).any():
        share = total["tagged_accesses"] / (total["accesses"] or 1)
        value = f"{quantity(share, 'share')} of {total['accesses']:,} accesses are tagged"
        safety = ["valid, and no conflict that a compiler made"] if tone == "good" else dangers
        detail = "; ".join([*safety, "formats: " + tally(formats["format", "modules"].rows())])
        fact = Fact("TBAA", value, detail, tone)
    else:
        fact = Fact(
            "TBAA",
            "No module has any",
            "clang writes it from -O1 on, unless given -fno-strict-aliasing; rustc never does",
        )
    return Headline([fact], {f"tbaa_{name}": value for name, value in total.items()})


def conflicts(scope: Scope, chosen: pl.Expr) -> Ranking:
    return scope.ranking(
        CONFLICTS,
        "The sides of each link conflict",
        [rank("severity", SEVERITIES), pl.col("name") != "", "link_group", "name", "cause"],
        then=lambda rows: rows.filter(chosen).drop("root"),
        units={"example": "path"},
        is_optional=True,
    )


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    series = {kind: pl.col(f"{kind}_accesses") for kind in ("path", "scalar", "char")}
    series["untagged"] = pl.col("accesses") - pl.col("tagged_accesses")
    use = scope.fold(USE, scope.groups)
    yield bars("Loads and stores by TBAA tag", use, group_label(scope), series, scale="shares")
    yield scope.ranking(
        USE,
        "Loads and stores by their tag",
        ["accesses"],
        scope.groups,
        then=lambda rows: rows.select(*scope.groups, "format", "modules", *_ACCESSES),
        shares={"tagged": ("tagged_accesses", "accesses")},
    )
    yield scope.ranking(
        USE,
        "Pairs of accesses within a function that TBAA tells apart",
        ["pairs"],
        then=lambda rows: rows.drop(*_ACCESSES, "invalid_modules"),
        name="tbaa_separation",
        shares={"separated": ("separated_pairs", "pairs")},
        caveats={"over_budget": "Where over budget, the separated pairs are a lower bound."},
    )
    yield findings.by_cause(scope, "Invalid tags and link conflicts", "tbaa-")
    yield conflicts(scope, pl.lit(True))
    yield scope.ranking(PLANS, "Converting to the other format", ["to", "modules"], sums=())
    yield scope.ranking(
        ARRAYS,
        "Structs with arrays, which gain most from recompiling",
        ["accesses"],
        then=lambda rows: rows.drop("fingerprint"),
    )
    yield Paragraph(f"For a type's tree and conflicts: {scope.command('explain', 'NAME')}")
