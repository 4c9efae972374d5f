"""Reports on a stored run."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bcsurvey.analyses.registry import CHOICES
from bcsurvey.config import ConfigSource
from bcsurvey.errors import SurveyError
from bcsurvey.reports.blocks import Block, Heading, Paragraph, Table, Verbatim
from bcsurvey.reports.catalogue import is_analysed, section_named, sections_of
from bcsurvey.reports.coverage import about
from bcsurvey.reports.document import Document
from bcsurvey.reports.listings import listings
from bcsurvey.reports.ranking import Ranking, tabulate
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import EVERY_SECTION, SECTIONS
from bcsurvey.sources.inputs import Input
from bcsurvey.store.run import Run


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
        blocks = tabulate(_every_section(scope), top, sort)
    else:
        blocks = tabulate(_section(section, scope), top, sort)
    if section != "failures" and not scope.count_modules():
        blocks = _without_modules(blocks, scope)
    label = run.manifest.label
    title = f"Survey of {run.path}" + (f" ({label})" if label and label != run.path else "")
    if section not in ("summary", EVERY_SECTION):
        title += f": {section_named(section).title}"
    else:
        title += f", {run.manifest.finished or run.manifest.started:%Y-%m-%d %H:%M} UTC"
    looked_up = functools.partial(listings, scope) if section == EVERY_SECTION else tuple
    return Document(title, [*scope.preamble(), *blocks], about(run, len(scope.copies)), looked_up)


def _section(name: str, scope: Scope) -> list[Block | Ranking]:
    if is_analysed(scope, name):
        return list(section_named(name).blocks(scope))
    wanted = name if name in CHOICES else "mlir"
    return [Paragraph(f"This was not analysed. Scan again with `--only {wanted}`.", "warning")]


def _without_modules(blocks: list[Block], scope: Scope) -> list[Block]:
    """Advice or an all-clear would mislead. Programs still get every table."""
    tables = [
        replace(block, is_data_only=block.is_data_only or block.rows.is_empty())
        for block in blocks
        if isinstance(block, Table)
    ]
    return [Paragraph("There is no module to report on.", "warning"), *scope.choices(), *tables]


def _every_section(scope: Scope) -> Iterator[Block | Ranking]:
    yield from (block for block in _section("summary", scope) if not isinstance(block, Verbatim))
    for section in sections_of(scope):
        yield Heading(section.title, section.name)
        yield from section.blocks(scope)
