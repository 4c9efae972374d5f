"""Whole modules against llc-22 and spirv-val: each rule for code, and each remedy."""

# ruff: noqa: E501 (a case is easier to read on one line)

import polars as pl
import pytest

from bcsurvey.analyses.spirv.callees import INTRINSICS
from bcsurvey.analyses.spirv.problems import PASSING, Problem
from bcsurvey.verification.spirv import compare_whole
from support.cases import CASES, built, stated
from support.spirv import assert_agreement, config_of, judged_whole, spirv_tables, toolchain
from support.surveys import bcsurvey, tables_of
from support.tools import assemble, compile_source, run_tool

WHOLE = [*sorted((CASES / "spirv/whole").iterdir()), CASES / "spirv/spirv_sampler.cl"]
GLOBAL = "ptr addrspace(1)"


def function(body, rest=""):
    parameters = f"ptr %p, {GLOBAL} %g, i32 %i, i1 %c"
    return f"{rest}\ndefine spir_func void @f({parameters}) {{\n{body}\nret void }}"


def opencl(source):
    return compile_source(source, "--target=spirv64", "-cl-std=CL2.0", "-O2", language="cl")


def kernel(body):
    return opencl(f"kernel void k(global int *v, global int4 *w) {{ {body}; }}")


def judged(module, folder, **settings):
    """The module's row, once the tools have agreed with it."""
    bitcode = assemble(module) if isinstance(module, str) else module
    tables, comparisons = judged_whole(bitcode, folder, **settings)
    assert_agreement(comparisons)
    return tables["spirv_modules"].row(0, named=True)


@pytest.mark.parametrize("case", WHOLE, ids=lambda path: path.stem)
def test_cases(case, tmp_path):
    said = stated(case)
    expected = "fails" if "llc fails" in said else "invalid" if "rejects" in said else "valid"
    if "needs SPV_" in said or "without extensions" in said:
        expected = "extension"
    tables, comparisons = judged_whole(built(case), tmp_path)
    assert tables["spirv_modules"]["outcome"].item() == expected
    # Two cases in IR have pointees that llc deduces and we do not.
    assert_agreement(comparisons if case.suffix == ".cl" else comparisons.filter(measure="outcome"))


def test_printf_before_the_last_function_is_at_risk(tmp_path):
    source = CASES / "spirv/spirv_printf.cl"
    tables, comparisons = judged_whole(built(source), tmp_path)
    assert comparisons.select("forecast", "fact").row(0) == ("unknown", "fails")
    assert tables["findings"]["code"].to_list() == ["spirv-printf-at-risk"]
    enabled = ("SPV_EXT_relaxed_printf_string_address_space",)
    assert judged(built(source), tmp_path, extensions=enabled)["outcome"] == "valid"
    swapped = "\n".join(source.read_text().splitlines()[::-1])
    assert judged(opencl(swapped), tmp_path)["outcome"] == "valid"


@pytest.mark.parametrize("case", sorted(CASES.glob("spirv/vulkan_*")), ids=lambda path: path.stem)
def test_vulkan_cases(case, tmp_path):
    row = judged(case.read_text(), tmp_path, environment="vulkan")
    assert row["outcome"] == ("fails" if "alarm is true" in stated(case) else "valid")


@pytest.mark.parametrize(
    ("operation", "passes"),
    [
        ("fneg T %a", True),
        ("freeze T %a", True),
        ("call T @llvm.fmuladd(T %a, T %a, T %a)", True),
        ("call T @llvm.sqrt(T %a)", False),
    ],
)
def test_a_shader_splits_long_vectors_only_for_some_operations(operation, passes, tmp_path):
    text = (CASES / "spirv/vulkan_eight_lanes_array.ll").read_text()
    changed = operation.replace("T", "<8 x float>").replace("%a", "%wide")
    text = text.replace("fmul <8 x float> %wide, %wide", changed)
    assert (judged(text, tmp_path, environment="vulkan")["outcome"] in PASSING) == passes


def opt(*flags):
    return lambda text: run_tool("opt-22", *flags, stdin=text.encode())


def edited(old, new):
    return lambda text: text.replace(old, new)


def instead(body, rest=""):
    return lambda _: function(body, rest)


def linked_with(other):
    def link(text, folder):
        (folder / "other.ll").write_text(other)
        return run_tool("llvm-link-22", "-", folder / "other.ll", stdin=text.encode())

    link.needs_folder = True
    return link


PAIR = "{ i32, i32 }"
VARIABLE = "@v = addrspace(1) global i32 0\n"
STORED_AT_RUN_TIME = instead(f"store {GLOBAL} @v, {GLOBAL} %g", VARIABLE)
VECTOR_OF_BITS = "%v = load <8 x i32>, ptr %p\n%b = icmp eq <8 x i32> %v, zeroinitializer\n"

# A problem, a module that has it, and the remedy that its advice gives: an edit or an extension.
RULES = [
    ("variables-dropped", VARIABLE, linked_with(function(""))),
    (
        "bit-reversal",
        function("%r = call i32 @llvm.bitreverse(i32 %i)\nstore i32 %r, ptr %p"),
        "SPV_KHR_bit_instructions",
    ),
    (
        "atomic-float-sum",
        function(f"atomicrmw fsub {GLOBAL} %g, double 1.0 seq_cst"),
        "SPV_EXT_shader_atomic_float_add",
    ),
    (
        "atomic-float-bound",
        function(f"atomicrmw fmin {GLOBAL} %g, float 1.0 seq_cst"),
        "SPV_EXT_shader_atomic_float_min_max",
    ),
    *(
        (
            "variable-length-array",
            function("%a = alloca i32, i32 4\nstore volatile i32 0, ptr %a"),
            remedy,
        )
        for remedy in ("SPV_INTEL_variable_length_array", edited("i32, i32 4", "[4 x i32]"))
    ),
    ("inline-assembly", function('call void asm sideeffect "", ""()'), "SPV_INTEL_inline_assembly"),
    (
        "returned-declaration",
        f"@v = external addrspace(1) global i32\ndefine {GLOBAL} @f() {{ ret {GLOBAL} @v }}",
        linked_with(VARIABLE),
    ),
    (
        "nonlazybind-callee",
        function("call void @g()", "declare void @g() nonlazybind"),
        opt("-passes=forceattrs", "-force-remove-attribute=nonlazybind"),
    ),
    ("argument-count", function("call void @g(i32 1)", "declare void @g()"), edited("i32 1", "")),
    (
        "atomic-pointer",
        function("atomicrmw xchg ptr %p, ptr null seq_cst"),
        edited("ptr null", "i64 0"),
    ),
    (
        "generic-variable",
        function("", "@v = addrspace(4) global i32 0"),
        edited("addrspace(4)", "addrspace(1)"),
    ),
    (
        "address-in-aggregate",
        function("", f"{VARIABLE}@w = addrspace(1) global [1 x {GLOBAL}] [{GLOBAL} @v]"),
        STORED_AT_RUN_TIME,
    ),
    (
        "cast-in-initializer",
        function("", f"{VARIABLE}@w = addrspace(1) global ptr addrspacecast ({GLOBAL} @v to ptr)"),
        STORED_AT_RUN_TIME,
    ),
    (
        "private-address",
        function("store i64 ptrtoint (ptr @v to i64), ptr %p", "@v = global i32 0"),
        instead(f"store i64 ptrtoint ({GLOBAL} @v to i64), ptr %p", VARIABLE),
    ),
    (
        "private-address",
        function("%n = ptrtoint ptr @v to i64\nstore i64 %n, ptr %p", "@v = global i32 0"),
        None,
    ),
    (
        "function-address",
        function("store ptr @g, ptr %p", "declare void @g()"),
        edited("store ptr @g, ptr %p", "call void @g()"),
    ),
    (
        "available-externally",
        function("call void @g()", "define available_externally void @g() { ret void }"),
        opt("-passes=elim-avail-extern"),
    ),
    *(
        ("hidden-declaration", function("call void @g()", "declare hidden void @g()"), remedy)
        for remedy in (edited("hidden", ""), linked_with("define hidden void @g() { ret void }"))
    ),
    (
        "empty-memset",
        function("call void @llvm.memset(ptr %p, i8 0, i64 0, i1 0)"),
        opt("-passes=instcombine"),
    ),
    (
        "aggregate-value",
        function(
            f"%v = load {PAIR}, ptr %p\n%r = select i1 %c, {PAIR} %v, {PAIR} zeroinitializer\n"
            f"store {PAIR} %r, ptr %p"
        ),
        edited(PAIR, "i32"),
    ),
    (
        "boolean-bitcast",
        function(VECTOR_OF_BITS + "%r = bitcast <8 x i1> %b to i8\nstore i8 %r, ptr %p"),
        instead(VECTOR_OF_BITS + "%r = extractelement <8 x i1> %b, i32 0\nstore i1 %r, ptr %p"),
    ),
    ("self-reference", (CASES / "spirv/spirv_self_reference.ll").read_text(), STORED_AT_RUN_TIME),
    (
        "unsupported-atomic",
        function("atomicrmw nand ptr %p, i32 1 seq_cst"),
        instead("cmpxchg ptr %p, i32 1, i32 2 seq_cst seq_cst"),
    ),
    ("unsupported-intrinsic", function("call void @llvm.x86.sse2.pause()"), None),
    ("unsupported-instruction", function('callbr void asm "", ""() to label %a []\na:'), None),
    ("variadic-access", function("call void @llvm.va_copy(ptr %p, ptr %p)"), None),
    (
        "block-address",
        function("store ptr blockaddress(@f, %a), ptr %p\nbr label %a\na:"),
        instead("switch i32 %i, label %a [i32 1, label %b]\nb: br label %a\na:"),
    ),
    ("machine-assembly", function('call void asm sideeffect "", "{ax}"(i32 %i)'), None),
    ("module-assembly", function("", 'module asm "nop"'), instead("")),
]


@pytest.mark.parametrize(("problem", "text", "remedy"), RULES, ids=[rule[0] for rule in RULES])
def test_rules_and_remedies(problem, text, remedy, tmp_path):
    assert judged(text, tmp_path)["problem"] == problem
    if isinstance(remedy, str):
        assert judged(text, tmp_path, extensions=(remedy,))["outcome"] == "valid"
    elif remedy:
        mended = remedy(text, tmp_path) if hasattr(remedy, "needs_folder") else remedy(text)
        assert judged(mended, tmp_path)["outcome"] == "valid"


def test_every_problem_of_code_has_a_case():
    tried = {problem for problem, _, _ in RULES} | {"builtin-fault", "printf-at-risk", "refused"}
    assert tried == {problem.label for problem in Problem if problem.is_of_code}


@pytest.mark.parametrize(
    ("faulty", "mended"),
    [
        ("v[0] = any(w[1])", "v[0] = w[1].x < 0 || w[1].y < 0 || w[1].z < 0 || w[1].w < 0"),
        ("w[0] = convert_int4(as_uint4(w[1]))", "w[0] = as_int4(as_uint4(w[1]))"),
        ("v[0] = convert_int((uint)v[1])", "v[0] = convert_int_sat((uint)v[1])"),
    ],
)
def test_faulty_builtins(faulty, mended, tmp_path):
    assert judged(kernel(faulty), tmp_path)["problem"] == "builtin-fault"
    assert judged(kernel(mended), tmp_path)["outcome"] == "valid"


def test_an_unknown_intrinsic_can_be_imported():
    text = function("%r = call float @llvm.exp10(float 1.0)\nstore float %r, ptr %p")
    findings = spirv_tables(text)["findings"]
    assert findings["subject"].to_list() == ["llvm.exp10.f32"]
    flags = [
        "-O0",
        "-mtriple=spirv64",
        "-filetype=obj",
        "--spv-allow-unknown-intrinsics=llvm.exp10",
    ]
    run_tool("spirv-val", "-", stdin=run_tool("llc-22", *flags, stdin=assemble(text)))


def test_intrinsics_that_are_said_to_lower_do(tmp_path):
    known = set(INTRINSICS[0].names.split())
    shapes = {
        "float @llvm.{}(float %x)": "acos asin atan ceil cos cosh exp exp2 fabs floor log log10"
        " log2 nearbyint rint round roundeven sin sinh sqrt tan tanh trunc",
        "float @llvm.{}(float %x, float %x)": "atan2 copysign maximum maxnum minimum minnum pow",
        "i32 @llvm.{}(i32 %i, i32 %i)": "sadd.sat smax smin ssub.sat uadd.sat umax umin usub.sat",
        "i32 @llvm.{}(i32 %i, i1 0)": "abs ctlz cttz",
        "i32 @llvm.{}(i32 %i)": "bswap ctpop",
    }
    body = "%x = load float, ptr %p\n"
    for shape, names in shapes.items():
        assert set(names.split()) <= known
        for name in names.split():
            result = shape.split()[0]
            body += (
                f"%{name} = call {shape.format(name)}\nstore volatile {result} %{name}, ptr %p\n"
            )
    assert judged(function(body), tmp_path)["outcome"] == "valid"


@pytest.mark.parametrize(
    ("body", "capabilities"),
    [
        ("w[get_global_id(0)] = *v", "Int64"),
        ("v[get_global_id(0)] = 1", "Int8 Int64"),  # Nothing says what `w` points to.
        ("v[1] = work_group_reduce_add(w->x)", "Int8 Int64 Groups"),
        ("atom_add((global long *)w, v[1])", "Int8 Int64Atomics"),
    ],
)
def test_capabilities(body, capabilities, tmp_path):
    assert judged(kernel(body), tmp_path)["capabilities"] == capabilities


@pytest.mark.parametrize(
    "text",
    [
        function("ret void\ndead: call void %p()"),
        function(
            "invoke void @g() to label %done unwind label %pad\n"
            "pad: landingpad { ptr, i32 } cleanup\ncall void %p()\nbr label %done\ndone:",
            "declare void @g()",
        ).replace("%c) {", "%c) personality ptr @g {"),
        function("%r = icmp eq ptr @f, %p\nstore i1 %r, ptr %p"),
        function("store i8 1, ptr getelementptr (i8, ptr @v, i64 2)", "@v = global i32 0"),
        function("", "@llvm.compiler.used = appending global [1 x ptr] [ptr @f]"),
        function("", "declare hidden void @unused()"),
    ],
)
def test_what_only_looks_like_a_blocker(text, tmp_path):
    assert judged(text, tmp_path)["outcome"] == "valid"


SEEN = f"""
    %s = alloca {{i32, i32}}  %v = load {{i32, i32}}, ptr %s  %b = load <8 x i1>, ptr %p
    %n = load i8, ptr %p  store i32 %i, {GLOBAL} %g  %l = icmp eq i32 %i, 0
"""
PHI = "%m = phi ptr " + "[%p, %0], " * 4 + "[@f, %o]"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("br label %b2\nb1: store ptr @f, ptr %p  br label %e\nb2: br label %b1\ne:", "function-address"),
        ("br label %e\nb1: store ptr @f, ptr %p  br label %e\nb2: br label %b1\ne:", None),
        (f"switch i32 %i, label %o [{' '.join(f'i32 {n}, label %e' for n in range(4))}]\no: br label %e\ne: {PHI}", "function-address"),
        ("%e = getelementptr i8, ptr %p, i24 1", "integer-widened"),
        ("%e = select i1 %c, {i32, i32} %v, {i32, i32} %v", "aggregate-value"),
        ("%e = bitcast <8 x i1> %b to i8", "boolean-bitcast"),
        ("%e = bitcast i8 %n to <8 x i1>", "boolean-bitcast"),
    ],
)  # fmt: skip
def test_an_instruction_is_judged_though_its_types_were_seen(body, problem):
    tables = spirv_tables(function(SEEN + body))
    assert tables["spirv_functions"]["problem"].item() == problem


def test_a_module_that_llvm_refuses_is_no_pass(tmp_path):
    text = function("%a = add i32 %b, 1\n%b = add i32 %a, 1")
    bitcode = run_tool("llvm-as-22", "--disable-verify", stdin=text.encode())
    assert judged(bitcode, tmp_path)["problem"] == "refused"
    assert tables_of(bitcode, only=["spirv"])["spirv_functions"]["outcome"].to_list() == ["fails"]


def test_the_oracle_notices_a_wrong_pass(tmp_path):
    (tmp_path / "m.bc").write_bytes(built(CASES / "spirv/whole/va_arg.ll"))
    (found,) = compare_whole({"outcome": "valid"}, tmp_path / "m.bc", toolchain(tmp_path))
    assert (found.outcome, found.fact) == ("differs", "fails")
    assert "G_VAARG" in found.note


SOURCE = """
__attribute__((visibility("hidden"))) int elsewhere(int);
__attribute__((noinline)) int helper(int x) {
  return elsewhere(x) + 1;
}
kernel void blocked(global int *v) { *v = helper(*v); }
kernel void fine(global int *v) { *v += 1; }
"""


def test_functions_kernels_findings_and_reports(tmp_path):
    bitcode = compile_source(SOURCE, "--target=spirv64", "-O2", "-g", language="cl")
    tables = tables_of(bitcode, only=["spirv"], config=config_of())
    functions = tables["spirv_functions"].filter(~pl.col("name").str.starts_with("__clang"))
    columns = ("name", "is_kernel", "outcome", "symbol", "line", "outcome_with_callees")
    assert functions.select(*columns, "blocked_by").rows() == [
        ("helper", False, "fails", "elsewhere", 4, "fails", None),
        ("blocked", True, "valid", None, None, "fails", "helper"),
        ("fine", True, "valid", None, None, "valid", None),
    ]
    (finding,) = tables["findings"].to_dicts()
    assert (finding["code"], finding["subject"]) == ("spirv-code-fails", "hidden-declaration")
    assert finding["message"].startswith("elsewhere, in helper: ")
    assert finding["line"] == 4

    (tmp_path / "k.bc").write_bytes(bitcode)
    run = tmp_path / "run"
    scanned = bcsurvey("scan", tmp_path / "k.bc", "-o", run, "--only", "spirv", "--workers", 1)
    assert "0 of 1 modules have no known blocker" in scanned.stdout
    assert "helper" in bcsurvey("report", run, "spirv").stdout.partition("Kernels with")[2]
    assert "hidden visibility" in " ".join(bcsurvey("explain", run, "blocked").stdout.split())
    assert "Unknown function" in bcsurvey("verify", run, "--only", "spirv").stdout
