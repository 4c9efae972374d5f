"""What a scan tells the user as it ends."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from bcsurvey.analyses.census.spec import FAILURES
from bcsurvey.errors import SurveyError
from bcsurvey.printable import printable
from bcsurvey.sources.inputs import HOW_TO_EMIT
from bcsurvey.store.manifest import Manifest
from bcsurvey.store.storage import Storage

if TYPE_CHECKING:
    from bcsurvey.store.run import Run

_QUOTED = 5
_RESUME = "The run is unfinished; the same command resumes it."

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def naming(storage: Storage) -> Iterator[None]:
    """An input's errors become failures, so any other, such as a full disk, is about the run."""
    try:
        yield
    except OSError as error:
        raise SurveyError(f"{storage.name}: {error.strerror or error}") from error


@contextlib.contextmanager
def resumable(storage: Storage) -> Iterator[None]:
    try:
        with naming(storage):
            yield
    except SurveyError as error:
        raise SurveyError(f"{error}\n{_RESUME}") from error.__cause__
    except BaseException as error:
        error.add_note(_RESUME)
        raise


def announce(
    run: "Run", previous: Manifest | None, barren: list[str], reused: Storage | None
) -> None:
    """`barren` are the inputs that gave nothing. It is an error if no input gave a module."""
    manifest = run.manifest
    if not manifest.modules:
        raise SurveyError(no_module(run, is_stored=True))
    if previous and previous.modules > manifest.modules:
        _log.warning(f"The run had {previous.modules:,} modules, and now has {manifest.modules:,}.")
    if barren:
        _log.warning("Found %s", no_bitcode(barren))
    if manifest.reused_modules:
        _log.info(f"Reused {manifest.reused_modules:,} of {manifest.modules:,} modules.")
    elif reused:
        _log.info("Reused nothing of %s. It takes the same content and settings.", reused.name)


def no_module(run: "Run", *, is_stored: bool) -> str:
    manifest = run.manifest
    if not manifest.failures:
        return no_bitcode(manifest.inputs, manifest.skipped)
    failures = run.table(FAILURES.name).sort("source").head(_QUOTED).collect()
    lines = [printable(f"{row['source']}: {row['message']}") for row in failures.to_dicts()]
    if more := manifest.failures - len(lines):
        where = ", which are in the run's `failures` table" if is_stored else ""
        lines.append(f"and {more:,} more{where}")
    return "\n".join(["no module could be analysed.", *lines])


def no_bitcode(names: list[str], skipped: Mapping[str, int] = {}) -> str:
    more = f" and {len(names) - _QUOTED:,} more" if len(names) > _QUOTED else ""
    counts = "; ".join(f"{reason}: {count:,}" for reason, count in skipped.items())
    skips = f"\nSkipped: {counts}." if skipped else ""
    return f"no bitcode in {printable(', '.join(names[:_QUOTED]))}{more}.\n{HOW_TO_EMIT}{skips}"
