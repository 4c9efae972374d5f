"""The child's side of `child.call`. It ends when the parent closes its standard input."""

import os
import pickle
import resource
import signal
import sys


def serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # An abort is routine here.
    # The timer kills the process, so it holds inside LLVM, and after the parent has gone.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    outcome: tuple[object, str | None]
    while requests.peek():
        function, arguments, seconds = pickle.load(requests)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            outcome = function(*arguments), None
        except Exception as error:  # noqa: BLE001 - the parent raises it.
            outcome = None, str(error) or type(error).__name__
        signal.setitimer(signal.ITIMER_REAL, 0)
        pickle.dump(outcome, replies)
        replies.flush()
        del arguments, outcome  # They may be large, and the next call far off.


if __name__ == "__main__":
    serve()
