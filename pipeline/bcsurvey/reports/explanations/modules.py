"""One module's verdicts and costs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from bcsurvey.analyses.mlir.spec import EFFECTS, VERDICT_SCOPE
from bcsurvey.analyses.spirv.spec import SCOPE
from bcsurvey.errors import SurveyError
from bcsurvey.reports.cells import counted, quantity
from bcsurvey.reports.document import Block, Fact, Facts, Paragraph, Table
from bcsurvey.reports.explanations.tbaa_trees import tbaa_tree
from bcsurvey.reports.names import ELLIPSIS
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope, rank
from bcsurvey.reports.sections import costs, findings, mlir, recursion, tbaa

_MOST_CANDIDATES = 10


def blocks(scope: Scope, subject: str) -> Iterator[Block | Ranking]:
    module = _find(scope.table("modules"), subject)
    if module is not None:
        yield from _module(scope.of_module(module["module_id"]), module)
    elif (failure := _find(scope.table("failures"), subject)) is not None:
        text = f"{failure['source']} was not analysed ({failure['code']}): {failure['message']}"
        yield Paragraph(text, "error")


def _find(rows: pl.LazyFrame, subject: str) -> dict[str, Any] | None:
    """By its whole path or id; failing that, by the end of its path or of its source file's.

    Of byte-identical modules, any will do.
    """
    source, columns = pl.col("source"), rows.collect_schema()
    tests = [source == subject, pl.col("key") == subject, _ends(source, subject)]
    if "module_id" in columns:
        tests.append(pl.col("module_id").cast(pl.String) == subject)
        tests.append(_ends(pl.col("source_filename"), subject))
    place = pl.coalesce(pl.when(test).then(number) for number, test in enumerate(tests))
    ranked = rows.filter(pl.any_horizontal(tests)).with_columns(place=place).sort("place", "source")
    found = ranked.head(_MOST_CANDIDATES + 1).collect()
    found = found.filter(pl.col("place") == pl.min("place")).drop("place")
    content = "content_hash" if "content_hash" in columns else "source"
    if found[content].n_unique() > 1 or found.height > _MOST_CANDIDATES:
        paths = [*found["source"][:_MOST_CANDIDATES], *["..."] * (found.height > _MOST_CANDIDATES)]
        raise SurveyError("\n  ".join([f"'{subject}' could be any of:", *paths]))
    return found.row(0, named=True) if found.height else None


def _ends(path: pl.Expr, end: str) -> pl.Expr:
    if end.startswith(ELLIPSIS):  # As a report shortens it.
        return path.str.ends_with(end.removeprefix(ELLIPSIS))
    return (path == end) | path.str.ends_with(f"/{end}") | path.str.ends_with(f"!{end}")


def _module(scope: Scope, module: dict[str, Any]) -> Iterator[Block | Ranking]:
    yield Facts([*_identity(scope, module), *_verdicts(scope)])
    yield Paragraph(f"MLIR: {VERDICT_SCOPE} SPIR-V: {SCOPE}")
    yield replace(findings.by_cause(scope, "Findings"), note="")
    rankings = [
        scope.ranking(
            costs.MEASURES,
            "Costs",
            costs.ESTIMATES_FIRST,
            then=costs.with_basis,
            sums=(),
            units=costs.BOUND_UNITS,
        ),
        scope.ranking(mlir.LOSSES, "Lost in MLIR", [rank("effect", EFFECTS), "count"]),
        scope.ranking(mlir.REMEDIES, "MLIR after each remedy alone", ["remedy"], sums=()),
        scope.ranking(tbaa.PLANS, "Converting its TBAA", ["to"], sums=()),
        scope.ranking(recursion.LARGEST, "Its largest components", ["largest"]),
    ]
    yield from (replace(ranking, note="", is_optional=True) for ranking in rankings)
    yield from recursion.pictures(scope)
    yield from tbaa_tree(scope, module["module_id"], None, module["source"])[1:]
    yield Table("module", "Module", pl.DataFrame([module]), is_data_only=True)


def _identity(scope: Scope, module: dict[str, Any]) -> Iterator[Fact]:
    built = (module[name] for name in ("source_filename", "language", "compiler", "triple"))
    yield Fact("Module", module["source"], "; ".join(filter(None, built)))
    counts = [counted(module[f"{noun}s"], noun) for noun in ("function", "instruction", "node")]
    yield Fact("Size", quantity(module["size_bytes"], "bytes"), ", ".join(counts))
    copies = scope.run.table("modules").filter(
        pl.col("module_id") != module["module_id"], content_hash=module["content_hash"]
    )
    count, first = copies.select(pl.len(), pl.min("source")).collect().row(0)
    if count:
        yield Fact("Copies", counted(count, "byte-identical module"), f"such as {first}")


def _verdicts(scope: Scope) -> Iterator[Fact]:
    yield from recursion.headline(scope).facts
    yield from tbaa.headline(scope).facts
    for row in scope.table("mlir").sort("profile").collect().to_dicts():
        bound = "" if row["exact"] else "at least "
        detail = (
            f"{row['reached_nodes']:,} debug-info nodes become {bound}"
            f"{counted(row['attributes'], 'attribute')} in {counted(row['steps'], 'step')}"
        )
        tone = mlir.TONES.get(row["verdict"], "error")
        yield Fact(f"MLIR {row['profile']}", row["verdict"], detail, tone)
    for row in scope.table("spirv_modules").collect().to_dicts():
        needs = f"{row['extensions']} {row['capabilities']}".split()
        detail = f"needs {', '.join(needs)}" if needs else ""
        is_valid = row["outcome"] == "valid"
        yield Fact("SPIR-V", row["outcome"] or "unknown", detail, "good" if is_valid else "warning")
