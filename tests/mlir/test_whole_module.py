"""Instructions, constants and symbols: the verdict, MLIR's own message, and each cure."""

import random
import re

import pytest

import bcsurvey
from bcsurvey.analyses.mlir.codes import CODES
from bcsurvey.analyses.mlir.results.wordings import WORDINGS
from bcsurvey.analyses.mlir.rules.problems import Problem
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.analyses.soundness.spec import SoundnessSettings
from bcsurvey.config import Config
from bcsurvey.verification.mlir import round_trip
from bcsurvey.verification.tools import Tool
from support.cases import CASES, built, stated
from support.mlir import build_case, mlir_tables
from support.mutation import Seed
from support.surveys import tables_of
from support.tools import assemble, compile_source, run_tool, tool

WHOLE = CASES / "mlir" / "whole"


def invoking(callee="@g()", normal="", pad="cleanup", result=""):
    return f"""declare i32 @p(...)
    declare i32 @g()
    declare i32 @v(...)
    define void @f(ptr %h) personality ptr @p {{
    e: {result} invoke {callee if " " in callee else f"i32 {callee}"} to label %a unwind label %b
    a: {normal}
       ret void
    b: landingpad {{ptr, i32}} {pad}
       ret void }}"""


def switching(*cases):
    listed = " ".join(f"i128 {case}, label %a" for case in cases)
    return f"define void @f(i128 %v) {{ switch i128 %v, label %a [{listed}]\na: ret void }}"


def doing(instruction):
    return f"define void @f(ptr %p) {{ {instruction}\nret void }}"


RING = "@a = global {ptr} {ptr @b}\n@b = global {ptr} {ptr @a}\n"
PHI = "phi i32 [{}, %e]"
# Each with what stops 22 and 19.
TEXTS = {
    "dead code": (doing('ret void\nd: call void asm "", ""()'), None, None),
    "unused intrinsic": ("declare i1 @llvm.type.test(ptr, metadata)", None, None),
    "longer name of a listed intrinsic": (
        doing(
            "call void @llvm.memset.element.unordered.atomic.p0.i32"
            "(ptr align 1 %p, i8 0, i32 1, i32 1)"
        ),
        None,
        "unlisted-intrinsic",
    ),
    "deoptimize": (
        doing('call void (...) @llvm.experimental.deoptimize.isVoid() ["deopt"()]')
        + "declare void @llvm.experimental.deoptimize.isVoid(...)",
        "needed-bundle",
        "unlisted-intrinsic",
    ),
    "invoked intrinsic": (invoking("void @llvm.coro.resume(ptr %h)"), *["invoked-intrinsic"] * 2),
    "invoke of a result for a phi": (invoking(normal=PHI.format("%r"), result="%r ="), None, None),
    "variadic invoke with a phi": (invoking("i32 (...) @v()", PHI.format(1)), None, None),
    "filter": (invoking(pad="filter [1 x ptr] [ptr @g]"), None, None),
    "indirectbr": (doing("indirectbr ptr %p, [label %a]\na:"), None, "indirectbr"),
    "wide atomicrmw": (doing("atomicrmw add ptr %p, i128 1 seq_cst"), *["atomic-width"] * 2),
    "wide exchange": (doing("atomicrmw xchg ptr %p, i128 1 seq_cst"), None, None),
    "vector atomicrmw": (
        doing("atomicrmw fadd ptr %p, <2 x half> undef seq_cst"),
        None,
        "atomic-vector-update",
    ),
    "negative cases": (switching(-2, -3), *["merged-cases"] * 2),
    "case of 2**63": (switching(2**63), "wide-switch", None),
    "ptrauth": ("@g = global i32 0\n@p = global ptr ptrauth (ptr @g, i32 0)", *["ptrauth"] * 2),
    "nameless function": ("define void @0() { ret void }", *["nameless-symbol"] * 2),
    "nameless variable": ("@0 = global i8 0", None, "nameless-symbol"),
    "thread-local": ("@a = thread_local unnamed_addr global i8 0", None, "unnamed-thread-local"),
    "quote in a struct's name": (
        '%"a\\22b" = type { i8 }\n' + doing('alloca {[2 x %"a\\22b"]}'),
        None,
        "struct-name",
    ),
    "unused ring": (RING, None, None),
    "ring in a variable": (RING + "@c = global ptr @a", None, "self-pointer"),
    "ring in a struct": (RING + "@c = global {ptr, i8} {ptr @a, i8 1}", None, "self-pointer"),
    "own address": ("@a = global ptr @a\n" + doing("store ptr @a, ptr %p"), None, None),
    "crash before an error": (
        RING + "@c = global ptr @a\n" + doing('call void asm "", ""()'),
        None,
        "self-pointer",
    ),
    "error before a crash": (
        RING + doing('call void asm "", ""()') + "\ndefine ptr @g() { ret ptr @a }",
        None,
        "inline-asm",
    ),
    "undefined constructor": (
        "declare void @g()\n@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}]"
        " [{i32, ptr, ptr} {i32 1, ptr @g, ptr null}]",
        *["undefined-constructor"] * 2,
    ),
}


def trip_of(data, profile, folder):
    (folder / "a.bc").write_bytes(data)
    return round_trip(folder / "a.bc", Tool(tool(f"mlir-translate-{profile}"), 60, 4 << 30))


def agreed(data, profile, folder):
    """The real verdict and the first blocker, once the forecast is seen to have MLIR's words."""
    tables, trip = mlir_tables(data, profiles=(profile,)), trip_of(data, profile, folder)
    assert re.sub("clean|lossy", "passes", tables["mlir"]["verdict"].item()) == trip.verdict
    first = tables["mlir_blockers"].filter("is_first")
    if first.is_empty():
        return trip.verdict, None
    error = first["error"].item() or ""
    assert error in trip.last.errors
    assert (
        tables["findings"]
        .filter(severity="error")["message"]
        .str.contains(error, literal=True)
        .any()
    )
    return trip.verdict, first["blocker"].item()


@pytest.mark.parametrize("path", sorted(WHOLE.iterdir()), ids=lambda path: path.stem)
def test_cases(path, tmp_path):
    data = built(path)
    for profile, verdict, loses in re.findall(r"MLIR (\d+): ([a-z-]+)(, but [dc])?", stated(path)):
        if path.stem == "ptrtoaddr" and profile == "19":  # Its LLVM cannot even read it.
            assert mlir_tables(data, profiles=("19",))["mlir"]["verdict"].item() == verdict
            continue
        assert agreed(data, profile, tmp_path)[0] == verdict
        if loses:
            assert mlir_tables(data, profiles=(profile,))["mlir"]["verdict"].item() == "lossy"


@pytest.mark.parametrize("name", TEXTS)
def test_corners(name, tmp_path):
    text, *blockers = TEXTS[name]
    data = assemble(text, version=19)
    assert [agreed(data, profile, tmp_path)[1] for profile in ("22", "19")] == blockers


def pointing_variables(seed):
    chance = random.Random(seed)
    text = ""
    for number in range(4):
        targets = [f"ptr @g{chance.randrange(4)}" for _ in range(chance.choice([0, 0, 1, 1, 2]))]
        fields = ", ".join([*targets, f"i8 {number}"])
        text += f"@g{number} = global {{{'ptr, ' * len(targets)}i8}} {{{fields}}}\n"
    return text + doing(chance.choice(["", "store ptr @g0, ptr %p"]))


def test_variables_that_point_to_each_other(tmp_path):
    modules = [assemble(pointing_variables(seed), version=19) for seed in range(12, 28)]
    assert {agreed(data, "19", tmp_path)[1] for data in modules} == {None, "self-pointer"}


def test_every_problem_has_a_finding_whose_code_is_listed():
    assert set(WORDINGS) == set(Problem) - {Problem.NONE}
    assert {wording.code for wording in WORDINGS.values()} <= set(CODES)


def test_a_blocker_names_each_function_and_its_line():
    source = "#pragma STDC FENV_ACCESS ON\n"
    source += "float f(float a) {\nreturn a + a + a; }\nfloat g(float a) {\nreturn a + 1; }"
    findings = mlir_tables(compile_source(source, "-g"))["findings"].filter(severity="error")
    intrinsic = "llvm.experimental.constrained.fadd"
    lead = f"MLIR 22: the import fails with `unhandled value` on {intrinsic}"
    assert findings["subject", "message", "file", "line"].rows() == [
        (intrinsic, f"{lead} in f (and 1 more).", "<stdin>", 3),
        (intrinsic, f"{lead} in g.", "<stdin>", 5),
    ]


def test_no_function_speaks_for_the_problem_of_another():
    body = 'call void asm "", ""()\nindirectbr ptr %p, [label %a]\na: ret void'
    text = "\n".join(f"define void @f{number}(ptr %p) {{ {body} }}" for number in range(128))
    findings = mlir_tables(assemble(text, version=19), profiles=("19",))["findings"]
    counts = findings.filter(severity="error")["subject"].value_counts()
    assert dict(counts.rows()) == {"inline assembly": 128, "`indirectbr`": 128}


@pytest.mark.parametrize(
    ("module", "profile", "code", "lost"),
    [
        ("operand_bundle.c", "22", "mlir-dropped-bundle", '"kcfi"('),
        ("calling_convention.c", "22", "mlir-dropped-convention", "preserve_nonecc"),
        ("silent_losses.ll", "22", "mlir-dropped-property", "dllexport"),
        ("silent_losses.ll", "22", "mlir-dropped-convention", "swiftself"),
        ("alias_unused.c", "19", "mlir-dropped-property", " alias "),
        ("switch_i128.c", "19", "mlir-changed-switch", str(2**70)),
        (switching(-1), "22", "mlir-changed-switch", "i128 -1"),
        ('module asm "nop"', "19", "mlir-dropped-property", "module asm"),
        (doing("call void %p(ptr byval(i8) %p)"), "19", "mlir-dropped-convention", "byval"),
    ],
)
def test_changes_of_behaviour_are_findings(module, profile, code, lost, tmp_path):
    data = assemble(module, version=19) if " " in module else built(WHOLE / module)
    tables = mlir_tables(data, profiles=(profile,))
    assert code in tables["findings"].filter(severity="warning")["code"]
    assert tables["mlir_losses"]["effect"][0] == "changed-behaviour"
    assert trip_of(data, profile, tmp_path).verdict == "passes"
    assert lost in run_tool("llvm-dis-22", stdin=data).decode()
    assert lost not in (tmp_path / "a.out.ll").read_text()


def test_merged_roots_miscompile(tmp_path):
    data = build_case("root_two_nameless.ll")
    assert mlir_tables(data)["findings"]["code"].to_list() == ["mlir-merged-tbaa-roots"]
    trip_of(data, "22", tmp_path)
    assert b"ret i32 1" not in run_tool("opt-22", "-O2", "-S", stdin=data)
    assert b"ret i32 1" in run_tool("opt-22", "-O2", "-S", tmp_path / "a.out.ll")


@pytest.mark.parametrize(
    ("name", "profile", "command"),
    [
        ("nameless_aliases.c", "22", "opt -passes=name-anon-globals"),
        ("nameless_function.ll", "22", "opt -passes=name-anon-globals"),
        ("nameless_global.ll", "19", "opt -passes=name-anon-globals"),
        ("switch_i128.c", "22", "opt -passes=lower-switch"),
        ("switch_i128.c", "19", "opt -passes=lower-switch"),
        ("objectsize.c", "19", "opt -passes=lower-constant-intrinsics"),
        ("invoke_with_phi.ll", "19", "opt -passes=reg2mem"),
        ("unreachable_block_address.ll", "22", "opt -passes=unreachableblockelim"),
        ("data_layout_float.ll", "22", "opt --data-layout=e"),
        ("asm_goto.c", "22", "llvm-extract --delete --func=pick"),
        ("operand_bundle.c", "22", "llvm-extract --delete --func=apply"),
        ("ppc_fp128_constant.c", "22", "-mabi=ieeelongdouble"),
        ("complex_int.c", "22", "-gline-tables-only"),
        ("type_test.cpp", "22", "-fno-whole-program-vtables"),
    ],
)
def test_remedies_work(name, profile, command, tmp_path):
    path, (program, *arguments) = WHOLE / name, command.split()
    before = mlir_tables(built(path), profiles=(profile,))
    (code,) = (code for code in CODES if code.code == before["findings"]["code"][0])
    words = re.sub("=(e|pick|apply)$|no-", "", command)
    assert words in before["findings"]["message"][0] + code.remedy
    if arguments:
        data = built(path, "-Xclang", "-disable-O0-optnone") if path.suffix == ".c" else built(path)
        cured = run_tool(f"{program}-{profile}", *arguments, "-o", "-", "-", stdin=data)
    else:
        cured = built(path, program)
    assert agreed(cured, profile, tmp_path) == ("passes", None)
    assert code.code not in mlir_tables(cured, profiles=(profile,))["findings"]["code"]


def test_a_variable_can_be_kept_out(tmp_path):
    data = assemble(TEXTS["ptrauth"][0])
    cured = run_tool("llvm-extract-22", "--delete", "--glob=p", "-o", "-", "-", stdin=data)
    assert agreed(cured, "22", tmp_path) == ("passes", None)


@pytest.mark.parametrize(
    ("flag", "blocker", "cure"),
    [
        ("--target=x86_64-windows-msvc", "exception-pad", "-fno-exceptions"),
        ("-fsanitize=fuzzer-no-link", "landing-pad-address", "-fno-sanitize-coverage=pc-table"),
    ],
)
def test_exceptions(flag, blocker, cure, tmp_path):
    source = "struct Guard { ~Guard(); }; void g();"
    source += "void f(int n) { Guard a; g(); if (n) { Guard b; g(); } }"
    data = compile_source(source, flag, language="c++")
    assert agreed(data, "22", tmp_path)[1] == blocker
    assert mlir_tables(data)["findings"]["message"].str.contains(cure).any()
    assert agreed(compile_source(source, flag, cure, language="c++"), "22", tmp_path)[1] is None


def test_blockers_are_ranked_in_the_report(tmp_path):
    texts = [switching(2**70), switching(2**71), doing("atomicrmw add ptr %p, i128 1 seq_cst")]
    for number, text in enumerate([*texts, texts[0] + "\ndefine void @0() { ret void }"]):
        (tmp_path / f"{number}.bc").write_bytes(assemble(text))
    run = bcsurvey.scan(sorted(tmp_path.iterdir()), tmp_path / "run", workers=1, only="mlir")
    rows = bcsurvey.report(run, "mlir").tables["mlir_blockers"].rows
    assert rows["blocker", "modules", "only_blocker"].rows() == [
        ("wide-switch", 3, 2),
        ("atomic-width", 1, 1),
        ("nameless-symbol", 1, 0),
    ]


def test_19_cannot_read_the_attributes_or_debug_info_of_22(tmp_path):
    source = "int f(int *p) { return *p; }"
    blockers = [
        agreed(compile_source(source, flag), "19", tmp_path)[1] for flag in ("-O0", "-O1", "-g")
    ]
    assert blockers == [None, "unreadable-bitcode", "unreadable-bitcode"]


@pytest.mark.parametrize("path", sorted((CASES / "soundness").iterdir()), ids=lambda p: p.stem)
def test_what_llvm_refuses_or_strips_is_not_clean(path, tmp_path):
    data = built(path)
    agreed(data, "22", tmp_path)
    verdicts = mlir_tables(data, profiles=("22", "lossless"))["mlir"]["verdict"]
    assert (verdicts == "clean").to_list() == [path.stem == "valid"] * 2


def test_broken_code_with_a_version_flag_aborts_the_import(tmp_path):
    text = (CASES / "soundness" / "valid.ll").read_text() + "define void @g() {\n"
    text += "%a = add i32 %a, 1\nret void }"
    data = assemble(text, "--disable-verify", "--disable-auto-upgrade-debug-info")
    assert agreed(data, "22", tmp_path) == ("import-crash", "aborts-llvm")


def test_damaged_modules_get_a_verdict():
    chance, mutants = random.Random(1), []
    texts = [assemble(text, version=19) for text, *_ in list(TEXTS.values())[::2]]
    for seed in map(Seed, [*texts, *map(built, sorted(WHOLE.glob("*.ll")))]):
        mutants += [seed.mutated(chance) for _ in range(30)]
    config = Config(mlir=MlirSettings(("22", "19")), soundness=SoundnessSettings("none"))
    tables = tables_of(*mutants, only=["mlir"], config=config)
    assert tables["mlir"].height == 2 * (len(mutants) - tables["failures"].height) > 400
