"""Runs functions in reused child processes, under a time limit.

They are plain processes: Dask's workers are daemonic and cannot use `multiprocessing`, which
would also import the user's script again.
"""

import contextlib
import os
import pickle
import signal
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, cast

from bcsurvey.processes.starting import Fork, can_fork, spawn

T = TypeVar("T")
R = TypeVar("R")

Setup = Callable[[], object]

_STDERR_BYTES = 64 << 10


class Reply(NamedTuple, Generic[T]):
    value: T
    stderr: str  # The start of what the child printed during the call.


class CrashError(Exception):
    """The child died during a call."""

    def __init__(self, ending: str, stderr: str) -> None:
        super().__init__(ending, stderr)
        self.ending = ending  # Such as "Segmentation fault" or "exit status 1".
        self.stderr = stderr


class HangError(CrashError):
    """The call ran past its time limit."""


class ClosedError(Exception):
    """The pool was closed before a call was over."""


class Pool:
    """Threads may call at once; each gets a child. One that died is replaced at the next call."""

    def __init__(self, setup: Setup | None = None) -> None:
        """A new child runs `setup` first, with no time limit."""
        self._setup = setup
        self._is_closed = False
        self.disown()
        _pools.add(self)

    def disown(self) -> None:
        """Starts with no children. A fork must not talk to those of its parent."""
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()

    def start(self, count: int) -> None:
        """Starts some children now: as forks, which are ready at once, where that is safe."""
        for _ in range(count):
            self._idle.append(_Child(self._setup, forks=can_fork()))

    def call(self, function: Callable[..., T], *arguments: Any, seconds: float) -> Reply[T]:
        """Calls a module-level function, and raises what it raises. All must be picklable."""
        child = self._take()
        try:
            value, error = child.exchange(function, arguments, seconds)
            stderr = child.take_stderr()
        except BaseException:
            child.kill()
            if self._is_closed:
                raise ClosedError from None
            raise
        finally:
            self._give_back(child)
        if error is not None:
            error.add_note(stderr)
            raise error
        return Reply(value, stderr)

    def attempt(self, function: Callable[[T], R], item: T, seconds: float) -> R | CrashError:
        try:
            return self.call(function, item, seconds=seconds).value
        except CrashError as error:
            return error

    def close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def close(self) -> None:
        """Ends every child, and with that every call in progress."""
        with self._lock:
            self._is_closed = True
            for child in self._busy:
                child.kill()
        self.close_idle()

    def _take(self) -> "_Child":
        with self._lock:
            if self._is_closed:
                raise ClosedError
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().close()
            child = self._idle.pop() if self._idle else _Child(self._setup)
            self._busy.add(child)
            return child

    def _give_back(self, child: "_Child") -> None:
        with self._lock:
            self._busy.remove(child)
            if child.is_alive():
                self._idle.append(child)
            else:
                child.close()


def _disown_all() -> None:
    for pool in _pools:
        pool.disown()


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown_all)


class _Child:
    def __init__(self, setup: Setup | None, *, forks: bool = False) -> None:
        self._stderr = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - `close` does.
        (stdin, requests), (replies, stdout) = os.pipe(), os.pipe()
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        streams = stdin, stdout, self._stderr.fileno()
        try:
            ours = requests, replies
            self._process = Fork(streams, ours) if forks else spawn(streams)
        finally:
            os.close(stdin)
            os.close(stdout)
        self._is_setting_up = setup is not None
        if setup is not None:
            self._send(setup, (), 0)

    def exchange(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float
    ) -> tuple[Any, Exception | None]:
        """The function's result, or else its error."""
        if self._is_setting_up:
            self._is_setting_up = False
            if error := self._receive(0)[1]:
                raise error
        self._send(function, arguments, seconds)
        return self._receive(seconds)

    def take_stderr(self) -> str:
        self._stderr.seek(0)  # The child shares this position.
        printed = self._stderr.read(_STDERR_BYTES)
        self._stderr.seek(0)
        self._stderr.truncate()
        return printed.decode(errors="backslashreplace").strip()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._stderr.close()

    def _send(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float
    ) -> None:
        with contextlib.suppress(BrokenPipeError):  # `_receive` will say how the child died.
            pickle.dump((function, arguments, seconds), self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()

    def _receive(self, seconds: float) -> tuple[Any, Exception | None]:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            return cast(tuple[Any, Exception | None], pickle.load(self._replies))
        status = self._process.wait()
        if status == -signal.SIGALRM:
            raise HangError(f"more than {seconds:g} seconds", self.take_stderr())
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise CrashError(str(ending), self.take_stderr())
