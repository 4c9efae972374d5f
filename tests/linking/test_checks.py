"""What is a fault of a link and what only looks like one, from real compilers."""

# ruff: noqa: E501 (a case is easier to read on one line)

import itertools

import pytest

from bcsurvey.analyses.programs.meetings import ASSUMED
from support.linking import build, findings, link, module, scan
from support.surveys import tables_of
from support.tools import assemble, run_tool

# A definition, and another module's declaration with a use. `@` is the symbol.
C_PAIRS = {
    "kind": ("int @(void) { return 0; }", "extern int @; @ = 1;", "error"),
    "thread": ("_Thread_local int @;", "extern int @; @ = 1;", "error"),
    "real": ("float @;", "extern int @; @ = 1;", "error"),
    "array_for_pointer": ("char *@;", "extern char @[]; *@ = 1;", "error"),
    "pointer_for_array": ("char *@[1];", "extern char **@; @ = 0;", "warning"),
    "shorter": ("int @[3];", "extern int @[2]; *@ = 1;", "warning"),
    "members": ("struct { int a; float b; } @;", "extern struct { float a; int b; } @; @.b = 1;", "warning"),
    "open": ("int @[3] = {1};", "extern int @[]; *@ = 1;", None),
    "sparse": ("int @[100] = {1, 2};", "extern int @[100]; *@ = 1;", None),
    "sparse_other": ("short @[100] = {1, 2};", "extern int @[]; *@ = 1;", "error"),
    "text": ('char @[8] = "abc";', "extern char *@; @ = 0;", "error"),
    "rows": ("int @[4][6];", "extern int @[][6]; **@ = 1;", None),
    "other_rows": ("int @[4][6];", "extern int @[][4]; **@ = 1;", "warning"),
    "open_structs": ("struct { int n; } @[2];", "extern struct { int n; } @[]; @->n = 1;", None),
    "chosen": ("union { long a; char b; } @ = {.b = 1};", "extern union { long a; char b; } @; @.a = 1;", None),
    "flexible": ("struct { int n, v[]; } @ = {1, {2}};", "extern struct { int n, v[]; } @; @.n = 1;", None),
    "incomplete": ("struct { int n; } @;", "extern struct hidden @; keep = &@;", None),
    "result": ("void *@(void) { return 0; }", "int @(void); @();", "error"),
    "ignored": ("int @(void) { return 0; }", "void @(void); @();", "warning"),
    "sign": ("void @(signed char c) {}", "void @(unsigned char); @(1);", "warning"),
    "by_value": ("typedef struct { long a[3]; } A; void @(A a) {}", "typedef struct { long a[4]; } B; void @(B); @((B){0});", "error"),
    "missing": ("void @(int a, int b) {}", "void @(int); @(1);", "error"),
    "variadic": ("void @(int a, ...) {}", "void @(int); @(1);", "warning"),
    "old_right": ("void @(long a, double b) {}", "void @(); @(1L, 1.0f);", None),
    "old_wrong": ("void @(long a) {}", "void @(); @(1L); @(1);", "error"),
    "old_none": ("void @(long a) {}", "void @(); @();", "error"),
    "old_extra": ("void @(void) {}", "void @(); @(1);", "warning"),
    "old_variadic": ("void @(int a, ...) {}", "void @(); @(1, 2L);", None),
    "old_named": ("void @(int a) {}", "void @(); keep = @;", None),
    "named": ("void @(int a) {}", "void @(long); keep = @;", "note"),
    "aliased": ('void other(char a) {} void @(char) __attribute__((alias("other")));', "void @(char); @(1);", None),
    "cast": ("void @(int a) {}", "void @(int); ((void (*)(long))@)(1);", "error"),
    "cast_outside": ("", "void @(int, ...); @(1); ((long (*)(double))@)(1);", None),
    "pointees": ("void @(int *a) {}", "void @(char *); @(0);", None),
}  # fmt: skip


@pytest.mark.parametrize(
    ("versions", "flags"),
    [
        ((22, 22), "-O0"),
        ((22, 22), "-O2 -g"),
        ((14, 14), "-O0"),
        ((14, 22), "-O1"),
        ((22, 22), "-O0 --target=aarch64-apple-macos12"),
    ],
)
def test_c_declarations(tmp_path, versions, flags):
    lib = "\n".join(pair[0].replace("@", name) for name, pair in C_PAIRS.items())
    uses = "\n".join(f"{{ {pair[1].replace('@', name)} }}" for name, pair in C_PAIRS.items())
    main = f"void *volatile keep; int main(void) {{ {uses} }}"
    expected = {name: pair[2] for name, pair in C_PAIRS.items() if pair[2]}
    if "apple" in flags:  # Its ABI passes a large struct as a bare pointer.
        lib = lib.replace(C_PAIRS["aliased"][0].replace("@", "aliased"), "")
        del expected["by_value"]
    if versions[0] != versions[1]:  # Releases differ in how they lower structs and pointers.
        del expected["members"]
    for (name, text), version in zip({"lib.c": lib, "main.c": main}.items(), versions, strict=True):
        build(tmp_path, {name: text}, *flags.split(), version=version)
    assert {each["subject"]: each["severity"] for each in findings(scan(tmp_path))} == expected


def test_each_call_of_a_symbol_speaks_for_itself():
    calls = (
        "void @g(i8 1)",
        "void @g(i8 signext 1)",
        "fastcc void @g(i8 signext 1)",
        "void @g(i8 1)",
        "void @g(i16 1)",
        "void @v()",
    )
    body = "\n".join(f"call {call}" for call in calls)
    text = f"declare void @g(i8)  @v = external global i8  define internal void @f() {{ {body}\nstore i8 1, ptr @v  ret void }}"
    rows = tables_of(assemble(text), only=["linking"])["link_signatures"]
    assert rows["signature"].to_list() == ["void (i8)", "void (i8 signext)", "cc8 void (i8 signext)", "void (i16)", "void ()", "1 bytes: i8"]  # fmt: skip


def test_rust_calling_c(tmp_path):
    structs = {
        "Pair": ("long a, b;", "i64, i64"),
        "Mixed": ("char *p; int n;", "*const u8, i32"),
        "Floats": ("float x, y;", "f32, f32"),
        "One": ("void *p;", "*const u8"),
        "Large": ("long a, b, c;", "i64, i64, i64"),
    }
    c = "long count; int table[4]; void wide(long n) {} void small(_Bool b, unsigned char c) {}"
    rust = """#![crate_type = "lib"] #![no_std]
        extern "C" { static count: i32; static table: [i32; 4]; fn wide(n: i32); fn small(b: bool, c: u8); }
        #[no_mangle] pub static mut shared: u64 = 0;
        #[no_mangle] pub unsafe fn entry() { wide(count + table[1]); small(true, 1) }"""
    c += "extern unsigned long shared; void touch(void) { shared++; }"
    for name, (members, fields) in structs.items():
        c += f"struct {name} {{ {members} }} pass{name}(struct {name} s) {{ return s; }}"
        rust += f"""#[repr(C)] pub struct {name}({fields});
            extern "C" {{ fn pass{name}(s: {name}) -> {name}; }}
            #[no_mangle] pub unsafe fn use{name}(s: {name}) -> {name} {{ pass{name}(s) }}"""
    build(tmp_path, {"lib.c": c}, "-O2")
    run_tool(
        "rustc", "-O", "-g", "--emit=llvm-bc", "-o", tmp_path / "user.o", "-", stdin=rust.encode()
    )
    found = findings(scan(tmp_path))
    assert [(each["subject"], each["severity"]) for each in found] == [
        ("count", "error"),
        ("wide", "error"),
    ]


def test_the_definition_leads_though_another_program_defines_the_other_type(tmp_path):
    sources = {
        "main.c": "int f(int); int main(void) { return f(1); }",
        "lib.c": "int f(char c) { return c; }",
        "other.c": "int f(int n) { return n; } int main(void) {}",
    }
    build(tmp_path, sources)
    (found,) = findings(scan(tmp_path))
    assert found["key"] == "main.o"
    assert "parameter 1 is `i32` against `i8 signext`" in found["message"]


def test_declarations_are_compared_where_no_module_has_the_definition(tmp_path):
    sources = {
        "a.c": "long size(long); int b(void), c(void); int main(void) { return size(b() + c()); }",
        "b.c": "long size(long); int b(void) { return size(1); }",
        "c.c": "long size(int); int c(void) { return size(1); }",
    }
    build(tmp_path, sources)
    assert [(each["subject"], each["key"]) for each in findings(scan(tmp_path))] == [
        ("size", "c.o")
    ]


CXX_PAIRS = {
    "Renamed": ("struct @ { int a; };", "struct @ { int b; };", "`b: int at byte 0` here and `a: int at byte 0`"),
    "Typed": ("struct @ { const char *a[2]; };", "struct @ { long a[2]; };", "`a: char const *[2] at byte 0`"),
    "Bits": ("struct @ { int a : 3; };", "struct @ { int a : 4; };", "`a: int: 4 at bit 0` here"),
    "Based": ("struct @ : Base {};", "struct @ { int n; };", "`base: Base at byte 0` there"),
    "Counted": ("enum @ { A = -1 };", "enum @ { A = 2 };", "`A = 2` here and `A = -1` there"),
    "Keyed": ("struct @ { virtual void f(); int a; }; void @::f() {}", "struct @ { virtual void g() {} long a; };", "`a: long at byte 8`"),
    "Spelled": ("typedef int I; class @ { public: I a; void f(); };", "struct @ { int a; static int b; };", None),
}  # fmt: skip


def test_cxx_definitions(tmp_path):
    def unit(side):
        types = [
            f"{pair[side].replace('@', name)} {name} {name}{side};"
            for name, pair in CXX_PAIRS.items()
        ]
        return "\n".join(
            [
                "struct Base { int n; };",
                *types,
                f"namespace {{ struct Own {{ int a[{side + 1}]; }} own; }}",
            ]
        )

    sources = {
        "a.cpp": unit(0) + "void *f() { return &own; }",
        "b.cpp": unit(1) + "void *f(); int main() { return f() == &own; }",
    }
    build(tmp_path, sources, "-g", "-fstandalone-debug")
    found = {each["subject"]: each["message"] for each in findings(scan(tmp_path))}
    assert "different virtual functions" in found.pop("vtable for Keyed")
    assert found.keys() == {name for name, pair in CXX_PAIRS.items() if pair[2]}
    for name, message in found.items():
        assert CXX_PAIRS[name][2] in message


SHARED_HEADER = """
    void step(); struct Guard { ~Guard(); };
    inline void quiet() {}
    inline int late();
    inline int careful(int n) { Guard guard; late(); return n > 3 ? n * 2 : (Guard(), late()); }
    template <class T> struct Box { T value; T get() { return value; } };
    struct Shape { virtual ~Shape() {} virtual int sides() { return 3; } };
    inline int late() { return 1; }
    inline const char *where() { return __FILE__; }
"""


def test_one_source_under_many_options_is_no_fault(tmp_path):
    builds = [
        ("-O0", 22),
        ("-O0 -g", 22),
        ("-O2 -g -std=c++20", 22),
        ("-O1", 22),
        ("-O0 -g", 19),
        ("-O2", 19),
        ("-O1 -g", 14),
    ]
    calls = ""
    for number, (flags, version) in enumerate(builds):
        kind = ("int", "double")[number % 2]
        first = "late();" * (number % 2)
        body = f"{first} Box<{kind}> box{{}}; delete new Shape; return careful(n) + box.get() + *where();"
        text = f'#include "{"./" * number}shared.h"\nint use{number}(int n) {{ {body} }}'
        build(
            tmp_path,
            {"shared.h": SHARED_HEADER, f"u{number}.cpp": text},
            "-fno-inline",
            *flags.split(),
            version=version,
        )
        calls += f"int use{number}(int); use{number}(1);"
    build(tmp_path, {"main.cpp": f"int main() {{ {calls} }}"})
    run = scan(tmp_path)
    assert run.table("link_inline_functions").collect().height > 5 * len(builds)
    assert findings(run) == []


def test_the_standard_library_under_two_standards_is_at_most_a_note(tmp_path):
    for name, other, standard in (("main", "f", "c++98"), ("f", "g", "c++17")):
        text = f"#include <string>\nstd::string {name}s; int {other}(); int {name}() {{ return {other}(); }}"
        build(tmp_path, {f"{name}.cpp": text}, "-g", "-fstandalone-debug", f"-std={standard}")
    assert {each["severity"] for each in findings(scan(tmp_path))} == {"note"}


def test_two_optimisers_may_order_the_constants_of_one_function_differently(tmp_path):
    text = """define linkonce_odr i32 @sign(i1 %c) {{
        br i1 %c, label %a, label %b  a: br label %end  b: br label %end
        end: %n = phi i32 {}  ret i32 %n }}
        !llvm.ident = !{{!0}}  !0 = !{{!"clang version {}"}}"""
    arms = ["[1, %a]", "[-1, %b]"]
    sources = {
        "a.ll": module("main", "f") + text.format(", ".join(arms), "14.0.6"),
        "b.ll": module("f") + text.format(", ".join(reversed(arms)), "22.1.8"),
    }
    build(tmp_path, sources)
    assert findings(scan(tmp_path)) == []


def test_vtables_of_one_size_with_the_functions_in_another_order(tmp_path):
    def unit(first, second, rest):
        methods = "".join(f"virtual int {name}() {{ return 0; }}" for name in (first, second))
        return f"struct Swapped {{ {methods} }}; struct Same : Base {{ void f() {{}} }}; {rest}"

    base = "struct Base { virtual ~Base(); virtual void f(); };"
    make = "void *{}(int n) {{ return n ? (void *)new Swapped : new Same; }}"
    main = make.format("own") + "void *other(int); int main(int n, char **) { other(n); }"
    build(tmp_path, {"a.cpp": base + unit("a", "b", make.format("other"))}, "-O0", version=14)
    build(tmp_path, {"b.cpp": base + unit("b", "a", main)}, "-O2", "-fno-rtti")
    (found,) = findings(scan(tmp_path))
    assert (found["subject"], found["severity"]) == ("vtable for Swapped", "warning")


def test_simple_template_names_in_some_modules_are_no_fault(tmp_path):
    types = "template <class T> struct Box { T *p; }; struct Use { Box<int> b; };"
    build(tmp_path, {"a.cpp": types + "int f(Use); int main() { return f(Use{}); }"}, "-g")
    text = types + "int f(Use u) { return *u.b.p; }"
    build(tmp_path, {"b.cpp": text}, "-g", "-gsimple-template-names")
    assert findings(scan(tmp_path)) == []


def test_unoptimised_bodies_that_differ(tmp_path):
    sources = {
        "a.cpp": "inline int f(int n) { return n + n; } int g() { return f(1); }",
        "b.cpp": "inline int f(int n) { return n * n; } int g(); int main() { return f(g()); }",
    }
    build(tmp_path, sources, "-O0")
    (found,) = findings(scan(tmp_path))
    assert "`f(int)` has two bodies before any optimisation" in found["message"]


def test_modules_that_never_meet_give_nothing_and_loose_ones_are_assumed(tmp_path):
    def unit(members, function):
        return f"struct Context {{ {members} }}; int {function}() {{ Context c{{}}; return c.a; }}"

    build(
        tmp_path / "apart",
        {"a.cpp": unit("int a;", "main"), "b.cpp": unit("long a;", "main")},
        "-g",
    )
    assert findings(scan(tmp_path / "apart")) == []
    build(tmp_path / "loose", {"a.cpp": unit("int a;", "f"), "b.cpp": unit("long a;", "g")}, "-g")
    (found,) = findings(scan(tmp_path / "loose"))
    assert found["severity"] == "warning"
    assert found["message"].endswith(ASSUMED)


def flagged(text, name, behavior, value):
    return f'{text}!llvm.module.flags = !{{!0}}\n!0 = !{{i32 {behavior}, !"{name}", i32 {value}}}'


def test_flag_conflicts_are_those_of_llvm_link(tmp_path):
    pairs = list(
        itertools.combinations([(1, 1), (1, 2), (2, 1), (4, 1), (4, 2), (7, 1), (8, 2)], 2)
    )
    refused = set()
    for number, (name, (one, other)) in enumerate(
        [*(("x", pair) for pair in pairs), ("PIC Level", ((1, 1), (7, 2)))]
    ):
        texts = {
            f"{number}/a.ll": flagged(module("main", f"f{number}"), name, *one),
            f"{number}/b.ll": flagged(module(f"f{number}"), name, *other),
        }
        try:
            run_tool("llvm-link-22", *build(tmp_path, texts), "-o", "-")
        except AssertionError:
            refused.add(str(number))
    assert refused == {each["key"].split("/")[0] for each in findings(scan(tmp_path))}
    assert len(refused) > 5


@pytest.mark.parametrize(
    "flags",
    [
        "-flto=full",
        "-flto=thin -fsplit-lto-unit",
        "-flto=full -fshort-wchar",
        "-flto=thin -fshort-wchar",
    ],
)
def test_a_link_with_thin_lto_has_an_error_only_if_lld_refuses_it(tmp_path, flags):
    objects = build(tmp_path, {"lib.c": "int f(void) { return 0; }"}, "-O2", *flags.split())
    objects += build(
        tmp_path, {"main.c": "int f(void); int main(void) { return f(); }"}, "-O2", "-flto=thin"
    )
    has_error = any(each["severity"] == "error" for each in findings(scan(tmp_path)))
    assert has_error == (link(objects, "-O2").returncode != 0)


def test_of_two_places_that_show_one_fault_the_first_is_named(tmp_path):
    names = [f"f{number}" for number in range(8)]

    def caller(name, node, location):
        calls = "".join(f"call void @{each}(i32 0){location}\n" for each in names)
        return f"define void @{name}() !dbg !{node} {{\n{calls}ret void }}\n"

    for order, lines in enumerate(itertools.permutations((10, 20))):
        subprograms = "".join(
            f'!{node} = distinct !DISubprogram(name: "c", file: !1, line: {line}, type: !6, spFlags: DISPFlagDefinition, unit: !0)\n'
            for node, line in zip((3, 4), lines, strict=True)
        )
        main = f"""
            {"".join(f"declare void @{each}(i32) " for each in names)}
            {caller("main", 3, ", !dbg !5")} {caller("other", 4, "")} {subprograms}
            !llvm.dbg.cu = !{{!0}}
            !llvm.module.flags = !{{!2}}
            !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
            !1 = !DIFile(filename: "main.toy", directory: ".")
            !2 = !{{i32 2, !"Debug Info Version", i32 3}}
            !5 = !DILocation(line: {lines[0]}, scope: !3)
            !6 = !DISubroutineType(types: !{{}})
        """
        library = "".join(f"define void @{each}(i64 %a, i64 %b) {{ ret void }}\n" for each in names)
        build(tmp_path / str(order), {"main.ll": main, "lib.ll": library})
        assert [row["line"] for row in findings(scan(tmp_path / str(order)))] == [10] * len(names)
