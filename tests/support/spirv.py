"""Generated LLVM types, and their forecasts set against llc and spirv-val."""

import subprocess

import polars as pl

from bcsurvey.analyses.spirv.spec import SpirvSettings
from bcsurvey.analyses.spirv.stored.explanation import StoredModule
from bcsurvey.analyses.survey import module_id
from bcsurvey.config import Config
from bcsurvey.verification.spirv import compare_whole
from bcsurvey.verification.spirv_tools import Toolchain
from bcsurvey.verification.spirv_types import Oracle
from bcsurvey.verification.tools import Tool
from support.surveys import tables_of
from support.tools import assemble, run_tool, tool

USUAL = ["i1", "i8", "i16", "i32", "i64", "half", "float", "double"]
ODD = ["i2", "i4", "i7", "i24", "i40", "i65", "i128", "i256", "bfloat", "fp128", "x86_fp80"]
OPAQUE = ["Event", "DeviceEvent", "Queue", "ReserveId", "Sampler", "PipeStorage", "Padding", "X"]


def config_of(**settings):
    return Config(spirv=SpirvSettings(**settings))


def spirv_tables(ir, version=22, **settings):
    return tables_of(assemble(ir, version=version), only=["spirv"], config=config_of(**settings))


def stored_module(tables):
    return StoredModule(lambda name: tables[name].lazy(), module_id("0.bc"))


def outcomes(tables):
    """The outcome of each listed type, by its text."""
    return dict(tables["spirv_types"].select("text", "outcome").rows())


def taking(*types):
    """A function for each type, which takes it as a parameter."""
    return "".join(f"define void @f{n}({text} %x) {{ ret void }}\n" for n, text in enumerate(types))


def toolchain(folder, **settings):
    for name in ("spirv-as", "spirv-dis", "spirv-val"):
        tool(name)
    return Toolchain(SpirvSettings(**settings), Tool(tool("llc-22"), 60, 4 << 30), folder)


def judged_whole(bitcode, folder, **settings):
    """A module's tables, and the tools' view of its forecast."""
    tables = tables_of(bitcode, only=["spirv"], config=config_of(**settings))
    (folder / "module.bc").write_bytes(bitcode)
    row = tables["spirv_modules"].row(0, named=True)
    comparisons = compare_whole(row, folder / "module.bc", toolchain(folder, **settings))
    return tables, pl.DataFrame(comparisons)


def judged(ir, folder, *, only=None, version=22, **settings):
    """The tools' view of the listed types: all, or those that the predicate `only` picks."""
    (folder / "module.bc").write_bytes(assemble(ir, version=version))
    module = stored_module(spirv_tables(ir, version, **settings))
    oracle = Oracle(module, folder / "module.bc", toolchain(folder, **settings))
    rows = filter(only, module.types.values())
    return pl.DataFrame([comparison for row in rows for comparison in oracle.compare(row)])


def assert_agreement(comparisons):
    """Only old tools, and llc's omission of Int8 and Int16, may leave something undecided."""
    is_excused = pl.col("note").str.contains("SPIRV-Tools 2026|spirv-capability-at-risk")
    wrong = comparisons.filter(pl.col("outcome") != "agrees", ~is_excused).rows()
    assert not wrong, wrong
    assert not comparisons.is_empty()


def assert_valid(assembly):
    binary = run_tool("spirv-as", "--target-env", "spv1.4", "-", "-o", "-", stdin=assembly.encode())
    run_tool("spirv-val", "-", stdin=binary)


def copy_is_valid(registry, source, result):
    source_id, result_id = source.instruction.result_id, result.instruction.result_id
    module = f"""{registry.assembly(source, result)}
        %signature = OpTypeFunction %{result_id} %{source_id}
        %f = OpFunction %{result_id} None %signature
        %x = OpFunctionParameter %{source_id}
        %entry = OpLabel
        %y = OpCopyLogical %{result_id} %x
        OpReturnValue %y
        OpFunctionEnd"""
    binary = run_tool("spirv-as", "--target-env", "spv1.4", "-", "-o", "-", stdin=module.encode())
    done = subprocess.run([tool("spirv-val"), "-"], input=binary, capture_output=True)
    assert done.returncode == 0 or b"OpCopyLogical" in done.stdout + done.stderr, done
    return done.returncode == 0


def nested_type(random, depth=3):
    """Mostly sound parts, so that one fault does not decide every outcome."""
    if depth == 0:
        return _leaf(random)

    def part():
        return nested_type(random, random.randrange(depth))

    if random.random() < 0.35:
        length = _mostly(random, [1, 2, 3, 100, 2**32 - 1], [0, 2**32, 2**32 + 5])
        return f"[{length} x {part()}]"
    body = "{ " + ", ".join(part() for _ in range(random.randrange(5))) + " }"
    return f"<{body}>" if random.random() < 0.25 else body


def image_type(random):
    kind = random.choice(["Image", "SignedImage", "SampledImage"])
    numbers = [_mostly(random, [0, 1, 2, 5], [3, 4, 6]), random.randrange(3)]
    numbers += [random.randrange(2), _mostly(random, [0], [1]), random.randrange(3)]
    numbers += [_mostly(random, [0], range(40)), *random.choice([[], [0], [1], [2]])]
    sampled = _mostly(random, ["void", "float", "i32"], ["i1", "half", "<2 x i32>"])
    return f'target("spirv.{kind}", {sampled}, {", ".join(map(str, numbers))})'


def _leaf(random):
    scalar = _mostly(random, USUAL, ODD)
    pointer = f"ptr addrspace({_mostly(random, range(5), [*range(5, 15), 270])})"
    lanes = _mostly(random, [2, 3, 4, 8, 16], [1, 5, 32])
    vector = f"<{lanes} x {_mostly(random, [scalar], [pointer])}>"
    target = random.choice(
        [
            f'target("spirv.{random.choice(OPAQUE)}")',
            f'target("spirv.Pipe", {random.randrange(3)})',
            f'target("spirv.CooperativeMatrixKHR", {scalar}, 3, 8, 16, {random.randrange(3)})',
            image_type(random),
        ]
    )
    return random.choices([scalar, vector, pointer, target], [10, 4, 4, 2])[0]


def _mostly(random, usual, rare):
    return random.choice(rare if random.random() < 0.15 else usual)
