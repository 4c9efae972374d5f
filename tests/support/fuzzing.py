"""Mutants beside their sound seeds, through a whole scan, every report, conversion and `fix`."""

import contextlib
import itertools
import resource
import shutil
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import polars as pl

import bcsurvey
from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.analyses.soundness.spec import SoundnessSettings
from bcsurvey.config import Config
from bcsurvey.reports.formats import FORMATS
from bcsurvey.sources.faults import Code
from bcsurvey.sources.inputs import expand
from bcsurvey.sources.reading import read
from bcsurvey.sources.splitting import split
from support.fuzz_inputs import fuzz_input

_PER_FOLDER = 50
_EXPLAINED = 2  # Of each kind of subject.
_NUMBER = pl.col("source").str.extract(r"/(\d+)\.mutant").cast(pl.Int64)


def fuzz(seeds, numbers, rewritten=0):
    """Counts the inputs that reach each stage, by kind, and lists the faults.

    Only the first `rewritten` inputs are converted and fixed.
    """
    with tempfile.TemporaryDirectory() as scratch:
        trial = _Trial(seeds, numbers, Path(scratch))
        with trial.stage("scan"):
            run = trial.scan()
            with trial.stage("reports"):
                trial.report(run)
        if rewritten:
            trial.rewrite(numbers[:rewritten])
        return trial.counts, trial.faults


def measured(seeds, numbers, rewritten):
    """For a child process. Also gives the CPU seconds taken and the peak of resident bytes."""
    start = time.process_time()
    counts, faults = fuzz(seeds, numbers, rewritten)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    return counts, faults, time.process_time() - start, peak


class _Trial:
    def __init__(self, seeds, numbers, scratch):
        self._seeds, self._numbers, self._scratch = seeds, numbers, scratch
        self._kinds, self.counts, self.faults = {}, Counter(), []
        # Every other trial puts all its modules in one link, so that each mutant meets its seed.
        groups = {"all": ("*",)} if numbers.start // len(numbers) % 2 else {}
        # LLVM aborts on many mutants, and restarting it would take most of the time.
        self._config = Config(tbaa=TbaaSettings(groups), soundness=SoundnessSettings("none"))

    @contextlib.contextmanager
    def stage(self, name):
        try:
            yield
        except (Exception, pl.exceptions.PanicException):  # noqa: BLE001 - any is a fault.
            self.faults.append(f"{name}: {traceback.format_exc(limit=-8)}")

    def scan(self):
        tree = self._write("tree", self._numbers)
        self._count("inputs", self._numbers)
        for number in (n for n in self._numbers if self._kinds[n] == "container"):
            with self.stage(f"splitting input {number}"):
                _check_parts(_path(tree, number), self._config.limits)
        run = bcsurvey.scan(tree, self._scratch / "run", workers=1, config=self._config)
        self.faults += [f"step {name}: {why}" for name, why in run.manifest.failed_steps.items()]
        for name in ("modules", "failures"):
            self._count(name, run.table(name).select(_NUMBER).collect().to_series())
        counted = run.table("modules").filter(pl.col("duplicate_of").is_null())
        self._count("distinct", counted.select(_NUMBER).collect().to_series())
        errors = run.table("failures").filter(code=Code.ANALYSIS_ERROR.value).collect()
        self.faults += map(": ".join, errors.select("key", "message").rows())
        mute = run.table("findings").filter(
            pl.any_horizontal(pl.col("subject", "message").is_null())
        )
        self.faults += [f"{code} lacks a text" for code in mute.collect()["code"].unique()]
        return run

    def report(self, run):
        document = bcsurvey.report(run, "all")
        for form in FORMATS:
            with self.stage(f"report as {form}"):
                bcsurvey.render(document, form)
        findings = run.table("findings").join(run.table("modules"), on="module_id")
        rarest = findings.sort(pl.len().over("code", "subject"), "source").collect()
        for column in ("code", "subject", "source"):
            for subject in rarest[column].drop_nulls().unique(maintain_order=True)[:_EXPLAINED]:
                with self.stage(f"explain {subject!r}"), contextlib.suppress(bcsurvey.SurveyError):
                    bcsurvey.render(bcsurvey.explain(run, subject))
        bcsurvey.check(run).sarif()
        bcsurvey.render(bcsurvey.diff(run, run).document())
        self._count("reported", run.table("modules").select(_NUMBER).collect().to_series())

    def rewrite(self, numbers):
        tree, options = self._write("few", numbers), {"workers": 1, "config": self._config}
        for to in ("size-aware", "struct-path"):
            with self.stage(f"convert to {to}"):
                self._tally(to, bcsurvey.convert_tbaa(tree, self._scratch / to, to=to, **options))
        for goal in ("link", "mlir-22", "mlir-19"):
            with self.stage(f"fix for {goal}"):
                self._tally(goal, bcsurvey.fix(tree, self._scratch / goal, goal=goal, **options))

    def _tally(self, stage, results):
        rows = pl.DataFrame(
            [(each.source, each.status) for each in results], ("source", "status"), orient="row"
        )
        for (status,), alike in rows.group_by("status"):
            self._count(f"{stage} {status}", alike.select(_NUMBER).to_series())

    def _count(self, outcome, numbers):
        self.counts.update((self._kinds[n], outcome) for n in set(numbers) if n is not None)

    def _write(self, name, numbers):
        tree = self._scratch / name
        shutil.copytree(self._seeds / "modules", tree / "sound")
        for _, group in itertools.groupby(numbers, lambda number: number // _PER_FOLDER):
            paths = {number: _path(tree, number) for number in group}
            next(iter(paths.values())).parent.mkdir()
            for number, path in paths.items():
                self._kinds[number], data = fuzz_input(self._seeds, number)
                path.write_bytes(data)
        return tree


def _path(tree, number):
    return tree / f"{number // _PER_FOLDER}/{number}.mutant"


def _check_parts(path, limits):
    (unit,) = expand(path)
    if len(parts := split(unit, 1000, limits)) > 1:
        by_parts = [item for part in parts for item in read(part, limits)]
        whole = read(unit, limits)
        assert _by_source(by_parts) == _by_source(whole), "the parts do not give the whole"


def _by_source(items):
    return sorted(items, key=lambda item: item.source)
