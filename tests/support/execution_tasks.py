"""Functions for child processes, which must be able to import them."""

import os
import signal
import time

from bcsurvey.processes.pool import Pool

OTHER_POOL = Pool()


def obey(order):
    if order == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if order == "hang":
        signal.setitimer(signal.ITIMER_REAL, 0.01)  # As if nearly all of its time had passed.
        time.sleep(600)
    return 1 / order


def ask_other_pool(_):
    return OTHER_POOL.call(os.getpid, seconds=600).value
