"""How the corpus fares on a trip through MLIR."""

import polars as pl

from bcsurvey.analyses.mlir.spec import EFFECTS, VERDICTS, MlirSettings
from bcsurvey.queries.columns import LOCATION, rank
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.queries.summary import Fact, Headline, Summary, Tone, Verdicts
from bcsurvey.queries.view import View
from bcsurvey.text.quantities import tally

TONES: dict[str, Tone] = {"clean": "good", "lossy": "warning"}
PASSING = tuple(TONES)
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
BLOCKERS = Fold(
    "mlir_blockers",
    lambda tables: tables("mlir_blockers").with_columns(
        met_first=pl.col("is_first").cast(pl.Int64), only_blocker=pl.col("is_only").cast(pl.Int64)
    ),
    ("profile", "blocker", "step", "error"),
    ("met_first", "only_blocker"),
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


def headline(view: View) -> Headline:
    rows = view.totals(VERDICT)
    facts: list[Fact] = []
    figures: dict[str, int] = {}
    for profile in view.scan_config.of(MlirSettings).profiles:
        counts = dict.fromkeys(VERDICTS, 0)
        counts |= {row["verdict"]: row["modules"] for row in rows if row["profile"] == profile}
        figures |= {f"mlir_{profile}_{name}".replace("-", "_"): n for name, n in counts.items()}
        passing, total = sum(counts[name] for name in PASSING), sum(counts.values())
        tone: Tone = "error" if passing < total else "warning" if counts["lossy"] else "good"
        value = f"{passing:,} of {total:,} modules import and export"
        detail = "; ".join([tally(counts.items()), *_worst_loss(view, profile)])
        facts.append(Fact(f"MLIR {profile}", value, detail, tone))
    return Headline(facts, figures)


def _worst_loss(view: View, profile: str) -> list[str]:
    losses = view.fold(LOSSES).filter(profile=profile)
    worst = losses.sort(-rank("effect", EFFECTS), -pl.col("modules"), "kind", "field").head(1)
    return [
        f"worst loss: {effect} ({kind}, {field})"
        for effect, kind, field in worst.select("effect", "kind", "field").collect().rows()
    ]


SUMMARY = Summary(
    "migration",
    headline,
    rollups=(LOSSES, COPIES, KINDS),
    trend=("mlir-*.import_seconds", "mlir-*.output_bytes"),
    verdicts=Verdicts(
        "mlir",
        target=pl.format("mlir-{}", "profile"),
        title=pl.format("MLIR {}", "profile"),
        column="verdict",
        order=VERDICTS,
        passing=PASSING,
        passes="import{s} into",
    ),
)
