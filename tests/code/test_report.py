"""`bcsurvey report RUN code`."""

import pytest

import bcsurvey
from bcsurvey.text.families import families
from support.tools import compile_source

SOURCE = """
template <class T> T twice(T t) { return t + t; }
int odd(int);
int even(int n) { return !n || odd(n - 1); }
int odd(int n) { return n && even(n - 1); }
long use%d() { return twice(1) + twice(2L) + twice(3.0); }
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    for name, number, flags in (("a", 1, ["-g"]), ("b", 2, ["-g"]), ("vendored", 1, [])):
        (folder / f"{name}.bc").write_bytes(compile_source(SOURCE % number, *flags, language="c++"))
    return bcsurvey.scan(folder, folder / "run", only="code", workers=1)


def test_tables(run):
    tables = bcsurvey.report(run, "code", top=None).tables
    total = tables["code"].total
    assert (total["functions"], total["recursive"], total["repeated"]) == (18, 6, 12)
    for name in ("opcodes", "function_families"):
        assert tables[name].total["instructions"] == total["instructions"]
    copies = dict(tables["function_families"].rows.select("family", "copies").rows())
    assert copies == {"twice<...>": 9, "even": 3, "odd": 3, "use1": 2, "use2": 1}
    assert tables["repeated_functions"].rows["copies"].to_list() == [3] * 6
    assert tables["same_code"].rows["modules"].to_list() == [2]


@pytest.mark.parametrize("by", ["language", "package", "module"])
def test_groups_add_up(run, by):
    report = bcsurvey.report(run, "code", by=by)
    assert report.tables["code"].total["functions"] == 18
    assert "twice<...>" in str(report)


@pytest.mark.parametrize(
    ("name", "count"), [("_Z5twiceIiET_S0_", 1), ("even", 1), ("twice<int>", 3)]
)
def test_explain(run, name, count):
    assert bcsurvey.explain(run, name).tables["functions"].rows["name"].n_unique() == count


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("_ZNSt6vectorIiSaIiEE9push_backEOi", "std::vector<...>::push_back"),
        ("_ZNKSt6vectorIlSaIlEE4sizeEv", "std::vector<...>::size"),
        ("_ZSt4moveIRiEONSt16remove_referenceIT_E4typeEOS2_", "std::move<...>"),
        ("_ZN12_GLOBAL__N_11fIiEEPKcT_", "(anonymous namespace)::f<...>"),
        ("_ZNK1AIiEclEi", "A<...>::operator()"),
        ("_ZlsIiERSoS0_1AIT_E", "operator<<<...>"),
        ("_ZNK1AIiEcvbEv", "A<...>::operator bool"),
        ("_ZNK1AIiEptEv", "A<...>::operator->"),
        (
            "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
            "core::ptr::drop_in_place<...>",
        ),
        ("_RINvNtC4core3mem4swaphE", "core::mem::swap::<...>"),
        ("<Vec<u8> as From<fn(u8) -> u8>>::from", "<Vec<...> as From<...>>::from"),
        ("n::(anonymous namespace)::A<B<int>, (C)1>::In", "n::(anonymous namespace)::A<...>::In"),
        ("main", "main"),
    ],
)
def test_families(name, expected):
    assert families([name]) == [expected]
