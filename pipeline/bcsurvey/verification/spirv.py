"""Takes a module through the real `llc` and `spirv-val`: whole, and then some of its types."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bcsurvey.analyses.spirv.problems import PASSING
from bcsurvey.analyses.spirv.spec import MIGRATION, SCOPE
from bcsurvey.analyses.spirv.stored.explanation import StoredModule
from bcsurvey.store.run import Run
from bcsurvey.verification.checks import Check, Comparison, compared
from bcsurvey.verification.spirv_tools import Toolchain, UndecidedError
from bcsurvey.verification.spirv_types import Oracle
from bcsurvey.verification.tools import Tool

TYPES_PER_MODULE = 8

_MISSED_BY_OLD_TOOLS = ("address-in-aggregate", "cast-in-initializer")


def checks(run: Run) -> Iterator[Check]:
    forecasts = run.table("spirv_modules").with_columns(stratum="outcome")
    yield Check(MIGRATION, "llc", 22, SCOPE, forecasts, functools.partial(_compare, run))


def _compare(run: Run, row: dict[str, Any], bitcode: Path, llc: Tool) -> Iterator[Comparison]:
    """llc stops at its first fault, so each type is also tried in a module of its own."""
    tools = Toolchain(run.config.spirv, llc, bitcode.parent)
    yield from compare_whole(row, bitcode, tools)
    module = StoredModule(run.table, row["module_id"])
    oracle = Oracle(module, bitcode, tools)
    for type_row in _sample(module.types.values()):
        yield from oracle.compare(type_row)


def compare_whole(row: dict[str, Any], bitcode: Path, tools: Toolchain) -> list[Comparison]:
    """`row` is one of `spirv_modules`. Which of several faults comes first is not forecast."""
    forecast = row["outcome"] or "unknown"
    try:
        fact, error = _fate(bitcode, tools)
        if fact == "ok" and row.get("problem") in _MISSED_BY_OLD_TOOLS:
            tools.require_recent("this fault")
        if forecast == "unknown":
            return [Comparison("outcome", forecast, fact, "undecided", error)]
        agrees = (forecast in PASSING) == (fact == "ok")
        found = [Comparison("outcome", forecast, fact, "agrees" if agrees else "differs", error)]
        if agrees and fact == "ok":
            found.append(
                compared("capabilities", row["capabilities"], tools.listing().capabilities)
            )
        return found
    except UndecidedError as reason:
        return [Comparison("outcome", forecast, "unknown", "undecided", str(reason))]


def _fate(bitcode: Path, tools: Toolchain) -> tuple[str, str]:
    """What the tools make of it, and their first error line."""
    compiled = tools.compile(bitcode)
    if compiled.ending != "passed":
        # llc aborts after an error of its own too, and that line is no less the cause.
        said = compiled._replace(ending="failed").message
        return "fails", "llc crashed" if said.startswith("PLEASE submit") else said
    error = tools.first_error(tools.binary)
    return ("ok", "") if error is None else ("invalid", error)


def _sample(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Draws on each problem in turn, later types first, since they hold the earlier ones."""
    by_problem = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row["type_id"]):
        by_problem[row["problem"]].append(row)
    drawn = itertools.chain.from_iterable(itertools.zip_longest(*by_problem.values()))
    return list(filter(None, drawn))[:TYPES_PER_MODULE]
