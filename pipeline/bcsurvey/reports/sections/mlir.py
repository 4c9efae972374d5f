"""What becomes of the corpus on a trip through MLIR."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from bcsurvey.analyses.mlir.spec import EFFECTS, VERDICT_SCOPE, VERDICTS
from bcsurvey.reports.charts import MOST_BARS, bars, group_label, modules_where
from bcsurvey.reports.document import Block, Chart, Fact, Facts, Paragraph, Tone
from bcsurvey.reports.headline import Headline, tally
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import LOCATION, Fold, Scope, Tables, rank
from bcsurvey.reports.sections import findings

TONES: dict[str, Tone] = {"clean": "good", "lossy": "warning"}
_PASSING = tuple(TONES)
_NODES = ("input_nodes", "reached_nodes", "attributes", "exported_nodes")


def _modules(tables: Tables) -> pl.LazyFrame:
    return tables("mlir").with_columns(inexact=(~pl.col("exact")).cast(pl.Int64))


def _remedies(tables: Tables) -> pl.LazyFrame:
    before = tables("mlir").select(
        "module_id",
        "profile",
        before="verdict",
        attributes_before="attributes",
        lost="dropped_records",
    )
    after = tables("mlir_remedies").rename({"verdict": "after", "attributes": "attributes_after"})
    both = after.join(before, on=["module_id", "profile"])
    is_known = pl.col("attributes_after").is_not_null()
    return both.with_columns(
        pl.when(is_known).then("attributes_before"),
        records_saved=pl.col("lost") - pl.col("dropped_records"),
    )


VERDICT = Fold(
    "mlir",
    _modules,
    ("profile", "verdict"),
    ("reached_nodes", "attributes", "recursive_definitions", "steps", "inexact"),
    ("depth",),
    is_disjoint=True,
)
LOSSES = Fold(
    "mlir_losses",
    lambda tables: tables("mlir_losses"),
    ("profile", "effect", "kind", "field"),
    ("count",),
)
COPIES = Fold(
    "mlir_copies",
    lambda tables: tables("mlir_copies").with_columns(LOCATION, most_in_one="copies"),
    ("profile", "name", "location"),
    ("copies",),
    ("most_in_one",),
)
REMEDIES = Fold(
    "mlir_remedies",
    _remedies,
    ("profile", "remedy", "before", "after"),
    ("attributes_before", "attributes_after", "records_saved"),
    is_disjoint=True,
)
KINDS = Fold("mlir_kinds", lambda tables: tables("mlir_kinds"), ("profile", "kind"), _NODES)
ROLLUPS = (LOSSES, COPIES, KINDS)


def headline(scope: Scope) -> Headline:
    rows = scope.totals(VERDICT)
    facts: list[Fact] = []
    figures: dict[str, int] = {}
    for profile in scope.run.config.mlir.profiles:
        counts = dict.fromkeys(VERDICTS, 0)
        counts |= {row["verdict"]: row["modules"] for row in rows if row["profile"] == profile}
        figures |= {f"mlir_{profile}_{name}".replace("-", "_"): n for name, n in counts.items()}
        passing, total = sum(counts[name] for name in _PASSING), sum(counts.values())
        tone: Tone = "error" if passing < total else "warning" if counts["lossy"] else "good"
        value = f"{passing:,} of {total:,} modules import and export"
        detail = "; ".join([tally(counts.items()), *_worst_loss(scope, profile)])
        facts.append(Fact(f"MLIR {profile}", value, detail, tone))
    return Headline(facts, figures)


def _worst_loss(scope: Scope, profile: str) -> list[str]:
    losses = scope.fold(LOSSES).filter(profile=profile)
    worst = losses.sort(-rank("effect", EFFECTS), -pl.col("modules"), "kind", "field").head(1)
    return [
        f"worst loss: {effect} ({kind}, {field})"
        for effect, kind, field in worst.select("effect", "kind", "field").collect().rows()
    ]


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    yield Paragraph(VERDICT_SCOPE)
    for profile in scope.run.config.mlir.profiles:
        yield from _charts(scope, profile)
    for profile in scope.run.config.mlir.profiles:
        yield from _tables(scope, profile)
    yield findings.by_code(scope, "What goes wrong, and what to do", "mlir-")


def _charts(scope: Scope, profile: str) -> Iterator[Chart]:
    verdict = pl.col("verdict")
    series = {name: modules_where(verdict == name) for name in _PASSING}
    series["blocked"] = modules_where(~verdict.is_in(_PASSING))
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
    is_alone = len(scope.run.config.mlir.profiles) == 1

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
        note="Attributes are left out where only recompiling would tell.",
    )
    yield ranking(
        KINDS,
        "Debug-info nodes in and out",
        ["attributes"],
        note="Here, attributes include inline ones. Inexact modules add no exported nodes.",
    )
