import json
import random

import msgspec
import pytest

from bcsurvey import Config, SurveyError
from bcsurvey.gate.diff import diff
from bcsurvey.reports.formats import FORMATS, render
from support.gate import cost, finding, module, stored_run
from support.surveys import bcsurvey


def rows(frame, *columns):
    return sorted(frame.select(columns).collect().rows())


def metric(result, name):
    return result.metrics.filter(metric=name).row(0, named=True)


@pytest.fixture
def runs(tmp_path):
    old = stored_run(
        tmp_path / "old",
        module("same.bc", 100, findings=[finding("kept")], costs=[cost(10)]),
        module("grew.bc", 200, findings=[finding("fixed")], costs=[cost(20)]),
        module("gone.bc", 50, costs=[cost(5)]),
        failed=["mended.bc", "broken.bc"],
    )
    new = stored_run(
        tmp_path / "new",
        module("same.bc", 100, findings=[finding("kept")], costs=[cost(10)]),
        module("grew.bc", 300, findings=[finding("fresh")], costs=[cost(20)]),
        module("came.bc", 70, findings=[finding("fresh")], costs=[cost(9, basis="lower-bound")]),
        failed=["broken.bc", "cut.bc"],
    )
    return old, new


def test_modules_findings_and_failures_match_by_key(runs):
    result = diff(*runs)
    assert result.counts == {"added": 1, "removed": 1, "changed": 1, "unchanged": 1}
    changed = rows(result.changed_modules, "key", "old", "new", "change", "percent")
    assert changed == [("grew.bc", 200, 300, 100, 0.5)]
    assert rows(result.added_modules, "key", "new") == [("came.bc", 70)]
    assert rows(result.removed_modules, "key", "old") == [("gone.bc", 50)]
    assert rows(result.new_findings, "key", "subject") == [
        ("came.bc", "fresh"),
        ("grew.bc", "fresh"),
    ]
    assert rows(result.resolved_findings, "key", "subject") == [("grew.bc", "fixed")]
    assert rows(result.new_failures, "key") == [("cut.bc",)]
    assert rows(result.resolved_failures, "key") == [("mended.bc",)]
    assert result.warnings == []


def test_totals_show_added_and_removed_modules_apart(runs):
    result = diff(*runs)
    size = metric(result, "modules.size_bytes")
    figures = ("old", "new", "change", "in_added", "in_removed")
    assert [size[name] for name in figures] == [350, 470, 120, 70, 50]
    assert size["percent"] == pytest.approx(120 / 350)
    assert metric(result, "mlir-22.output_bytes")["basis"] == "lower-bound"


def test_modules_can_be_ranked_by_any_of_their_metrics(runs):
    assert rows(diff(*runs, by="mlir-22.output_bytes").added_modules, "new") == [(9,)]
    assert rows(diff(*runs, by="findings.error").removed_modules, "old") == [(0,)]
    with pytest.raises(SurveyError, match=r"`modules\.sise_bytes`.* modules\.size_bytes"):
        diff(*runs, by="modules.sise_bytes")
    with pytest.raises(SurveyError, match="whole run"):
        diff(*runs, by="failures.count")


def test_peaks_do_not_add_up_and_unknown_is_not_zero(tmp_path):
    old = stored_run(tmp_path / "old", module("a", costs=[cost(None)]))
    new = stored_run(
        tmp_path / "new",
        module("a", costs=[cost(7, "peak_bytes"), cost(3)]),
        module("b", costs=[cost(5, "peak_bytes"), cost(None)]),
    )
    result = diff(old, new)
    peak, output = metric(result, "mlir-22.peak_bytes"), metric(result, "mlir-22.output_bytes")
    assert (peak["old"], peak["new"], peak["change"], peak["in_added"]) == (None, 7, None, None)
    assert (output["old"], output["new"], output["basis"]) == (None, 3, "lower-bound")
    assert output["in_added"] is None


def test_modules_that_share_a_key_pair_off_in_order(tmp_path):
    first = module("a.bc", 1, source="x/a.bc", findings=[finding("t")])
    old = stored_run(tmp_path / "old", first, module("a.bc", 2, source="y/a.bc"))
    new = stored_run(
        tmp_path / "new",
        module("a.bc", 3, source="z/a.bc"),
        module("a.bc", 2, source="y/a.bc", findings=[finding("t")]),
        first,
    )
    result = diff(old, new)
    assert result.counts == {"added": 1, "removed": 0, "changed": 0, "unchanged": 2}
    assert rows(result.new_findings, "source") == [(f"{tmp_path}/new/y/a.bc",)]


@pytest.mark.parametrize("seed", range(3))
def test_findings_agree_with_a_difference_of_sets(tmp_path, seed):
    draw = random.Random(seed)

    def random_run(name):
        found = {
            key: draw.choices(["x", "y", None], k=draw.randint(0, 3))
            for key in draw.sample("abcdefghijklmnop", 12)
        }
        modules = [module(key, findings=map(finding, found[key])) for key in found]
        pairs = {(key, subject) for key in found for subject in found[key]}
        return stored_run(tmp_path / name, *modules), pairs

    (old, before), (new, after) = random_run("old"), random_run("new")
    result = diff(old, new)
    assert set(result.new_findings.select("key", "subject").collect().rows()) == after - before
    assert set(result.resolved_findings.select("key", "subject").collect().rows()) == before - after


def test_other_versions_settings_and_keys_are_warned_of(tmp_path):
    old = stored_run(tmp_path / "old", module("a"))
    config = msgspec.convert({"mlir": {"budget": 7}}, Config)
    versions = old.manifest.analysis_versions | {"tbaa": 99}
    new = stored_run(tmp_path / "new", module("b"), analysis_versions=versions, config=config)
    text = " ".join(render(diff(old, new).document()).split())
    assert "have other versions of tbaa" in text
    assert "mlir.budget" in text
    assert "No module is in both runs" in text


@pytest.mark.parametrize("form", FORMATS)
def test_names_stay_text_in_every_format(tmp_path, form):
    name = "<script>|\x1b[31m"
    old = stored_run(tmp_path / "old", module("a"), label=name)
    new = stored_run(tmp_path / "new", module(name, findings=[finding(name)]), failed=[name + "2"])
    text = render(diff(old, new).document(), form)
    assert "\x1b" not in text
    assert form not in ("html", "markdown") or "<script>|" not in text


def test_the_command_gives_unrounded_tables(runs):
    done = bcsurvey("diff", *(run.path for run in runs), "--format", "json")
    report = json.loads(done.stdout)
    assert report["modules"]["added"] == 1
    assert report["tables"]["changed_modules"]["rows"] == [
        {"key": "grew.bc", "old": 200, "new": 300, "change": 100, "percent": 0.5}
    ]
    (cause,) = report["tables"]["new_findings"]["rows"]
    assert (cause["subject"], cause["modules"]) == ("fresh", 2)


def test_a_verdict_from_the_metrics_has_its_reason(tmp_path):
    old, near, far = (
        stored_run(tmp_path / str(size), module("a", costs=[cost(size)]))
        for size in (500, 501, 900)
    )
    assert (diff(old, near).verdict, diff(old, far).verdict) == ("same", "worse")
    assert diff(old, far).changes[0].text == "mlir-22.output_bytes rose from 500 B to 900 B."


def test_a_reader_gets_a_few_messages_of_each_code_and_a_program_all(tmp_path):
    found = [finding(f"t{n}", message="Why so.", file="a.c", line=n + 1) for n in range(6)]
    old = stored_run(tmp_path / "old", module("a"))
    document = diff(old, stored_run(tmp_path / "new", module("a", findings=found))).document()
    counts = [render(document, form).count("Why so.") for form in ("text", "markdown", "json")]
    assert counts == [3, 3, 6]
    assert "a.c:6" in render(document, "markdown")
