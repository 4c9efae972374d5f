"""`fix --for link`, judged by linking and running what it writes."""

import gzip
import random

import pytest

from bcsurvey import Config, SurveyError
from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.fixing.fix import fix
from bcsurvey.fixing.link import Cure, LinkRepair
from support.rewriting import listing, load
from support.surveys import bcsurvey
from support.tbaa import CASES, SIZE_AWARE, opt_answers
from support.tbaa_trees import Hierarchy
from support.tools import assemble, compile_source, run_tool


def build(folder, name, main_flags, lib_flags, lib_version=22):
    folder.mkdir(exist_ok=True)
    for part, flags, version in (("main", main_flags, 22), ("lib", lib_flags, lib_version)):
        source = (CASES / f"{name}_{part}.c").read_text()
        (folder / f"{part}.o").write_bytes(compile_source(source, "-O2", *flags, version=version))
    return folder


def output_of(*files, flags=("-flto",)):
    program = files[0].parent.parent / "program"
    run_tool("clang-22", "-O2", "-fuse-ld=lld", *flags, *files, "-o", program)
    return run_tool(str(program)).decode().strip()


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture
def tree(tmp_path):
    return build(tmp_path / "in", "versions", ["-flto"], ["-flto"], 19)


@pytest.mark.parametrize(
    ("name", "flags", "version"),
    [
        ("versions", (), 19),
        ("versions", (), 14),
        ("versions", ("-fno-pointer-tbaa", "-g"), 22),
        ("mixed", SIZE_AWARE, 22),
    ],
)
def test_known_miscompiles_give_the_right_answer(tmp_path, name, flags, version):
    before, after = (
        build(tmp_path / "in", name, ["-flto"], ["-flto", *flags], version),
        tmp_path / "out",
    )
    assert output_of(before / "main.o", before / "lib.o") == "1"
    results = fix(before, after, goal="link", workers=1)
    assert sorted(each.status for each in results) == ["copied", "fixed"]
    assert output_of(after / "main.o", after / "lib.o") == "7"
    assert len(files(before).items() & files(after).items()) == 1


@pytest.mark.parametrize(
    ("name", "flags", "version"), [("linked", (), 19), ("mixed", SIZE_AWARE, 22)]
)
def test_a_module_that_is_linked_already(tmp_path, name, flags, version):
    parts = build(tmp_path / "in", name, [], flags, version)
    run_tool("llvm-link-22", parts / "main.o", parts / "lib.o", "-o", parts / "linked.bc")
    assert output_of(parts / "linked.bc") == "1"
    (result,) = fix(parts / "linked.bc", tmp_path / "out", goal="link", workers=1)
    assert (result.status, output_of(result.output)) == ("fixed", "7")
    tags = [
        listing(path.read_bytes()).count(", !tbaa !")
        for path in (parts / "linked.bc", result.output)
    ]
    assert tags[1] == tags[0]


def test_an_archive_and_a_warm_thin_lto_cache(tmp_path):
    before, after = (
        build(tmp_path / "in", "mixed", ["-flto=thin"], ["-flto=thin", *SIZE_AWARE]),
        tmp_path / "out",
    )
    for part in ("main", "lib"):
        run_tool("llvm-ar-22", "rcs", before / f"lib{part}.a", before / f"{part}.o")
    names = "libmain.a", "liblib.a"
    flags = "-flto=thin", f"-Wl,--thinlto-cache-dir={tmp_path / 'cache'}"
    assert output_of(*(before / name for name in names), flags=flags) == "1"
    done = bcsurvey("fix", *(before / name for name in names), "--for", "link", "-o", after)
    assert ".o: TBAA tags put under a root of their own: " in done.stdout
    assert "Loss: once LTO inlines" in done.stdout
    assert set(files(after)) == set(names)
    for name in names:  # The cache would go by their paths too.
        (after / name).replace(before / name)
    assert output_of(*(before / name for name in names), flags=flags) == "7"


def test_unrelated_trees_get_roots_of_their_own_and_text_stays_text(tmp_path):
    inputs = [CASES / f"root_numbered_{part}.ll" for part in ("main", "lib")]
    results = fix(inputs, tmp_path / "out", goal="link", workers=1)
    assert "fixed" in [each.status for each in results]
    outputs = [tmp_path / "out" / path.name for path in inputs]
    assert all("define " in path.read_text() for path in outputs)
    assert output_of(*outputs) == "7"


def test_no_answer_within_a_module_changes():
    for seed, form in enumerate(("scalar", "struct-path", "size-aware") * 2):
        before = Hierarchy(random.Random(seed), form).bitcode()
        loaded = load(before)
        after = LinkRepair({loaded.modules[0].content_hash: Cure("x")}).rewriter(loaded)(0).data
        assert "(side x)" in listing(after)
        assert opt_answers(after) == opt_answers(before)


def test_a_fault_in_the_source_is_not_repairable(tmp_path):
    sources = {"a.o": "extern int n; int main(void) { return n; }", "b.o": "long n = 1;"}
    for name, source in sources.items():
        (tmp_path / name).write_bytes(compile_source(source, "-O2", "-flto"))
    inputs = [tmp_path / name for name in sources]
    done = bcsurvey("fix", *inputs, "--for", "link", "-o", tmp_path / "out", status=1)
    assert ".o: not repairable: link-type-mismatch: " in done.stderr
    assert ".partial" not in done.stderr
    assert files(tmp_path / "out") == {path.name: path.read_bytes() for path in inputs}
    run_tool("llvm-ar-22", "rcs", tmp_path / "lib.a", *inputs)
    results = fix([*inputs, tmp_path / "lib.a"], tmp_path / "copies", goal="link", workers=1)
    a, b, archived_a, archived_b = (each.status for each in results)
    assert (a, b) == (archived_a, archived_b) != ("copied", "copied")


def test_a_folder_keeps_its_paths_and_what_a_link_needs(tree, tmp_path):
    (tree / "deep").mkdir()
    (tree / "lib.o").rename(tree / "deep/lib.o")
    run_tool("clang-22", "-xc", "-c", "-", "-o", tree / "native.o", stdin=b"int native;")
    run_tool("clang-22", "-shared", tree / "native.o", "-o", tree / "libnative.so.1")
    run_tool("clang-22", "-fuse-ld=lld", tree / "main.o", tree / "deep/lib.o", "-o", tree / "old")
    (tree / "notes.txt").write_text("no bitcode")
    (tree / "cut.bc").write_bytes((tree / "main.o").read_bytes()[:600])
    (tree / "plain.bc.gz").write_bytes(gzip.compress(assemble("@plain = global i8 0")))
    planned = fix(tree, tmp_path / "out/new", goal="link", workers=1, dry_run=True)
    assert not (tmp_path / "out").exists()
    results = fix(tree, tmp_path / "out/new", goal="link", workers=2)
    assert results == planned
    statuses = {each.source.removeprefix(f"{tree}/"): each.status for each in results}
    assert sorted(statuses.pop(name) for name in ("main.o", "deep/lib.o")) == ["copied", "fixed"]
    assert statuses == {
        "cut.bc": "failed",
        "native.o": "copied",
        "libnative.so.1": "copied",
        "old": "skipped",
        "notes.txt": "skipped",
        "plain.bc.gz": "copied",
    }
    assert set(files(tmp_path / "out/new")) == {
        "main.o",
        "deep/lib.o",
        "native.o",
        "libnative.so.1",
        "plain.bc.gz",
    }


def test_thin_archives_and_links_lead_to_the_repaired_files(tree, tmp_path, monkeypatch):
    monkeypatch.chdir(tree)
    (tree / "lib").mkdir()
    run_tool("llvm-ar-22", "rcsT", "lib/libboth.a", "main.o", "lib.o")
    run_tool("llvm-ar-22", "rcsT", "absolute.a", tree / "main.o", tree / "lib.o")
    (tree / "lib/libalias.a").symlink_to(tree / "lib/libboth.a")
    (tree / "refused.a").symlink_to("absolute.a")
    assert output_of(tree / "lib/libalias.a") == "1"
    after = tmp_path / "out"
    results = fix(tree, after, goal="link", workers=1)
    assert output_of(after / "lib/libalias.a") == "7"
    assert str((after / "lib/libalias.a").readlink()) == "libboth.a"
    unwritten = {each.source: each.status for each in results if not each.output}
    assert unwritten == {
        f"{tree}/absolute.a": "failed",
        f"{tree}/program": "skipped",
        f"{tree}/refused.a": "skipped",
    }
    assert fix(tree, after, goal="link", workers=1) == results
    for alone in (tree / "lib/libboth.a", tree / "lib"):
        results = fix(alone, tmp_path / "alone", goal="link", workers=1)
        (failure,) = (each for each in results if each.status != "skipped")
        assert (failure.status, "thin archive" in failure.message) == ("failed", True)


def test_link_groups_hold_for_the_output_too(tree, tmp_path):
    config = Config(tbaa=TbaaSettings(link_groups={"a": ("*/in/main.o",), "b": ("*/in/lib.o",)}))
    results = fix(tree, tmp_path / "out", goal="link", workers=1, config=config)
    assert [each.status for each in results] == ["copied", "copied"]


def test_a_container_that_cannot_be_written_is_a_named_failure(tree, tmp_path):
    run_tool("tar", "-cf", tmp_path / "all.tar", "-C", tree, "main.o", "lib.o")
    (result,) = fix(tmp_path / "all.tar", tmp_path / "out", goal="link", workers=1)
    assert (result.source, result.status) == (str(tmp_path / "all.tar"), "failed")
    assert "cannot be written back" in result.message
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tree, tmp_path):
    before, output = files(tree), tmp_path / "out"
    with pytest.raises(SurveyError, match="is an input"):
        fix(tree, tree, goal="link", workers=1)
    assert files(tree) == before
    assert fix(tree, output, goal="link", workers=1) == fix(tree, output, goal="link", workers=1)
    (output / "lib.o").unlink()
    (output / "main.o").write_bytes(b"precious")
    with pytest.raises(SurveyError, match="Nothing is overwritten"):
        fix(tree, output, goal="link", workers=1)
    assert files(output) == {"main.o": b"precious"}
