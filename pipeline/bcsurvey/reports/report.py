"""Reports on a stored run."""

import importlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bcsurvey.config import ConfigSource
from bcsurvey.errors import SurveyError
from bcsurvey.reports.coverage import about
from bcsurvey.reports.document import Block, Chart, Document, Facts, Heading, Paragraph, Table
from bcsurvey.reports.ranking import Ranking, tabulate
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections.summary import further_commands
from bcsurvey.settings.report import EVERY_SECTION, SECTIONS
from bcsurvey.sources.inputs import Input
from bcsurvey.store.run import Run

_TITLES = {"tbaa": "TBAA", "mlir": "MLIR", "spirv": "SPIR-V"}


def report(
    run: Run | Input,
    section: str = "summary",
    *,
    by: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    sort: str | None = None,
    top: int | None = 10,
    hide_system: bool = False,
    config: ConfigSource = None,
) -> Document:
    """One of `SECTIONS`, or `all`. The options are those of `bcsurvey report`.

    `top=None` keeps every row. Without `config`, the scan's configuration applies.
    """
    if section not in (known := (*SECTIONS, EVERY_SECTION)):
        raise SurveyError(f"there is no section '{section}'; there are {', '.join(known)}")
    scope = Scope(run, config, by, where, hide_system)
    run = scope.run
    if section == EVERY_SECTION:
        blocks = _with_charts_first(tabulate(_every_section(scope), top, sort))
    else:
        blocks = tabulate(_section(section, scope), top, sort)
    if section != "failures" and not scope.count_modules():
        blocks = _without_modules(blocks, scope)
    if section == "summary":
        blocks.append(further_commands(scope))
    title = f"Survey of {run.path}" + (f" ({run.manifest.label})" if run.manifest.label else "")
    if section not in ("summary", EVERY_SECTION):
        title += f": {_title(section)}"
    return Document(title, [*scope.preamble(), *blocks], about(run))


def _section(name: str, scope: Scope) -> list[Block | Ranking]:
    return list(importlib.import_module(f"bcsurvey.reports.sections.{name}").blocks(scope))


def _without_modules(blocks: list[Block], scope: Scope) -> list[Block]:
    """Advice or an all-clear would mislead. Programs still get every table."""
    tables = [
        replace(block, is_data_only=block.is_data_only or block.rows.is_empty())
        for block in blocks
        if isinstance(block, Table)
    ]
    return [Paragraph("There is no module to report on.", "warning"), *scope.choices(), *tables]


def _title(section: str) -> str:
    return _TITLES.get(section, section.capitalize())


def _every_section(scope: Scope) -> Iterator[Block | Ranking]:
    yield from _section("summary", scope)
    for name in SECTIONS[1:]:
        yield Heading(_title(name))
        yield from (block for block in _section(name, scope) if not isinstance(block, Facts))


def _with_charts_first(blocks: list[Block]) -> list[Block]:
    """Moves every section's charts up, to follow the headline facts."""
    charts = [block for block in blocks if isinstance(block, Chart)]
    rest = [block for block in blocks if not isinstance(block, Chart)]
    after = 1 + next(place for place, block in enumerate(rest) if isinstance(block, Facts))
    return [*rest[:after], *charts, *rest[after:]]
