"""The wheel holds all that the tool needs."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import bcsurvey

ROOT = Path(__file__).parents[1]


def test_the_demo_runs_from_the_wheel(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert run("-c", "import bcsurvey; print(bcsurvey.__file__)").startswith(str(tmp_path))
    assert "tbaa-link-conflict" in run("-m", "bcsurvey", "demo", "-o", "run")
    assert "<svg" in run("-m", "bcsurvey", "report", "run", "--format", "html")


def test_every_public_name_is_there_and_in_the_manual():
    manual = (ROOT / "docs/api.md").read_text()
    for name in bcsurvey.__all__:
        assert getattr(bcsurvey, name).__name__ == name
        assert f"`{name}" in manual
