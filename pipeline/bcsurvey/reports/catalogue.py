"""The sections that a run has, in their order."""

import importlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from bcsurvey.analyses.registry import BY_NAME
from bcsurvey.reports.blocks import Block
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import SECTIONS

_Blocks = Iterable[Block | Ranking]
_ORDER = ("modules", *BY_NAME, "costs", "findings", "failures")
_ANALYSIS = {"costs": "cost"}  # Otherwise, a section that needs an analysis has its name.


class Section(NamedTuple):
    """The names in a file of `sections/`. It needs only `blocks`."""

    name: str
    title: str  # `TITLE`, or else its name.
    blocks: Callable[[Scope], _Blocks]
    about_name: Callable[[Scope, str], _Blocks] | None  # For `explain` of a type or a symbol.
    about_module: Callable[[Scope, dict[str, Any]], _Blocks] | None  # It gets a row of `modules`.


def section_named(name: str) -> Section:
    held = vars(importlib.import_module(f"bcsurvey.reports.sections.{name.replace('-', '_')}"))
    title = held.get("TITLE", name.replace("-", " ").capitalize())
    return Section(name, title, held["blocks"], held.get("about_name"), held.get("about_module"))


def is_analysed(scope: Scope, section: str) -> bool:
    analysis = _ANALYSIS.get(section, section)
    return analysis in scope.analyses or analysis not in BY_NAME


def sections_of(scope: Scope) -> list[Section]:
    """All but the summary."""
    return [section_named(name) for name in _ORDER if name in SECTIONS and is_analysed(scope, name)]
