"""One module's verdicts and costs."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from bcsurvey.errors import SurveyError
from bcsurvey.queries.summary import Fact
from bcsurvey.reports.blocks import Block, Facts, Paragraph, Table
from bcsurvey.reports.catalogue import sections_of
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.text.names import ELLIPSIS
from bcsurvey.text.quantities import counted, quantity

_MOST_CANDIDATES = 10


def blocks(scope: Scope, subject: str) -> Iterator[Block | Ranking]:
    module = _find(scope.places(), subject)
    if module is not None:
        yield from _module(scope, module)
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
    counted_one = module | {"module_id": module["duplicate_of"] or module["module_id"]}
    scope = scope.of_module(counted_one["module_id"])
    sections = sorted(sections_of(scope), key=lambda section: section.name != "findings")
    found = [b for s in sections if s.about_module for b in s.about_module(scope, counted_one)]
    facts = [fact for block in found if isinstance(block, Facts) for fact in block.facts]
    yield Facts([*_identity(scope, module), *facts])
    yield from (block for block in found if not isinstance(block, Facts))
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
