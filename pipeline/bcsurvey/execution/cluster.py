"""Maps a function over items on a Dask cluster.

Each thread of a worker has a child process do the work. So no input can take a worker down, and
Dask never has to guess which task did.
"""

import contextlib
import functools
import itertools
import logging
import pickle
import queue
import secrets
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import distributed
from distributed.comm.addressing import get_address_host

from bcsurvey import __version__
from bcsurvey.errors import SurveyError
from bcsurvey.processes.pool import CrashError, Pool, Setup
from bcsurvey.sources.inputs import input_name

T = TypeVar("T")
R = TypeVar("R")

_ATTEMPTS = 3  # Dask itself makes four in each, so this outlasts many lost workers.
_TASKS_PER_WORKER = 3  # Submitted at a time: enough that no worker waits for the client.
_WAIT_SECONDS = 5  # Between looks at the cluster's size.

_log = logging.getLogger(__name__)
_pools: dict[str, Pool] = {}  # On a worker, by the `Cluster` that they serve.
_pools_lock = threading.Lock()


class Cluster:
    """The `Workers` behind a Dask client."""

    def __init__(self, client: distributed.Client, setup: Setup | None) -> None:
        self._client = client
        self._setup = setup
        self._token = secrets.token_hex(8)
        self._has_said_waiting = False

    def count(self) -> int:
        """More may join later, so this is never taken to be one."""
        return max(self._threads(), 2)

    def map(
        self, function: Callable[[T], R], items: Iterable[T], seconds: float = 0
    ) -> Iterator[tuple[T, R | CrashError]]:
        waiting = iter(items)
        running: dict[distributed.Future[Any], tuple[T, int]] = {}
        finished: queue.SimpleQueue[distributed.Future[Any]] = queue.SimpleQueue()

        def submit(item: T, attempt: int) -> None:
            task = functools.partial(_attempt, self._token, self._setup, function, item, seconds)
            future = self._client.submit(_sealed(task), pure=False)
            running[future] = item, attempt
            future.add_done_callback(finished.put)

        try:
            while True:
                room = max(_TASKS_PER_WORKER * self.count() - len(running), 0)
                for item in itertools.islice(waiting, room):
                    submit(item, 1)
                if not running:
                    return
                try:
                    future = finished.get(timeout=_WAIT_SECONDS)
                except queue.Empty:
                    self._say_if_waiting()
                    continue
                item, attempt = running.pop(future)
                if future.status == "error" and attempt < _ATTEMPTS:
                    submit(item, attempt + 1)
                else:
                    yield item, _opened(future)
        finally:
            for future in running:
                future.release()

    def close(self) -> None:
        """Stops the workers' child processes, along with any item that they are still on."""
        with contextlib.suppress(Exception):  # If the cluster is gone, so are they.
            if self._client.status == "running":
                self._client.run(_sealed(functools.partial(_end, self._token)), on_error="ignore")

    def _threads(self) -> int:
        if self._client.status != "running":
            raise SurveyError("the connection to the scheduler was lost")
        try:
            return sum(self._client.nthreads().values())
        except OSError as error:
            raise SurveyError(f"the connection to the scheduler was lost: {error}") from None

    def _say_if_waiting(self) -> None:
        if not self._has_said_waiting and not self._threads():
            _log.info("The cluster has no workers. Waiting for one to join.")
            self._has_said_waiting = True


def connect(address: str) -> distributed.Client:
    try:
        get_address_host(address)  # Or the client would print a traceback.
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SurveyError(f"cannot reach the scheduler {input_name(address)}: {error}") from None


def _sealed(task: Callable[[], object]) -> Callable[[], bytes | str]:
    """The task in a form that a scheduler and a worker can unpickle without bcsurvey.

    Compression also keeps a URL's credentials out of whatever Dask logs of a task.
    """
    request = zlib.compress(pickle.dumps(task), level=1)
    wanted = __version__

    def bcsurvey_task() -> bytes | str:
        import importlib
        import socket

        try:
            found = importlib.import_module("bcsurvey").__version__
        except ImportError:
            found = "not installed"
        if found != wanted:
            return f"bcsurvey is {wanted} here but {found} on the worker {socket.gethostname()}"
        reply: bytes = importlib.import_module("bcsurvey.execution.cluster").perform(request)
        return reply

    return bcsurvey_task


def perform(request: bytes) -> bytes:
    """The worker's side of a task. An error is returned, since Dask would only try again."""
    try:
        return pickle.dumps((pickle.loads(zlib.decompress(request))(), None))
    except Exception as error:  # noqa: BLE001 - the client raises it.
        return pickle.dumps((None, error))


def _attempt(
    token: str, setup: Setup | None, function: Callable[[T], R], item: T, seconds: float
) -> R | CrashError:
    return _pool(token, setup).attempt(function, item, seconds)


def _end(token: str) -> None:
    _pool(token, None).close()


def _pool(token: str, setup: Setup | None) -> Pool:
    with _pools_lock:
        if token not in _pools:
            for pool in _pools.values():  # Their clients may have been killed.
                pool.close_idle()
            _pools[token] = Pool(setup)
        return _pools[token]


def _opened(future: distributed.Future[Any]) -> Any:
    try:
        reply = future.result()
    except distributed.KilledWorker:
        raise SurveyError("workers keep dying. Their logs may say why.") from None
    except (distributed.CancelledError, OSError) as error:
        raise SurveyError(f"the cluster dropped a task: {error}") from None
    finally:
        future.release()
    if isinstance(reply, str):
        raise SurveyError(f"{reply}. Install the same version everywhere.")
    value, failure = pickle.loads(reply)
    if failure is not None:
        raise failure
    return value
