"""The docs are true."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_generated_pages_are_current():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]():
        assert path.read_text() == text, "run `make docs`"
