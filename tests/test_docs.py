"""The docs are true: their generated parts are current, their links hold and their examples run."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bcsurvey
from bcsurvey.bundled import CORPUS
from support.tools import tool

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_generated_pages_are_current():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]():
        assert path.read_text() == text, "run `make docs`"


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """What the examples take for granted."""
    folder = tmp_path_factory.mktemp("docs")
    for name, source in {
        "CORPUS": CORPUS,
        "configs": ROOT / "configs",
        "jobs": ROOT / "jobs",
    }.items():
        shutil.copytree(source, folder / name)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for run in ("OLD", "RUN"):
            bcsurvey.scan("CORPUS", run, label=run.lower())
    return folder


@each_page
def test_examples(page, workspace, tmp_path):
    """Blocks marked `console` need a cluster, a download or a long time, and are not run."""
    blocks = re.findall(
        r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )
    if any("bcsurvey verify" in code for _, code in blocks):
        tool("mlir-translate-22")
    folder = shutil.copytree(workspace, tmp_path / "workspace")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks:
        script = folder / f"example.{language}"
        script.write_text(code)
        if language == "toml":
            bcsurvey.load_config(script)
            continue
        command = ["bash", "-e", script] if language == "sh" else [sys.executable, script]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr
