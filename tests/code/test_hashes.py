"""What changes a function's hash and a module's, and what does not."""

import pytest

from support.surveys import tables_of
from support.tools import assemble, compile_source

MODULE = """
%pair = type { i32, i64 }
@.str = private constant [3 x i8] c"hi\\00"
@table = private constant [2 x ptr] [ptr @.str, ptr @table]
@counter = global i32 0
@other = global i32 0
declare void @use(ptr)
declare void @abuse(ptr)
define i32 @f(i32 %a, i32 %b, ptr byval(i16) %p) {
entry:
  %sum = add nsw i32 %a, 7
  %less = icmp slt i32 %sum, %b
  %field = getelementptr %pair, ptr %p, i32 0, i32 1
  store double 1.5, ptr %field, align 8
  store i128 18446744073709551617, ptr getelementptr (i8, ptr @counter, i64 2)
  %old = atomicrmw add ptr %p, i32 1 syncscope("one") monotonic
  call void @use(ptr @table) [ "deopt"(i32 3) ]
  call void asm sideeffect "nop", ""()
  br i1 %less, label %left, label %right
left:
  %again = call i32 @f(i32 %sum, i32 %b, ptr byval(i16) null)
  switch i32 %again, label %right [ i32 5, label %left ]
right:
  %result = phi i32 [ %sum, %entry ], [ %again, %left ]
  ret i32 %result
}
"""
CHANGES = {
    "add nsw": "add",
    "add nsw i32": "sub nsw i32",
    "%a, 7": "%b, 7",
    ", 7": ", 8",
    "slt i32 %sum, %b": "slt i32 %b, %sum",
    "slt": "sle",
    "{ i32, i64 }": "{ i8, i64 }",
    "1.5": "2.5",
    "align 8": "align 4",
    "store double": "store volatile double",
    "18446744073709551617": "36893488147419103233",
    "i64 2)": "i64 3)",
    "ptr @counter": "ptr @other",
    '"one"': '"two"',
    "monotonic": "acquire",
    "call void @use": "call void @abuse",
    "call void @use(ptr @table)": "call fastcc void @use(ptr @table)",
    'c"hi': 'c"ho',
    "(i32 3)": "(i32 4)",
    '"deopt"(i32 3)': '"deopt"(), "x"(i32 3)',
    '"deopt"(i32 3) ': '"deopt"(i32 3), "x"() ',
    "i32 0, i32 1": "i32 1, i32 0",
    '"nop"': '"pause"',
    "label %left, label %right": "label %right, label %left",
    "i32 5,": "i32 6,",
    "byval(i16) %p": "byval(i8) %p",
    "byval(i16) null": "byval(i8) null",
    "[ %sum, %entry ]": "[ %a, %entry ]",
}


def hashes(*texts):
    tables = tables_of(*(assemble(text) for text in texts), only=("code",))
    return tables["functions"]["body_hash"].to_list(), tables["code"]["code_hash"].to_list()


def test_every_change_to_the_code_counts():
    texts = [MODULE, *(MODULE.replace(old, new) for old, new in CHANGES.items())]
    for found in hashes(*texts):
        assert len(set(found)) == len(texts)


@pytest.mark.parametrize(
    ("old", "new", "is_same_module"),
    [
        ("%sum", "%total", True),
        ("%pair", "%pair.12", True),
        ("@.str", "@.str.7", True),
        ("%pair =", 'source_filename = "x.c"\ndeclare i8 @first(float)\n%pair =', True),
        ("%p) {", "%p) cold {", True),
        ("@f(", "@g(", False),
        ("define", "define internal", False),
        ("@counter = global i32 0", "@counter = global i32 1", False),
    ],
)
def test_what_is_not_the_functions_code(old, new, is_same_module):
    bodies, modules = hashes(MODULE, MODULE.replace(old, new))
    assert bodies[0] == bodies[1]
    assert (modules[0] == modules[1]) == is_same_module


@pytest.mark.parametrize("version", [14, 22])  # 14 writes debug records as calls.
def test_a_vendored_copy_has_the_same_code_hash(version):
    source = 'int puts(const char *); static int n; int f(int a) { return n += puts("x"); }'
    copies = [
        compile_source(f'#line 1 "{path}"\n{source}', *flags, version=version)
        for path, flags in (("a/x.c", []), ("third_party/x.c", ["-g"]))
    ]
    tables = tables_of(*copies, assemble("declare void @f()"), only=("code",))
    first, second, empty = tables["code"]["code_hash"]
    assert first == second != empty is None
    assert tables["functions"].select("file", "line").rows() == [
        (None, None),
        ("third_party/x.c", 1),
    ]
