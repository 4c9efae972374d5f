"""Runs functions in a reused child process, under a time limit.

It is a plain subprocess, since Dask's workers are daemonic and cannot use `multiprocessing`.
"""

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import IO, Any, Generic, NamedTuple, TypeVar, cast

T = TypeVar("T")

_STDERR_BYTES = 64 << 10


class Reply(NamedTuple, Generic[T]):
    value: T
    stderr: str  # The start of what LLVM printed during the call.


class LlvmError(Exception):
    """The function raised, or LLVM ended the process. The message includes what LLVM printed."""


class LlvmTimeoutError(LlvmError):
    """The function ran past its time limit."""


def call(function: Callable[..., T], *arguments: Any, seconds: float) -> Reply[T]:
    """Calls a module-level function in a child. Arguments and result must be picklable.

    Threads may call at once; each gets a child. One that died is replaced at the next call.
    """
    request = pickle.dumps((function, arguments, seconds))
    child = _idle_child() or _Child()
    try:
        outcome = child.exchange(request)
    except BaseException:
        child.close()
        raise
    stderr = child.take_stderr()
    if outcome is None:
        status = child.process.wait()
        child.close()
        if status == -signal.SIGALRM:
            raise LlvmTimeoutError(f"LLVM took more than {seconds:g} seconds")
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise LlvmError(f"{stderr}\nLLVM stopped: {ending}".strip())
    _idle.append(child)
    value, error = outcome
    if error is not None:
        raise LlvmError(f"{error}\n{stderr}".strip())
    return Reply(value, stderr)


class _Child:
    def __init__(self) -> None:
        self._stderr = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - `close` does.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "bcsurvey.llvm.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the child.
        )
        self._requests = cast(IO[bytes], self.process.stdin)
        self._replies = cast(IO[bytes], self.process.stdout)

    def exchange(self, request: bytes) -> tuple[Any, str | None] | None:
        """The result and the error; None if the child died."""
        try:
            self._requests.write(request)
            self._requests.flush()
            return cast(tuple[Any, str | None], pickle.load(self._replies))
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return None

    def take_stderr(self) -> str:
        self._stderr.seek(0)  # The child shares this position.
        printed = self._stderr.read(_STDERR_BYTES)
        self._stderr.seek(0)
        self._stderr.truncate()
        return printed.decode(errors="backslashreplace").strip()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._stderr.close()


_idle: list[_Child] = []


def _idle_child() -> _Child | None:
    with contextlib.suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.close()
        return child
    return None


@atexit.register
def _close_idle() -> None:
    while child := _idle_child():
        child.close()


os.register_at_fork(after_in_child=_idle.clear)
