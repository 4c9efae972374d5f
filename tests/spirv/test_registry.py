import itertools
from random import Random

import pytest

from bcsurvey.analyses.spirv.stored.assembly import SpirvType
from bcsurvey.analyses.spirv.vocabulary import AccessQualifier, Op, Stage
from bcsurvey.errors import SurveyError
from bcsurvey.inspection.spirv import TypeRegistry
from support.spirv import (
    assert_valid,
    config_of,
    copy_is_valid,
    nested_type,
    spirv_tables,
    stored_module,
    taking,
)
from support.tools import assemble

SELECTED = {"stage": Stage.AFTER_SELECTION, "access": AccessQualifier.ReadWrite}


@pytest.fixture
def registry_of(tmp_path):
    def registry(ir, version=22, **settings):
        (tmp_path / "module.bc").write_bytes(assemble(ir, version=version))
        return TypeRegistry(tmp_path / "module.bc", config_of(**settings))

    return registry


def opcodes(registry, lowering):
    return [instruction.opcode for instruction in registry.instructions(lowering.type)]


@pytest.mark.parametrize("stages", list(itertools.permutations(Stage)))
def test_a_nested_array_gets_only_the_constants_of_the_requested_stage(registry_of, stages):
    registry = registry_of("%s = type { i8, { [4 x [5 x i32]] } }\ndeclare void @f(%s)")
    expected = {Stage.BEFORE_SELECTION: Op.G_CONSTANT, Stage.AFTER_SELECTION: Op.OpConstant}
    for stage in stages:
        lowering = registry.lower("void (%s)", stage=stage, access=AccessQualifier.ReadOnly)
        constants = [opcode for opcode in opcodes(registry, lowering) if not opcode.defines_type]
        assert constants == [expected[stage]] * 2
        assert lowering.depends_on_stage


def test_the_stage_reaches_through_pointers_and_forward_pointers(registry_of):
    registry = registry_of("%a = type { %b* }\n%b = type { %a*, [3 x i8]* }\n" + taking("%a"), 14)
    lowering = registry.lower("%a", stage=Stage.BEFORE_SELECTION, access=AccessQualifier.ReadOnly)
    assert Op.G_CONSTANT in opcodes(registry, lowering)
    assert Op.OpConstant not in opcodes(registry, lowering)


def test_a_type_without_constants_is_one_instruction_at_both_stages(registry_of):
    registry = registry_of(taking("{ i32, <2 x float> }"))
    early, late = (registry.lower("{ i32, <2 x float> }", **SELECTED | {"stage": s}) for s in Stage)
    assert early.type == late.type
    assert not early.depends_on_stage


def test_the_access_qualifier_reaches_a_nested_image(registry_of):
    nested = '{ [2 x target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)] }'
    registry = registry_of(taking(nested))
    for access, word in zip(AccessQualifier, ["ReadOnly", "WriteOnly", "ReadOnly"], strict=True):
        handle = registry.lower(nested, stage=Stage.AFTER_SELECTION, access=access).type
        assert f"2D 0 0 0 0 Unknown {word}\n" in registry.assembly(handle)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"stage": Stage.AFTER_SELECTION},
        {"access": AccessQualifier.ReadOnly},
        SELECTED | {"stage": True},
    ],
)
def test_stage_and_access_have_no_default(registry_of, given):
    with pytest.raises(TypeError, match=r"stage|access"):
        registry_of(taking("i32")).lower("i32", **given)


def test_a_handle_takes_only_an_instruction_that_defines_a_type(registry_of):
    registry = registry_of("%n = type { %n*, [2 x i32] }\n" + taking("%n"), 14)
    handles = [registry.lower("%n", **SELECTED | {"stage": stage}).type for stage in Stage]
    refused = set()
    for instruction in registry.instructions(*handles):
        try:
            assert SpirvType(instruction).instruction is instruction
        except TypeError:
            refused.add(instruction.opcode)
    assert refused == {Op.G_CONSTANT, Op.OpConstant, Op.OpTypeForwardPointer}
    with pytest.raises(TypeError, match="does not define a type"):
        SpirvType(3)


def test_strangers_are_refused(registry_of):
    first, second = registry_of(taking("i32")), registry_of(taking("i32"))
    second.lower("i32", **SELECTED)
    with pytest.raises(ValueError, match="another registry"):
        second.assembly(first.lower("i32", **SELECTED).type)
    for missing in ("%nothing", -1, 1000):
        with pytest.raises(SurveyError, match="has no type"):
            first.lower(missing, **SELECTED)


def test_a_failure_names_its_path_and_has_no_handle(registry_of):
    registry = registry_of("%s = type { i7, [2 x { i64, i8, [0 x i8] }] }\n" + taking("%s"))
    lowering = registry.lower("%s", **SELECTED)
    assert (lowering.type, lowering.outcome) == (None, "fails")
    assert (lowering.path, lowering.culprit) == ((1, 0, 2), "[0 x i8]")


def test_the_api_and_the_scan_agree(registry_of):
    random = Random(5)
    ir = taking(*(nested_type(random) for _ in range(200)))
    registry, rows = registry_of(ir), stored_module(spirv_tables(ir)).types.values()
    assert len({row["outcome"] for row in rows}) == 5
    for row in rows:
        lowering = registry.lower(row["type_id"], **SELECTED)
        assert (lowering.outcome, lowering.problem) == (row["outcome"], row["problem"])
        assert ".".join(map(str, lowering.path)) == (row["path"] or "")
        assert " ".join(lowering.capabilities) == row["capabilities"]
        assert lowering.depends_on_stage == row["depends_on_stage"]


RECURSIVE = {
    "list": ("%t = type { i32, %t addrspace(1)* }", 1),
    "mutual": ("%t = type { %u* }\n%u = type { %t*, half* }", 1),
    "held by its pointee": ("%t = type { %u* }\n%u = type { i8, %t }", 1),
    "array of pointers": ("%t = type { [2 x %t*], %t** }", 1),
    "pointer to an array": ("%t = type { [2 x %t]* }", 0),
    "function pointer": ("%t = type { void (%t*)* }", 0),
    "invalid pointee": ("%t = type { %u* }\n%u = type { %t*, fp128 }", 0),
    "changed pointee": ("%t = type { %u* }\n%u = type { %t*, i7 }", 1),
    "no cycle": ("%t = type { %u*, %o* }\n%u = type <{ double }>\n%o = type opaque", 0),
}


@pytest.mark.parametrize("shape", RECURSIVE)
def test_forward_pointers_are_valid_and_only_on_cycles(registry_of, shape):
    structs, forward_pointers = RECURSIVE[shape]
    registry = registry_of(f"{structs}\n{taking('%t')}", 14)
    lowering = registry.lower("%t", **SELECTED)
    assert opcodes(registry, lowering).count(Op.OpTypeForwardPointer) == forward_pointers
    assert lowering.outcome == "valid"
    assert_valid(registry.assembly(lowering.type))


@pytest.mark.parametrize("environment", ["spirv64", "vulkan"])
@pytest.mark.parametrize("seed", range(6))
def test_random_typed_pointer_graphs_give_valid_assembly(registry_of, seed, environment):
    random, count = Random(seed), 12
    shapes = [
        "{}*",
        "{}**",
        "[2 x {}*]",
        "[2 x {}]*",
        "{{ {}* }}*",
        "{{ {} }}*",
        "void ({}*)*",
        "i64",
    ]

    def member(struct):
        if struct and random.random() < 0.3:
            return f"%t{random.randrange(struct)}"
        return random.choice([*shapes * 4, "fp128"]).format(f"%t{random.randrange(count)}")

    ir = "".join(
        f"%t{n} = type {{ {member(n)}, {member(n)}, {member(n)} }}\n" for n in range(count)
    )
    registry = registry_of(
        ir + taking(*(f"%t{n}*" for n in range(count))), 14, environment=environment
    )
    texts = random.sample(sorted(registry.type_ids), len(registry.type_ids))
    lowerings = [registry.lower(text, **SELECTED) for text in texts]
    assert_valid(registry.assembly(*(each.type for each in lowerings if each.outcome == "valid")))


def test_logical_matching_agrees_with_spirv_val(registry_of):
    plain, packed = "{ i32, float }", "<{ i32, float }>"
    groups = [
        [plain, packed],
        [f"[4 x {plain}]", f"[4 x {packed}]"],
        [f"{{ {plain}*, {plain} }}", f"<{{ {plain}*, {plain} }}>", f"{{ {plain}*, {packed} }}"],
    ]
    loners = ["{ float, i32 }", "{ i32 }", f"[5 x {packed}]", f"{plain}*", f"{packed}*"]
    texts = [*itertools.chain(*groups), *loners, f"{{ {packed}*, {plain} }}"]
    registry = registry_of(taking(*texts), 14)
    handles = {text: registry.lower(text, **SELECTED).type for text in texts}
    assert registry.match_classes(**SELECTED) == groups
    for source, result in itertools.combinations_with_replacement(handles.values(), 2):
        assert registry.match_logically(source, result) == copy_is_valid(registry, source, result)


def test_arrays_match_only_through_the_same_constant(registry_of):
    registry = registry_of(taking("[4 x i32]"))
    early, late = (registry.lower("[4 x i32]", **SELECTED | {"stage": s}).type for s in Stage)
    assert early != late
    assert not registry.match_logically(early, late)
