"""What users get wrong, and what they are then told."""

import os
import re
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
        ("[mlri]", "choices are limits, .*, mlir"),
    ],
)
def test_a_mistyped_setting_stops_a_scan_before_it_starts(text, told, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(bcsurvey.SurveyError, match=f"mine.toml: .*{told}"):
        bcsurvey.scan(CORPUS, tmp_path / "run", config=tmp_path / "mine.toml")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("damage", [os.remove, lambda part: os.truncate(part, 100)])
def test_a_lost_part_is_named_and_a_scan_mends_it(damage, run, tmp_path, caplog):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    (part,) = (copy / "modules").iterdir()
    damage(part)
    with pytest.raises(bcsurvey.SurveyError, match=f"modules/{part.name} is missing, cut short"):
        bcsurvey.report(copy, "recursion")
    with caplog.at_level("INFO", "bcsurvey"):
        assert bcsurvey.demo(copy).table("modules").collect().height == run.manifest.modules
    assert f"modules/{part.name} is missing, cut short or changed" in caplog.text


def test_a_run_that_lost_its_link_conflicts_does_not_pass(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    (copy / "findings" / "corpus-tbaa-conflicts-0.parquet").unlink()
    assert "a file of the table `findings`" in command("check", copy, status=2).stderr


def test_a_part_that_was_overwritten_gives_no_traceback(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    for part in (copy / "findings").iterdir():
        part.write_bytes(b"PAR1" + bytes(300) + part.read_bytes()[304:])
    assert re.match(
        r"bcsurvey: .*findings/.*parquet is missing", command("check", copy, status=2).stderr
    )


def test_output_that_is_cut_short_is_an_error_even_unbuffered(run, tmp_path):
    script = 'ulimit -f 2; "$0" -u -m bcsurvey report "$1" all > "$2"'
    arguments = ["bash", "-c", script, sys.executable, run.path, tmp_path / "out"]
    assert subprocess.run(arguments, capture_output=True).returncode == 2


@pytest.mark.parametrize("redirection", ["2>/dev/full", ">&-"])
def test_a_complaint_that_cannot_be_written_is_no_finding(redirection):
    script = f'"$0" -m bcsurvey check nowhere {redirection}'
    done = subprocess.run(["bash", "-c", script, sys.executable], capture_output=True)
    assert (done.returncode, b"Traceback" in done.stderr) == (2, False)


@pytest.mark.parametrize("condition", ["severity=errors", "code=mlir-static"])
def test_a_condition_that_no_finding_could_meet_is_an_error(condition, run):
    with pytest.raises(bcsurvey.SurveyError, match="did you mean"):
        bcsurvey.report(run, "findings", where=condition)


def test_modules_match_when_a_new_input_shifts_every_key(tmp_path):
    old, added = shutil.copytree(CORPUS, tmp_path / "old"), tmp_path / "empty.ll"
    added.write_text("define void @f() { ret void }")
    before = bcsurvey.scan(sorted(old.iterdir()), tmp_path / "before")
    after = bcsurvey.scan([*sorted(old.iterdir()), added], tmp_path / "after")
    assert not bcsurvey.check(after).passed
    assert bcsurvey.check(after, before).passed


def test_a_threshold_on_an_empty_run_fails_the_gate(tmp_path):
    (tmp_path / "a.bc").write_bytes(b"BC")
    (tmp_path / "ci.toml").write_text(
        '[[check.threshold]]\nmetric = "mlir-22.output_bytes"\nmax = 1'
    )
    command("scan", tmp_path / "a.bc", "-o", tmp_path / "run", status=2)
    result = bcsurvey.check(tmp_path / "run", config=tmp_path / "ci.toml")
    assert (result.passed, result.thresholds["status"].to_list()) == (False, ["unknown"])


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
