"""With this folder on its path, a Python process misbehaves as a test asks it to.

A file named `crash-analysis.bc`, `hang-read.bc` and so on does that in that step. `KILL_AT=N`
kills the process as it is about to put its Nth file into a run. `CRASH_IN_STEP=NAME` kills it
in that analysis's corpus-wide step, or makes that hang with `STEP_FAULT=hang`.
"""

import importlib
import itertools
import os
import signal
import sys
import time


def refuse_other_hosts(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        assert arguments[1][0] == "127.0.0.1", f"{event} {arguments[1]}"


def misbehave(source, step):
    if f"crash-{step}" in source:
        os.kill(os.getpid(), signal.SIGSEGV)
    if f"hang-{step}" in source:
        seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
        assert 0 < seconds_left <= 600
        signal.setitimer(signal.ITIMER_REAL, 0.01)  # As if nearly all of that had passed.
        time.sleep(600)


def install_faults():
    from bcsurvey.analyses.survey import Surveyor
    from bcsurvey.sources import reading
    from bcsurvey.sources.items import ModuleBytes
    from bcsurvey.store.storage import LocalStorage

    read, analyse, publish = reading.read, Surveyor.__call__, LocalStorage.publish
    published = itertools.count(1)

    def faulty_read(unit, limits):
        misbehave(unit.source, "read")
        return read(unit, limits)

    def faulty_analyse(self, items, done):
        for item in items:
            if isinstance(item, ModuleBytes):
                misbehave(item.source, "analysis")
        return analyse(self, items, done)

    def faulty_publish(self, staged, name):
        if str(next(published)) == os.environ.get("KILL_AT"):
            os.kill(os.getpid(), signal.Signals[os.environ.get("KILL_WITH", "SIGKILL")])
        publish(self, staged, name)

    if step := os.environ.get("CRASH_IN_STEP"):
        corpus = importlib.import_module(f"bcsurvey.analyses.{step}.corpus")
        fault = os.environ.get("STEP_FAULT", "crash")
        corpus.conclude = lambda *_: misbehave(f"{fault}-step", "step")
    reading.read, Surveyor.__call__ = faulty_read, faulty_analyse
    LocalStorage.publish = faulty_publish


sys.addaudithook(refuse_other_hosts)
if not os.environ.get("ONLY_GUARD_SOCKETS"):
    install_faults()
