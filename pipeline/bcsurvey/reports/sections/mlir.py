"""What becomes of the corpus on a trip through MLIR."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.mlir.spec import EFFECTS, VERDICTS, MlirSettings
from bcsurvey.analyses.mlir.summary import (
    BLOCKERS,
    COPIES,
    KINDS,
    LOSSES,
    PASSING,
    REMEDIES,
    TONES,
    VERDICT,
    headline,
)
from bcsurvey.queries.columns import LOCATION, rank
from bcsurvey.queries.folds import Fold
from bcsurvey.queries.summary import Fact
from bcsurvey.reports.blocks import Block, Chart, Facts
from bcsurvey.reports.charts import MOST_BARS, bars, group_label, modules_where
from bcsurvey.reports.explanations.lookup import Blocks, named, optional
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import findings
from bcsurvey.text.quantities import counted

TITLE = "MLIR"


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    for profile in scope.scan_config.of(MlirSettings).profiles:
        yield from _charts(scope, profile)
    for profile in scope.scan_config.of(MlirSettings).profiles:
        yield from _tables(scope, profile)
    yield findings.by_code(scope, "What goes wrong, and what to do", "mlir-")


def _charts(scope: Scope, profile: str) -> Iterator[Chart]:
    verdict = pl.col("verdict")
    series = {name: modules_where(verdict == name) for name in PASSING}
    series["blocked"] = modules_where(~verdict.is_in(PASSING))
    groups = scope.fold(VERDICT, scope.groups).filter(profile=profile)
    title = f"Modules by MLIR {profile} verdict"
    tones = ("good", "warning", "error")
    yield bars(title, groups, group_label(scope), series, tones=tones, scale="shares")

    modules = scope.table("mlir").filter(pl.col("reached_nodes") > 0, profile=profile)
    ratio = (pl.col("attributes") / pl.col("reached_nodes")).alias("ratio")
    worst = modules.select("module_id", ratio).sort(-pl.col("ratio"), "module_id").head(MOST_BARS)
    named = scope.with_dimensions(worst, ["module"]).sort(-pl.col("ratio"), "module")
    title = f"Worst blow-up in MLIR {profile}"
    yield Chart(title, named.select("module", "ratio").collect(), "times")


def _tables(scope: Scope, profile: str) -> Iterator[Ranking]:
    is_alone = len(scope.scan_config.of(MlirSettings).profiles) == 1

    def ranking(
        fold: Fold,
        title: str,
        order: Sequence[str | pl.Expr],
        by: Sequence[str] | None = None,
        name: str = "",
        **layout: Any,
    ) -> Ranking:
        return scope.ranking(
            fold,
            title if is_alone else f"{title}, profile {profile}",
            order,
            by,
            lambda rows: rows.filter(profile=profile).drop("profile"),
            name=(name or fold.name) + ("" if is_alone else f"_{profile}"),
            **layout,
        )

    blow_up: dict[str, Any] = {
        "shares": {"blow_up": ("attributes", "reached_nodes")},
        "units": {"blow_up": "times"},
        "note": "Blow-up is attributes per node reached.",
        "caveats": {"inexact": "Where inexact, counts are lower bounds."},
    }
    yield ranking(VERDICT, "Verdicts", [rank("verdict", VERDICTS[::-1])], **blow_up)
    if scope.run.has(BLOCKERS.name):
        yield ranking(
            BLOCKERS,
            "What MLIR cannot take, by the modules that each blocks",
            ["modules", "only_blocker"],
            note="Mending one in MLIR would let through the modules where it is the only blocker.",
            is_optional=True,
        )
    yield ranking(
        VERDICT,
        "The modules that grow most",
        [pl.col("attributes") - pl.col("reached_nodes")],
        scope.by_and("module"),
        "mlir_modules",
        nest=scope.by,
        **blow_up,
    )
    yield ranking(
        COPIES, "The most copied types", ["copies"], note="Of the five most copied in each module."
    )
    yield ranking(LOSSES, "What is lost, the worst first", [rank("effect", EFFECTS), "count"])
    yield ranking(
        REMEDIES,
        "The forecast after each remedy alone",
        ["modules"],
        sums=(),
        note="Attributes are left out where only a new scan would tell.",
    )
    yield ranking(
        KINDS,
        "Debug-info nodes in and out",
        ["attributes"],
        note="Here, attributes include inline ones. Inexact modules add no exported nodes.",
    )


def about_name(scope: Scope, subject: str) -> Blocks:
    rows = named(scope, "mlir_copies", subject)
    if rows is not None:
        rows = rows.with_columns(LOCATION, most_in_one="copies")
        fold = replace(COPIES, name="copies", rows=lambda _: rows, examples=["cycle"])
        yield scope.ranking(fold, "Copies that the import makes", ["copies"])


def about_module(scope: Scope, _module: dict[str, Any]) -> Blocks:
    for row in scope.table("mlir").sort("profile").collect().to_dicts():
        bound = "" if row["exact"] else "at least "
        detail = (
            f"{row['reached_nodes']:,} debug-info nodes become {bound}"
            f"{counted(row['attributes'], 'attribute')} in {counted(row['steps'], 'step')}"
        )
        tone = TONES.get(row["verdict"], "error")
        yield Facts([Fact(f"MLIR {row['profile']}", row["verdict"], detail, tone)])
    yield optional(scope.ranking(LOSSES, "Lost in MLIR", [rank("effect", EFFECTS), "count"]))
    yield optional(scope.ranking(REMEDIES, "MLIR after each remedy alone", ["remedy"], sums=()))
