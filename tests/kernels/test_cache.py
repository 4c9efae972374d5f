"""The cache, tried on a copy of the package whose files the tests may edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bcsurvey

PART = """
from bcsurvey.kernels import kernel
@kernel
def number() -> int:
    return {}
"""
WHOLE = """
from bcsurvey.kernels import entry
from bcsurvey.part import number
@entry
def answer() -> int:
    return number()
"""
ASK = "import sys; from bcsurvey.whole import answer; {}; print(answer(), 'numba' in sys.modules)"


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "bcsurvey"
    shutil.copytree(Path(bcsurvey.__file__).parent, copy, ignore=shutil.ignore_patterns("*.pyc"))
    (copy / "part.py").write_text(PART.format(1))
    (copy / "whole.py").write_text(WHOLE)
    return copy


def run(package, code, cache="cache"):
    root = package.parent
    places = {"PYTHONPATH": root, "TMPDIR": root, "BCSURVEY_CACHE_DIR": root / cache}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, env=os.environ | places, cwd=root, text=True).split()


def test_a_stale_or_damaged_kernel_is_never_used(package):
    ask = ASK.format("pass")
    edit_while_running = f"open('bcsurvey/part.py', 'w').write({PART.format(2)!r})"
    assert run(package, ASK.format(edit_while_running)) == ["1", "True"]
    assert run(package, ask) == ["2", "True"]
    assert run(package, ask) == ["2", "False"]
    for stored in package.parent.glob("cache/*.o"):
        stored.write_bytes(stored.read_bytes()[:-50])
    assert run(package, ask) == ["2", "True"]


def test_a_cache_that_cannot_be_written_moves_to_a_private_folder(package):
    ask, impossible = ASK.format("pass"), "bcsurvey/part.py/cache"
    assert run(package, ask, impossible) == ["1", "True"]
    assert run(package, ask, impossible) == ["1", "False"]
    assert (package.parent / f"bcsurvey-{os.getuid()}").stat().st_mode & 0o777 == 0o700


def test_editing_an_analysis_recompiles_only_that_analysis(package):
    code = """
from bcsurvey.analyses.registry import ANALYSES, part_of
from bcsurvey.kernels.entries import ENTRIES
for analysis in ANALYSES:
    part_of(analysis, "scan")
for entry in ENTRIES:
    print(f"{entry.function.__module__}:{entry.fingerprint.hex()}")
"""
    before = set(run(package, code))
    with (package / "analyses/recursion/levels.py").open("a") as file:
        file.write("# An edit.\n")
    changed = {line.partition(":")[0] for line in before - set(run(package, code))}
    assert changed == {"bcsurvey.analyses.recursion.classify"}


@pytest.mark.parametrize(
    "line",
    [
        "import bcsurvey.part as part",
        "import os, bcsurvey.part\npart = bcsurvey.part",
        "from bcsurvey import (\n    errors,\n    part,\n)",
        "from . import part",
        "from bcsurvey import errors, \\\n    part",
    ],
)
def test_every_form_of_import_is_followed(package, line):
    whole = WHOLE.replace("from bcsurvey.part import number", line)
    (package / "whole.py").write_text(whole.replace("number()", "part.number()"))
    ask = "from bcsurvey.whole import answer; print(answer.fingerprint.hex())"
    before = run(package, ask)
    (package / "part.py").write_text(PART.format(2))
    assert run(package, ask) != before


def test_a_warm_cache_is_used_though_it_cannot_be_written(package):
    assert run(package, ASK.format("pass")) == ["1", "True"]
    # Root may write anywhere, so the test for writing is made to fail as on a read-only mount.
    read_only = "import tempfile; tempfile.TemporaryFile = lambda dir: open(dir, 'w')"
    assert run(package, ASK.format(read_only)) == ["1", "False"]
