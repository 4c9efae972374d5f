"""Validity agrees with `llvm-as`, which verifies text, and with what LLVM's reader drops."""

import random
import subprocess

import pytest

from bcsurvey.models.tbaa.verifier import MESSAGES, Rule
from support.surveys import tables_of
from support.tbaa import CASES, Text, probe
from support.tbaa_trees import FORMATS, Hierarchy
from support.tools import assemble, tool

TYPES = """
!1 = !{!"root"}
!2 = !{!"char", !1, i64 0}
!3 = !{!"int", !2, i64 0}
!4 = !{!"pair", !3, i64 4, !3, i64 8}
!5 = !{!1, i64 1, !"char"}
!6 = !{!5, i64 4, !"int"}
!7 = !{!5, i64 8, !"pair", !6, i64 0, i64 4, !6, i64 4, i64 4}
"""
OLD_BASE, NEW_BASE = "!0 = !{!9, !3, i64 0}\n!9 = ", "!0 = !{!9, !6, i64 0, i64 4}\n!9 = "
BROKEN = {
    Rule.EMPTY: "!0 = !{}",
    Rule.STRUCT_PATH_OPERANDS: "!0 = !{!3, !3, i64 0, i64 0, i64 0}",
    Rule.SIZE_AWARE_OPERANDS: "!0 = !{!6, !6, i64 0}",
    Rule.ACCESS_SIZE: '!0 = !{!6, !6, i64 0, !"four"}',
    Rule.IMMUTABLE_CONSTANT: '!0 = !{!3, !3, i64 0, !"yes"}',
    Rule.IMMUTABLE_VALUE: "!0 = !{!6, !6, i64 0, i64 4, i64 2}",
    Rule.MALFORMED: "!0 = !{!3, null, i64 0}",
    Rule.ACCESS_TYPE: "!0 = !{!4, !4, i64 0}",
    Rule.OFFSET_CONSTANT: "!0 = !{!3, !3, !3}",
    Rule.CYCLE: OLD_BASE + '!{!"loop", !9, i64 0, !3, i64 4}',
    Rule.MULTIPLE_OF_THREE: NEW_BASE + '!{!5, i64 4, !"s", !6}',
    Rule.ODD_OPERANDS: OLD_BASE + '!{!"s", !3, i64 0, !3}',
    Rule.TYPE_SIZE: NEW_BASE + '!{!5, !"big", !"s", !6, i64 0, i64 4}',
    Rule.TYPE_NAME: OLD_BASE + "!{i64 1, !3, i64 0}",
    Rule.FIELD_TYPE: OLD_BASE + '!{!"s", !3, i64 0, !"int", i64 4}',
    Rule.FIELD_OFFSET: OLD_BASE + '!{!"s", !3, i64 0, !3, null}',
    Rule.FIELD_WIDTH: OLD_BASE + '!{!"s", !3, i64 0, !3, i32 4}',
    Rule.FIELD_ORDER: OLD_BASE + '!{!"s", !3, i64 -1, !3, i64 0}',
    Rule.FIELD_SIZE: NEW_BASE + '!{!5, i64 4, !"s", !6, i64 0, null}',
    Rule.OFFSET_LEFT: "!0 = !{!4, !3, i64 6}",
    Rule.OFFSET_WIDTH: "!0 = !{!4, !3, i32 4}",
    Rule.NO_FIELD: "!0 = !{!4, !3, i64 0}",
    Rule.ACCESS_NOT_SEEN: "!0 = !{!2, !3, i64 0}",
}
VALID = [
    "!0 = !{!4, !2, i64 8, i1 true}",  # An ancestor of the field's type.
    "!0 = !{!7, !7, i64 0, i64 -1}",
    OLD_BASE + '!{!"s", !2, i64 0, !3, i64 0, !9, i64 8}',  # A tie, and a cycle not entered.
    '!0 = !{!9, !9, i64 0, i64 4}\n!9 = !{!8, i64 4, !"a"}\n!8 = !{!9, i64 4, !"b"}',
    '!0 = !{!9, !9, i64 0}\n!9 = !{!"a", !8}\n!8 = distinct !{!8}',
]


def complaints(text):
    """What `llvm-as` says. It crashes on a few malformed nodes, which is no acceptance either."""
    command = [tool("llvm-as-22"), "-disable-output"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return None if done.returncode == 0 else done.stderr


def analysed(*texts):
    return tables_of(
        *(assemble(text, "-disable-verify") for text in texts), only=["tbaa", "tbaa-conflicts"]
    )


@pytest.mark.parametrize("rule", BROKEN, ids=lambda rule: rule.name)
def test_each_rule_is_named_as_llvm_names_it(rule):
    text = probe(["!0"], BROKEN[rule] + TYPES)
    assert MESSAGES[rule] in complaints(text)
    assert analysed(text)["tbaa_tags"]["violation"].to_list() == [MESSAGES[rule]]


def test_every_rule_has_a_case():
    assert set(MESSAGES) - set(BROKEN) == {Rule.INSTRUCTION, Rule.SCALAR_NODE}
    assert list(MESSAGES) == list(Rule)[1:]  # The column `violation` counts on it.


def test_a_tag_on_the_wrong_instruction_names_that_function():
    text = probe(["!0"], "!0 = !{!3, !3, i64 0}" + TYPES)
    text += "define void @other() {\n  ret void, !tbaa !0\n}"
    assert MESSAGES[Rule.INSTRUCTION] in complaints(text)
    (message,) = analysed(text)["findings"]["message"]
    assert "In function other" in message
    assert MESSAGES[Rule.INSTRUCTION] in message


def test_the_rule_that_only_the_reader_applies():
    # The verifier has no message for it, so `llvm-as` passes the module.
    bitcode = assemble(probe(["!0"], OLD_BASE + "!{i64 1, !3}" + TYPES))
    assert Text(bitcode).tags == []
    tags = tables_of(bitcode, only=["tbaa", "tbaa-conflicts"])["tbaa_tags"]
    assert tags["violation"].to_list() == [MESSAGES[Rule.SCALAR_NODE]]


@pytest.mark.parametrize("definitions", VALID)
def test_oddities_that_llvm_accepts(definitions):
    text = probe(["!0"], definitions + TYPES)
    assert complaints(text) is None
    assert analysed(text)["tbaa"]["invalid_tags"].to_list() == [0]


def test_one_bad_tag_drops_them_all():
    text = (CASES / "tbaa_one_bad_tag.ll").read_text()
    assert Text(assemble(text, "-disable-verify")).tags == []
    tables = analysed(text)
    assert tables["tbaa"].select("invalid_tags", "dropped_tags", "separated_pairs").row(0) == (
        1,
        3,
        0,
    )
    finding = tables["findings"].row(0, named=True)
    assert (finding["code"], finding["severity"]) == ("tbaa-invalid-tag", "error")
    for part in ("function bad", "!{i, i, 2}", "Offset not zero", "all 3"):
        assert part in finding["message"]


@pytest.mark.parametrize("form", FORMATS)
def test_generated_trees_with_one_changed_operand(form):
    texts, modules = [], []
    for seed in range(50):
        tree = Hierarchy(random.Random(seed), form, scalars=4, structs=3, tags=6)
        tree.break_one_operand()
        texts.append(probe(tree.tags, tree.definitions))
        modules.append(tree.bitcode())
    ours = [
        count > 0
        for count in tables_of(*modules, only=["tbaa", "tbaa-conflicts"])["tbaa"]["invalid_tags"]
    ]
    assert 10 < sum(ours) < 48
    for text, is_invalid in zip(texts, ours, strict=True):
        if is_invalid != (complaints(text) is not None):
            assert is_invalid, text
            assert Text(assemble(text)).tags == [], text
