"""Each forecast is held against a known value, and against llc-22 and spirv-val."""

from random import Random

import pytest

from bcsurvey.analyses.spirv.vocabulary import EXTENSIONS, extension_names
from support.spirv import (
    assert_agreement,
    image_type,
    judged,
    nested_type,
    spirv_tables,
    taking,
)

MATRIX = 'target("spirv.CooperativeMatrixKHR", float, 3, 8, 8, 0)'

# A type, its outcome and its capabilities.
KERNEL = [
    ("i1", "valid", ""),
    ("i8", "valid", "Int8"),
    ("i16", "valid", "Int16"),
    ("i32", "valid", ""),
    ("i64", "valid", "Int64"),
    ("i4", "changed", "Int8"),
    ("i7", "changed", "Int8"),
    ("i24", "changed", ""),
    ("i40", "changed", "Int64"),
    ("i65", "extension", "ArbitraryPrecisionIntegersALTERA"),
    ("i128", "extension", "ArbitraryPrecisionIntegersALTERA"),
    ("i256", "extension", "ArbitraryPrecisionIntegersALTERA"),
    ("i1025", "extension", "ArbitraryPrecisionIntegersALTERA"),
    ("half", "valid", "Float16"),
    ("bfloat", "extension", "BFloat16TypeKHR"),
    ("float", "valid", ""),
    ("double", "valid", "Float64"),
    *((name, "invalid", "") for name in ("fp128", "ppc_fp128", "x86_fp80")),
    *((name, "valid", "") for name in ("<2 x i32>", "<3 x float>", "<4 x i1>")),
    ("<8 x i16>", "valid", "Int16 Vector16"),
    ("<16 x i8>", "valid", "Int8 Vector16"),
    ("<1 x i32>", "invalid", ""),
    ("<5 x float>", "invalid", ""),
    ("<7 x i16>", "invalid", "Int16"),
    ("<32 x i8>", "invalid", "Int8"),
    ("<2 x ptr>", "invalid", "Int8"),
    ("<vscale x 4 x i32>", "changed", ""),
    ("[4 x i32]", "valid", ""),
    ("[2 x [3 x float]]", "valid", ""),
    ("[0 x i32]", "fails", ""),
    ("{ i32, [0 x i8] }", "fails", "Int8"),
    ("[4294967296 x i8]", "fails", "Int8"),
    ("[4294967297 x i8]", "changed", "Int8"),
    ("{}", "valid", ""),
    ("{ i32, float }", "valid", ""),
    ("<{ i8, i32 }>", "valid", "Int8"),
    *((f"ptr addrspace({space})", "valid", "Int8") for space in (0, 1, 2, 3, 5, 6, 7)),
    ("ptr addrspace(4)", "valid", "Int8 GenericPointer"),
    ("ptr addrspace(9)", "extension", "Int8 FunctionPointersINTEL"),
    *((f"ptr addrspace({space})", "fails", "Int8") for space in (8, 10, 11, 12, 13, 14, 270)),
    ('target("spirv.Event")', "valid", ""),
    ('target("spirv.Sampler")', "valid", "ImageBasic"),
    ('target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)', "valid", "ImageBasic"),
    ('target("spirv.Image", void, 0, 0, 0, 0, 2, 0, 2)', "valid", "ImageReadWrite Image1D"),
    ('target("spirv.Pipe", 1)', "valid", "Pipes"),
    (MATRIX, "extension", "CooperativeMatrixKHR"),
    ('{ [2 x <{ i32, target("spirv.Padding", 4) }>], i32 }', "valid", "Int8"),
    ('target("spirv.VulkanBuffer", i32, 12, 1)', "fails", ""),
    ('target("spirv.X")', "fails", ""),
    ('target("aarch64.svcount")', "fails", ""),
]
VULKAN = [
    ("<8 x i16>", "fails", "Int16 Vector16"),
    ("{ i32, [0 x i8] }", "valid", "Int8"),
    ("<{ i8, i32 }>", "valid", "Int8"),
    ("i128", "fails", "ArbitraryPrecisionIntegersALTERA"),
    ("bfloat", "extension", "BFloat16TypeKHR"),
    ("ptr addrspace(4)", "invalid", "Int8"),
    *((f"ptr addrspace({space})", "valid", "Int8") for space in (8, 10, 11, 12, 13)),
    ('target("spirv.Event")', "fails", ""),
    ('target("spirv.Image", float, 1, 0, 0, 0, 2, 1)', "valid", ""),
    ('target("spirv.VulkanBuffer", [0 x { i32, float }], 12, 1)', "valid", ""),
    ('target("spirv.Layout", { i32, float }, 8, 0, 4)', "valid", ""),
]
EXTENDED = [
    ("i4", "valid", "Int4TypeINTEL"),
    ("i7", "valid", "ArbitraryPrecisionIntegersALTERA"),
    ("{ i8, i128 }", "valid", "Int8 ArbitraryPrecisionIntegersALTERA"),
    ("bfloat", "valid", "BFloat16TypeKHR"),
    ("fp128", "invalid", ""),
    ("ptr addrspace(5)", "valid", "Int8 USMStorageClassesINTEL"),
    (MATRIX, "valid", "CooperativeMatrixKHR"),
]
EVERY_EXTENSION = {"extensions": extension_names(EXTENSIONS)}


def is_named(row):
    return row["text"].startswith("%t")


def wrapped(types):
    """A struct `%tN` round each type, since a valid scalar has no row."""
    structs = "".join(f"%t{n} = type {{ {text} }}\n" for n, text in enumerate(types))
    return structs + taking(*(f"%t{n}" for n in range(len(types))))


@pytest.mark.parametrize(
    ("cases", "settings"),
    [(KERNEL, {}), (VULKAN, {"environment": "vulkan"}), (EXTENDED, EVERY_EXTENSION)],
    ids=["spirv64", "vulkan", "extensions"],
)
def test_known_outcomes(cases, settings, tmp_path):
    ir = wrapped([text for text, _, _ in cases])
    rows = spirv_tables(ir, **settings)["spirv_types"].rows_by_key("text", named=True, unique=True)
    found = [
        (case[0], rows[f"%t{n}"]["outcome"], rows[f"%t{n}"]["capabilities"])
        for n, case in enumerate(cases)
    ]
    assert found == cases
    assert_agreement(judged(ir, tmp_path, only=is_named, **settings))


@pytest.mark.parametrize(
    "settings",
    [{}, {"environment": "vulkan"}, EVERY_EXTENSION],
    ids=["spirv64", "vulkan", "extensions"],
)
def test_generated_types(settings, tmp_path):
    random = Random(str(settings))
    types = [nested_type(random) for _ in range(12)] + [image_type(random) for _ in range(4)]
    assert_agreement(judged(wrapped(types), tmp_path, only=is_named, **settings))


@pytest.mark.parametrize(("excess", "outcome"), [(0, "valid"), (1, "invalid")])
def test_limits_are_exact(excess, outcome, tmp_path):
    depth = 255 + excess
    ir = "%s1 = type { i32 }\n" + "".join(
        f"%s{n + 1} = type {{ %s{n} }}\n" for n in range(1, depth - 1)
    )
    ir += f"%t.deep = type {{ %s{depth - 1} }}\n"
    ir += f"%t.wide = type {{ {', '.join(['i32'] * (16_383 + excess))} }}\n"
    ir += taking("%t.deep", "%t.wide")
    ir += f"define void @many(i7{', i7' * (254 + excess)}) {{ ret void }}"
    comparisons = judged(ir, tmp_path, only=lambda row: is_named(row) or "(i7" in row["text"])
    assert_agreement(comparisons)
    facts = comparisons.filter(measure="type")["fact"].to_list()
    assert facts == [outcome, outcome, outcome if excess else "changed"]


USES = {
    "opaque": ("%o = type opaque\n@g = external addrspace(1) global %o", "%o", None),
    "flexible variable": (
        "%p = type { i32, [0 x i8] }\n@g = external addrspace(1) global %p",
        "%p",
        "array-replaced",
    ),
    "variadic": ("define void @f(i32, ...) { ret void }", "void (i32, ...)", "variadic"),
    **{
        f"result {vector}": (
            f"define {vector} @f() {{ unreachable }}",
            f"{vector} ()",
            "vector-result",
        )
        for vector in (
            "<vscale x 4 x i32>",
            "<4 x i24>",
            "<2 x i128>",
            "<2 x x86_fp80>",
            "<2 x ppc_fp128>",
        )
    },
    "variadic with a pointer": (
        "define void @f(ptr, ...) { ret void }",
        "void (ptr, ...)",
        "variadic-dropped",
    ),
    "variadic call": (
        "declare void @g(ptr, ...)\n"
        "define void @f() { call void (ptr, ...) @g(ptr null, i32 1) ret void }",
        "void (ptr, ...)",
        "variadic-call",
    ),
    "printf": (
        "declare i32 @printf(ptr, ...)\n"
        "define void @f() { call i32 (ptr, ...) @printf(ptr null, i32 1) ret void }",
        "i32 (ptr, ...)",
        "printf-format",
    ),
    "indirect": (
        "define void @f(ptr %p) { call void %p(i32 1) ret void }",
        "void (i32)",
        "indirect-call",
    ),
    "indirect variadic": (
        "define void @f(ptr %p) { call void (ptr, ...) %p(ptr null) ret void }",
        "void (ptr, ...)",
        "variadic",
    ),
}


@pytest.mark.parametrize("use", USES)
def test_problems_of_a_use(use, tmp_path):
    ir, text, problem = USES[use]
    assert spirv_tables(ir)["spirv_types"].filter(text=text)["problem"].item() == problem
    assert_agreement(judged(ir, tmp_path))
