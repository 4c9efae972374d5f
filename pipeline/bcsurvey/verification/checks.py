"""What a kind of forecast provides in order to be verified."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl

from bcsurvey.verification.tools import Tool

Outcome = Literal["agrees", "differs", "undecided"]


class Comparison(NamedTuple):
    measure: str
    forecast: str
    fact: str
    outcome: Outcome
    note: str = ""


def compared(measure: str, forecast: object, fact: object, note: str = "") -> Comparison:
    outcome: Outcome = "agrees" if forecast == fact else "differs"
    return Comparison(measure, str(forecast), str(fact), outcome, note)


class Check(NamedTuple):
    """Each module of this package that `verify.TARGETS` names has `checks(run)` to give these."""

    name: str  # Such as `mlir-22`.
    tool: str  # Such as `mlir-translate`,
    release: int  # and of which LLVM.
    scope: str  # What the forecast does not cover.
    # A row per module, with `module_id` and `stratum`. The sample draws on each stratum in turn.
    forecasts: pl.LazyFrame
    # Given one such row and the module's bitcode, in a folder that is free for scratch files.
    compare: Callable[[dict[str, Any], Path, Tool], Iterable[Comparison]]
