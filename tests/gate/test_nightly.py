"""The nightly job, over a corpus that is built in another folder each night."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bcsurvey.store.run import open_run
from support.tools import compile_source

ROOT = Path(__file__).parents[2]
BAG = "struct bag { int *items; int count; }; int *NAME(struct bag *b) { return b->items; }"


def unit(name, *flags):
    return compile_source(BAG.replace("NAME", name), "-O1", "-g", *flags)


@pytest.fixture
def night(tmp_path):
    launcher = tmp_path / "bin/bcsurvey"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m bcsurvey "$@"\n')
    launcher.chmod(0o755)

    def run(label, files, status, **settings):
        for name, data in files.items():
            (tmp_path / label).mkdir(exist_ok=True)
            (tmp_path / label / name).write_bytes(data)
        settings |= {"CONFIG": ROOT / "configs/ci.toml", "LABEL": label}
        environment = os.environ | {f"BCSURVEY_{key}": str(v) for key, v in settings.items()}
        environment["PATH"] = f"{launcher.parent}{os.pathsep}{environment['PATH']}"
        command = [ROOT / "jobs/nightly.sh", "the state", "the site", label]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == status, (done.stdout + done.stderr).decode()
        state = tmp_path / "the state"
        site = {file.name: file.read_text() for file in (tmp_path / "the site").iterdir()}
        if not (state / "last-good").exists():
            return None, site
        return open_run(
            state / "runs" / (state / "last-good").read_text().strip()
        ).manifest.label, site

    return run


def test_three_nights_and_the_ones_after(night, tmp_path):
    corpus = {"first.bc": unit("first"), "second.bc": unit("second")}
    corpus["damaged.bc"] = corpus["first.bc"][:200]
    last_good, site = night("sunday", corpus, status=1)  # As after a cache was evicted.
    assert last_good is None
    assert "no earlier good run" in site["summary.md"]
    last_good, site = night("monday", corpus, status=0, ACCEPT=1)
    assert last_good == "monday"

    conflicting = corpus | {"second.bc": unit("second", "-fno-pointer-tbaa")}
    last_good, site = night("tuesday", conflicting, status=1)
    assert last_good == "monday"
    assert "tbaa-link-conflict" in site["summary.md"]
    assert "damaged.bc" not in site["summary.md"]
    results = json.loads(site["check.sarif"])["runs"][0]["results"]
    assert {result["ruleId"] for result in results} == {"tbaa-link-conflict"}

    del corpus["damaged.bc"]
    last_good, site = night("wednesday", corpus, status=0)
    assert last_good == "wednesday"
    assert "Baseline, monday" in site["summary.md"]
    assert "damaged.bc" in site["diff.html"]
    assert all(day in site["trend.html"] for day in ("monday", "tuesday", "wednesday"))
    assert "Coverage: 2 modules" in site["index.html"]

    assert night("never-built", {}, status=2) == ("wednesday", {})

    last_good, site = night("friday", conflicting, status=0, ACCEPT=1, KEEP=2)
    assert last_good == "friday"
    kept = [open_run(run).manifest.label for run in sorted((tmp_path / "the state/runs").iterdir())]
    assert kept == ["wednesday", "friday"]


@pytest.mark.parametrize("template", ["github-actions.yml", "gitlab-ci.yml"])
def test_a_template_names_files_that_exist(template):
    words = json.dumps(yaml.safe_load((ROOT / "jobs" / template).read_text())).replace('"', " ")
    prefix = "tools/bcsurvey/"
    named = {word.removeprefix(prefix) for word in words.split() if word.startswith(prefix)}
    assert "jobs/nightly.sh" in named
    assert all((ROOT / name).is_file() for name in named)
