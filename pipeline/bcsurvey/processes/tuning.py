"""Settings for a process that is wholly ours: the command, or a child. The API changes none."""

import atexit
import gc
import os
import sys

_OBJECTS_PER_COLLECTION = 50_000


class _WithoutPandas:
    """We never use it, but if it is installed, pyarrow spends a fifth of a second importing it."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def tune_process() -> None:
    """Call it before numpy and pyarrow are imported."""
    # Nothing here multiplies matrices, and OpenBLAS would start a thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would keep a second heap of freed memory beside the kernels'.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    sys.meta_path.insert(0, _WithoutPandas())
    # Imports and receipts make many objects that live long, and hardly a cycle.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Collecting them all at the end would take a tenth of a short scan.
