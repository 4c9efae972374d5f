"""Settings for a process that is wholly ours: the command, or a child. The API changes none."""

import atexit
import gc
import os
import sys
from typing import NoReturn

_OBJECTS_OF_IMPORTS = 400_000
_OBJECTS_PER_COLLECTION = 50_000

_status: int | None = None  # To end with, once it is known.


class _WithoutPandas:
    """We never use it, but if it is installed, pyarrow spends a fifth of a second importing it."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def tune_process() -> None:
    """Call it before numpy, pyarrow and polars are imported."""
    # Nothing here multiplies matrices, and OpenBLAS would start a thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would keep a second heap of freed memory beside the kernels'.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Past this, polars spills to disk. It reads the variable when it is imported.
    os.environ.setdefault("POLARS_OOC_MEMORY_BUDGET_MB", "900")
    sys.meta_path.insert(0, _WithoutPandas())
    # Imports and receipts make many objects that live long, and hardly a cycle.
    gc.set_threshold(_OBJECTS_OF_IMPORTS)
    gc.callbacks.append(lambda *_: gc.set_threshold(_OBJECTS_PER_COLLECTION))
    atexit.register(_end_at_once)  # Handlers run in reverse, so after those of the libraries.


def end_process(status: int) -> NoReturn:
    """As `sys.exit`, but frees no objects, which would take a twentieth of a short command.

    Every file must have been flushed.
    """
    global _status
    _status = status
    sys.exit(status)


def _end_at_once() -> None:
    if _status is not None:
        os._exit(_status)
