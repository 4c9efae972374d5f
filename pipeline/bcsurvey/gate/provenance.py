"""What runs are called, and why their figures may differ although the corpus did not."""

from collections.abc import Iterator

from bcsurvey.sources.inputs import Input
from bcsurvey.store.run import Run, open_run

RunSource = Run | Input

_SECTIONS_THAT_CHANGE_FIGURES = ("limits", "walk", "mlir", "tbaa", "spirv", "cost")


def opened(run: RunSource) -> Run:
    return run if isinstance(run, Run) else open_run(run)


def name_of(run: Run) -> str:
    return run.manifest.label or run.path


def differences(old: Run, new: Run) -> Iterator[str]:
    """A warning for each version and setting that the two runs do not share."""
    before, after = old.manifest.analysis_versions, new.manifest.analysis_versions
    for analysis in sorted(before.keys() | after.keys()):
        if before.get(analysis) != after.get(analysis):
            yield (
                f"The {analysis} metrics have version {before.get(analysis, 'none')} in"
                f" {name_of(old)} and {after.get(analysis, 'none')} in {name_of(new)}, so they and"
                " their findings may differ although the corpus does not."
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
    if not run.manifest.complete:
        return "the run is incomplete"
    return None if run.manifest.modules else "the run holds no module"
