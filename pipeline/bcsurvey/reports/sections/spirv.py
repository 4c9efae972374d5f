"""Which types block a port to SPIR-V, and what a device must support."""

from collections.abc import Iterator

import polars as pl

from bcsurvey.analyses.spirv import problems
from bcsurvey.analyses.spirv.spec import SCOPE
from bcsurvey.reports.charts import bars, group_label, modules_where
from bcsurvey.reports.document import Block, Fact, Facts, Paragraph, Tone
from bcsurvey.reports.headline import Headline, tally
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Fold, Scope, Tables, rank
from bcsurvey.reports.sections import findings

WORST_FIRST = problems.OUTCOMES[::-1]


def _needs(tables: Tables) -> pl.LazyFrame:
    columns = {"extension": "extensions", "capability": "capabilities"}
    return pl.concat(
        tables("spirv_modules")
        .select("module_id", kind=pl.lit(kind), need=pl.col(column).str.split(" "))
        .explode("need")
        .filter(pl.col("need") != "")
        for kind, column in columns.items()
    )


OUTCOMES = Fold(
    "spirv",
    lambda tables: tables("spirv_modules"),
    ("outcome",),
    ("blocked_functions", "types", "stage_dependent_types"),
    is_disjoint=True,
)
NEEDS = Fold("spirv_needs", _needs, ("kind", "need"))
ROLLUPS = (NEEDS,)


def headline(scope: Scope) -> Headline:
    counts = dict.fromkeys(problems.OUTCOMES, 0)
    counts |= {row["outcome"] or "unknown": row["modules"] for row in scope.totals(OUTCOMES)}
    total = sum(counts.values())
    others = tally((name, n) for name, n in counts.items() if name != "valid")
    tone: Tone = "good" if counts["valid"] == total else "warning"
    fact = Fact(
        "SPIR-V", f"{counts['valid']:,} of {total:,} modules' types are valid", others, tone
    )
    return Headline([fact], {f"spirv_{name}": count for name, count in counts.items()})


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    settings = scope.run.config.spirv
    enabled = ", ".join(settings.extensions) or "no extensions"
    yield Paragraph(f"For {settings.environment}, with {enabled}. {SCOPE}")
    outcome = pl.col("outcome").fill_null("unknown")
    series = {
        "valid": modules_where(outcome == "valid"),
        "changed or extension": modules_where(outcome.is_in(["changed", "extension"])),
        "invalid or fails": modules_where(outcome.is_in(["invalid", "fails"])),
        "unknown": modules_where(outcome == "unknown"),
    }
    groups = scope.fold(OUTCOMES, scope.groups)
    title, tones = "Modules by SPIR-V outcome", ("good", "warning", "error", "plain")
    yield bars(title, groups, group_label(scope), series, tones=tones, scale="shares")
    yield scope.ranking(
        OUTCOMES, "Modules by their worst type", [rank("outcome", WORST_FIRST), "modules"]
    )
    yield findings.by_cause(scope, "The types to blame", "spirv-")
    yield scope.ranking(
        NEEDS, "What a device must support", [rank("kind", ["extension", "capability"]), "modules"]
    )
    yield Paragraph(f"For a type's SPIR-V: {scope.command('explain', 'NAME')}")
