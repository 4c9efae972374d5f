"""Asking one question, and adding an analysis."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import bcsurvey
from bcsurvey.analyses.registry import ANALYSIS_OF, CHOICES, TABLES
from bcsurvey.reports.formats import FORMATS
from bcsurvey.reports.sections import SECTIONS

PACKAGE = Path(bcsurvey.__file__).parent
CORPUS = PACKAGE / "bundled/corpus"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return bcsurvey.scan(CORPUS, tmp_path_factory.mktemp("whole"))


@pytest.mark.parametrize("name", CHOICES)
def test_one_analysis_gives_the_same_tables_and_every_command_takes_its_run(whole, name, tmp_path):
    run = bcsurvey.scan(CORPUS, tmp_path, only=name)
    assert not run.manifest.failed_steps
    for table in filter(run.has, TABLES):
        alone, expected = run.table(table).collect(), whole.table(table).collect()
        if table == "findings":
            own = [code for code, owner in ANALYSIS_OF.items() if owner in run.analyses]
            expected = expected.filter(expected["code"].is_in(own))
        elif table == "costs":
            expected = expected.filter(expected["migration"].str.starts_with(name))
        assert_frame_equal(alone, expected, check_row_order=False)
    for section in set(SECTIONS) & set(CHOICES) - {name}:
        assert "This was not analysed" in str(bcsurvey.report(run, section))
    document = bcsurvey.report(run, "all")
    assert all(bcsurvey.render(document, form) for form in FORMATS)
    assert "Not analysed:" in " ".join(str(bcsurvey.explain(run, "lend.bc")).split())
    assert bcsurvey.diff(whole, run).verdict == bcsurvey.trend([whole, run]).verdict == "same"
    assert bcsurvey.check(run, whole).passed


ADDED = {
    "analyses/declarations/__init__.py": "",
    "analyses/declarations/spec.py": """
        from bcsurvey.schema import COUNT, MODULE_ID, Analysis, Column, FindingCode, Table
        from bcsurvey.settings import Section

        class Settings(Section, frozen=True):
            most: int = 100

        TABLE = Table("declarations", "module", (MODULE_ID, Column("count", COUNT, "Globals.")))
        MANY = FindingCode("many-globals", "error", "There are many.", "Split the module.")
        ANALYSIS = Analysis("declarations", 1, (TABLE,), (MANY,), Settings)
        """,
    "analyses/declarations/scan.py": """
        from bcsurvey.analyses.declarations.spec import MANY, TABLE, Settings
        from bcsurvey.analyses.shared import Finding, finding_rows
        from bcsurvey.bitcode.keep import Keep

        KEEPS = Keep.LEAST

        def analyse(context):
            counts = context.sizes("globals")
            yield TABLE.rows(module_id=context.module_ids, count=counts)
            many = context.module_ids[counts > context.config.of(Settings).most]
            yield finding_rows([Finding(module, MANY, "globals", "Too many.") for module in many])
        """,
    "analyses/declarations/summary.py": """
        from bcsurvey.queries.folds import Fold
        from bcsurvey.queries.summary import Fact, Headline, Summary, sums_of

        TOTAL = Fold("declarations", lambda tables: tables("declarations"), (), ("count",))

        def headline(view):
            return Headline([Fact("Globals", f"{view.totals(TOTAL)[0]['modules']} have some")], {})

        SUMMARY = Summary("content", headline, metrics=(*sums_of("declarations", "count"),))
        """,
    "reports/sections/declarations.py": """
        from bcsurvey.analyses.declarations.summary import TOTAL

        def blocks(scope):
            yield scope.ranking(TOTAL, "The most globals", ["count"], ["module"])
        """,
}


def test_an_analysis_is_its_folder_its_section_and_a_line_of_the_registry(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "bcsurvey")
    for name, text in ADDED.items():
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(textwrap.dedent(text))
    registry = package / "analyses/registry.py"
    registry.write_text(registry.read_text().replace('"walk",', '"walk", "declarations",', 1))
    (tmp_path / "few.toml").write_text("[declarations]\nmost = 0")

    def command(line, status=0):
        arguments = [sys.executable, "-m", "bcsurvey", *line.split()]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            arguments, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    scan = "scan bcsurvey/bundled/corpus --only declarations"
    assert "Globals  7 have some" in command(f"{scan} -o old")
    command(f"{scan} -o new --config few.toml")
    assert "The most globals" in command("report new declarations")
    assert "declarations.count" in command("trend new --metric decl*")
    assert "Split the module." in command("check new --baseline old --only declarations", status=1)
