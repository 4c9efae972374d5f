import pytest

from bcsurvey.bitcode.type_syntax import type_column, type_text
from support.surveys import batch_of
from support.tools import assemble, run_tool

STRUCTS = r"""
%0 = type { i8 }
%1 = type { i1 }
%a.b-c_d = type { i16 }
%"9lives" = type { i32 }
%"cost$" = type { i32 }
%"std::pair<\22a\22, \\>\0A\C3\A9" = type { i64 }
"""
NAMED = ["%0", "%1", "%a.b-c_d", '%"9lives"', '%"cost$"']
COMMON = [
    *(
        "i1",
        "i8388608",
        "half",
        "bfloat",
        "x86_fp80",
        "ppc_fp128",
        "{}",
        "<{}>",
        "<{ i8, [0 x {}] }>",
    ),
    *("[10 x <3 x float>]", "[18446744073709551615 x i8]", "<vscale x 100 x i32>", *NAMED),
]
OPAQUE = ["ptr", "ptr addrspace(270)", 'target("a b")', 'target("x", void, i8, 0, 19)']
TYPED = ["%0 addrspace(3)**", "void ()*", "i8 (...)*", "i8* (i32, %1*)*", "void (i32, ...)*"]


@pytest.mark.parametrize(("version", "types"), [(22, COMMON + OPAQUE), (14, COMMON + TYPED)])
def test_types_read_as_llvm_prints_them(version, types):
    text = STRUCTS + "".join(f"declare void @f{n}({t})\n" for n, t in enumerate(types))
    bitcode = assemble(text, version=version)
    printed = run_tool(f"llvm-dis-{version}", stdin=bitcode).decode()
    assert all(f"({spelling})" in printed for spelling in types)
    batch = batch_of(bitcode, bitcode)
    signatures = type_column(batch, batch.globals.array["value_type"]).to_pylist()
    assert signatures == [f"void ({spelling})" for spelling in types] * 2


def test_a_name_is_escaped_to_printable_ascii():
    batch = batch_of(assemble(STRUCTS + r'@g = external global %"std::pair<\22a\22, \\>\0A\C3\A9"'))
    assert type_text(batch, batch.globals[0].value_type) == r'%"std::pair<\22a\22, \5C>\0A\C3\A9"'


def test_long_text_is_cut():
    batch = batch_of(assemble("@g = external global { " + "i32, " * 99 + "i32 }"))
    (text,) = type_column(batch, [batch.globals[0].value_type], 12).to_pylist()
    assert text == "{ i32, i32, i32..."
