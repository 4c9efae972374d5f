"""The two ways to start a child. Both serve requests on their standard input."""

import gc
import os
import signal
import subprocess
import sys
import threading
import traceback
import warnings

from bcsurvey.processes.server import serve

Streams = tuple[int, int, int]
"""The descriptors that become the child's input, output and error."""

_SERVE = "from bcsurvey.processes.server import serve; serve()"


def spawn(streams: Streams) -> "subprocess.Popen[bytes]":
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVE],
        stdin=streams[0],
        stdout=streams[1],
        stderr=streams[2],
        env={**os.environ, "PYTHONPATH": path},
        start_new_session=True,  # Ctrl-C is for the parent, which then ends the child.
    )


def can_fork() -> bool:
    """Another thread might hold a lock for good in the copy, and macOS's libraries forbid it."""
    return sys.platform == "linux" and threading.active_count() == 1


class Fork:
    """A copy of this process, which need import nothing again. polars would hang in it."""

    def __init__(self, streams: Streams, parent_ends: tuple[int, ...]) -> None:
        self._status: int | None = None
        with warnings.catch_warnings():  # Python 3.12 counts the idle threads of Arrow and polars.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._pid = os.fork()
        if self._pid:
            return
        try:
            os.setsid()
            gc.freeze()  # The parent's garbage is for the parent to finalise.
            for descriptor in parent_ends:
                os.close(descriptor)
            for standard, descriptor in enumerate(streams):
                os.dup2(descriptor, standard)
            self._inherited = sys.stdout, sys.stderr  # Closed, they would repeat what they hold.
            sys.stdout = sys.stderr = os.fdopen(os.dup(streams[2]), "w", buffering=1)
            serve()
        except BaseException:  # noqa: BLE001 - it must never return into the parent's code.
            traceback.print_exc()
        finally:
            os._exit(1)

    def poll(self) -> int | None:
        if self._status is None:
            self._reap(os.WNOHANG)
        return self._status

    def wait(self) -> int:
        while self._status is None:
            self._reap(0)
        return self._status

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self._pid, signal.SIGKILL)

    def _reap(self, options: int) -> None:
        try:
            pid, status = os.waitpid(self._pid, options)
        except ChildProcessError:  # Another thread has just reaped it.
            pid, status = self._status is None, signal.SIGKILL
        if pid:
            self._status = os.waitstatus_to_exitcode(status)
