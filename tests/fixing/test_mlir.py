"""`fix --for mlir-N`, judged by that MLIR's import and export."""

import re

import pytest

from bcsurvey import Config, fix
from bcsurvey.analyses.mlir.spec import MlirSettings
from support.cases import built
from support.mlir import CASES, build_case
from support.mlir_graphs import chain, clique, ladder, one_global, random_module
from support.rewriting import listing, through_mlir
from support.surveys import bcsurvey
from support.tbaa import SIZE_AWARE
from support.tools import assemble, compile_source, run_tool

IN_SCOPE = "scope: !10, file: !1, type: !3"
FUNCTION = '!10 = distinct !DISubprogram(name: "f", unit: !0, spFlags: DISPFlagDefinition{})\n'
ARRAY = "!10 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3, {})"
IMPORT = (
    "!DIImportedEntity(tag: DW_TAG_imported_declaration, scope: !10,"
    ' entity: !DIEnumerator(name: "e", value: 1))'
)


def code_of(bitcode, profile):
    """All but the metadata, with what names a symbol left out."""
    text = run_tool(f"opt-{profile}", "-strip-debug", "-S", stdin=bitcode).decode()
    return re.sub(r"(?m)^[!;].*\n|, ![\w.]+ !\d+|(?<=@)(__unnamed_)?\d+", "", text).split()


@pytest.fixture
def fixed(tmp_path):
    def fixed(modules, profile, config=None):
        """By name: each module's result. It must have been repaired without a change of code."""
        (tmp_path / "in").mkdir()
        for name, data in modules.items():
            (tmp_path / "in" / name).write_bytes(data)
        goal = f"mlir-{profile}"
        results = fix(tmp_path / "in", tmp_path / "out", goal=goal, workers=1, config=config)
        assert [(each.source, each.message) for each in results if each.message] == []
        for each in results:
            before, after = modules[each.output.name], each.output.read_bytes()
            assert (each.status == "copied") == (after == before)
            assert code_of(after, profile) == code_of(before, profile), each.source
        return {each.output.name: each for each in results}

    return fixed


def whole(*names):
    return {name: built(CASES / "whole" / name) for name in names}


def blocked_on_both(version):
    texts = {
        "global without a file": one_global("", "scope: !0, type: !3"),
        "nameless string type": one_global("!10 = !DIStringType(size: 8)"),
        "basic type as a scope": one_global('!10 = !DINamespace(name: "n", scope: !3)', IN_SCOPE),
    }
    cases = "tbaa_self_root.ll", "tbaa_sized.ll", "typedef_cycle.ll", "variant_cycle.ll"
    return {
        **{name: assemble(text, version=version) for name, text in texts.items()},
        **{name: build_case(name, version=version) for name in (*cases, "static_member.cpp")},
        **whole("access_group_not_distinct.ll", "complex_int.c", "nameless_function.ll"),
        "copies": build_case("tbaa_copy.c", "-O1", *SIZE_AWARE, version=version),
    }


def blocked_on_22():
    texts = {
        "global whose type is lost": one_global('!10 = !DISubrangeType(name: "small")'),
        "enumerator": one_global(FUNCTION.format(f", retainedNodes: !{{{IMPORT}}}"), IN_SCOPE),
        "empty vector": one_global(ARRAY.format("flags: DIFlagVector, elements: !{!DISubrange()}")),
        "long chain": chain(17_000),
    }
    return {
        **{name: assemble(text) for name, text in texts.items()},
        **whole("zero_branch_weights.ll", "invoke_one_weight.ll", "nameless_aliases.c"),
        "annotations": build_case("odd_corners.c", "-O1"),
        "strings": build_case("descriptors.f90", "-cpp", "-DSTRINGS"),
    }


def blocked_on_19():
    bounds = "elements: !{!DISubrange(count: 2)}, dataLocation: !DIExpression()"
    texts = {
        "field after a list": one_global(ARRAY.format(bounds)),
        "function without a file": one_global(FUNCTION.format(", scope: null"), IN_SCOPE),
    }
    cases = "assign_tracking.c", "tbaa_empty_root.ll"
    return {
        **{name: assemble(text, version=19) for name, text in texts.items()},
        **{name: build_case(name, "-O2", version=19) for name in cases},
        **whole("nameless_global.ll"),
    }


@pytest.mark.parametrize(("profile", "more"), [(22, blocked_on_22), (19, blocked_on_19)])
def test_what_was_blocked_passes(fixed, profile, more):
    modules = blocked_on_both(profile) | more()
    assert [name for name, data in modules.items() if through_mlir(data, profile)] == []
    results = fixed(modules, profile)
    outputs = {name: each.output.read_bytes() for name, each in results.items()}
    assert [name for name, data in outputs.items() if not through_mlir(data, profile)] == []


@pytest.mark.parametrize("profile", [22, 19])
def test_random_graphs(fixed, profile):
    modules = {
        f"{seed}.bc": assemble(random_module(seed), version=profile) for seed in range(14, 26)
    }
    results = fixed(modules, profile)
    assert {each.status for each in results.values()} == {"fixed", "copied"}
    for name, each in results.items():
        assert each.status == "copied" or through_mlir(each.output.read_bytes(), profile), name


def test_only_static_members_are_left_out(fixed):
    source = "struct A { static const int all = 3; static int n; int own; void f(); } a; int A::n;"
    (result,) = fixed({"a.bc": compile_source(source, "-g", language="c++")}, 22).values()
    assert [(edit.what, edit.number) for edit in result.edits] == [
        ("static members left out of their classes", 2)
    ]
    names = set(re.findall(r'name: "(\w+)"', through_mlir(result.output.read_bytes(), 22)))
    assert names >= {"A", "own", "f", "a", "n"}
    assert "all" not in names


def test_two_nameless_roots_stay_apart(fixed):
    def optimised(bitcode):
        return run_tool("opt-22", "-O2", "-S", stdin=through_mlir(bitcode, 22).encode())

    module = build_case("root_two_nameless.ll")
    assert b"ret i32 1" in optimised(module)
    assert b"ret i32 %" in optimised(fixed({"a.bc": module}, 22)["a.bc"].output.read_bytes())


def methods(count):
    classes = [f"struct S{n};" for n in range(count)]
    for n in range(count):
        own = "".join(f"void f{m}(const S{m} &, S{n} *);" for m in range(count))
        classes.append(f"struct S{n} {{ int v; {own} }};")
    return "\n".join([*classes, "S0 first;"])


def test_blow_ups_end_and_keep_every_struct(fixed):
    in_one_function = clique(20).replace("struct S0 first;", "int f(struct S0 *s) { return s->v; }")
    modules = {
        "45": compile_source(clique(45), "-g"),
        "36": compile_source(ladder(36), "-g"),
        "20": compile_source(in_one_function, "-g"),
        "19": compile_source(methods(19), "-g", "-fstandalone-debug", language="c++"),
    }
    results = fixed(modules, 22, Config(mlir=MlirSettings(budget=1_000_000)))
    for name, result in results.items():
        exported = through_mlir(result.output.read_bytes(), 22)
        defined = re.findall(r'name: "(S\d+)".*elements: ', exported)
        assert len(set(defined)) == int(name) < len(defined) < 5000


def test_a_long_chain_of_structs_ends_at_a_declaration(fixed):
    count = 5200
    link = (
        '!{0} = !DICompositeType(tag: DW_TAG_structure_type, name: "S{0}", elements: !{{'
        "!DIDerivedType(tag: DW_TAG_member, baseType: !DIDerivedType(tag: DW_TAG_pointer_type,"
        " baseType: !{1}))}})"
    )
    links = [link.format(10 + n, 11 + n if n < count else 3) for n in range(count + 1)]
    result = fixed({"a.bc": assemble(one_global("\n".join(links)))}, 22)["a.bc"]
    assert [edit.number for edit in result.edits] == [1]
    exported = through_mlir(result.output.read_bytes(), 22)
    assert (exported.count("DIFlagFwdDecl"), exported.count("DW_TAG_member") > 4000) == (1, True)


def test_debug_intrinsics_are_dropped_too(fixed):
    module = run_tool(
        *("opt-19", "--write-experimental-debuginfo-iterators-to-bitcode=false"),
        stdin=build_case("assign_tracking.c", "-O2", version=19),
    )
    assert b"DEBUG_RECORD" not in run_tool("llvm-bcanalyzer-19", stdin=module)
    assert through_mlir(fixed({"a.bc": module}, 19)["a.bc"].output.read_bytes(), 19)


def test_a_value_in_a_landing_pad_no_longer_stops_the_import(tmp_path):
    """The phi itself still stops the export, and is no metadata."""
    (tmp_path / "a.bc").write_bytes(build_case("landing_pad.cpp", "-O2", version=19))
    (result,) = fix(tmp_path / "a.bc", tmp_path / "out", goal="mlir-19", workers=1)
    assert (result.status, result.edits[0].what) == ("blocked", "debug records dropped")
    run_tool("mlir-translate-19", "--import-llvm", result.output)


def test_text_is_fixed_only_if_that_mlir_can_read_what_is_printed(tmp_path):
    source = (CASES / "tbaa_copy.c").read_text()
    text = listing(compile_source(source, "-O1", *SIZE_AWARE, version=19), 19)
    (tmp_path / "upgraded.ll").write_text(text)
    inputs = tmp_path / "upgraded.ll", CASES / "typedef_cycle.ll"
    results = fix(inputs, tmp_path / "out", goal="mlir-19", workers=1)
    by_status = {each.status: each for each in results}
    assert by_status["failed"].source == str(inputs[0])
    assert "`llvm-as-19`" in by_status["failed"].message
    assert through_mlir(by_status["fixed"].output.read_bytes(), 19)
    (tmp_path / "assembled.bc").write_bytes(assemble(text, version=19))
    (result,) = fix(tmp_path / "assembled.bc", tmp_path / "out", goal="mlir-19", workers=1)
    assert through_mlir(result.output.read_bytes(), 19)


def test_the_command_says_what_is_still_blocked(tmp_path):
    source = 'struct A { static int n; } a; void f() { asm goto("" :::: out); out:; }'
    (tmp_path / "a.o").write_bytes(compile_source(source, "-g", "-flto", language="c++"))
    done = bcsurvey("fix", tmp_path / "a.o", "--for", "mlir-22", "-o", tmp_path / "out", status=1)
    assert "a.o: static members left out of their classes: 1\n" in done.stdout
    assert "0 fixed for mlir-22, 0 copied with nothing to fix, 1 still blocked" in done.stdout
    assert re.search(r"a\.o: not repairable: mlir-.*callbr", done.stderr)
    assert "callbr" in listing((tmp_path / "out/a.o").read_bytes())
