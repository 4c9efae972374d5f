"""Chooses where a scan runs. Dask is imported only once it is needed."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bcsurvey.analyses.survey import prepare
from bcsurvey.execution.job import Job
from bcsurvey.execution.runners import InProcess, Runner
from bcsurvey.execution.supervision import pool_of

if TYPE_CHECKING:
    from distributed import Client

SMALL_BYTES = 256 << 20
"""Less work than this is over before a local cluster would have paid for starting."""

_LEAST_BYTES_PER_WORKER = 64 << 20
_MEMORY_PER_WORKER = 1 << 30


@contextlib.contextmanager
def given_runner(job: Job, client: "Client | str | None") -> Iterator[Runner]:
    """The user's cluster, or else this process."""
    if client is None:
        yield InProcess(job)
        return
    from bcsurvey.execution.cluster import Cluster, connect

    with contextlib.ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(contextlib.closing(connect(client)))
        yield stack.enter_context(contextlib.closing(Cluster(client, job)))


@contextlib.contextmanager
def local_runner(job: Job, workers: int | None, weight: int) -> Iterator[Runner]:
    """This process or a local cluster, for `weight` bytes of work."""
    if weight:
        prepare(job.analyses)
    if not weight or workers == 1 or (workers is None and weight < SMALL_BYTES):
        yield InProcess(job)
        return
    with contextlib.closing(pool_of(job)) as children:
        children.start(workers or 1)  # They get ready while Dask is imported.
        from bcsurvey.execution.cluster import Cluster
        from bcsurvey.execution.local import local_client, machine_size

        if workers is None:
            cores, memory = machine_size()
            useful = min(memory // _MEMORY_PER_WORKER, weight // _LEAST_BYTES_PER_WORKER)
            workers = max(1, min(cores, useful))
            children.start(workers - 1)
        # The children go first, or closing the cluster would wait for their batches.
        with local_client(workers) as client, contextlib.closing(children):
            yield Cluster(client, job)
