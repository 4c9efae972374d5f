"""Fills the kernel cache before a scan begins."""

import logging

from bcsurvey.kernels.cache import build, is_cached
from bcsurvey.kernels.functions import ENTRIES

_log = logging.getLogger(__name__)


def compile_missing() -> None:
    """Compiles each entry imported so far that is not in the cache."""
    missing = [entry for entry in ENTRIES if not is_cached(entry)]
    if missing:
        _log.warning("Compiling %d kernels. This takes up to a minute, once.", len(missing))
    for entry in missing:
        build(entry)
