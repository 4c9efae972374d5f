"""What got worse and what got better between two runs, in sentences."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal

import polars as pl

from bcsurvey.analyses.registry import BY_NAME
from bcsurvey.analyses.summaries import migration_codes, summaries
from bcsurvey.gate.matching import Pairing
from bcsurvey.gate.sides import Side
from bcsurvey.gate.tables import GRAVITY
from bcsurvey.queries.columns import COMPILER
from bcsurvey.queries.summary import Tone, Trait, Verdicts
from bcsurvey.reports.blocks import Paragraph
from bcsurvey.text.quantities import counted, quantity

Verdict = Literal["better", "worse", "mixed", "same"]
VERDICTS: dict[Verdict, Paragraph] = {
    "better": Paragraph("Better.", "good"),
    "worse": Paragraph("Worse.", "error"),
    "mixed": Paragraph("Worse in some ways, and better in others.", "warning"),
    "same": Paragraph("Neither better nor worse."),
}

_OLD, _NEW = pl.col("old"), pl.col("new")
_SINGULAR = {"s": "s", "its": "its", "is": "is"}
_PLURAL = {"s": "", "its": "their", "is": "are"}
_MOST_CODES = 3
_MOST_CAUSES = 3
_WORST_FIRST = ("error", "warning", "good", "plain")

_Sentences = Iterator[Paragraph]


def of_modules(pairing: Pairing, chosen: Collection[str] = ()) -> _Sentences:
    """Verdicts and traits that modules lost or gained, and what may have caused that."""
    yield from _removed(pairing)
    shared = [name for name in pairing.old.analyses if name in pairing.new.analyses]
    for name, summary in summaries(shared).items():
        if summary.verdicts and (said := list(_verdicts(pairing, name, summary.verdicts))):
            counts = name in chosen or sways_verdict(name, pairing.new)
            yield from said if counts else (Paragraph(sentence.text) for sentence in said)
        for trait in summary.traits:
            yield from _trait(pairing, trait)
    for noun, value in (("compiler", COMPILER), ("target", pl.col("triple"))):
        yield from _origin(pairing, noun, value)


def has_errors(migration: str) -> bool:
    """One that has only warnings is for special code, so it counts only where it is wanted."""
    return any(kind.severity == "error" for kind in BY_NAME[migration].findings)


def sways_verdict(analysis: str, side: Side) -> bool:
    summary = summaries([analysis]).get(analysis)
    return not (summary and summary.verdicts) or has_errors(analysis) or side.wants(analysis)


def of_new_failures(failures: pl.LazyFrame, pairing: Pairing) -> _Sentences:
    known = pairing.once_read(failures)
    yield from of_inputs(known, "can no longer be analysed", "error")
    yield from of_inputs(failures.join(known, "source", "anti"), "cannot be analysed", "error")


def of_inputs(inputs: pl.LazyFrame, phrase: str, tone: Tone, noun: str = "input") -> _Sentences:
    count, first = inputs.select(pl.len(), pl.min("key")).collect().row(0)
    if count:
        yield _sentence(count, first, phrase, tone, noun)


def of_move(metric: str, old: float, new: float, unit: str) -> str:
    way = "rose" if new > old else "fell"
    return f"{metric} {way} from {quantity(old, unit)} to {quantity(new, unit)}"


def of_findings(findings: pl.LazyFrame, side: Side, *, is_new: bool) -> _Sentences:
    """One for each code of a fault. The findings of a migration show in its verdicts."""
    faults = findings.remove(pl.col("code").is_in(migration_codes(side.analyses)))
    codes = (
        faults.filter(pl.col("severity") != "note")
        .group_by("severity", "code")
        .agg(
            modules=pl.col("module_id").n_unique(),
            first=pl.min("key"),
            subjects=pl.col("subject").n_unique(),
            subject=pl.min("subject"),
        )
        .sort(-GRAVITY, "modules", "code", descending=[False, True, False])
        .collect()
    )
    for severity, code, modules, first, subjects, subject in codes.head(_MOST_CODES).iter_rows():
        about = quantity(subject, "name") + (f" and {subjects - 1:,} more" if subjects > 1 else "")
        phrase = f"{'gained' if is_new else 'got rid of'} the {severity} {code}"
        sentence = _sentence(modules, first, phrase, severity if is_new else "good")
        yield sentence._replace(text=f"{sentence.text[:-1]}: {about}.")


def worst_first(sentences: Iterable[Paragraph]) -> list[Paragraph]:
    return sorted(sentences, key=lambda sentence: _WORST_FIRST.index(sentence.tone))


def verdict_of(ways: Collection[str | None]) -> Verdict:
    """Of several changes, each `better`, `worse` or neither."""
    if "worse" in ways:
        return "mixed" if "better" in ways else "worse"
    return "better" if "better" in ways else "same"


def _removed(pairing: Pairing) -> _Sentences:
    """Where `-flto` was lost, the file is still there, and no analysis sees it."""
    places = pairing.old.places().filter(pl.col("module_id").is_in(pairing.removed.implode()))
    if pairing.new.run.has("skipped"):
        skipped = pairing.new.table("skipped")
        lost = places.join(skipped, on="source", how="semi")
        yield from of_inputs(lost, "no longer hold{s} bitcode", "warning", "module")
        places = places.join(skipped, on="source", how="anti")
    yield from of_inputs(places, "{is} gone", "plain", "module")


def _verdicts(pairing: Pairing, analysis: str, verdicts: Verdicts) -> _Sentences:
    passed, passes = (side.is_in(verdicts.passing) for side in (_OLD, _NEW))
    moved = pairing.verdicts(analysis).filter(_OLD != _NEW)
    kinds = moved.with_columns(crosses=passed != passes, is_worse=_NEW > _OLD)
    for count, first, target, crosses, is_worse in _groups(
        pairing, kinds, "target", "crosses", "is_worse"
    ):
        if crosses:
            phrase = f"{'no longer' if is_worse else 'now'} {verdicts.passes} {target}"
        else:
            phrase = f"fare{{s}} {'worse' if is_worse else 'better'} in {target}"
        tone: Tone = ("error" if crosses else "warning") if is_worse else "good"
        yield _sentence(count, first, phrase, tone)
    added = pairing.new.table(verdicts.table).filter(
        pl.col("module_id").is_in(pairing.added.implode()),
        pl.col(verdicts.column).is_in([v for v in verdicts.order if v not in verdicts.passing]),
    )
    blocked = added.select("module_id", target=verdicts.title)
    for count, first, target in _groups(pairing, blocked, "target"):
        phrase = f"{{is}} new and blocked in {target}"
        yield _sentence(count, first, phrase, "error")


def _trait(pairing: Pairing, trait: Trait) -> _Sentences:
    sides = pairing.old, pairing.new
    if all(side.run.has(trait.table) for side in sides):
        old, new = (
            side.table(trait.table).select("module_id", value=trait.holds) for side in sides
        )
        moved = pairing.beside(old, new).filter(_OLD != _NEW)
        for count, first, holds in _groups(pairing, moved, "new"):
            phrase = trait.gained if holds else trait.lost
            yield _sentence(count, first, phrase, "good" if holds else "warning")


def _origin(pairing: Pairing, noun: str, value: pl.Expr) -> _Sentences:
    sides = pairing.old, pairing.new
    old, new = (side.table("modules").select("module_id", value=value) for side in sides)
    moved = pairing.beside(old, new).filter(_OLD != _NEW)
    for count, first, was, now in _groups(pairing, moved, "old", "new")[:_MOST_CAUSES]:
        change = f"from {quantity(was, 'name')} to {quantity(now, 'name')}"
        yield Paragraph(f"The {noun} changed {change} in {_subject(count, first, 'module')}.")


def _groups(pairing: Pairing, rows: pl.LazyFrame, *keys: str) -> list[tuple[Any, ...]]:
    """How many modules have each value of the keys, the first of them, and the keys."""
    grouped = pairing.new.with_keys(rows).group_by(keys)
    counts = grouped.agg(count=pl.col("module_id").n_unique(), first=pl.min("key"))
    return counts.select("count", "first", *keys).sort(pl.all(), descending=True).collect().rows()


def _sentence(count: int, first: str, phrase: str, tone: Tone, noun: str = "module") -> Paragraph:
    is_one = count == 1
    said = phrase.format_map(_SINGULAR if is_one else _PLURAL)
    example = "" if is_one else f", such as {quantity(first, 'path')}"
    return Paragraph(f"{_subject(count, first, noun)} {said}{example}.", tone)


def _subject(count: int, first: str, noun: str) -> str:
    return quantity(first, "path") if count == 1 else counted(count, noun)
