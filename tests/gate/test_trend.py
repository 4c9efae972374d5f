import pytest

from bcsurvey import SurveyError
from bcsurvey.gate.trend import trend
from bcsurvey.reports.formats import FORMATS, render
from support.gate import cost, finding, module, stored_run
from support.surveys import bcsurvey

OTHER = {"census": 99, "mlir": 99, "cost": 99}


@pytest.fixture
def runs(tmp_path):
    return [
        stored_run(tmp_path / "mon", module("a", 10, costs=[cost(1)])),
        stored_run(tmp_path / "tue", module("a", 80), complete=False),
        stored_run(tmp_path / "wed", module("a", 20, costs=[cost(4)]), analysis_versions=OTHER),
    ]


def test_a_metric_is_followed_in_the_order_given(runs):
    history = trend(runs, ["mlir-*.output_bytes"]).history
    assert history.select("run", "value").rows() == [("mon", 1), ("tue", None), ("wed", 4)]
    (row,) = trend(runs, ["modules.size_bytes"]).document().tables["metrics"].rows.to_dicts()
    assert (row["first"], row["last"], row["percent"], row["course"]) == (10, 20, 1.0, "▁█▂")


def test_incomplete_runs_and_other_versions_are_warned_of(runs):
    warnings = " ".join(trend(runs).warnings)
    assert "tue is incomplete" in warnings
    assert "since wed did not analyse it: recursion" in warnings
    assert "tue and wed have other versions of census" in warnings


def test_a_mistyped_metric_is_an_error(runs):
    with pytest.raises(SurveyError, match=r"`module\.count`"):
        trend(runs, ["module.count"])


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_shows_a_single_run(runs, form):
    assert "modules.count" in render(trend(runs[0].path).document(), form)


def test_the_command_writes_the_history_as_csv(runs):
    paths = [run.path for run in runs]
    done = bcsurvey("trend", *paths, "--metric", "modules.size_bytes", "--format", "csv")
    assert [line.split(",")[5] for line in done.stdout.split()] == ["value", "10.0", "80.0", "20.0"]


def test_the_run_at_which_a_figure_moved_is_marked(tmp_path):
    errors = {"mon": 0, "tue": 2, "wed": 2, "thu": 0}
    series = [
        stored_run(tmp_path / day, module("a", findings=[finding(str(n)) for n in range(count)]))
        for day, count in errors.items()
    ]
    result = trend(series, ["findings.error"])
    assert result.history["moved"].to_list() == [None, "worse", None, "better"]
    assert "findings.error rose from 0 to 2 at tue, which is worse." in str(result.document())
    assert (result.verdict, trend(series[:3]).verdict, trend(series[1:]).verdict) == (
        "same",
        "worse",
        "better",
    )


def test_growth_noise_and_failures_are_not_taken_for_a_verdict(tmp_path):
    def verdict(name, *modules, **others):
        return trend([old, stored_run(tmp_path / name, *modules, **others)]).verdict

    a, b = (
        module("a", 1, costs=[cost(1000)]),
        module("b", 2, findings=[finding("x", severity="warning")]),
    )
    old = stored_run(tmp_path / "old", a, b)
    assert verdict("more", a, b, module("c", 3, costs=[cost(500)])) == "same"
    assert verdict("noise", module("a", 1, costs=[cost(1001)]), b) == "same"
    assert verdict("slower", module("a", 1, costs=[cost(1500)]), b) == "worse"
    assert verdict("broken", a, failed=["b"]) == "worse"
