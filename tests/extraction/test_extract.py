import os
import random
import re
import tarfile
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bcsurvey.errors import SurveyError
from bcsurvey.execution.scan import scan
from bcsurvey.extraction.extract import extract
from bcsurvey.extraction.fetching import read_modules
from bcsurvey.extraction.selection import select
from bcsurvey.extraction.shards import SCHEMA
from support.execution import MODULES
from support.reports import run_of
from support.sources import ar_of, tar_of
from support.surveys import bcsurvey

DATA = [path.read_bytes() for path in MODULES]
SHARD = pa.table(
    [DATA[:3], ["MIT", None, "Zlib"], ["github"] * 3, [["a", "b"], [], None], [*"pqr"], ["c"] * 3],
    schema=SCHEMA,
)


def scanned(folder, files, **options):
    for name, data in files.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_bytes(data)
    return scan(folder / "in", folder / "run", workers=1, **options)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Every bundled module, loose and in an archive, and three of them in a shard."""
    folder = tmp_path_factory.mktemp("extract")
    loose = {path.name: data for path, data in zip(MODULES, DATA, strict=True)}
    (folder / "in").mkdir()
    pq.write_table(SHARD, folder / "in/train-0.parquet", row_group_size=2)
    return scanned(folder, loose | {"lib.rlib": ar_of(loose.items())})


@pytest.fixture
def small(tmp_path):
    files = {"a.bc": DATA[0], "b.bc": DATA[1], "sub/c.a": ar_of([("c.o", DATA[2])])}
    return scanned(tmp_path, files, only=["recursion"])


@pytest.mark.parametrize(
    ("where", "tables"),
    [
        ("source LIKE '%.rlib%'", []),
        ("SIZE_BYTES < 2e4 AND lower(modules.language) IN ('c', 'mlir.verdict') -- short", []),
        ("verdict = 'lossy' AND size_bytes BETWEEN 5000 AND 20000", ["mlir"]),
        (
            "tagged_accesses > 0 AND recursive_types.cause = 'self-data'",
            ["tbaa", "recursive_types"],
        ),
        ("recursive_types.name IS NULL OR mlir.verdict = 'clean'", ["recursive_types", "mlir"]),
        ("module_id NOT IN (SELECT module_id FROM components WHERE (size > 20))", []),
        (
            "size_bytes > (SELECT avg(size_bytes) FROM modules) AND findings.code <> ''",
            ["findings"],
        ),
    ],
)
def test_conditions_select_what_duckdb_does(run, where, tables):
    database = duckdb.connect()
    for table in {"modules", "components", *tables}:
        database.read_parquet(f"{run.path}/{table}/*.parquet").create_view(table)
    joins = "".join(f" LEFT JOIN {table} USING (module_id)" for table in tables)
    query = f"SELECT DISTINCT source FROM modules{joins} WHERE {where}\nORDER BY source"
    expected = [source for (source,) in database.sql(query).fetchall()]
    assert 0 < len(expected) < run.manifest.modules
    assert select(run, where)["source"].to_list() == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("langauge = 'c'", "no column `langauge`. Did you mean language"),
        ("language = rust", "no column `rust`. Text needs 'single quotes'"),
        ("mlir.verdikt = 'x'", "Did you mean mlir.verdict"),
        ("line > 1", "several tables .* findings.line"),
        ("size_bytes <", "cannot select by `size_bytes <`"),
        ("size_bytes", "must be of type `Boolean`"),
        ("", "cannot select"),
    ],
)
def test_a_bad_condition_is_explained(run, where, message):
    with pytest.raises(SurveyError, match=message):
        select(run, where)


def test_copies_are_dropped_among_those_selected(run):
    assert len(select(run, unique=True)) == len(set(DATA))
    assert select(run, unique=True)["duplicate_of"].null_count() == len(set(DATA))
    for place in ("NOT LIKE", "LIKE"):
        assert len(select(run, f"source {place} '%.rlib%'", unique=True)) == len(set(DATA))


def test_a_sample_follows_its_seed(run):
    def drawn(count, seed):
        return set(select(run, sample=count, seed=seed)["key"])

    assert len(drawn(5, 1)) == 5
    assert drawn(5, 1) == drawn(5, 1) != drawn(5, 2)
    assert drawn(5, 1) < drawn(9, 1) < drawn(999, 1) == set(select(run)["key"])


def test_the_command_writes_modules_unchanged(run, tmp_path):
    for _ in range(2):  # What is there already may stay.
        done = bcsurvey("extract", run.path, "--where", "source LIKE '%.rlib%'", "-o", tmp_path)
        assert done.stdout.startswith(f"{len(DATA)} of {run.manifest.modules} modules")
    assert files_in(tmp_path) == {f"lib.rlib/{path.name}": path.read_bytes() for path in MODULES}


def test_a_shard_keeps_its_columns(run, tmp_path):
    extract(run, tmp_path / "a.parquet", "package IS NOT NULL")
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == SHARD.to_pylist()
    extract(run, tmp_path / "all.parquet")
    again = scan(tmp_path / "all.parquet", tmp_path / "run", workers=1, only=["recursion"])
    assert sorted(select(again)["content_hash"]) == sorted(select(run)["content_hash"])
    extract(run, tmp_path / "none.parquet", "size_bytes < 0")
    assert pq.read_table(tmp_path / "none.parquet").shape == (0, len(SCHEMA))


def test_paths_stay_inside_and_apart_whatever_members_are_called(tmp_path):
    names = [
        "../../up.o",
        "/root.o",
        "..",
        "a.o",
        "a.bc",
        "A.o",
        "a.o",
        "a.bc/x",
        "x!..!y",
        "n" * 999,
    ]
    run = scanned(
        tmp_path, {"a.tar": tar_of((name, DATA[0]) for name in names)}, only=["recursion"]
    )
    before = files_in(tmp_path)
    assert extract(run, tmp_path / "out/deep").modules == len(names)
    new = {name.casefold() for name in files_in(tmp_path).keys() - before.keys()}
    assert len(new) == len(names)
    assert all(name.startswith("out/deep/a.tar/") and name.endswith(".bc") for name in new)


def test_nothing_is_overwritten_and_no_link_leads_out(small, tmp_path):
    for name in ("taken/b.bc", "blocked/sub", "a.parquet", "elsewhere/kept"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/sub").symlink_to("../elsewhere")
    before = files_in(tmp_path)
    for output in ("taken", "blocked", "a.parquet", "linked"):
        with pytest.raises(SurveyError, match="choose another -o"):
            extract(small, tmp_path / output)
    assert files_in(tmp_path) == before


def test_changed_inputs_are_named_and_the_rest_is_written(small, tmp_path):
    (tmp_path / "in/a.bc").write_bytes(DATA[3])
    (tmp_path / "in/sub/c.a").unlink()
    done = bcsurvey("extract", small.path, "-o", tmp_path / "out", status=1)
    assert "a.bc: not extracted: it has changed since the scan" in done.stderr
    assert "c.a!c.o: not extracted" in done.stderr
    assert files_in(tmp_path / "out") == {"b.bc": DATA[1]}

    modules = read_modules(small)
    assert next(modules).data == DATA[1]
    with pytest.raises(SurveyError, match=r"(?s)c\.a!c\.o.*a\.bc: it has changed"):
        next(modules)


def test_a_partial_run_says_what_it_lacks(small):
    assert not select(small, "recursion.composites >= 0").is_empty()
    with pytest.raises(SurveyError, match="mlir"):
        select(small, "verdict = 'clean'")


def test_a_run_of_the_first_release(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "cases/execution/run-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    chosen = select(tmp_path / "run", "verdict IS NOT NULL", unique=True, sample=3)
    assert len(chosen) == 3
    with pytest.raises(SurveyError, match="symbols"):
        select(tmp_path / "run", "symbols.defined")


def test_a_corpus_that_has_moved(tmp_path, monkeypatch):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/a.bc").write_bytes(DATA[0])
    monkeypatch.chdir(tmp_path / "old")
    run = scan("a.bc", tmp_path / "run", workers=1, only=["recursion"])
    monkeypatch.chdir(tmp_path)
    rows = run.table("modules").filter(pl.col("size_bytes") > 0).collect()
    assert [module.data for module in read_modules(run, rows)] == [DATA[0]]
    os.rename("old", "new")
    assert [module.data for module in read_modules(run, directory="new")] == [DATA[0]]


def test_the_manual_s_examples(run, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/extract.md").read_text()
    (conditions,), (program,) = (
        re.findall(f"(?s)```{kind}\n(.*?)```", page) for kind in ("sql", "python")
    )
    counts = [len(select(run, condition)) for condition in conditions.split("\n\n")]
    assert counts[0] == 0 < counts[1]
    monkeypatch.chdir(tmp_path)
    os.symlink(run.path, "RUN")
    exec(program, {})
    assert pq.read_metadata("small.parquet").num_rows == sum(len(data) < 50000 for data in DATA)


def test_a_copy_has_what_was_found_across_modules(tmp_path):
    modules = [
        {"module_id": 1, "source": "a.o"},
        {"module_id": 2, "source": "lib.a!a.o", "duplicate_of": 1},
        {"module_id": 3, "source": "b.o"},
    ]
    found = [{"module_id": 1, "code": "link-type-mismatch", "severity": "error"}]
    stored = run_of(tmp_path, {"modules": modules, "findings": found}, copies=1)
    assert select(stored, "findings.severity = 'error'")["source"].to_list() == ["a.o", "lib.a!a.o"]
    sound = "module_id NOT IN (SELECT module_id FROM findings WHERE severity = 'error')"
    assert select(stored, sound)["source"].to_list() == ["b.o"]


def test_clauses_tested_apart_select_what_the_whole_join_does(run):
    draw = random.Random(16)
    atoms = [
        "functions.instructions BETWEEN 5 AND 20",
        "functions.blocks BETWEEN (2) AND (3)",
        "functions.name LIKE '% or (%'",
        "opcodes.opcode = 'phi'",
        "opcodes.count > 12 /* and ( */",
        "findings.severity = 'error'",
        "CASE WHEN findings.line > 9 AND opcodes.count > 3 THEN true ELSE false END",
        "size_bytes > (SELECT 9000 FROM modules WHERE true OR false LIMIT 1)",
        "abs(functions.blocks) > opcodes.count",
    ]

    def condition(depth):
        if not depth:
            return draw.choice(atoms)
        both = (
            condition(depth - 1) + draw.choice([" AND ", " or "]) + condition(draw.randrange(depth))
        )
        return draw.choice(["{}", "({})", "({})", "NOT ({})"]).format(both)

    views = duckdb.connect()
    for name in ("modules", "functions", "opcodes", "findings"):
        views.execute(f"CREATE TABLE {name} AS FROM '{run.path}/{name}/*.parquet'")
    joins = " ".join(
        f"LEFT JOIN {name} USING (module_id)" for name in ("functions", "opcodes", "findings")
    )
    for where in (condition(3) for _ in range(60)):
        query = (
            f"SELECT DISTINCT source FROM modules {joins} WHERE duplicate_of IS NULL AND ({where})"
        )
        found = select(run, where).filter(pl.col("duplicate_of").is_null())["source"]
        assert set(found) == {source for (source,) in views.sql(query).fetchall()}, where
