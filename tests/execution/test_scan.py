"""A first scan, in one process: what it stores, and what it refuses."""

import json
import shutil
import subprocess
import sys

import dask.dataframe
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bcsurvey import __version__
from bcsurvey.analyses.registry import ANALYSES, TABLES
from bcsurvey.analyses.walk import scan as walk_analysis
from bcsurvey.errors import SurveyError
from bcsurvey.execution import worker
from bcsurvey.execution.read import read
from bcsurvey.execution.scan import scan
from bcsurvey.store.lock import locked
from bcsurvey.store.parquet import stored_schema
from bcsurvey.store.run import open_run
from bcsurvey.store.storage import storage_at
from support.execution import MODULES, SMALL_BATCHES, contents, failures, make_corpus, snapshot
from support.surveys import bcsurvey


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    corpus = make_corpus(folder / "corpus", copies=2)
    scan(corpus, folder / "run", config=SMALL_BATCHES, label="night 1")
    return corpus, folder / "run"


def test_the_manifest_says_how_the_run_was_made(stored):
    corpus, out = stored
    run = open_run(out)
    manifest = run.manifest
    assert (manifest.tool_version, manifest.label) == (__version__, "night 1")
    assert manifest.analysis_versions == {analysis.name: analysis.version for analysis in ANALYSES}
    assert manifest.inputs == [str(corpus)]
    assert manifest.complete
    assert manifest.started < manifest.finished
    assert (manifest.modules, manifest.failures) == (2 * len(MODULES), 1)
    assert manifest.bitcode_bytes == 2 * sum(module.stat().st_size for module in MODULES)
    assert manifest.skipped == {"unrelated file": 1}
    assert run.config == SMALL_BATCHES
    assert failures(run) == {"damaged.bc": "damaged-bitcode"}
    assert run.unfinished().collect().is_empty()
    assert manifest.copies == len(MODULES)
    assert run.table("skipped").collect().rows() == [(str(corpus / "notes.txt"), "unrelated file")]
    assert {path.name for path in out.iterdir()} == {*TABLES, "corpus", "run.json", "_receipts"}


def test_other_tools_read_every_table_as_it_is(stored):
    run = open_run(stored[1])
    for name, table in TABLES.items():
        folder, rows = stored[1] / name, run.table(name).collect().height
        for part in folder.iterdir():
            assert pq.read_schema(part) == stored_schema(table.schema), part
        assert pq.read_table(folder).num_rows == rows
        assert pl.read_parquet(folder / "*.parquet").height == rows
        assert duckdb.sql(f"select count(*) from '{folder}/*.parquet'").fetchall() == [(rows,)]
    nodes = dask.dataframe.read_parquet(stored[1] / "metadata_nodes").compute(scheduler="sync")
    assert len(nodes) == run.table("modules").collect()["nodes"].sum()


def test_results_do_not_depend_on_batches(stored, out):
    scan(stored[0], out)
    assert len(list((out / "modules").iterdir())) < len(list((stored[1] / "modules").iterdir()))
    assert contents(out) == contents(stored[1])


@pytest.mark.parametrize("analyses", [False, True])
def test_read_streams_what_a_scan_stores(stored, analyses):
    (batch,) = read(stored[0], analyses=analyses)
    assert ("recursion" in batch) == analyses
    for name in (
        "modules",
        "failures",
        "skipped",
        "metadata_edges",
        *(["recursion"] if analyses else []),
    ):
        streamed = pl.from_arrow(batch[name].cast(stored_schema(batch[name].schema)))
        assert isinstance(batch[name], pa.Table)
        expected = open_run(stored[1]).table(name).collect()
        if name == "modules":  # Only the whole corpus tells copies.
            streamed, expected = streamed.drop("duplicate_of"), expected.drop("duplicate_of")
        assert streamed.sort(pl.all()).equals(expected.sort(pl.all()))


def test_read_refuses_a_missing_input_at_the_call(tmp_path):
    with pytest.raises(SurveyError, match="gone: No such file"):
        read(tmp_path / "gone")


def test_no_graphs_leaves_out_only_the_graphs(stored, out):
    shutil.copytree(stored[1], out)
    run = scan(stored[0], out, graphs=False)
    graphs = [name for name, table in TABLES.items() if table.is_graph]
    assert run.manifest.omitted_tables == graphs
    assert not any((out / name).exists() for name in graphs)
    with pytest.raises(SurveyError, match=r"left out graphs. Scan again with `--only graphs`"):
        run.table("metadata_nodes")
    with pytest.raises(SurveyError, match="no table `nodes`"):
        run.table("nodes")
    assert contents(out) == {k: v for k, v in contents(stored[1]).items() if k not in graphs}


def test_a_file_named_twice_is_scanned_once(corpus, out):
    module = corpus / "part0" / MODULES[0].name
    run = scan([module, corpus / "part0" / ".." / "part0" / module.name, module], out)
    assert run.manifest.modules == 1


def test_a_run_inside_its_input_with_an_odd_name(corpus):
    out = corpus / "run [1]*" / "key=value"
    first = scan(corpus, out).manifest
    again = scan(corpus, out)
    assert (again.manifest.skipped, again.manifest.reused_modules) == (first.skipped, len(MODULES))
    assert again.table("modules").collect_schema().names() == TABLES["modules"].schema.names


def test_colliding_ids_are_an_error(corpus, out, monkeypatch):
    monkeypatch.setattr("bcsurvey.analyses.survey.module_id", lambda _: 7)
    with pytest.raises(SurveyError, match=f"same id: .*{MODULES[0].name}.*{MODULES[1].name}"):
        scan(corpus, out, workers=1)
    assert not open_run(out).manifest.complete


def test_an_exception_costs_only_its_module_and_is_retried(corpus, out, monkeypatch):
    analyse, read_unit = walk_analysis.analyse, worker.read

    def faulty_analyse(context):
        if any(module.source.endswith(MODULES[1].name) for module in context.sources):
            raise ZeroDivisionError("an analysis is wrong")
        return analyse(context)

    def faulty_read(unit, limits):
        if unit.source.endswith(MODULES[2].name):
            raise MemoryError
        return read_unit(unit, limits)

    with monkeypatch.context() as patch:
        patch.setattr(walk_analysis, "analyse", faulty_analyse)
        patch.setattr(worker, "read", faulty_read)
        run = scan(corpus, out, workers=1)
    assert failures(run) == {
        "damaged.bc": "damaged-bitcode",
        MODULES[1].name: "analysis-error",
        MODULES[2].name: "analysis-error",
    }
    messages = run.table("failures").collect()["message"].to_list()
    assert "ZeroDivisionError: an analysis is wrong" in messages
    assert run.table("metadata_nodes").collect()["module_id"].n_unique() == len(MODULES) - 2
    again = scan(corpus, out).manifest
    assert (again.modules, again.reused_modules) == (len(MODULES), len(MODULES) - 2)


def test_bad_usage_touches_nothing(stored, tmp_path):
    corpus, out = stored
    (tmp_path / "thesis.tex").write_text("years of work")
    before = snapshot(out) | snapshot(tmp_path)
    for inputs, output, options, message in [
        (corpus / "gone", out, {}, "gone: No such file"),
        (corpus / "gone", tmp_path / "new", {}, "gone: No such file"),
        (corpus / "part0", out, {}, "is a run of other inputs"),
        (corpus, "", {}, "the name of the run is empty"),
        (corpus, out, {"client": "nosuch://127.0.0.1"}, "unknown address scheme"),
        ([], out, {}, "there are no inputs"),
        (corpus, tmp_path, {}, "neither a run nor empty"),
        (corpus, tmp_path / "thesis.tex", {}, "thesis.tex: Not a directory"),
        (corpus, out, {"reuse": tmp_path}, "not a run"),
        (corpus, out, {"workers": 0}, "1 or more"),
        (corpus, out, {"workers": 2, "client": object()}, "cannot go with a client"),
        (corpus, out, {"config": tmp_path / "thesis.tex"}, "thesis.tex"),
    ]:
        with pytest.raises(SurveyError, match=message):
            scan(inputs, output, **options)
    assert snapshot(out) | snapshot(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_an_emptied_input_does_not_empty_the_run(corpus, out):
    scan(corpus, out)
    before = snapshot(out)
    shutil.rmtree(corpus)
    corpus.mkdir()
    with pytest.raises(SurveyError, match="no bitcode in"):
        scan(corpus, out)
    assert snapshot(out) == before


def test_nothing_readable_is_an_error_that_leaves_the_folder_usable(corpus, out, caplog):
    with pytest.raises(SurveyError, match=r"no bitcode in .*notes.txt.\nTo emit bitcode"):
        scan(corpus / "notes.txt", out)
    with pytest.raises(SurveyError, match=r"no module could be analysed.\n.*damaged.bc: "):
        scan(corpus / "damaged.bc", out)
    assert failures(open_run(out)) == {"damaged.bc": "damaged-bitcode"}
    assert scan([corpus / "part0", corpus / "notes.txt"], out).manifest.modules == len(MODULES)
    assert f"no bitcode in {corpus / 'notes.txt'}." in caplog.text


def test_two_scans_cannot_write_one_run(corpus, out):
    with locked(storage_at(out), "other"), pytest.raises(SurveyError, match="another scan is"):
        scan(corpus, out)


def test_an_unknown_format_is_refused(stored, out):
    shutil.copytree(stored[1], out)
    (out / "run.json").write_text(json.dumps({"format_version": 99, "tool_version": "9.0"}))
    before = snapshot(out)
    for attempt in (lambda: open_run(out), lambda: scan(stored[0], out)):
        with pytest.raises(SurveyError, match=r"bcsurvey 9.0 stored this run in format version 99"):
            attempt()
    assert snapshot(out) == before


def test_a_manifest_cannot_lead_a_sweep_out_of_its_run(stored, out):
    shutil.copytree(stored[1], out)
    manifest = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(manifest | {"tables": ["../other/modules"]}))
    with pytest.raises(SurveyError, match=r"cannot read run.json"):
        scan(stored[0], out)


def test_the_command(corpus, out, tmp_path):
    done = bcsurvey("scan", corpus, "-o", out, "--label", "x", "--no-graphs", "--workers", 1)
    assert f"{len(MODULES)} modules analysed" in done.stdout
    manifest = open_run(out).manifest
    assert (manifest.label, "types" in manifest.omitted_tables) == ("x", True)
    done = bcsurvey("scan", corpus / "gone", "-o", tmp_path / "other", status=2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_small_input_needs_neither_dask_nor_numba(corpus, out):
    script = (
        "import sys; from bcsurvey.execution.scan import scan; scan(*sys.argv[1:]); "
        "print({'dask', 'distributed', 'numba', 'fsspec'} & sys.modules.keys())"
    )
    list(read(corpus, analyses=True))  # Compiles.
    done = subprocess.run([sys.executable, "-c", script, corpus, out], capture_output=True)
    assert done.stdout == b"set()\n", done.stderr
