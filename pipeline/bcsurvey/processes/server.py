"""The child's side of `Pool.call`."""

import os
import pickle
import resource
import select
import signal
import threading
import traceback

from bcsurvey.processes.tuning import tune_process

_STDIN, _STDOUT, _STDERR = range(3)

_seconds = 0.0  # What the current call may take. Zero in any other process, and between calls.


def renew_deadline() -> None:
    """Starts the current call's time again, for a long call that is getting on."""
    if _seconds:
        signal.setitimer(signal.ITIMER_REAL, _seconds)


def serve() -> None:
    global _seconds
    tune_process()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # An abort is routine here.
    # The timer kills the process, so it holds inside compiled code too.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    replies = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)
    requests = os.fdopen(_STDIN, "rb")
    while requests.peek():
        function, arguments, _seconds = pickle.load(requests)
        renew_deadline()
        outcome: tuple[object, Exception | None]
        try:
            outcome = function(*arguments), None
        except Exception as error:  # noqa: BLE001 - the parent raises it.
            outcome = None, _portable(error)
        _seconds = 0
        signal.setitimer(signal.ITIMER_REAL, 0)
        pickle.dump(outcome, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del arguments, outcome  # They may be large, and the next call far off.


def _end_with_parent() -> None:
    hangup = select.poll()
    hangup.register(_STDIN, select.POLLHUP)
    hangup.poll()
    os._exit(0)


def _portable(error: Exception) -> Exception:
    """The error in a form that survives pickling, with its traceback as a note."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:  # noqa: BLE001 - a class may do anything as it is rebuilt.
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("In a child process:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return copy
