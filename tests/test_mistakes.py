"""What users get wrong, and what they are then told."""

import os
import shutil
import subprocess
import sys

import pytest

import bcsurvey
from bcsurvey.bundled import CORPUS
from support.surveys import bcsurvey as command


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return bcsurvey.demo(tmp_path_factory.mktemp("mistakes") / "run")


def test_a_closed_pipe_is_not_the_status_of_a_finding(run):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = [sys.executable, "-m", "bcsurvey", "check", run.path, "--baseline", run.path]
    done = subprocess.run(arguments, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[cost.assumed_hours]\nspirv-type-fail = 1", "did you mean `spirv-type-fails`"),
        ('[spirv]\nenvironment = "opengl"', "choices are spirv64, vulkan"),
        ('[mlir]\nprofile = ["22"]', "choices are profiles, "),
        ("[[check.suppress]]\ncod = 1", "choices are code, reason"),
        ("[mlri]", "choices are limits, walk, mlir"),
    ],
)
def test_a_mistyped_setting_stops_a_scan_before_it_starts(text, told, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(bcsurvey.SurveyError, match=f"mine.toml: .*{told}"):
        bcsurvey.scan(CORPUS, tmp_path / "run", config=tmp_path / "mine.toml")
    assert not (tmp_path / "run").exists()


def test_a_part_that_was_cut_short_is_named_and_a_scan_mends_it(run, tmp_path, caplog):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    (part,) = (copy / "modules").iterdir()
    os.truncate(part, 100)
    with pytest.raises(bcsurvey.SurveyError, match=f"modules/{part.name} is cut short"):
        bcsurvey.report(copy, "recursion")
    with caplog.at_level("INFO", "bcsurvey"):
        assert bcsurvey.demo(copy).table("modules").collect().height == run.manifest.modules
    assert "missing or damaged" in caplog.text


def test_a_condition_that_nothing_meets_gives_no_advice(run):
    text = bcsurvey.render(bcsurvey.report(run, where="language=C++"), "text")
    assert "c, cpp, rust" in text
    assert "compile with" not in text
    assert "No finding" not in text


def test_a_run_object_can_be_reused(run, tmp_path):
    again = bcsurvey.scan(run.manifest.inputs, tmp_path / "again", reuse=run)
    assert again.manifest.reused_modules == run.manifest.modules


@pytest.mark.parametrize(
    ("name", "told"),
    [("report.pdf", ".pdf names no format"), ("no/report.md", "no/report.md: No such file")],
)
def test_an_output_that_cannot_be_written(name, told, run, tmp_path):
    assert told in command("report", run.path, "-o", tmp_path / name, status=2).stderr
    assert not (tmp_path / name).exists()
