"""Deals the files out to workers, and moves what they have staged into place.

All is written to a hidden folder first. So a clash of paths stops the command before it has changed
anything, and a dry run does all that a real one does but the last step.
"""

import contextlib
import filecmp
import functools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from bcsurvey.analyses.survey import prepare
from bcsurvey.config import Config
from bcsurvey.errors import SurveyError
from bcsurvey.execution.faults import failure_of
from bcsurvey.execution.progress import Listener, Progress
from bcsurvey.execution.workers import Workers, check_choice, open_workers
from bcsurvey.fixing.indirect import links_to
from bcsurvey.fixing.repair import Repair
from bcsurvey.fixing.worker import Job, Outcome, output_path
from bcsurvey.processes.pool import CrashError
from bcsurvey.schema import Analysis
from bcsurvey.sources.destinations import check_destinations, occupied
from bcsurvey.sources.inputs import HOW_TO_EMIT, Input, expand
from bcsurvey.sources.listing import walk
from bcsurvey.sources.units import Unit

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

_TASK_BYTES = range(8 << 20, 96 << 20)  # Each task pays to grow the reader's memory anew.
_TASKS_PER_WORKER = 3
_FILE_BYTES = 4096  # What opening a file is worth.


@dataclass(frozen=True)
class Pipeline:
    inputs: Sequence[Input]
    units: Sequence[Unit]
    output: Path
    config: Config
    client: "Client | str | None"
    workers: int | None
    scratch: Path  # All workers can write to it.

    @property
    def staging(self) -> Path:
        return self.scratch / "files"

    def destination(self, outcome: Outcome) -> Path | None:
        return self.output / outcome.path if outcome.path and outcome.is_written else None

    def open_workers(
        self, analyses: Sequence[Analysis] = ()
    ) -> contextlib.AbstractContextManager[Workers]:
        """The kernels that have been imported, and those of the analyses, are compiled first."""
        setup = functools.partial(prepare, analyses)
        return open_workers(self.client, self.workers, weight=_weight(self.units), setup=setup)

    def map(
        self, pool: Workers, function: Callable[[Sequence[Unit]], T]
    ) -> Iterator[tuple[Sequence[Unit], T | Outcome]]:
        """Calls it for groups of files. One that kills its worker fails alone, with an Outcome."""
        tasks, seconds = (
            list(_tasks(self.units, pool.count())),
            self.config.execution.timeout_seconds,
        )
        while tasks:
            again = []
            for units, result in pool.map(function, tasks, seconds=seconds):
                if not isinstance(result, CrashError):
                    yield units, result
                elif len(units) > 1:
                    again += [[unit] for unit in units]
                else:
                    failure = failure_of(units[0].source, units[0].key, result)
                    yield units, Outcome(failure.source, "failed", message=failure.message)
            tasks = again

    def stage(
        self, pool: Workers, repair: Repair, progress: Listener, *, loose: bool = False
    ) -> list[Outcome]:
        """Writes everything, and checks that it could be published. Sorted by source."""
        self.staging.mkdir()
        job = Job(repair, self.config.limits, self.staging, loose)
        outcomes: list[Outcome] = []
        modules = size = done = 0
        total = _weight(self.units)
        for units, result in self.map(pool, job):
            outcomes += (part := [result] if isinstance(result, Outcome) else result)
            modules += sum(each.size > 0 for each in part)
            size += sum(each.size for each in part)
            done += _weight(units)
            progress(Progress(modules, size, done / total))
        if not modules and not any(each.status == "failed" for each in outcomes):
            raise SurveyError(f"the inputs hold no bitcode. {HOW_TO_EMIT}")
        if not loose:
            outcomes = self._with_links(outcomes)
        outcomes.sort(key=lambda each: each.source)
        self._check_paths(outcomes)
        return outcomes

    def _with_links(self, outcomes: list[Outcome]) -> list[Outcome]:
        """Stages the symbolic links to what was written. Without them, `-l` may look elsewhere."""
        written = {each.file: each.path for each in outcomes if each.path and each.is_written}
        links = {}
        for link, target in links_to(written, self.units):
            path = output_path(link)
            links[link.source] = Outcome(link.source, "copied", path)
            with contextlib.suppress(FileExistsError, NotADirectoryError):  # `_check_paths` tells.
                (self.staging / path.parent).mkdir(parents=True, exist_ok=True)
                (self.staging / path).symlink_to(os.path.relpath(target, path.parent))
        return [links.get(each.source, each) for each in outcomes]

    def _check_paths(self, outcomes: Sequence[Outcome]) -> None:
        files = {each.file: each for each in outcomes if each.path}
        destinations = {
            source: self.output / each.path for source, each in files.items() if each.path
        }
        check_destinations(destinations, (unit.source for unit in self.units))
        for source, path in destinations.items():
            # Nor may an old file pass for the result of an input that failed.
            if os.path.lexists(path) and not self._holds_result(path, files[source]):
                raise occupied(path)

    def _holds_result(self, path: Path, outcome: Outcome) -> bool:
        staged = self.staging / path.relative_to(self.output)
        return outcome.is_written and path.is_file() and filecmp.cmp(path, staged, False)

    def publish(self, outcomes: Iterable[Outcome]) -> None:
        paths = {each.path for each in outcomes if each.path and each.is_written}
        for folder in {path.parent for path in paths}:
            (self.output / folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            if not os.path.lexists(destination := self.output / path):
                (self.staging / path).rename(destination)


@contextlib.contextmanager
def open_pipeline(
    inputs: Input | Iterable[Input],
    output: str | os.PathLike[str],
    config: Config,
    client: "Client | str | None",
    workers: int | None,
) -> Iterator[Pipeline]:
    check_choice(client, workers)
    if "://" in os.fspath(output):
        raise SurveyError("the output must be a local folder, not a URL")
    if os.path.lexists(output) and not os.path.isdir(output):
        raise SurveyError(f"{os.fspath(output)} is not a folder")
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    units, folder = _units(listed), Path(output)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".bcsurvey-", folder) as scratch:
            yield Pipeline(listed, units, folder, config, client, workers, Path(scratch).absolute())
    except OSError as error:
        raise SurveyError(f"cannot write to {folder}: {error}") from None
    finally:
        with contextlib.suppress(OSError):  # Those that are still empty.
            for path in made:
                path.rmdir()


def _units(inputs: Sequence[Input]) -> list[Unit]:
    """One input at a time, so that a key is the path within that input."""
    units: dict[object, Unit] = {}
    for unit in (unit for each in inputs for unit in walk(expand(each))):
        if units.setdefault((unit.source, unit.selection), unit).key != unit.key:
            raise SurveyError(f"{unit.source} is in two of the inputs")
    return list(units.values())


def _weight(units: Iterable[Unit]) -> int:
    return sum(unit.size + _FILE_BYTES for unit in units)


def _tasks(units: Sequence[Unit], workers: int) -> Iterator[list[Unit]]:
    share = _weight(units) // (_TASKS_PER_WORKER * max(workers, 1))
    enough = min(max(share, _TASK_BYTES.start), _TASK_BYTES.stop)
    task, size = [], 0
    for unit in units:
        task.append(unit)
        size += unit.size + _FILE_BYTES
        if size >= enough:
            yield task
            task, size = [], 0
    if task:
        yield task
