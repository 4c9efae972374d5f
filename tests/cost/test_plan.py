import random

import polars as pl
import pytest

from bcsurvey.analyses.cost.plan import ANY_SUBJECT, human_cost, ranked_plan
from bcsurvey.analyses.cost.spec import CostSettings

FAILS = "spirv-type-fails"
SCHEMA = {"module_id": pl.Int64, "code": pl.String, "severity": pl.String, "subject": pl.String}


def findings(*rows):
    return {"findings": pl.LazyFrame(list(rows), SCHEMA, orient="row")}.get


def blocked_by(*subjects_of_modules):
    return [
        (module, FAILS, "warning", subject)
        for module, subjects in enumerate(subjects_of_modules)
        for subject in subjects
    ]


def steps(plan):
    return plan.select("subject", "unblocked").rows()


def test_the_fix_that_unblocks_most_comes_before_the_commonest():
    plan = ranked_plan(findings(*blocked_by("a", "a", "bc", "bd", "be")))
    assert steps(plan) == [("a", 2), ("b", 0), ("c", 1), ("d", 1), ("e", 1)]
    assert plan["modules"].to_list() == [2, 3, 1, 1, 1]


def test_two_causes_that_block_many_modules_together_are_not_buried():
    plan = ranked_plan(findings(*blocked_by(*"abcdef", *["xy"] * 50)), steps=3)
    assert steps(plan) == [("x", 0), ("y", 50), ("a", 1)]


@pytest.mark.parametrize("seed", range(10))
def test_every_step_counts_the_modules_left_without_a_cause(seed):
    draw = random.Random(seed)
    modules = [set(draw.sample("abcdefgh", draw.randint(1, 4))) for _ in range(40)]
    rows = blocked_by(*modules)
    plan = ranked_plan(findings(*rows))
    fixed = set()
    for step in plan.iter_rows(named=True):
        fixed.add(step["subject"])
        assert step["unblocked_total"] == sum(causes <= fixed for causes in modules)
    assert plan["unblocked"].sum() == plan["blocked"][0] == len(modules)
    draw.shuffle(rows)
    assert ranked_plan(findings(*rows, *rows)).equals(plan)


def test_what_one_flag_cures_is_one_fix_and_warnings_block_nothing():
    plan = ranked_plan(
        findings(
            (1, "mlir-static-member", "error", "npos"),
            (1, "mlir-static-member", "error", "value"),
            (2, "mlir-wrong-values", "warning", "flags"),
            (2, "tbaa-link-conflict", "warning", "node"),
        )
    )
    assert plan.rows() == [
        ("mlir", 1, "mlir-static-member", ANY_SUBJECT, 1, 1, 1, 1, "mlir-22, mlir-19")
    ]


def test_hours_follow_root_causes_and_not_occurrences():
    tables = findings(
        *blocked_by(*["ab"] * 100),
        (1, "mlir-wrong-values", "warning", "flags"),
        (1, "spirv-type-unknown", "note", "x"),
    )
    columns = ("code", "causes", "modules", "hours")
    assert human_cost(tables, CostSettings()).select(columns).rows() == [
        ("mlir-wrong-values", 1, 1, 0.5),
        (FAILS, 2, 100, 4.0),
    ]
    weights = CostSettings(assumed_hours={FAILS: 10, "spirv-type-unknown": 1})
    assert human_cost(tables, weights)["hours"].to_list() == [0.5, 20, 1]


def test_what_fix_removes_takes_no_hours_but_what_it_leaves_does():
    tables = findings(
        (1, "tbaa-link-conflict", "error", "a"), (1, "tbaa-link-conflict", "warning", "b")
    )
    assert human_cost(tables, CostSettings()).select("hours", "fix_for").rows() == [
        (0.5, None),
        (0, "link"),
    ]


def test_no_findings_give_empty_tables():
    assert ranked_plan(findings()).is_empty()
    assert human_cost(findings(), CostSettings()).is_empty()
