"""Fills the kernel cache before a scan begins, on as many cores as are of use."""

import contextlib
import importlib
import logging
import os
import subprocess
import sys

from bcsurvey.kernels.cache import build, build_unless_taken, is_cached
from bcsurvey.kernels.entries import ENTRIES, Entry
from bcsurvey.kernels.fingerprint import source_bytes

_MOST_PROCESSES = 4  # The largest kernel takes about a quarter of the whole.

_log = logging.getLogger(__name__)


def compile_missing() -> None:
    """Compiles each entry imported so far that is not in the cache."""
    missing = [entry for entry in ENTRIES if not is_cached(entry)]
    if not missing:
        return
    _log.warning("Compiling kernels. This takes up to a minute, and they are then cached.")
    modules = list(dict.fromkeys(entry.function.__module__ for entry in missing))
    command = [sys.executable, "-P", "-m", __name__, *modules]
    with contextlib.ExitStack() as stack:
        for _ in range(min(os.cpu_count() or 1, len(modules), _MOST_PROCESSES) - 1):
            # Whatever stops a helper, this process meets and reports in its turn.
            helper = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(helper.kill)
        for entry in _largest_first(missing):
            build_unless_taken(entry)
        for entry in missing:
            build(entry)


def _help(modules: list[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    for entry in _largest_first(ENTRIES):
        build_unless_taken(entry)


def _largest_first(entries: list[Entry]) -> list[Entry]:
    """So that no process is left to compile a large one alone at the end."""
    return sorted(entries, key=lambda entry: -source_bytes(entry.function.__module__))


if __name__ == "__main__":
    _help(sys.argv[1:])
