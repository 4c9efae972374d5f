import pytest

from bcsurvey.text.names import demangled, short_name, short_path


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("_ZN2ns3fooEi", "ns::foo(int)"),
        ("__ZN2ns3fooEi", "ns::foo(int)"),
        ("p1 _ZTSN2ns3FooE.", "p1 ns::Foo."),
        ("_ZTSNSt7__cxx114listIiEE", "std::list<int>"),
        ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
        (
            "_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE",
            "core::ptr::drop_in_place<alloc::string::String>",
        ),
        ("_ZN29_$LT$T$u20$as$u20$a..Into$GT$4into17h0123456789abcdefE", "<T as a::Into>::into"),
        ("?x@@3HA", "int x"),
        ("_Zero and _Result", "_Zero and _Result"),
        ("_Z1fé", "_Z1fé"),
    ],
)
def test_demangling(text, plain):
    assert demangled(text) == plain


def doubling(levels):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:levels])


def test_a_symbol_that_would_fill_memory_stays_mangled():
    assert demangled(doubling(9)).startswith("f(A<int, int>, A<A<int, int>, A<int, int>>, ")
    assert demangled(doubling(36)) == doubling(36)


@pytest.mark.parametrize(
    ("width", "short"),
    [
        (70, "outer::map<int, vector<int, allocator<int>>>::operator<<(int)"),
        (50, "outer::map<int, vector<...>>::operator<<(int)"),
        (40, "outer::map<...>::operator<<(int)"),
        (30, "...::map<...>::operator<<(int)"),
    ],
)
def test_shortening(width, short):
    name = "outer::map<int, vector<int, allocator<int>>>::operator<<(int)"
    assert short_name(name, width) == short


def test_shortening_keeps_a_remark_in_parentheses():
    name = short_name("(unnamed) { " + "0: int, " * 20 + "} (Simple C++ TBAA)")
    assert name.startswith("(unnamed) { 0: int")
    assert name.endswith("(Simple C++ TBAA)")


def test_a_path_keeps_its_end():
    header = "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/map:7"
    assert short_path(header) == "/usr/include/c++/12/map:7"
    assert short_path("one/two/three/four.bc", 17) == ".../three/four.bc"
