import polars as pl
import pytest

from bcsurvey import Config
from bcsurvey.analyses.cost.spec import CostSettings
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.execution.scan import scan
from support.surveys import tables_of
from support.tools import assemble, compile_source, run_tool

TREE = """
struct node { struct node *left, *right; long key; const char *name; };
int printf(const char *, ...);
static const struct { const char *name; int weight; } table[] = {{"a", 1}, {"b", 2}, {"c", 3}};
long sum(struct node *n) { return n ? n->key + sum(n->left) + sum(n->right) : 0; }
void show(struct node *n, int count) {
  for (int i = 0; i < count; i++) printf("%s %s %ld", table[i % 3].name, n[i].name, sum(n + i));
}
"""
CLIQUE = "".join(
    f"struct s{i} {{ {''.join(f'struct s{j} *p{j};' for j in range(12) if j != i)} }};"
    for i in range(12)
)


def costs_of(folder, bitcode, **sections):
    folder.mkdir(exist_ok=True)
    (folder / "m.bc").write_bytes(bitcode)
    run = scan(folder / "m.bc", folder / "run", config=Config(**sections), graphs=False)
    rows = run.table("costs").filter(pl.col("basis") != "exact").collect()
    return rows.rows_by_key(["migration", "measure"], named=True, unique=True)


@pytest.mark.parametrize(
    ("source", "flags"),
    [(TREE, "-O0"), (TREE, "-O2 -g"), (CLIQUE + "struct s0 root;", "-g")],
    ids=["plain", "debug", "clique"],
)
def test_the_range_holds_the_size_of_mlirs_output(tmp_path, source, flags):
    bitcode = compile_source(source, *flags.split())
    text = run_tool("mlir-translate-22", "--import-llvm", "--mlir-print-debuginfo", stdin=bitcode)
    output = costs_of(tmp_path, bitcode)["mlir-22", "output_bytes"]
    assert output["low"] <= len(text) <= output["high"]


def test_every_migration_is_estimated_and_the_scale_moves_only_time(tmp_path):
    bitcode = compile_source(TREE, "-O1")
    plain = costs_of(tmp_path / "plain", bitcode)
    slow = costs_of(tmp_path / "slow", bitcode, cost=CostSettings(machine_scale=3))
    assert {migration for migration, _ in plain} == {"mlir-22", "spirv", "tbaa-size-aware"}
    assert len(plain) == 9
    for key, row in plain.items():
        assert 0 < row["low"] <= row["value"] <= row["high"]
        factor = 3 if row["unit"] == "seconds" else 1
        for column in ("low", "value", "high"):
            assert slow[key][column] == pytest.approx(factor * row[column], abs=1e-4)


def test_a_forecast_that_is_over_budget_gives_lower_bounds(tmp_path):
    bitcode = compile_source(CLIQUE + "struct s0 root;", "-g")
    whole = costs_of(tmp_path / "whole", bitcode)
    cut = costs_of(tmp_path / "cut", bitcode, mlir=MlirSettings(budget=500, budget_per_node=0))
    for measure in ("import_seconds", "peak_bytes", "output_bytes"):
        row = cut["mlir-22", measure]
        assert (row["basis"], row["high"]) == ("lower-bound", None)
        assert row["value"] < whole["mlir-22", measure]["value"]


def test_the_workload_counts_what_the_text_shows():
    bitcode = assemble("""
        @text = constant [3 x i8] c"ab\\00"
        @numbers = constant [2 x i32] [i32 1, i32 2]
        @pair = global { ptr, i32 } { ptr @text, i32 1 }
        @zeros = global [1000000 x { ptr, i32 }] zeroinitializer
        declare void @sink()
        define i32 @f(ptr %p) {
        entry:
          %v = load i32, ptr %p, !range !0
          call void @sink()
          br label %next
        next:
          %r = phi i32 [%v, %entry]
          ret i32 %r
        }
        !0 = !{i32 0, i32 2}
    """)
    alone, twin = (
        tables_of(bitcode, bitcode, only=["cost"])["workload"].drop("module_id").to_dicts()
    )
    assert alone == twin
    expected = {
        **{"symbols": 6, "variables": 4, "calls": 1, "memory_instructions": 1, "phis": 1},
        **{"attached": 1, "list_items": 2, "name_bytes": len("textnumberspairzerossinkfsink")},
        **{"characters": 3, "data_elements": 2, "constant_members": 2, "locations": 0},
    }
    assert {name: alone[name] for name in expected} == expected


def test_types_that_spell_out_exponentially_do_not_overflow():
    structs = "".join(f"%s{n + 1} = type {{ %s{n}, %s{n} }}\n" for n in range(80))
    text = f"%s0 = type {{}}\n{structs}declare void @f(%s80)"
    workload = tables_of(assemble(text, "--disable-verify"), only=["cost"])["workload"]
    assert workload["type_bytes"].item() >= 1 << 31
