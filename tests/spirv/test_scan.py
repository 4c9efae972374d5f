import subprocess
import sys
from pathlib import Path
from random import Random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.soundness.spec import SoundnessSettings
from bcsurvey.analyses.spirv.scan import analyse
from bcsurvey.analyses.spirv.spec import SCOPE
from bcsurvey.analyses.spirv.stored.explanation import explain_type
from bcsurvey.analyses.survey import module_id
from bcsurvey.bitcode.kinds import TypeKind
from bcsurvey.config import Config, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.sources.items import ModuleBytes
from support.spirv import (
    assert_agreement,
    assert_valid,
    judged,
    nested_type,
    outcomes,
    spirv_tables,
    stored_module,
    taking,
)
from support.surveys import batch_of, bcsurvey, tables_of
from support.tools import assemble, compile_source, tool

CASES = Path(__file__).parents[1] / "cases" / "spirv"

MIXED = """
%inner = type { i32, x86_fp80 }
%outer = type { i7, [2 x %inner] }
%unused = type { fp128 }
@table = global %outer zeroinitializer
declare void @never_called(%unused)
declare i128 @called()
define void @indexes(ptr %p) {
  %q = getelementptr %inner, ptr %p, i32 1
  ret void
}
define void @calls(ptr %p) {
  call i128 @called()
  call void %p()
  ret void
}
define double @fine([3 x double] %x) { ret double 0.0 }
"""


def explained(tables, text):
    type_id = tables["spirv_types"].filter(text=text)["type_id"].item()
    return explain_type(lambda name: tables[name].lazy(), module_id("0.bc"), type_id)


def test_types_users_findings_and_costs():
    tables = spirv_tables(MIXED)
    assert outcomes(tables) == {
        "i7": "changed",
        **dict.fromkeys(["x86_fp80", "%inner", "[2 x %inner]", "%outer"], "invalid"),
        **dict.fromkeys(["i128", "i128 ()", "void ()"], "extension"),
        "[3 x double]": "valid",
    }
    outer = tables["spirv_types"].row(by_predicate=pl.col("name") == "outer", named=True)
    module = stored_module(tables)
    assert (outer["path"], module.types[outer["culprit_id"]]["text"]) == ("1.0.1", "x86_fp80")
    assert module.users(outer["culprit_id"]) == ["indexes", "table"]
    assert module.users(outer["type_id"]) == ["table"]

    totals = tables["spirv_modules"].row(0, named=True)
    extensions = "SPV_ALTERA_arbitrary_precision_integers SPV_INTEL_function_pointers"
    assert (totals["outcome"], totals["missing_extensions"]) == ("invalid", extensions)
    assert totals["stage_dependent_types"] == 4
    assert sorted(tables["findings"].select("code", "subject").rows()) == [
        *(("spirv-needs-extension", name) for name in extensions.split()),
        ("spirv-type-changed", "i7"),
        ("spirv-type-invalid", "x86_fp80"),
    ]
    assert dict(tables["costs"].filter(basis="exact").select("measure", "value").rows()) == {
        "changed_types": 1,
        "extension_types": 3,
        "invalid_types": 4,
        "failing_types": 0,
        "root_causes": 4,
        "blocked_functions": 2,
        "missing_extensions": 2,
    }


def test_an_enabled_extension_is_needed_and_not_missing():
    tables = spirv_tables(taking("{ bfloat }"), extensions=("SPV_KHR_bfloat16", "SPV_INTEL_int4"))
    totals = tables["spirv_modules"].select("outcome", "extensions", "missing_extensions")
    assert totals.row(0) == ("valid", "SPV_KHR_bfloat16", "")
    assert tables["findings"].is_empty()


def test_capabilities_are_at_risk_only_with_arbitrary_precision_enabled():
    enabled = ("SPV_ALTERA_arbitrary_precision_integers",)
    findings = spirv_tables(taking("{ i128, i8 }"), extensions=enabled)["findings"]
    assert findings["code"].to_list() == ["spirv-capability-at-risk"]


def test_an_array_of_unknown_length_is_a_note_and_a_changed_layout_a_warning():
    ir = "%p = type { i32, [0 x i8], [2 x i32] }\n@packet = external global %p\n"
    findings = spirv_tables(ir + "@vtable = external global [0 x ptr]")["findings"]
    assert dict(findings.select("subject", "severity").rows()) == {
        **dict.fromkeys(["[0 x ptr]", "[0 x i8]"], "note"),
        **dict.fromkeys(["%p", "[2 x i32]"], "warning"),
    }
    assert findings.filter(subject="%p")["message"].item().startswith("%p, in packet: ")


def test_a_misspelt_extension_is_refused(tmp_path):
    (tmp_path / "c.toml").write_text('[spirv]\nextensions = ["SPV_KHR_bfloat"]')
    with pytest.raises(SurveyError, match="the nearest is SPV_KHR_bfloat16"):
        load_config(tmp_path / "c.toml")


def in_function(body):
    return f"define spir_func void @f(ptr %p) {{ {body} ret void }}"


@pytest.mark.parametrize(
    ("ir", "outcome"),
    [
        ((CASES / "spirv_flexible_tail.ll").read_text(), "fails"),
        (in_function("%q = getelementptr [0 x i32], ptr %p, i32 0, i32 1"), "valid"),
        (in_function("%q = alloca [2 x [0 x i32]]"), "changed"),
        (in_function("%q = alloca { i32, [0 x i32] }"), "fails"),
        (in_function("%q = load <5 x i32>, ptr %p"), "invalid"),
        ("@g = external addrspace(1) global [0 x fp128]\n" + in_function(""), "changed"),
        ("@g = external addrspace(1) global { fp128, [0 x i8] }\n" + in_function(""), "invalid"),
        ("@g = external addrspace(1) global <1 x i32>\n" + in_function(""), "invalid"),
        ("@g = addrspace(1) global <1 x i32> zeroinitializer\n" + in_function(""), "valid"),
        ("@g = addrspace(270) global i32 0\n" + in_function(""), "fails"),
        ("declare void @g(fp128, ...)\n" + in_function(""), "valid"),
        ("define spir_func void @f(ptr byval({ fp128 }) %p) { ret void }", "invalid"),
        (
            "declare i32 @printf(ptr addrspace(2), ...)\n"
            "define spir_func void @f(ptr addrspace(2) %p) {\n"
            "call i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) %p, i32 1) ret void }",
            "valid",
        ),
    ],
)
def test_a_module_fares_as_it_does_whole_in_llc(ir, outcome):
    assert spirv_tables(ir)["spirv_modules"]["outcome"].item() == outcome
    llc = [tool("llc-22"), "-O0", "-mtriple=spirv64-unknown-unknown", "-filetype=obj", "-o", "-"]
    compiled = subprocess.run(llc, input=ir.encode(), capture_output=True)
    assert (compiled.returncode != 0) == (outcome == "fails")
    if outcome != "fails":
        checked = subprocess.run(
            [tool("spirv-val"), "-"], input=compiled.stdout, capture_output=True
        )
        assert (checked.returncode != 0) == (outcome == "invalid")


def test_half_in_memory_needs_float16_buffer():
    loaded = spirv_tables("define void @f(half %h, ptr %p) { store half %h, ptr %p ret void }")
    assert "Float16Buffer" in loaded["spirv_modules"]["capabilities"].item()
    assert spirv_tables(taking("half"))["spirv_modules"]["capabilities"].item() == "Float16"


def test_a_type_without_a_rule_is_unknown_and_not_valid():
    tables = spirv_tables(taking('{ target("spirv.Type", i32, 22, 4, 4) }'))
    assert set(outcomes(tables).values()) == {None}
    assert tables["spirv_modules"]["outcome"].item() is None
    assert set(tables["costs"]["basis"]) == {"lower-bound"}


def test_structs_merge_and_match():
    structs = "%a = type { i32, float }\n%b = type { i32, float }\n%c = type <{ i32, float }>\n"
    lines = explained(spirv_tables(structs + taking("%a", "%b", "%c", "{ float }")), "%a").lines
    assert {"Same SPIR-V type as: %b", "Matches logically: %c"} <= set(lines)


def test_explaining_a_type_without_assembly():
    explanation = explained(spirv_tables(MIXED), "%outer")
    assert explanation.assembly is None
    assert (
        "To blame: %outer, part 1: [2 x %inner], part 0: %inner, part 1: x86_fp80"
        in explanation.lines
    )
    assert explanation.lines[-2:] == ["Used by: table", SCOPE]


def test_a_signature_that_is_called_indirectly_has_assembly():
    assert "OpTypeFunction" in explained(spirv_tables(MIXED), "void ()").assembly


def test_a_long_path_is_cut_and_still_names_the_culprit():
    ir = "%s0 = type { fp128 }\n" + "".join(f"%s{n + 1} = type {{ %s{n} }}\n" for n in range(50))
    tables = spirv_tables(ir + taking("%s50"))
    assert tables["spirv_types"].filter(name="s50")["path"].item() == "0." * 32 + ".."
    assert explained(tables, "%s50").lines[1].endswith("%s19, part 0: ... fp128")


def test_a_name_stays_inside_its_string():
    tables = spirv_tables(
        r'%"a\22\0A\FF\\" = type opaque' + '\n@g = external global %"a\\22\\0A\\FF\\\\"'
    )
    assembly = explained(tables, r'%"a\22\0A\FF\5C"').assembly
    assert_valid(assembly)
    assert assembly.splitlines()[-1].endswith(r'= OpTypeOpaque "a\"\\n\\xff\\"')


@pytest.mark.parametrize("version", [14, 22])
def test_opencl_structs_that_point_to_each_other(version, tmp_path):
    source = (CASES / "spirv_mutual_structs.cl").read_text()
    bitcode = compile_source(source, "-O0", "--target=spir64", language="cl", version=version)
    (tmp_path / "pets.bc").write_bytes(bitcode)
    bcsurvey("scan", tmp_path / "pets.bc", "-o", tmp_path / "run", "--no-graphs", "--workers", 1)
    assert "agrees" in bcsurvey("verify", tmp_path / "run", "--only", "spirv").stdout
    (tmp_path / "pets.bc").unlink()
    printed = bcsurvey("explain", tmp_path / "run", "struct.owner").stdout
    assert "OpTypeStruct" in printed
    assert ("OpTypeForwardPointer" in printed) == (version == 14)
    assert_valid(explained(tables_of(bitcode, only=["spirv"]), "%struct.owner").assembly)


def test_the_oracle_notices_a_wrong_forecast(tmp_path):
    def tampered(row):
        wrong = {"[2 x i8]": {"outcome": "changed"}, "[3 x i8]": {"capabilities": "Int16"}}
        row |= wrong.get(row["text"], {"result_id": row["result_id"] - 2})
        return True

    comparisons = judged(taking("[2 x i8]", "[3 x i8]", "[4 x i8]"), tmp_path, only=tampered)
    differences = comparisons.filter(outcome="differs")["measure"].to_list()
    assert differences == ["type", "type capabilities", "structure"]


def test_typed_pointers_fare_as_they_do_in_llc_22(tmp_path):
    ir = "%bad = type { fp128 }\n%t = type { %bad*, void (%t*, ...)*, i64* }\n" + taking(
        "%t*", "%bad*"
    )
    assert outcomes(spirv_tables(ir, 14)) == {"%t": "valid"}
    assert_agreement(judged(ir, tmp_path, version=14))


def test_results_do_not_depend_on_the_batch():
    random = Random(0)
    modules = [assemble(taking(*(nested_type(random) for _ in range(20)))), assemble("")]
    modules += [assemble("%n = type { %n*, i7 }\n" + taking("%n"), version=14), assemble(MIXED)]
    together = tables_of(*modules, only=["spirv"])
    for index, module in enumerate(modules):
        for name, alone in tables_of(module, only=["spirv"]).items():
            if name != "failures":
                own = together[name].filter(module_id=module_id(f"{index}.bc"))
                assert_frame_equal(own.drop("module_id"), alone.drop("module_id"))


def test_a_chain_of_types_takes_no_stack_and_linear_space():
    count = 3000
    ir = "".join(f"%s{n + 1} = type {{ %s{n}, %s{n} }}\n" for n in range(count))
    uses = "".join(f"@g{n} = external global %s{n}\n" for n in range(count + 1))
    types = spirv_tables("%s0 = type { i8 }\n" + ir + uses)["spirv_types"]
    assert types["outcome"].to_list() == ["valid"] * 255 + ["invalid"] * (count - 254)
    assert types.estimated_size() < 200 * count


def test_any_type_table_that_the_reader_accepts_is_survived():
    random = Random(0)
    opaque = assemble(MIXED + taking(*(nested_type(random) for _ in range(8))))
    structs = "%a = type { %b*, [0 x %a*] }\n%b = type { %a, [2 x %b]*, <2 x i7> }\n"
    typed = assemble(structs + "@g = external global %b\n" + taking("%a**", "%b"), version=14)
    for bitcode in (opaque, typed) * 15:
        scramble_and_explain(bitcode, random)


def scramble_and_explain(bitcode, random):
    batch = batch_of(bitcode)
    types, graph = batch.types.array, batch.type_graph
    structs = (types["kind"] == TypeKind.STRUCT).nonzero()[0].tolist()
    for type_id in range(len(types)):
        for edge in range(graph.offsets[type_id], graph.offsets[type_id + 1]):
            if random.random() < 0.3:
                graph.targets[edge] = random.choice([*range(type_id), *structs * 4])
    for column in ("type", "operand_type"):
        chosen = [random.randrange(-1, len(types)) for _ in range(len(batch.instructions))]
        batch.instructions.array[column] = chosen
    batch.globals.array["value_type"][0] = random.randrange(len(types))
    batch.uses.array[:] = [random.randrange(len(batch.values)) for _ in range(len(batch.uses))]
    source = ModuleBytes("0.bc", "0.bc", bitcode)
    config = Config(soundness=SoundnessSettings(llvm_check="none"))
    context = Context(batch, [source], pl.Series([module_id("0.bc")]).to_numpy(), config, True)
    tables = {name: pl.from_arrow(rows) for name, rows in analyse(context)}
    for type_id in tables["spirv_types"]["type_id"]:
        assert explain_type(lambda name: tables[name].lazy(), module_id("0.bc"), type_id).lines


def test_explaining_loads_no_kernel():
    code = "import sys, bcsurvey.analyses.spirv.stored.explanation\n"
    code += "sys.exit('bcsurvey.kernels' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
