"""A run as one side of a comparison, and why two may differ although the corpus did not."""

from collections.abc import Collection, Iterator

import polars as pl

from bcsurvey.analyses.registry import ANALYSES, ANALYSIS_OF, CHOICES
from bcsurvey.analyses.summaries import summaries
from bcsurvey.queries.folds import Tables
from bcsurvey.queries.view import View
from bcsurvey.reports.blocks import Paragraph
from bcsurvey.reports.coverage import coverage
from bcsurvey.reports.interest import is_wanted
from bcsurvey.sources.inputs import Input
from bcsurvey.store.run import Run, open_run

RunSource = Run | Input

_SECTIONS_THAT_CHANGE_FIGURES = ("limits", *(each.name for each in ANALYSES if each.settings))


class Side(View):
    """What a run has of some analyses. `stored` may stand in for its tables."""

    def __init__(self, run: Run, analyses: Collection[str], stored: Tables | None = None) -> None:
        own = [name for name in run.analyses if name in analyses]
        super().__init__(stored or run.table, run.config, own)
        self.run = run

    def table(self, name: str) -> pl.LazyFrame:
        rows = super().table(name)
        others = [code for code, owner in ANALYSIS_OF.items() if owner not in self.analyses]
        return rows.remove(pl.col("code").is_in(others)) if name == "findings" and others else rows

    def coverage(self, role: str) -> Paragraph:
        text, tone = coverage(self.run, len(self.copies))
        return Paragraph(f"{role}, {name_of(self.run)}: {text.removeprefix('Coverage: ')}", tone)

    def wants(self, migration: str) -> bool:
        headline = summaries([migration])[migration].headline
        return headline is not None and is_wanted(self.run, migration, headline(self))

    def with_keys(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Adds each module's `key` and `source`."""
        return rows.join(self.places().select("module_id", "key", "source"), on="module_id")


def opened(run: RunSource) -> Run:
    return run if isinstance(run, Run) else open_run(run)


def name_of(run: Run) -> str:
    return run.manifest.label or run.path


def shared_analyses(*runs: Run) -> list[str]:
    return [name for name in runs[0].analyses if all(name in run.analyses for run in runs)]


def differences(old: Run, new: Run) -> Iterator[str]:
    """A warning for the analyses, the versions and the settings that two runs do not share."""
    shared = shared_analyses(old, new)
    for run, other in ((old, new), (new, old)):
        lacking = [n for n in other.analyses if n not in shared and n in CHOICES and n != "graphs"]
        if lacking:
            yield f"Not compared, since {name_of(run)} did not analyse it: {', '.join(lacking)}."
    before, after = old.manifest.analysis_versions, new.manifest.analysis_versions
    if changed := [f"{n} ({before[n]} and {after[n]})" for n in shared if before[n] != after[n]]:
        yield (
            f"{name_of(old)} and {name_of(new)} have other versions of {', '.join(changed)}, so"
            " those figures and findings may differ although the corpus does not."
        )
    for section in _SECTIONS_THAT_CHANGE_FIGURES:
        was, now = (run.manifest.config.get(section, {}) for run in (old, new))
        for key in sorted(was.keys() & now.keys()):
            if was[key] != now[key] and not key.startswith("assumed_"):
                yield (
                    f"The setting {section}.{key} was {was[key]} for {name_of(old)} and"
                    f" {now[key]} for {name_of(new)}."
                )


def unfitness(run: Run) -> str | None:
    """Why a run says nothing of its corpus as a whole, if it does not."""
    if not run.manifest.complete or run.manifest.failed_steps:
        return "the run is incomplete"
    return None if run.manifest.modules else "the run holds no module"
