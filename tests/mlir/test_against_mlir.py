"""The forecast against `mlir-translate`: verdict, attributes per kind, exported nodes per kind."""

from dataclasses import replace

import pytest

from bcsurvey.analyses.mlir.results.remedies import without_members
from bcsurvey.analyses.mlir.rules.profiles import MLIR_19, MLIR_22, PROFILES
from support.mlir import build_case, forecast_and_fact
from support.mlir_graphs import chain, clique, ladder, one_global, random_module
from support.tools import assemble, compile_source

NO_ASSIGNMENTS = ("-Xclang", "-fexperimental-assignment-tracking=disabled")


def assert_agrees(data, profile, folder, verdict=None, flags=()):
    ours, theirs = forecast_and_fact(data, profile, folder, *flags)
    assert ours == theirs
    assert verdict in (None, theirs["verdict"])


@pytest.mark.parametrize(
    ("name", "flags", "verdict"),
    [
        ("arglist.c", ["-O2"], "passes"),
        ("assign_tracking.c", ["-O2"], "passes"),
        ("attachments.ll", [], "passes"),
        ("bitfield.c", [], "passes"),
        ("clique10.f90", [], "passes"),
        ("descriptors.f90", ["-cpp"], "passes"),
        ("descriptors.f90", ["-cpp", "-DSTRINGS"], "import-crash"),
        ("enum_values.c", [], "passes"),
        ("landing_pad.cpp", ["-O2"], "passes"),
        ("local_type_cycle.cpp", ["-O1"], "passes"),
        ("namespace_global.cpp", [], "passes"),
        ("odd_corners.c", [], "passes"),
        ("odd_corners.c", ["-O1"], "export-error"),
        ("open_subrange.ll", [], "passes"),
        ("record_before_intrinsic.c", [], "passes"),
        ("recursive_enum.rs", [], "passes"),
        ("retained_local.c", ["-O1"], "passes"),
        ("static_member.cpp", [], "export-error"),
        ("static_member.cpp", ["-gdwarf-4"], "passes"),
        ("stl_mix.cpp", ["-gdwarf-4", "-fstandalone-debug", "-O1"], "passes"),
        ("tbaa_copy.c", ["-O1"], "passes"),
        ("tbaa_copy.c", ["-O1", "-Xclang", "-new-struct-path-tbaa"], "import-error"),
        ("tbaa_empty_root.ll", [], "passes"),
        ("tbaa_path_const.ll", [], "passes"),
        ("tbaa_root_access.ll", [], "passes"),
        ("tbaa_scalar.ll", [], "passes"),
        ("tbaa_scalar_const.ll", [], "passes"),
        ("tbaa_self_root.ll", [], "import-error"),
        ("tbaa_sized.ll", [], "import-error"),
        ("template_virtual.cpp", [], "passes"),
        ("typedef_cycle.ll", [], "import-crash"),
        ("unsupported_member.ll", [], "passes"),
        ("variant_cycle.ll", [], "export-error"),
    ],
)
def test_cases_on_22(name, flags, verdict, tmp_path):
    assert_agrees(build_case(name, *flags), MLIR_22, tmp_path, verdict)


@pytest.mark.parametrize(
    ("name", "flags", "version", "verdict"),
    [
        ("assign_tracking.c", ["-O2"], 19, "import-error"),
        ("assign_tracking.c", ["-O2", *NO_ASSIGNMENTS], 19, "passes"),
        ("landing_pad.cpp", ["-O2"], 19, "import-error"),
        ("local_type_cycle.cpp", ["-O1"], 14, "passes"),
        ("odd_corners.c", [], 14, "passes"),
        ("record_before_intrinsic.c", [], 19, "passes"),
        ("static_member.cpp", [], 19, "export-error"),
        ("tbaa_empty_root.ll", [], 19, "export-error"),
        ("template_virtual.cpp", [], 14, "passes"),
    ],
)
def test_cases_on_19(name, flags, version, verdict, tmp_path):
    assert_agrees(build_case(name, *flags, version=version), MLIR_19, tmp_path, verdict)


def test_imports_that_the_reader_moves_into_a_function(tmp_path):
    ours, theirs = forecast_and_fact(
        build_case("local_type_cycle.cpp", version=14), MLIR_22, tmp_path
    )
    assert ours == theirs
    assert ours["attributes"]["imported_entity"] == 1


@pytest.mark.parametrize(("profile", "seeds"), [("22", range(10, 26)), ("19", range(18, 26))])
def test_random_cyclic_graphs(profile, seeds, tmp_path):
    verdicts = set()
    for seed in seeds:
        data = assemble(random_module(seed), version=profile)
        ours, theirs = forecast_and_fact(data, PROFILES[profile], tmp_path)
        assert ours == theirs, seed
        verdicts.add(theirs["verdict"])
    assert verdicts == {"passes", "export-error"}


@pytest.mark.parametrize("source", [clique(9), ladder(14)], ids=["clique", "ladder"])
def test_shapes_that_blow_up(source, tmp_path):
    assert_agrees(compile_source(source, "-g"), MLIR_22, tmp_path, "passes")


@pytest.mark.parametrize(("length", "verdict"), [(9_000, "passes"), (20_000, "import-crash")])
def test_long_chains(length, verdict, tmp_path):
    assert_agrees(assemble(chain(length)), MLIR_22, tmp_path, verdict)


_IN_SCOPE = "scope: !10, file: !1, type: !3"
_FUNCTION = '!10 = distinct !DISubprogram(name: "f", unit: !0, spFlags: DISPFlagDefinition, {})\n'
_VECTOR = "tag: DW_TAG_array_type, flags: DIFlagVector, baseType: !3"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (one_global("", "scope: !0, type: !3"), "import-crash"),
        (one_global('!10 = !DISubrangeType(name: "small")'), "import-crash"),
        (one_global("!10 = !DIStringType(size: 8)"), "import-crash"),
        (
            one_global(
                _FUNCTION.format("retainedNodes: !{!11}")
                + "!11 = !DIImportedEntity(tag: DW_TAG_imported_declaration, scope: !10,"
                ' entity: !DIEnumerator(name: "e", value: 1))',
                _IN_SCOPE,
            ),
            "import-crash",
        ),
        (one_global('!10 = !DINamespace(name: "n", scope: !3)', _IN_SCOPE), "export-error"),
        (
            one_global(f"!10 = !DICompositeType({_VECTOR}, elements: !{{!DISubrange()}})"),
            "export-error",
        ),
        (chain(2).replace('Version", i32 3', 'Version", i32 2'), "passes"),
        (one_global("!10 = !DIDerivedType(tag: DW_TAG_typedef, baseType: !1)"), "passes"),
        (
            "define void @f(i128 %v) {\nswitch i128 %v, label %a [i128 18446744073709551616,"
            " label %a]\na: ret void }",
            "export-error",
        ),
        (
            "define void @f(ptr %p) {\nstore i8 0, ptr %p, !tbaa !0\nret void, !tbaa !0 }\n"
            '!0 = !{!1, !1, i64 0, i64 1}\n!1 = !{!2, i64 1, !"char"}\n!2 = !{!"root"}',
            "passes",
        ),
    ],
    ids=[
        "global without a file",
        "global whose type is lost",
        "nameless string type",
        "import of an enumerator",
        "basic type as a scope",
        "vector without a length",
        "old version, which LLVM strips",
        "file as a type, which LLVM strips",
        "wide switch",
        "size-aware tags that LLVM drops",
    ],
)
def test_odd_modules(text, verdict, tmp_path):
    data = assemble(text, "--disable-verify")
    assert_agrees(data, MLIR_22, tmp_path, verdict)


def test_dropping_members(tmp_path):
    flags = ["--drop-di-composite-type-elements"]
    cases = map(build_case, ("odd_corners.c", "static_member.cpp"))
    for data in (*cases, compile_source(clique(30), "-g")):
        assert_agrees(data, without_members(MLIR_22), tmp_path, "passes", flags)


def test_a_field_after_the_elements_stops_only_19(tmp_path):
    fields = "baseType: !3, elements: !{!DISubrange(count: 2)}, dataLocation: !DIExpression()"
    text = one_global(f"!10 = !DICompositeType(tag: DW_TAG_array_type, {fields})")
    assert_agrees(assemble(text, version=19), MLIR_19, tmp_path, "export-error")
    assert_agrees(assemble(text, version=19), MLIR_22, tmp_path, "passes")


@pytest.mark.parametrize(
    ("name", "level", "verdict"),
    [("record_before_intrinsic.c", "-O0", "passes"), ("assign_tracking.c", "-O2", "import-error")],
)
def test_converting_records(name, level, verdict, tmp_path):
    profile, flags = replace(MLIR_22, converts_records=True), ["--convert-debug-rec-to-intrinsics"]
    assert_agrees(build_case(name, level), profile, tmp_path, verdict, flags)
