"""Explains one finding code, module or type of a stored run."""

import difflib
from collections.abc import Sequence

import polars as pl

from bcsurvey.analyses.recursion.summary import TYPES
from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.errors import SurveyError
from bcsurvey.reports import explain_module
from bcsurvey.reports.blocks import Heading
from bcsurvey.reports.catalogue import sections_of
from bcsurvey.reports.coverage import about, not_analysed
from bcsurvey.reports.document import Document
from bcsurvey.reports.explanations import codes
from bcsurvey.reports.explanations.lookup import Blocks
from bcsurvey.reports.ranking import tabulate
from bcsurvey.reports.scope import Scope
from bcsurvey.sources.inputs import Input
from bcsurvey.store.run import Run
from bcsurvey.text.names import as_stored, short_name

_MOST_SUGGESTIONS = 5000


def explain(
    run: Run | Input, subject: str, *, where: str | Sequence[str] = (), top: int | None = 10
) -> Document:
    """The first of a finding code, a module and a type that `subject` names.

    Of a type that is in several modules, the most telling is shown; `where` chooses among them.
    """
    scope, subject = Scope(run, where=where), as_stored(subject)
    for kind in (codes.blocks, explain_module.blocks, _name) if subject else ():
        if blocks := list(kind(scope, subject)):
            shown = [*scope.preamble(), *tabulate(blocks, top)]
            return Document(short_name(subject), shown, about(scope.run, len(scope.copies)))
    similar = difflib.get_close_matches(subject, _suggestions(scope), n=1, cutoff=0.7)
    advice = (
        f"Did you mean {similar[0]}?" if similar else f"See `{scope.command('report', 'all')}`."
    )
    if absent := not_analysed(scope.run):
        advice += f" Not analysed: {', '.join(absent)}."
    chosen = "the chosen modules have" if where else "this run has"
    raise SurveyError(
        f"{scope.run.path}: {chosen} no finding code, module or type '{subject}'. {advice}"
    )


def _name(scope: Scope, subject: str) -> Blocks:
    """A type, function, symbol or program, by what each section knows of it."""
    for section in sections_of(scope):
        if section.about_name and (found := list(section.about_name(scope, subject))):
            yield from (Heading(section.title), *found)


def _suggestions(scope: Scope) -> list[str]:
    """The finding codes, and the commonest recursive types."""
    if "recursion" not in scope.analyses:
        return list(FINDING_CODES)
    types = scope.fold(TYPES).drop_nulls("name").sort(-pl.col("modules"), "name")
    return [*FINDING_CODES, *types.head(_MOST_SUGGESTIONS).collect()["name"]]
