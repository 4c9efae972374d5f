"""The manual's queries, in three engines, give the answer that the report gives."""

import ast
import re
from pathlib import Path

import pytest

from bcsurvey.reports.report import report

MANUAL = (Path(__file__).parents[2] / "docs/reports.md").read_text()
QUERIES, ROLLUPS = re.split(r"\n## .*\n", MANUAL.partition("## Your own queries")[2])[:2]


@pytest.mark.parametrize("engine", ["polars", "duckdb", "dask.dataframe"])
def test_a_documented_query(engine, run, tmp_path, monkeypatch, capsys):
    blocks = re.findall(r"```python\n(.*?)```", QUERIES, re.DOTALL)
    (code,) = [block for block in blocks if block.startswith(f"import {engine}")]
    (tmp_path / "RUN").symlink_to(run.path)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    verdicts = report(run, "mlir", by="language").tables["mlir"].rows
    blocked = verdicts.filter(~verdicts["verdict"].is_in(["clean", "lossy"]))
    expected = blocked["language", "modules"].group_by("language").sum().sort("language")
    assert ast.literal_eval(capsys.readouterr().out) == expected.rows() != []


def test_the_manual_lists_the_corpus_level_tables(run):
    names = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", ROLLUPS, re.MULTILINE)))
    stored = [name for name in run.manifest.tables if name.startswith("corpus/")]
    assert sorted(f"corpus/{name}" for name in names) == sorted(stored)
