import json
from pathlib import Path

import pytest

from bcsurvey import SurveyError, load_config
from bcsurvey.gate.check import check
from support.gate import cost, finding, module, stored_run
from support.surveys import bcsurvey

TAG = "tbaa-invalid-tag"


@pytest.fixture
def baseline(tmp_path):
    findings = [finding("old"), finding("mild", severity="warning")]
    modules = module("a.bc", findings=findings, costs=[cost(100)]), module("b.bc")
    return stored_run(tmp_path / "baseline", *modules, failed=["bad.bc"])


@pytest.fixture
def tonight(tmp_path):
    return lambda *modules, **others: stored_run(tmp_path / "tonight", *modules, **others)


@pytest.fixture
def toml(tmp_path):
    def write(text):
        (tmp_path / "ci.toml").write_text(text)
        return tmp_path / "ci.toml"

    return write


def test_what_the_baseline_has_passes_and_so_do_new_warnings(baseline, tonight, toml):
    findings = [finding("old", message="reworded"), finding("new", severity="warning")]
    run = tonight(module("a.bc", findings=findings), failed=["bad.bc"])
    assert check(run, baseline)
    assert not check(run)
    assert check(run).reasons == ["1 error finding", "1 failed input"]
    strict = toml('[check]\nfail_on = "warning"')
    assert check(run, baseline, strict).reasons == ["1 new warning finding"]


@pytest.mark.parametrize(
    "changed",
    [
        module("a.bc", findings=[finding("new")]),
        module("a.bc", findings=[finding("old", code="tbaa-link-conflict")]),
        module("a.bc", findings=[finding("mild")]),
        module("b.bc", findings=[finding("old")]),
        module("c.bc", findings=[finding("old")]),
    ],
    ids=["subject", "code", "severity", "module", "added module"],
)
def test_an_error_that_the_baseline_lacks_fails(baseline, tonight, changed):
    assert check(tonight(changed), baseline).reasons == ["1 new error finding"]


def test_a_newly_failed_input_fails(baseline, tonight):
    result = check(tonight(module("a.bc"), failed=["bad.bc", "b.bc"]), baseline)
    assert result.reasons == ["1 new failed input"]
    assert result.failures.collect()["key"].to_list() == ["b.bc"]


def test_an_incomplete_or_empty_run_fails(baseline, tonight, tmp_path):
    assert check(tonight(module("a.bc"), complete=False), baseline).reasons == [
        "the run is incomplete"
    ]
    assert check(stored_run(tmp_path / "empty"), baseline).reasons == ["the run holds no module"]


@pytest.mark.parametrize(
    ("value", "met", "unmet"),
    [
        (110, "max = 110", "max = 109"),
        (110, "min = 110", "min = 111"),
        (110, "max_increase = 10", "max_increase = 9"),
        (110, "max_increase_percent = 10", "max_increase_percent = 9.9"),
        (90, "max_decrease = 10", "max_decrease = 0"),
        (90, "max_decrease_percent = 10", "max_decrease_percent = 9.9"),
    ],
)
def test_each_limit_holds_up_to_its_value(baseline, tonight, toml, value, met, unmet):
    run = tonight(module("a.bc", costs=[cost(value)]))
    header = '[[check.threshold]]\nmetric = "mlir-22.output_bytes"\n'
    result = check(run, baseline, toml(f"{header}{met}\n{header}{unmet}"))
    assert result.thresholds.select("status", "limit").rows() == [("exceeded", unmet), ("ok", met)]
    assert result.reasons == ["1 unmet threshold"]


def test_limits_on_what_is_unknown_or_was_zero(baseline, tonight, toml):
    run = tonight(module("a.bc", findings=[finding("n", severity="note")]))
    growth = '[[check.threshold]]\nmetric = "{}"\nmax_increase_percent = 500'

    def status(metric, baseline):
        return check(run, baseline, toml(growth.format(metric))).thresholds["status"].item()

    assert status("findings.note", baseline) == "exceeded"
    assert status("findings.note", None) == "no baseline"
    assert status("mlir-22.output_bytes", baseline) == "unknown"


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ("", []),
        ('subject = "[0 x *]"', [("gpu/b.bc", "0")]),
        ('module = "gpu/*"', [("a.bc", "[0 x i8]")]),
        ("until = 9999-01-01", []),
        ("until = 2020-01-01", [("a.bc", "[0 x i8]"), ("gpu/b.bc", "0")]),
    ],
)
def test_a_suppression_covers_just_what_it_names(tonight, toml, rule, left):
    run = tonight(
        module("a.bc", findings=[finding("[0 x i8]")]), module("gpu/b.bc", findings=[finding("0")])
    )
    result = check(run, config=toml(f'[[check.suppress]]\ncode = "{TAG}"\nreason = "r"\n{rule}'))
    assert sorted(result.findings.select("key", "subject").collect().rows()) == left
    assert any("expired" in warning for warning in result.warnings) == ("2020" in rule)


def test_failed_inputs_can_be_suppressed_and_idle_rules_are_named(tonight, toml):
    config = toml(
        '[[check.suppress]]\ncode = "failed-input"\nmodule = "fuzz/*"\nreason = "On purpose."\n'
        f'[[check.suppress]]\ncode = "{TAG}"\nreason = "Long gone."'
    )
    result = check(tonight(module("a.bc"), failed=["fuzz/1.bc", "real.bc"]), config=config)
    assert result.failures.collect()["key"].to_list() == ["real.bc"]
    assert result.warnings == [f"The suppression of {TAG} (Long gone.) matches nothing."]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[check]\nfailon = 'error'", "failon"),
        ("[[check.threshold]]\nmetric = 'modules.count'\nmaximum = 1", "maximum"),
        ("[[check.threshold]]\nmetric = 'modules.count'", "needs one of"),
        ("[[check.threshold]]\nmetric = 'modules.count'\nmax = nan", "`max`"),
        ("[[check.threshold]]\nmetric = 'modules.cont'\nmax = 1", r"`modules\.cont`"),
        ("[[check.suppress]]\ncode = 'tbaa-invalid'\nreason = 'r'", "`tbaa-invalid`"),
        (f"[[check.suppress]]\ncode = '{TAG}'", "reason"),
        (f"[[check.suppress]]\ncode = '{TAG}'\nreason = ' '", "reason"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(baseline, toml, text, named):
    with pytest.raises(SurveyError, match=named):
        check(baseline, config=toml(text))


def test_the_shipped_configuration_loads():
    assert load_config(Path(__file__).parents[2] / "configs/ci.toml").check.threshold


def test_sarif_has_one_result_for_each_cause_of_failure(tonight, toml):
    found = [finding("{0} [a](b)", file="/src/a b.h", line=3), finding("bare", line=0)]
    run = tonight(
        module("a.bc", findings=found), module("b.bc", findings=found[:1]), failed=["c.bc"]
    )
    config = toml("[[check.threshold]]\nmetric = 'modules.count'\nmax = 1")
    (log,) = json.loads(check(run, config=config).sarif())["runs"]
    codes = [result["ruleId"] for result in log["results"]]
    assert codes == ["unmet-threshold", TAG, TAG, "failed-input"]
    assert {rule["id"] for rule in log["tool"]["driver"]["rules"]} == set(codes)
    shared, bare = log["results"][1:3]
    assert shared["message"]["text"] == "{{0}} [a] (b): bad In 2 modules, starting with a.bc."
    assert shared["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "file:///src/a%20b.h"},
        "region": {"startLine": 3},
    }
    assert bare["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": f"file://{run.path}/a.bc"}
    }


def test_the_exit_status_tells_a_regression_from_trouble(baseline, tonight, tmp_path):
    run = tonight(module("a.bc", findings=[finding("a|b <script>")]))
    summary, sarif = tmp_path / "summary.md", tmp_path / "check.sarif"
    files = ("--summary", summary, "--sarif", sarif)
    bcsurvey("check", run.path, "--baseline", baseline.path, *files, status=1)
    assert r"a\|b &lt;script&gt;" in summary.read_text()
    assert len(json.loads(sarif.read_text())["runs"][0]["results"]) == 1
    assert "passed" in bcsurvey("check", run.path, "--baseline", run.path).stdout
    bcsurvey("check", run.path, "--baseline", tmp_path / "missing", status=2)


@pytest.mark.parametrize(("size", "passes"), [(100, True), (101, False)])
def test_a_newer_forecast_worsens_only_a_module_that_changed(tmp_path, tonight, size, passes):
    def rows(verdict):
        return [{"profile": "22", "verdict": verdict}]

    blocker = finding("f", code="mlir-static-member")
    run = tonight(module("a.bc", size, mlir=rows("export-error"), findings=[blocker]))
    versions = run.manifest.analysis_versions | {"mlir": 0}
    old = module("a.bc", 100, mlir=rows("clean"))
    result = check(run, stored_run(tmp_path / "old", old, analysis_versions=versions))
    assert result.passed == passes
    assert ("no longer imports" in str(result.document())) != passes
