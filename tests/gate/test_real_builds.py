"""Two nights of a real build, with the accidents that happen between them."""

import json
import shutil
import subprocess

import pytest

from bcsurvey import SurveyError, check, diff, render, report, scan, trend
from support.surveys import bcsurvey
from support.tools import tool

SOURCES = {
    "src/sum.c": "struct s { int a, b; };\nint sum(struct s *p) { return p->a + p->b; }",
    "src/twice.c": "long twice(long *p) { return *p * 2; }",
    "src/limits.cpp": "struct Limits {\n static constexpr int low = 1;\n MORE int n; };\n"
    "int low(Limits *l) { return l->n + Limits::low; }",
}


@pytest.fixture
def night(tmp_path):
    """Builds in one folder and scans. `flags` and `compilers` go by the object's stem."""

    def build(label, flags={}, compilers={}, change=lambda _: None, **options):  # noqa: B006
        tree = tmp_path / "tree"
        shutil.rmtree(tree, ignore_errors=True)
        (tree / "src").mkdir(parents=True)
        for name, text in SOURCES.items():
            (tree / name).write_text(text)
            stem = (tree / name).stem
            compiler = tool(compilers.get(stem, "clang-22"))
            own = flags.get(stem, [] if stem != "limits" else ["-DMORE="])
            command = [compiler, "-O1", "-g", "-flto", "-c", name, "-o", f"{stem}.o", *own]
            subprocess.run(command, cwd=tree, check=True)
        subprocess.run(
            [tool("llvm-ar-22"), "rc", "lib.a", "sum.o", "twice.o"], cwd=tree, check=True
        )
        change(tree)
        return scan(tree, tmp_path / label, workers=1, label=label, **options)

    return build


def sentences(result):
    return [sentence.text for sentence in result.changes]


def test_copies_count_once_in_every_total(night):
    loose = night("loose", change=lambda tree: (tree / "lib.a").unlink())
    both = night("both")
    assert (loose.manifest.modules, both.manifest.modules) == (3, 5)
    result = diff(loose, both)
    assert result.metrics.filter(result.metrics["change"] != 0).is_empty()
    assert (result.verdict, result.counts["added"]) == ("same", 0)
    for section in ("costs", "findings", "tbaa"):
        alone, doubled = (report(run, section).tables for run in (loose, both))
        for name in alone.keys() - {"group_costs", "tbaa"}:  # These go by folder.
            assert alone[name].rows.equals(doubled[name].rows), name
    assert "2 of them copies" in str(report(both))
    in_archive = report(both, "modules", where="module=*lib.a!*").tables["largest_modules"]
    assert sorted(path.rpartition("!")[2] for path in in_archive.rows["module"]) == [
        "sum.o",
        "twice.o",
    ]


def test_a_stray_flag_and_another_compiler_are_put_in_words(night):
    old = night("old", compilers={"twice": "clang-19"})
    new = night("new", flags={"sum": ["-fno-strict-aliasing"]})
    result = diff(old, new)
    assert result.verdict == "worse"
    assert sentences(result)[0] == "sum.o lost all its TBAA tags."
    assert any("compiler changed from clang 19" in text for text in sentences(result))
    assert result.metrics.filter(metric="tbaa.tagged_share")["verdict"].item() == "worse"
    gate = check(new, old)
    assert gate.passed
    assert "sum.o lost all its TBAA tags." in render(gate.document(), "markdown")
    assert "sum.o gained TBAA tags." in sentences(diff(new, old))


def test_a_migration_finding_fails_only_if_the_verdict_gets_worse(night, tmp_path):
    clean = night("clean", flags={"limits": ["-DMORE=", "-gdwarf-4"]})
    refused = night("refused")
    more = night("more", flags={"limits": ["-DMORE=static constexpr int high = 9;"]})
    worse = check(refused, clean)
    assert not worse.passed
    assert "limits.o no longer imports into MLIR 22." in sentences(worse)
    assert check(refused, clean, only="tbaa").passed
    assert diff(refused, more).new_findings.collect()["code"].to_list() == ["mlir-static-member"]
    assert check(more, refused).passed
    (tmp_path / "all.toml").write_text('[check]\nmigration_findings = "all"')
    assert not check(more, refused, tmp_path / "all.toml").passed


def test_a_file_that_became_corrupt_is_not_removed_and_resolves_nothing(night):
    def cut(tree):
        (tree / "limits.o").write_bytes((tree / "limits.o").read_bytes()[:300])

    result = diff(night("old"), night("new", change=cut))
    assert (result.counts["removed"], result.counts["unknown"]) == (0, 1)
    assert result.resolved_findings.collect().is_empty()
    assert sentences(result) == ["limits.o can no longer be analysed."]
    assert "better" not in result.metrics["verdict"]


def test_sarif_points_at_the_source_line(night, tmp_path):
    (log,) = json.loads(check(night("run")).sarif())["runs"]
    (result,) = log["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": (tmp_path / "tree/src/limits.cpp").as_uri()},
        "region": {"startLine": 2},
    }
    assert "primaryLocationLineHash" in result["partialFingerprints"]
    assert all(rule["fullDescription"]["text"] for rule in log["tool"]["driver"]["rules"])


def test_what_was_not_analysed_is_neither_compared_nor_passed(night, tmp_path):
    whole, part = night("whole"), night("part", only="tbaa")
    result = diff(whole, part)
    assert result.verdict == "same"
    assert result.resolved_findings.collect().is_empty()
    assert not any(name.startswith(("mlir", "findings.mlir")) for name in result.metrics["metric"])
    assert "since part did not analyse it" in result.warnings[0]
    assert check(part).passed
    assert (
        "mlir was not analysed" in bcsurvey("check", part.path, "--only", "mlir", status=2).stderr
    )
    (tmp_path / "ci.toml").write_text(
        "[[check.threshold]]\nmetric = 'mlir-22.output_bytes'\nmax = 1"
    )
    with pytest.raises(SurveyError, match="mlir was not analysed"):
        check(part, config=tmp_path / "ci.toml")
    assert check(whole, config=tmp_path / "ci.toml", only="tbaa").passed
    assert not check(whole, part).passed  # The baseline cannot vouch for MLIR.


def test_diff_shows_which_types_and_functions_grew(night):
    more = {"limits": ["-DMORE=int a_member_with_a_long_name, and_another_one;"], "sum": ["-O0"]}
    tables = diff(night("old"), night("new", flags=more)).document().tables
    assert tables["grown_types"].rows["name"][0] == "Limits"
    assert tables["grown_types"].rows["change"][0] > len("a_member_with_a_long_name")
    assert "src/limits.cpp" in tables["grown_files"].rows["file"]
    assert dict(tables["grown_functions"].rows.rows())["sum"] > 0
    assert "twice" not in tables["grown_functions"].rows["name"]


def test_a_stale_copy_in_an_archive_is_no_growth(night):
    def rebuild(tree):
        command = [tool("clang-22"), "-O1", "-g", "-flto", "-c", "src/sum.c", "-Db=c"]
        subprocess.run(command, cwd=tree, check=True)

    old, new = night("old"), night("new", change=rebuild)
    for result in (diff(old, new), diff(new, old)):
        assert (result.verdict, result.counts["changed"]) == ("same", 1)
        assert "Functions that grew" not in str(result.document())
    assert trend([old, new]).verdict == "same"


def test_an_object_that_lost_its_bitcode_and_a_new_bad_file_are_named(night):
    def spoil(tree):
        (tree / "new.o").write_bytes((tree / "sum.o").read_bytes()[:300])

    result = diff(night("old"), night("new", {"limits": ["-DMORE=", "-fno-lto"]}, change=spoil))
    assert sentences(result) == ["new.o cannot be analysed.", "limits.o no longer holds bitcode."]


def test_spirv_counts_only_where_it_is_wanted(night):
    wide = {"twice": ["-Dlong=__float128"]}
    old, new = night("old"), night("new", wide)
    assert ("twice.o no longer lowers to SPIR-V.", "plain") in diff(old, new).changes
    assert check(new, old).passed
    asked = check(new, old, only="spirv")
    assert (asked.passed, asked.changes[0].tone) == (False, "error")
    assert not check(night("part", wide, only="spirv"), old).passed
    assert check(new, new, only="spirv").passed


def test_a_new_module_that_is_blocked_is_said_and_can_be_suppressed_by_a_copy(night, tmp_path):
    def archive(tree):
        subprocess.run([tool("llvm-ar-22"), "rc", "vendor.a", "limits.o"], cwd=tree, check=True)

    old = night("old", change=lambda tree: (tree / "limits.o").unlink())
    new = night("new", change=archive)
    assert sentences(diff(old, new))[0] == "limits.o is new and blocked in MLIR 22."
    assert sentences(check(old, new)) == ["limits.o is gone."]
    assert not check(new, old).passed
    rule = 'code = "mlir-static-member"\nmodule = "vendor.a!*"\nreason = "Theirs."'
    (tmp_path / "gate.toml").write_text(f"[[check.suppress]]\n{rule}")
    gate = check(new, old, tmp_path / "gate.toml")
    assert (gate.passed, gate.suppressions["matches"].item()) == (True, 1)


def test_a_trend_does_not_pass_off_some_errors_as_all(night):
    result = trend([night("whole"), night("part", only="tbaa")], ["findings.error"])
    assert result.history["basis"].to_list() == ["lower-bound", "exact"]
    assert "cover only what every run analysed" in result.warnings[-1]
