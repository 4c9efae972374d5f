"""Runs a scan's steps on a Dask cluster."""

import contextlib
import logging
import pickle
import queue
import socket
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import distributed
from distributed.comm.addressing import get_address_host

from bcsurvey import __version__
from bcsurvey.errors import SurveyError
from bcsurvey.execution.batches import PlannedBatch
from bcsurvey.execution.job import Job, analysis_versions
from bcsurvey.execution.runners import list_some
from bcsurvey.execution.supervision import end_children, scan_apart, split_apart
from bcsurvey.sources.inputs import expand, input_name
from bcsurvey.sources.units import Folder, Unit
from bcsurvey.store.lock import holder
from bcsurvey.store.receipts import Tally

_ATTEMPTS = 3  # Dask itself makes four in each, so this outlasts many lost workers.
_TASKS_PER_WORKER = 3  # Submitted at a time: enough that no worker waits for the client.
_WAIT_SECONDS = 5  # Between looks at the cluster's size.

_log = logging.getLogger(__name__)
_admitted: set[str] = set()  # The scans that this worker has been found fit for.


class _Task(NamedTuple):
    function: Callable[..., Any]  # Called with the job, then the arguments.
    arguments: tuple[Any, ...]
    attempt: int = 1


class Cluster:
    """A `Runner`."""

    def __init__(self, client: distributed.Client, job: Job) -> None:
        self._client = client
        self._job = job
        self._has_said_waiting = False

    def count_workers(self) -> int:
        """More may join later, so this is never taken to be one."""
        return max(self._threads(), 2)

    def list_all(self, folders: list[Folder]) -> Iterator[list[Unit]]:
        tasks = deque([_Task(_list, (folders,))] if folders else [])
        for _, (units, rest) in self._run(tasks):
            half = len(rest) // 2
            tasks += [_Task(_list, (some,)) for some in (rest[:half], rest[half:]) if some]
            yield units

    def split_all(self, units: list[Unit], size: int) -> Iterator[list[Unit]]:
        tasks = deque(_Task(split_apart, (unit, size)) for unit in units)
        return (parts for _, parts in self._run(tasks))

    def scan_all(self, batches: Iterable[PlannedBatch]) -> Iterator[tuple[PlannedBatch, Tally]]:
        tasks = deque(_Task(scan_apart, (batch,)) for batch in batches)
        return ((task.arguments[0], tally) for task, tally in self._run(tasks))

    def close(self) -> None:
        """Stops the workers' child processes, along with any batch that they are still on."""
        with contextlib.suppress(Exception):  # If the cluster is gone, so are they.
            if self._client.status == "running":
                self._client.run(self._sealed(_Task(end_children, ())), on_error="ignore")

    def _run(self, tasks: deque[_Task]) -> Iterator[tuple[_Task, Any]]:
        """Each task with its result, as they finish. The caller may add tasks meanwhile."""
        running: dict[distributed.Future[Any], _Task] = {}
        finished: queue.SimpleQueue[distributed.Future[Any]] = queue.SimpleQueue()
        try:
            while tasks or running:
                window = _TASKS_PER_WORKER * self.count_workers()
                while tasks and len(running) < window:
                    task = tasks.popleft()
                    future = self._client.submit(self._sealed(task), pure=False)
                    running[future] = task
                    future.add_done_callback(finished.put)
                try:
                    future = finished.get(timeout=_WAIT_SECONDS)
                except queue.Empty:
                    self._say_if_waiting()
                    continue
                task = running.pop(future)
                if future.status == "error" and task.attempt < _ATTEMPTS:
                    tasks.append(task._replace(attempt=task.attempt + 1))
                else:
                    yield task, _opened(future)
        finally:
            for future in running:
                future.release()

    def _sealed(self, task: _Task) -> Callable[[], bytes | str]:
        """The task in a form that a scheduler and a worker can unpickle without bcsurvey.

        Compression also keeps a URL's credentials out of whatever Dask logs of a task.
        """
        request = zlib.compress(pickle.dumps((self._job, task.function, task.arguments)), level=1)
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


def perform(request: bytes) -> bytes:
    """The worker's side of a task. An error is returned, since Dask would only try again."""
    try:
        job, function, arguments = pickle.loads(zlib.decompress(request))
        if function is not end_children and job.scan_id not in _admitted:
            _admit(job)
        return pickle.dumps((function(job, *arguments), None))
    except Exception as error:  # noqa: BLE001 - the client raises it.
        return pickle.dumps((None, error))


def _admit(job: Job) -> None:
    worker = f"the worker {socket.gethostname()}"
    if not job.versions.items() <= analysis_versions().items():
        raise SurveyError(f"{worker} has other versions of the analyses: {analysis_versions()}")
    try:
        expand(job.landmarks)
        if holder(job.storage) != job.scan_id:
            raise SurveyError(f"{job.storage.name}: not the run that this scan is writing")
    except (SurveyError, OSError) as error:
        raise SurveyError(
            f"{worker} cannot see what this machine sees: {error}\n"
            "Inputs and the run need the same path or URL on every machine."
        ) from None
    _admitted.add(job.scan_id)


def _list(_job: Job, folders: list[Folder]) -> tuple[list[Unit], list[Folder]]:
    return list_some(folders)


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


def connect(address: str) -> distributed.Client:
    try:
        get_address_host(address)  # Or the client would print a traceback.
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SurveyError(f"cannot reach the scheduler {input_name(address)}: {error}") from None
