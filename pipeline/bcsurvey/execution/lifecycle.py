"""How a scan takes over a folder or a run, and how it gives a run back as it was."""

import contextlib
import datetime
import logging
import os
from collections.abc import Iterable

import msgspec

from bcsurvey import __version__
from bcsurvey.analyses.registry import CHOICES, TABLES, chosen
from bcsurvey.errors import SurveyError
from bcsurvey.execution.job import Job
from bcsurvey.execution.planning import ScanPlan
from bcsurvey.sources import remote
from bcsurvey.sources.names import spell, unspell
from bcsurvey.store import layout
from bcsurvey.store.lock import require_lock
from bcsurvey.store.manifest import Manifest, read_manifest, write_manifest
from bcsurvey.store.parts import discard
from bcsurvey.store.receipts import committed_batches
from bcsurvey.store.storage import Storage, write_file

_INPUTS_QUOTED = 3

_log = logging.getLogger(__name__)


def previous_manifest(storage: Storage, inputs: list[str]) -> Manifest | None:
    """That of the run to be continued; None for a new one. Anything else there is an error."""
    files = {name for name in storage.sizes("") if not name.startswith(".")}
    if files <= {layout.PLAN, layout.INDEX}:  # All that a killed scan can leave.
        return None
    if layout.MANIFEST not in files:
        raise SurveyError(f"{storage.name} is neither a run nor empty. Choose another folder.")
    manifest = read_manifest(storage)
    # After a scan that found nothing, the user will mend the inputs and keep the folder.
    if has_results(storage, manifest) and not _has_same_inputs(storage, manifest, inputs):
        more = " ..." if len(manifest.inputs) > _INPUTS_QUOTED else ""
        where = "" if manifest.directory == _directory() else f", from {manifest.directory}"
        raise SurveyError(
            f"{storage.name} is a run of other inputs: "
            f"{' '.join(manifest.inputs[:_INPUTS_QUOTED])}{more}{where}\n"
            f"Scan into a new folder; `--reuse {storage.name}` keeps what has the same content."
        )
    return manifest


def has_results(storage: Storage, manifest: Manifest) -> bool:
    return bool(manifest.modules if manifest.complete else committed_batches(storage))


def selection(
    only: str | Iterable[str] | None, graphs: bool, previous: Manifest | None
) -> frozenset[str]:
    """The analyses asked for, and those that the run has. Only `--no-graphs` takes one away."""
    asked = {analysis.name for analysis in chosen(only)}
    had = [name for name in CHOICES if previous and name in previous.analysis_versions]
    if "graphs" in had and not graphs:
        _log.warning("The run's graph tables will be removed, as `--no-graphs` asks.")
    unwanted = set() if graphs else {"graphs"}
    if kept := [name for name in had if name not in asked | unwanted]:
        _log.info("The run also has %s. That is kept up to date too.", ", ".join(kept))
        asked |= {analysis.name for analysis in chosen(kept)}
    return frozenset(asked - unwanted)


def new_manifest(
    job: Job, inputs: list[str], label: str | None, previous: Manifest | None, plan: ScanPlan
) -> Manifest:
    if label is None and previous:
        label = previous.label
    return Manifest(
        tool_version=__version__,
        analysis_versions={analysis.name: analysis.version for analysis in job.analyses},
        config=msgspec.to_builtins(job.config),
        label=label and label.encode(errors="backslashreplace").decode(),
        inputs=inputs,
        directory=_directory(),
        started=now(),
        scan_id=job.scan_id,
        kept_batches=list(plan.kept()),
        tables=job.tables,
        omitted_tables=[name for name in TABLES if name not in job.tables],
    )


def begin(job: Job, manifest: Manifest, plan: ScanPlan) -> dict[str, bytes]:
    """Marks the run as unfinished. It removes no result, and gives the files that it replaces."""
    require_lock(job.storage, job.scan_id)
    replaced = {}
    for name in (layout.PLAN, layout.MANIFEST):
        with contextlib.suppress(FileNotFoundError):
            replaced[name] = job.storage.read(name)
    job.storage.clear_staging()
    plan.store()
    plan.store_index()
    write_manifest(job.storage, manifest)
    return replaced


def take_back(job: Job, replaced: dict[str, bytes], batches: set[str]) -> None:
    """Leaves the run as it was before `begin`. `batches` are those committed since."""
    require_lock(job.storage, job.scan_id)
    discard(job.storage, job.tables, batches.__contains__)
    for name, content in replaced.items():
        write_file(job.storage, name, content)
    job.storage.remove({layout.PLAN, layout.INDEX} - replaced.keys())


def note_move(previous: Manifest, inputs: list[str]) -> None:
    if _located(previous.inputs, previous.directory) != _located(inputs, _directory()):
        _log.warning(
            "The run was scanned from %s. These inputs take the place of those there.",
            previous.directory,
        )


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


def _has_same_inputs(storage: Storage, manifest: Manifest, inputs: list[str]) -> bool:
    """The same relative names from another folder count if the project was moved or copied."""
    if _located(manifest.inputs, manifest.directory) == _located(inputs, _directory()):
        return True
    is_left_behind = os.path.isdir(unspell(manifest.directory))
    came_along = storage.location.startswith(os.path.join(os.getcwd(), ""))
    return set(manifest.inputs) == set(inputs) and (came_along or not is_left_behind)


def _located(inputs: list[str], directory: str) -> set[str]:
    return {
        name.rstrip("/") if remote.is_url(name) else os.path.normpath(os.path.join(directory, name))
        for name in inputs
    }


def _directory() -> str:
    return spell(os.getcwd())
