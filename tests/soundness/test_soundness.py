import random
import re
import subprocess

import pytest

from bcsurvey.analyses.soundness.spec import SoundnessSettings
from bcsurvey.config import Config
from bcsurvey.llvm.verifier import opinion_of
from support.cases import CASES, built, stated
from support.surveys import tables_of
from support.tools import assemble, compile_source, run_tool, tool

FILES = sorted((CASES / "soundness").iterdir())
UNCHECKED = ("--disable-verify", "--disable-auto-upgrade-debug-info")
NEEDS_LLVM = {"phi_missing_predecessor", "use_before_definition"}
BROKEN = "define void @f() { %a = add i32 %a, 1\nret void }\n"

SOURCE = """
struct pair { long left, right; };
void use(long);
static long sum(struct pair p, int n) {
  long t = 0; while (n--) use(t += p.left); return t + p.right; }
__attribute__((noinline)) long twice(long a, long b) { struct pair p = {a, b}; return sum(p, b); }
long start(long a, long b) { for (int i = 0; i < a; i++) use(twice(i, b)); return twice(b, a) + 1; }
"""


def checked(data, llvm_check="unfamiliar"):
    config = Config(soundness=SoundnessSettings(llvm_check))
    tables = tables_of(data, only=["soundness"], config=config)
    findings = tables["findings"].rows(named=True) if "findings" in tables else []
    return tables["soundness"].row(0, named=True), findings


def fact(data):
    """What `opt` does, and all that it says."""
    command = [tool("opt-22"), "-disable-output", "-disable-debug-info-type-map"]
    done = subprocess.run(command, input=data, capture_output=True)
    said = done.stderr.decode()
    return "refused" if done.returncode else "stripped" if "ignoring" in said else "sound", said


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_cases_come_out_as_in_llvm(path):
    data = built(path)
    outcome, said = fact(data)
    assert {"sound": "passes", "stripped": "strips", "refused": "refuses"}[outcome] in stated(path)
    for llvm_check in ("unfamiliar", *(() if path.stem in NEEDS_LLVM else ("none",))):
        row, findings = checked(data, llvm_check)
        assert row["outcome"] == outcome
        assert [finding["subject"] in said for finding in findings] == [True] * (outcome != "sound")


def test_a_finding_names_the_function_and_the_line():
    _, (finding,) = checked(built(CASES / "soundness" / "wrong_subprogram.ll"))
    assert (finding["code"], finding["file"], finding["line"]) == (
        "llvm-strips-debug-info",
        "a.c",
        1,
    )
    assert " of f," in finding["message"]


@pytest.mark.parametrize(
    ("idents", "llvm_check", "is_checked"),
    [
        ([], "unfamiliar", True),
        (["zig 0.11"], "unfamiliar", True),
        (["Debian clang version 22.1.8", "zig 0.11"], "unfamiliar", True),
        (["Debian clang version 22.1.8", "rustc version 1.95.0"], "unfamiliar", False),
        (["flang version 22.1.8"], "unfamiliar", False),
        (["Debian clang version 22.1.8"], "all", True),
        ([], "none", False),
    ],
)
def test_which_modules_llvm_checks(idents, llvm_check, is_checked):
    nodes = "".join(f'!{n} = !{{!"{ident}"}}\n' for n, ident in enumerate(idents))
    named = f"!llvm.ident = !{{{', '.join(f'!{n}' for n in range(len(idents)))}}}\n"
    row, _ = checked(assemble(BROKEN + named + nodes, *UNCHECKED), llvm_check)
    assert (row["llvm_checked"], row["outcome"] == "refused") == (is_checked, is_checked)


def test_a_check_that_runs_out_of_time_decides_nothing():
    assert opinion_of(assemble(BROKEN, *UNCHECKED), 1e-6, 1 << 30).action == "unknown"


def test_coroutines_of_clang_19_load_once_they_are_lowered():
    source = """#include <coroutine>
    struct task { struct promise_type {
      task get_return_object(); std::suspend_never initial_suspend();
      std::suspend_never final_suspend() noexcept; void return_void(); void unhandled_exception();
    }; };
    task run() { co_await std::suspend_always(); }"""
    for flags, outcome in ((["-Xclang", "-disable-llvm-passes"], "refused"), ([], "sound")):
        data = compile_source(source, "-std=c++20", *flags, language="c++", version=19)
        assert checked(data)[0]["outcome"] == fact(data)[0] == outcome


def _edited(text, generator):
    """One edit of the kinds that the rules are about, which may well leave it valid."""

    def ids(pattern):
        return re.findall(rf"^(!\d+) = {pattern}", text, re.MULTILINE)

    locations, variables = ids("!DILocation"), ids("!DILocalVariable")
    pattern, choices = generator.choice(
        [
            (r"(?<=, !dbg )!\d+$", locations),
            (r"(?<=\)), !dbg !\d+$|(?<=#\d), !dbg !\d+$", [""]),
            (r"!\d+(?=, !DIExpression)", variables),
            (r"(?<=\), )!\d+(?=\)$)", locations),
            (r"(?<=arg: )\d", "123"),
            (r"(?<=DW_OP_LLVM_fragment, )\d+, \d+", ["0, 128", "96, 64", "32, 32"]),
            (r"(?<=!DIExpression\()(?=\))", ["DW_OP_plus_uconst, 4096, DW_OP_deref, DW_OP_neg"]),
            (r"(?<=!dbg )!\d+(?= \{)", ids("distinct !DISubprogram")),
        ]
    )
    found = generator.choice(list(re.finditer(pattern, text, re.MULTILINE)))
    return text[: found.start()] + generator.choice(choices) + text[found.end() :]


def test_the_rules_agree_with_llvm_on_edited_code():
    flags = ("-O1", "-g", "-Xclang", "-fexperimental-assignment-tracking=disabled")
    text = run_tool("llvm-dis-22", stdin=compile_source(SOURCE, *flags)).decode()
    generator = random.Random(1)
    modules = [assemble(_edited(text, generator), *UNCHECKED) for _ in range(60)]
    ours = tables_of(*modules, only=["soundness"])["soundness"]
    assert not ours["llvm_checked"].any()
    theirs = [opinion_of(data, 60, 1 << 30).action for data in modules]
    assert [outcome == "stripped" for outcome in ours["outcome"]] == [a != "loads" for a in theirs]
    assert 15 < theirs.count("strips") < 50
