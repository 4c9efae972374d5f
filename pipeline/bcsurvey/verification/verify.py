"""Samples a run, takes each module through the real tool, and sets forecast beside fact."""

import importlib
import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import xxhash

from bcsurvey.errors import SurveyError
from bcsurvey.printable import printable
from bcsurvey.sources.corpus import fetch_all
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.items import Failure
from bcsurvey.store.run import Run, open_run
from bcsurvey.verification.checks import Check, Comparison
from bcsurvey.verification.settings import MEMORY_MB, SAMPLE, SECONDS, TARGETS
from bcsurvey.verification.tools import Tool, find_tool

_INPUT = "input"  # The measure of a module that is no longer to be had.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verification:
    run: str
    # check, source, measure, forecast, fact, outcome (`agrees`, `differs` or `undecided`), note
    comparisons: pl.DataFrame
    scopes: dict[str, str]  # What each check that ran does not cover.
    missing_tools: dict[str, str]  # For each that did not.

    @property
    def passed(self) -> bool:
        return "differs" not in self.comparisons["outcome"]


def verify(
    run: Run | Input,
    *,
    sample: int | None = SAMPLE,
    seed: int = 0,
    targets: Sequence[str] = TARGETS,
    seconds: float = SECONDS,
    memory_mb: int = MEMORY_MB,
) -> Verification:
    """Checks `sample` modules for each tool that is installed, or all of them for None.

    The limits hold for each start of a tool. It is an error if no module could be given to one.
    """
    run = run if isinstance(run, Run) else open_run(run)
    rows: list[tuple[str, ...]] = []
    scopes, missing = {}, {}
    for check in _checks(run, targets):
        if path := find_tool(check.tool, check.release):
            scopes[check.name] = check.scope
            rows += _run_check(run, check, Tool(path, seconds, memory_mb << 20), sample, seed)
        else:
            missing[check.name] = f"{check.tool}-{check.release}"
    schema = dict.fromkeys(("check", "source", *Comparison._fields), pl.String)
    comparisons = pl.DataFrame(rows, schema, orient="row")
    if (comparisons["measure"] == _INPUT).all():
        causes = [f"{tool} is not installed" for tool in missing.values()]
        causes += [f"{source}: {note}" for source, note in comparisons["source", "note"].rows()[:1]]
        cause = "; ".join(causes) or "it has no forecast that a tool can check"
        raise SurveyError(f"{run.path}: nothing could be verified: {cause}")
    return Verification(run.path, comparisons, scopes, missing)


def _checks(run: Run, targets: Sequence[str]) -> Iterator[Check]:
    for target in dict.fromkeys(targets):
        if target not in TARGETS:
            raise SurveyError(f"cannot verify {target!r}; there are {', '.join(TARGETS)}")
        # Asked for alone, a forecast that the run lacks is an error that says how to get it.
        if target in run.analyses or len(targets) == 1:
            yield from importlib.import_module(f"bcsurvey.verification.{target}").checks(run)


def _sample(run: Run, check: Check, size: int | None, seed: int) -> pl.DataFrame:
    """Modules that differ in content, from each stratum in turn, so that rare outcomes are met."""
    modules = run.table("modules").select("module_id", "source", "content_hash")
    rows = check.forecasts.join(modules, on="module_id").sort("source").collect()
    distinct = rows.unique("content_hash", keep="first", maintain_order=True)
    shuffled = distinct.sample(fraction=1, shuffle=True, seed=seed)
    in_turn = shuffled.sort(pl.int_range(pl.len()).over("stratum"), "stratum")
    return in_turn.slice(0, size).sort("source")


def _run_check(
    run: Run, check: Check, tool: Tool, size: int | None, seed: int
) -> Iterator[tuple[str, ...]]:
    rows = {row["source"]: row for row in _sample(run, check, size, seed).iter_rows(named=True)}
    for number, item in enumerate(fetch_all(rows, run.config.limits, run.manifest.directory), 1):
        _log.info("%s: %d of %d: %s", check.name, number, len(rows), printable(item.source))
        if isinstance(item, Failure):
            comparisons = [_unavailable(item.message)]
        elif xxhash.xxh3_128_hexdigest(item.data) != rows[item.source]["content_hash"]:
            comparisons = [_unavailable("it has changed since the scan")]
        else:
            with tempfile.TemporaryDirectory(prefix="bcsurvey-verify-") as folder:
                bitcode = Path(folder, "module.bc")
                bitcode.write_bytes(item.data)
                comparisons = list(check.compare(rows[item.source], bitcode, tool))
        yield from ((check.name, item.source, *comparison) for comparison in comparisons)


def _unavailable(cause: str) -> Comparison:
    return Comparison(_INPUT, "", "", "undecided", cause)
