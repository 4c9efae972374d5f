"""Maps a function over items: in this process, in children of it, or on a Dask cluster."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import TYPE_CHECKING, Protocol, TypeVar

from bcsurvey.errors import SurveyError
from bcsurvey.processes.pool import CrashError, Pool, Setup

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
R = TypeVar("R")

_LEAST_WEIGHT_PER_WORKER = 16 << 20
_MEMORY_PER_WORKER = 1 << 30
_FEW_WORKERS = 2  # Any machine bears so many, and asking Dask for its limits takes half a second.


class Workers(Protocol):
    def count(self) -> int: ...

    def map(
        self, function: Callable[[T], R], items: Iterable[T], seconds: float = 0
    ) -> Iterator[tuple[T, R | CrashError]]:
        """Each item with its result, in any order. All must be picklable.

        If a process dies on an item or takes longer than `seconds`, the result says so. Exceptions
        are raised. An item may be done twice, when a cluster loses a worker.
        """


@contextlib.contextmanager
def open_workers(
    client: "Client | str | None", count: int | None, *, weight: int = 0, setup: Setup | None = None
) -> Iterator[Workers]:
    """The cluster, or `count` processes: 1 is this one, and None as many as `weight` bytes need.

    Each process runs `setup` first. Local children may be forks, in which polars cannot be used.
    """
    check_choice(client, count)
    with contextlib.ExitStack() as stack:
        if client is not None:
            from bcsurvey.execution.cluster import Cluster, connect

            if isinstance(client, str):
                client = stack.enter_context(contextlib.closing(connect(client)))
            yield stack.enter_context(contextlib.closing(Cluster(client, setup)))
            return
        if setup:
            setup()  # Here first, so that kernels are compiled once and the user is told.
        if count == 1:
            yield InProcess()
            return
        count = count or _useful_count(weight)
        pool = stack.enter_context(contextlib.closing(Pool(setup)))
        pool.start(count)
        yield Children(pool, count)


def check_choice(client: object, count: int | None) -> None:
    if count is not None and (count < 1 or client is not None):
        raise SurveyError("`workers` must be 1 or more, and cannot go with a client or scheduler")


class InProcess:
    def count(self) -> int:
        return 1

    def map(
        self,
        function: Callable[[T], R],
        items: Iterable[T],
        seconds: float = 0,  # noqa: ARG002 - nothing could stop a kernel here.
    ) -> Iterator[tuple[T, R | CrashError]]:
        return ((item, function(item)) for item in items)


class Children:
    """Each is driven by a thread. Closing the pool ends whatever they are still doing."""

    def __init__(self, pool: Pool, count: int) -> None:
        self._pool = pool
        self._count = count

    def count(self) -> int:
        return self._count

    def map(
        self, function: Callable[[T], R], items: Iterable[T], seconds: float = 0
    ) -> Iterator[tuple[T, R | CrashError]]:
        waiting = iter(items)
        running: dict[futures.Future[R | CrashError], T] = {}
        threads = futures.ThreadPoolExecutor(self._count)
        try:
            while True:
                for item in itertools.islice(waiting, 2 * self._count - len(running)):
                    running[threads.submit(self._pool.attempt, function, item, seconds)] = item
                if not running:
                    return
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            threads.shutdown(wait=not running, cancel_futures=True)


def results(workers: Workers, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """For work that no input can break, so that a death is an error."""
    for _, result in workers.map(function, items):
        if isinstance(result, CrashError):
            raise SurveyError(f"a worker's process died: {result.ending}. {result.stderr}".strip())
        yield result


def _useful_count(weight: int) -> int:
    wanted = max(1, min(_cores(), weight // _LEAST_WEIGHT_PER_WORKER))
    if wanted <= _FEW_WORKERS:
        return wanted
    from dask.system import CPU_COUNT  # These two know of a container's limits.
    from distributed.system import MEMORY_LIMIT

    return max(1, min(wanted, int(CPU_COUNT), int(MEMORY_LIMIT) // _MEMORY_PER_WORKER))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
