import csv
import io
import json
import random
import resource
import shlex
import subprocess
import sys
import tempfile

import duckdb
import msgspec
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bcsurvey import scan
from bcsurvey.bundled import CORPUS
from bcsurvey.config import Config
from bcsurvey.errors import SurveyError
from bcsurvey.execution import concluding
from bcsurvey.reports import listings
from bcsurvey.reports.formats import FORMATS, render
from bcsurvey.reports.report import report
from bcsurvey.reports.scope import Scope
from bcsurvey.reports.sections import SECTIONS
from bcsurvey.settings.report import DIMENSIONS, ReportSettings
from bcsurvey.store.layout import PLAN
from bcsurvey.store.run import Run
from bcsurvey.store.storage import storage_at
from support.reports import run_of
from support.surveys import bcsurvey

TEAMS = Config(report=ReportSettings(groups={"loans": ("*/lend.bc", "*/f?nes.bc"), "a": ("lib*",)}))


def rows(run, section, table, *columns, **options):
    return report(run, section, **options).tables[table].rows.select(columns).rows()


def altered(run, **fields):
    return Run(storage_at(run.path), msgspec.structs.replace(run.manifest, **fields))


def sql(run, query, *tables):
    """The answer of another engine, from the Parquet files."""
    with duckdb.connect() as connection:
        for name in tables:
            connection.read_parquet(f"{run.path}/{name}/*.parquet").create_view(name)
        return connection.sql(query).fetchall()


def test_the_summary_is_one_screen_of_answers(run):
    text = render(report(run))
    assert len(text.splitlines()) <= 45
    today, migrations = " ".join(text.split()).split("What blocks a migration")
    for words in (
        f"(night 1), {run.manifest.finished:%Y-%m-%d}",
        "8 modules analysed",
        "1 of them a copy",
        "1 input failed, 1 skipped",
        "tbaa-link-conflict",
    ):
        assert words in today
    assert "mlir-" not in today
    assert "Where to begin" not in migrations
    command = shlex.split(text.partition("Next: ")[2].splitlines()[0])
    assert "pointer" in bcsurvey(*command[1:]).stdout


def test_a_migration_that_was_asked_about_is_priced(run):
    versions = {n: v for n, v in run.manifest.analysis_versions.items() if n != "spirv"}
    text = render(report(altered(run, analysis_versions=versions)))
    for words in ("Not analysed: spirv", "What it costs", "First, mlir-"):
        assert words in " ".join(text.split())
    assert "SPIR-V" not in text


def test_a_location_comes_with_its_own_message(tmp_path):
    cause = {"code": "tbaa-invalid-tag", "severity": "error", "subject": "s"}
    findings = [
        {"module_id": 1, "file": "a.c", "message": "Z is in a.c", **cause},
        {"module_id": 2, "file": "z.c", "message": "A is in z.c", **cause},
        {"module_id": 3, "message": "A is nowhere", **cause},
    ]
    run = run_of(tmp_path, {"findings": findings})
    assert rows(run, "findings", "causes", "location", "message") == [("a.c:1", "Z is in a.c")]


@pytest.mark.parametrize("by", [(), ("language", "folder"), ("module",)])
def test_top_rows_and_remainder_add_up_to_the_total(run, by):
    whole = report(run, "all", by=by, top=None).tables
    cut = [table for table in report(run, "all", by=by, top=1).tables.values() if table.left_out]
    assert sum(bool(table.sums) for table in cut) > 10
    for table in cut:
        everything = whole[table.name]
        assert table.rows.height + table.left_out == everything.rows.height + everything.left_out
        for column, total in table.sums.items():
            assert (total or 0) == pytest.approx(everything.rows[column].sum())
            rest = everything.rows[column].slice(1).sum()
            assert (table.remainder[column] or 0) == pytest.approx(rest), (table.name, column)


def test_figures_agree_with_sql(run):
    figures = dict(rows(run, "summary", "figures", "figure", "value"))
    names = ("modules", "composites", "tbaa_tagged_accesses", "mlir_22_lossy")
    assert figures["identical_copies"] == 1
    assert [tuple(figures[name] for name in names)] == sql(
        run,
        """SELECT count(*), sum(recursion.composites), sum(tagged_accesses),
           count_if(verdict = 'lossy')
           FROM modules JOIN recursion USING (module_id) JOIN tbaa USING (module_id)
           JOIN mlir USING (module_id) WHERE duplicate_of IS NULL""",
        *("modules", "recursion", "tbaa", "mlir"),
    )
    columns = ("code", "subject", "modules", "findings")
    query = "SELECT code, subject, count(DISTINCT module_id), count(*) FROM findings"
    query += " JOIN modules USING (module_id) WHERE duplicate_of IS NULL"
    expected = sql(run, f"{query} GROUP BY code, subject, severity", "findings", "modules")
    assert sorted(rows(run, "findings", "causes", *columns, top=None)) == sorted(expected)


def test_stored_rollups_change_no_report(run):
    stored = [name for name in run.manifest.tables if name.startswith("corpus/")]
    assert {"corpus/causes", "corpus/recursive_types", "corpus/plan"} <= set(stored)
    without = altered(run, tables=[name for name in run.manifest.tables if name not in stored])
    afresh = report(without, "all", top=None).tables
    for name, table in report(run, "all", top=None).tables.items():
        assert_frame_equal(table.rows, afresh[name].rows)


def test_a_large_run_stores_the_summary_that_would_be_worked_out(tmp_path, monkeypatch):
    monkeypatch.setattr(concluding, "MANY_MODULES", 1)
    run = scan(CORPUS, tmp_path, workers=1)
    assert run.has("corpus/headlines")
    without = altered(run, tables=[name for name in run.manifest.tables if "/" not in name])
    assert render(report(run)) == render(report(without))
    asked = ("summary", "figures", "figure", "value")
    assert rows(run, *asked) == rows(without, *asked)


def test_a_run_too_large_for_memory_has_the_same_report(run):
    tables = [name for name in run.manifest.tables if "/" not in name]
    large = altered(run, tables=tables, bitcode_bytes=1 << 40)
    assert large.is_large
    assert not run.is_large
    expected = report(run, "all", top=None).tables
    for name, table in report(large, "all", top=None).tables.items():
        assert_frame_equal(table.rows, expected[name].rows)


@pytest.mark.parametrize("is_sample_misleading", [False, True])
@pytest.mark.parametrize("sizes", [(1, 2, 3), (None,), (*[None] * 20, 1)])
def test_a_long_listing_keeps_its_worst_rows(tmp_path, monkeypatch, sizes, is_sample_misleading):
    chance = random.Random(0)
    types = [
        {"module_id": n, "name": chance.choice([None, "a", "b"]), "bytes": chance.choice(sizes)}
        for n in range(3000)
    ]
    for row in types[:: listings._SAMPLING] if is_sample_misleading else ():
        row["bytes"] = 9
    modules = [{"module_id": n, "source": f"{n}.bc"} for n in range(3000)]
    scope = Scope(run_of(tmp_path, {"debug_types": types, "modules": modules}))

    def listed():
        return next(each for each in listings.listings(scope) if each.name == "debug_types").rows

    whole = listed()
    monkeypatch.setattr(listings, "MOST_ROWS", 400)
    assert_frame_equal(listed(), whole.head(400))


def test_a_type_in_500_modules_is_one_row(tmp_path):
    node = {"name": "node", "file": "/usr/include/list.h", "line": 7, "cause": "self-data"}
    types = [{"module_id": n, **node} for n in (*range(500), 0)]
    types.append({"module_id": 0, **node, "file": "own.h"})
    run = run_of(tmp_path, {"recursive_types": types})
    asked = (run, "recursion", "recursive_types", "location", "modules", "occurrences")
    assert rows(*asked) == [("/usr/include/list.h:7", 500, 501), ("own.h:7", 1, 1)]
    assert rows(*asked, hide_system=True) == [("own.h:7", 1, 1)]


def test_hiding_system_headers_keeps_a_cause_that_own_code_has_too(tmp_path):
    finding = {"code": "spirv-type-fails", "severity": "warning", "subject": "[0 x i8]"}
    files = ("/usr/include/a.h", "src/a.c")
    findings = [{"module_id": n, "file": file, **finding} for n, file in enumerate(files)]
    asked = (run_of(tmp_path, {"findings": findings}), "findings", "causes", "location", "modules")
    assert rows(*asked, hide_system=True) == [("src/a.c:1", 1)]


def test_a_filter_on_findings_gives_no_all_clear(run):
    text = " ".join(render(report(run, where="code=unknown-records")).split())
    assert "no conflict" not in text
    assert "No finding blocks" not in text


def test_cost_totals_say_what_they_are(tmp_path):
    def cost(module, measure, value, basis="estimate"):
        bounds = {"value": value, "low": value and value / 2, "high": value and value * 2}
        return {"module_id": module, "migration": "m", "measure": measure, "basis": basis} | bounds

    costs = [cost(1, "peak_bytes", 10), cost(2, "peak_bytes", 30), cost(1, "output_bytes", 4)]
    costs += [cost(2, "output_bytes", None), cost(1, "x_seconds", 1), cost(2, "x_seconds", 3)]
    run = run_of(tmp_path, {"costs": costs})
    assert rows(run, "costs", "cost_measures", "measure", "value", "high", "basis") == [
        ("output_bytes", 4, None, "lower-bound"),
        ("peak_bytes", 30, 60, "estimate"),
        ("x_seconds", 4, 8, "estimate"),
    ]
    assert rows(run, "costs", "costs", "time", "peak_memory", "output", "basis") == [
        (4, 30, 4, "lower-bound")
    ]
    assert rows(run, "costs", "cost_ranges", "time_low", "peak_memory_low", "time_high") == [
        (2, 15, None)
    ]


@pytest.mark.parametrize("exact", [True, False])
def test_a_caveat_is_shown_only_where_it_applies(tmp_path, exact):
    run = run_of(tmp_path, {"walks": [{"graph": "types", "mode": "visit-once", "exact": exact}]})
    document = report(run, "walk").only("walks")
    assert render(document).count("over budget") == (0 if exact else 2)
    assert "over_budget" in render(document, "csv")


def test_the_demo_shows_every_analysis_and_names_no_folder_that_is_gone(tmp_path):
    text = bcsurvey("demo").stdout
    for word in ("recursive", "visits", "tbaa-link-conflict", "MLIR 22", "SPIR-V"):
        assert word in text
    assert tempfile.gettempdir() not in text
    assert f"bcsurvey report {tmp_path}" in bcsurvey("demo", "-o", tmp_path).stdout


@pytest.mark.parametrize("name", DIMENSIONS)
def test_each_dimension_groups_and_filters(run, name):
    table = report(run, "modules", by=name, config=TEAMS).tables["modules"]
    value = table.rows[name][0]
    query = "SELECT sum(size_bytes) FROM (SELECT DISTINCT content_hash, size_bytes FROM modules)"
    assert table.total["size_bytes"] == sql(run, query, "modules")[0][0]
    places = Scope(run, TEAMS).places().with_columns(Scope(run, TEAMS).dimensions([name]))
    for operator, test in (("=", pl.col(name) == value), ("!=", pl.col(name) != value)):
        expected = places.filter(test).unique("content_hash").collect()["size_bytes"].sum()
        chosen = report(run, "modules", where=f"{name}{operator}{value}", config=TEAMS)
        assert (chosen.tables["modules"].total["size_bytes"] or 0) == expected


def test_groups(run):
    assert rows(run, "modules", "modules", "part", "modules") == [("library", 6), ("extra", 1)]
    by_team = rows(run, "modules", "modules", "group", "modules", config=TEAMS, sort="modules")
    assert dict(by_team) == {"a": 5, "loans": 1, "[other]": 1}
    nested = rows(run, "modules", "modules", "language", by=["language", "module"])
    assert nested == sorted(nested, key=nested.index)


def test_row_filters_and_sorting(run):
    where = ["severity=error", "code!=tbaa-*"]
    codes = rows(run, "findings", "causes", "code", where=where, sort="-code")
    assert codes == [("mlir-static-member",), ("mlir-size-aware-tbaa",)]
    assert rows(run, "recursion", "recursive_types", "name", where="name=b??k") == [("book",)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"section": "tba"}, "recursion, spirv, summary"),
        ({"by": "colour"}, "producer, compiler"),
        ({"by": "group"}, r"\[report.groups\]"),
        ({"where": "language"}, "KEY=PATTERN"),
        ({"sort": "nothing"}, "the columns are .*modules"),
    ],
)
def test_a_mistake_is_answered_with_the_choices(run, options, words):
    with pytest.raises(SurveyError, match=words):
        report(run, **options)


@pytest.mark.parametrize("section", SECTIONS)
def test_each_section_states_its_coverage(run, section):
    assert "8 modules analysed" in render(report(run, section))


def test_an_empty_unfinished_run_claims_nothing(tmp_path):
    run = run_of(tmp_path, {}, complete=False)
    pl.DataFrame({"source": ["a.bc"], "size_bytes": [9], "stamp": [1]}).write_parquet(
        tmp_path / PLAN
    )
    document = report(run, "all", by="language")
    assert all(render(document, form) for form in FORMATS)
    assert document.tables["unfinished"].rows.rows() == [("a.bc", 9)]
    assert "incomplete" in render(document)
    assert "No finding blocks" not in render(document)


def test_failures_come_with_a_command(run):
    command = shlex.split(render(report(run, "failures")).splitlines()[-1])
    assert command[:3] == ["bcsurvey", "scan", f"{run.manifest.inputs[0]}/extra/cut short.bc"]


def test_skipped_files_are_listed_by_name(run):
    ((source, _),) = rows(run, "failures", "skipped_files", "source", "reason")
    assert source.endswith("extra/notes.txt")


def test_a_write_that_fails_keeps_the_previous_file(run, tmp_path):
    (tmp_path / "out.json").write_text("yesterday")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = bcsurvey("report", run.path, "-o", tmp_path / "out.json", status=2, preexec_fn=limit)
    assert "out.json: File too large" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["yesterday"]


def test_the_command_line(run, tmp_path):
    done = bcsurvey(
        "report", run.path, "modules", "--format", "csv", "--top", 1, "--by", "target,part"
    )
    table = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["part"], row["modules"]) for row in table] == [("library", "6"), ("", "1")]
    assert "1 input failed" in done.stderr

    bcsurvey("report", run.path, "--table", "causes", "-o", tmp_path / "out.json")
    whole = json.loads((tmp_path / "out.json").read_text())
    assert list(whole["tables"]) == ["causes"]
    assert whole["coverage"]["failures"] == 1


def test_reports_load_no_kernel_and_no_cluster(run):
    script = f"""
import sys, bcsurvey.reports.explain, bcsurvey.reports.report
bcsurvey.reports.report.report({run.path!r}, "all")
bcsurvey.reports.explain.explain({run.path!r}, "book")
assert not {{"numba", "llvmlite", "dask"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("where", ["module=*/extra/*", "language!=rust", "severity=error"])
def test_the_whole_page_can_be_filtered_and_grouped(run, where):
    document = report(run, "all", by="language", where=where)
    assert "Only where" in render(document, "html")
    assert document.tables["skipped_files"].rows.height == 1


def test_copies_are_counted_under_a_filter_and_a_grouping(run):
    tables = report(run, "modules", by="language", where="language=c").tables
    assert tables["identical_modules"].rows["modules"].to_list() == [2]


def test_messages_are_demangled_for_people_only(tmp_path):
    row = {"module_id": 1, "code": "tbaa-invalid-tag", "severity": "error", "message": "In _Z1fi."}
    tables = {"modules": [{"module_id": 1, "source": "a"}], "findings": [row]}
    document = report(run_of(tmp_path, tables), "findings")
    assert "In f(int)." in str(document)
    assert "In _Z1fi." in render(document, "json")
