"""The local cluster. It lives in this process, and each of its threads drives one child."""

import contextlib
import logging
from collections.abc import Iterator

import dask
import dask.system
import distributed
import distributed.comm.inproc
import distributed.system

_LOOPBACK = "127.0.0.1"

# Dask talks through memory here: a port, even on loopback, would let any local user run code as
# us. Its HTTP servers cannot be turned off, so they get loopback and nothing to serve.
_NODE = {"protocol": "inproc", "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # One worker, whose threads only wait, needs no watching. It would take a twentieth of a core.
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.tick.interval": "1s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
    "distributed.worker.profile.enabled": False,
}


def machine_size() -> tuple[int, int]:
    """The cores and bytes of memory that this process may use, in a container too."""
    return dask.system.CPU_COUNT, distributed.system.MEMORY_LIMIT


@contextlib.contextmanager
def local_client(threads: int) -> Iterator[distributed.Client]:
    addresses = distributed.comm.inproc.global_manager
    addresses._ip = addresses._ip or _LOOPBACK  # Or Dask looks it up by a route to a public host.
    worker = {**_NODE, "nthreads": threads, "memory_limit": 0}
    with dask.config.set(_SETTINGS):
        cluster = distributed.SpecCluster(
            scheduler={"cls": distributed.Scheduler, "options": _NODE},
            workers={0: {"cls": distributed.Worker, "options": worker}},
            silence_logs=logging.ERROR,
        )
    with cluster, contextlib.closing(distributed.Client(cluster, set_as_default=False)) as client:
        yield client
