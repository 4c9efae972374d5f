"""What blocks a port to SPIR-V, and what a device must support."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.spirv import problems
from bcsurvey.analyses.spirv.spec import SCOPE
from bcsurvey.analyses.spirv.stored.explanation import UNUSED, explain_type
from bcsurvey.analyses.spirv.summary import FUNCTIONS, NEEDS, OUTCOMES, headline
from bcsurvey.queries.columns import rank
from bcsurvey.queries.folds import Fold
from bcsurvey.queries.summary import Fact, Tone
from bcsurvey.reports.blocks import Block, Facts, Paragraph, Unit, Verbatim
from bcsurvey.reports.charts import bars, group_label, modules_where
from bcsurvey.reports.explanations.lookup import Blocks, first, named, optional, variants
from bcsurvey.reports.explanations.spellings import spellings
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import findings
from bcsurvey.text.names import demangled

TITLE = "SPIR-V"
WORST_FIRST = problems.OUTCOMES[::-1]
_ADVICE = {problem.label: problem.advice for problem in problems.Problem}
_NAMES: dict[str, Unit] = {"blocked_by": "name", "symbol": "name"}
_LOCATION = pl.format("{}:{}", "file", "line").alias("location")
_KERNELS = Fold(
    "spirv_kernels",
    lambda tables: (
        tables("spirv_functions")
        .filter("is_kernel", pl.col("outcome_with_callees").ne_missing("valid"))
        .with_columns(outcome="outcome_with_callees", problem="problem_with_callees")
    ),
    ("name", "outcome", "problem", "blocked_by"),
)


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    settings = scope.run.config.spirv
    enabled = ", ".join(settings.extensions) or "no extensions"
    yield Paragraph(f"For {settings.environment}, with {enabled}. {SCOPE}")
    if not scope.run.has("spirv_functions"):
        yield Paragraph("This run judged only types. Scan again to cover the code.", "warning")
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
        OUTCOMES, "Modules by their worst part", [rank("outcome", WORST_FIRST), "modules"]
    )
    yield findings.by_cause(scope, "What is to blame", "spirv-")
    if scope.run.has("spirv_functions"):
        order = rank("outcome", WORST_FIRST)
        title = "Kernels with a problem, their own or a callee's"
        yield optional(scope.ranking(_KERNELS, title, [order, "modules"], units=_NAMES))
        yield scope.ranking(FUNCTIONS, "Functions by their own worst problem", [order, "functions"])
    yield scope.ranking(
        NEEDS, "What a device must support", [rank("kind", ["extension", "capability"]), "modules"]
    )
    yield Paragraph(
        f"For a type's SPIR-V, or a function's blocker: {scope.command('explain', 'NAME')}"
    )


def about_name(scope: Scope, subject: str) -> Blocks:
    if scope.run.has("spirv_functions"):
        yield from _about_function(scope, subject)
    rows = named(scope, "spirv_types", subject, "text")
    if rows is None:
        yield from _not_lowered(scope, subject)
        return
    yield replace(
        variants(scope, "spirv_outcomes", "Outcomes", rows, "text", "outcome", "problem"),
        units={"text": "name"},
    )
    order = (rank("outcome", WORST_FIRST), "text", "module", "type_id")
    row = first(scope, rows, *order).row(0, named=True)
    explanation = explain_type(scope.run.table, row["module_id"], row["type_id"])
    yield Paragraph(f"In {row['module']}:")
    yield Verbatim([demangled(line) for line in explanation.lines])
    if explanation.assembly is not None:
        yield Verbatim(explanation.assembly.splitlines())


def _about_function(scope: Scope, subject: str) -> Blocks:
    rows = named(scope, "spirv_functions", subject)
    if rows is not None:
        keys = ("name", "outcome", "problem", "symbol", "location", "outcome_with_callees")
        ranking = variants(
            scope,
            "spirv_function_outcomes",
            "Outcomes",
            rows.with_columns(_LOCATION),
            *keys,
            "blocked_by",
        )
        yield replace(ranking, units={**ranking.units, **_NAMES})
        worst = first(scope, rows, rank("outcome_with_callees", WORST_FIRST), "module")
        if problem := worst["problem_with_callees"].item():
            yield Paragraph(f"{problem}: {_ADVICE[problem]}")


def _not_lowered(scope: Scope, subject: str) -> Blocks:
    has_types = "graphs" in scope.analyses
    if has_types and spellings(scope.table("types"), "name", subject):
        yield Paragraph(UNUSED)


def about_module(scope: Scope, _module: dict[str, Any]) -> Blocks:
    for row in scope.table("spirv_modules").collect().to_dicts():
        needs = f"{row['extensions']} {row['capabilities']}".split()
        parts = (row["problem"], f"needs {', '.join(needs)}" if needs else None)
        claim = "no known blocker" if row["outcome"] == "valid" else row["outcome"] or "unknown"
        tone: Tone = "good" if row["outcome"] == "valid" else "warning"
        yield Facts([Fact("SPIR-V", claim, "; ".join(filter(None, parts)), tone)])
