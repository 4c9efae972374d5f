"""The structural hashes of graphs, debug types and IR types."""

import random

import pytest

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.strings import string_text
from bcsurvey.bitcode.texts import Texts
from bcsurvey.kernels import I32, Vector, entry
from bcsurvey.models.hashes.debug_types import DebugHashes, hash_debug_types, type_hash
from bcsurvey.models.hashes.ir_types import hash_ir_types, hash_of_type
from bcsurvey.models.hashes.names import write_qualified_name
from bcsurvey.models.hashes.shapes import Shapes, add_edge, add_vertex, hash_shapes
from support.surveys import batch_of
from support.tools import assemble, compile_source


def hashes_of(source, *flags, language="c++", version=22):
    batch = batch_of(compile_source(source, "-g", *flags, language=language, version=version))
    hashes = DebugHashes(batch=batch)
    hash_debug_types(hashes)
    found = {}
    for node in hashes.definitions.array.tolist():
        texts = Texts()
        write_qualified_name(texts, batch, node)
        found[texts.characters.array.tobytes().decode()] = type_hash(hashes, node)
    return found


@entry
def hash_pairs(shapes: Shapes, rows: Vector[I32]) -> None:
    for row in range(0, len(rows), 3):
        add_vertex(shapes, rows[row])
        add_edge(shapes, rows[row + 1])
        add_edge(shapes, rows[row + 2])
    hash_shapes(shapes)


def graph_hashes(rows):
    shapes = Shapes()
    hash_pairs(shapes, Vector.of(I32, [number for row in rows for number in row]))
    return shapes.hashes.array.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_a_hash_ignores_numbering_and_follows_all_that_is_reached(seed):
    chance, size = random.Random(seed), 2 + 3 * seed
    rows = [[chance.randrange(2), *chance.choices(range(size), k=2)] for _ in range(size)]
    hashes = graph_hashes(rows)

    order = chance.sample(range(size), size)
    moved = [[rows[old][0], *map(order.index, rows[old][1:])] for old in order]
    assert graph_hashes(moved) == [hashes[old] for old in order]

    reaching = {chance.randrange(size)}
    rows[min(reaching)][0] = 2
    for _ in rows:
        reaching |= {vertex for vertex, row in enumerate(rows) if reaching & set(row[1:])}
    assert {at for at, new in enumerate(graph_hashes(rows)) if new != hashes[at]} == reaching


SHARED = """
struct Other;
struct Part { Part(); int p; };
struct Keyed { virtual void key(); };
namespace n { template <class T> struct Box { T held; struct In { int i; }; }; }
struct S {
  Other *other; Part part; Keyed *keyed; S *next; static int count;
  template <class T> T get() { return T(); }
  virtual int method(Other &) { return 0; }
};
S s;
"""


def test_a_class_has_one_hash_whatever_else_its_unit_describes():
    more = """
    struct Other { S *back; } other;
    Part::Part() {}
    void Keyed::key() {}
    int use() { S copy = s; return copy.get<int>() + n::Box<int>::In().i; }
    n::Box<int>::In in;
    """
    least, most = hashes_of(SHARED), hashes_of("\n\n" + SHARED + more, "-O2", "-fstandalone-debug")
    assert "Part" not in least
    assert {"Other", "Part", "Keyed", "n::Box<int>::In"} <= most.keys()
    assert least["S"] == most["S"] == hashes_of(SHARED, version=14)["S"]


def test_the_path_of_a_lambda_does_not_count():
    source = '#line 1 "{}"\ninline auto f = [] {{}}; template <class T> struct B {{ T t; }};'
    source += "B<decltype(f)> b{{f}};"
    first, second = (hashes_of(source.format(path)) for path in ("a.h", "../x/a.h"))
    assert first.keys() != second.keys()
    assert set(first.values()) == set(second.values())


def test_each_difference_in_a_definition_counts():
    bodies = [
        "struct S { int a; int b; }",
        "struct S { int b; int a; }",
        "struct S { int a; unsigned b; }",
        "struct S { int a; volatile int b; }",
        "struct S { int a; int b : 3; }",
        "struct S { int a; int b : 4; }",
        "union S { int a; int b; }",
        "struct S { int a[2][3]; }",
        "struct S { int a[3][2]; }",
        "struct A; struct S { A *a; }",
        "namespace n { struct A; } struct S { n::A *a; }",
        "struct S { int (*a)(int); }",
        "struct S { int (*a)(long); }",
        "struct A { int a; }; struct S : A {}",
        "struct B { int a; }; struct S : B {}",
        "struct S { virtual void f() {} virtual void g() {} }",
        "struct S { virtual void g() {} virtual void f() {} }",
        "enum S { A, B }",
        "enum S { A, B = 2 }",
        "enum S : __int128 { A = __int128(1) << 70 }",
        "enum S : __int128 { A = __int128(1) << 71 }",
    ]
    assert len({hashes_of(f"{body} s;")["S"] for body in bodies}) == len(bodies)


def test_instances_stay_apart_when_their_names_lack_the_arguments():
    templates = """
    struct A; struct B; template <class> struct Tag {}; template <class> struct Gat {};
    template <int> struct Number { struct In {}; }; template <class...> struct Pack {};
    template <template <class> class> struct Of {};
    """
    members = ["Tag<A>", "Tag<B>", "Tag<A *>", "Tag<A> *", "Tag<B> *", "Pack<A, B>", "Pack<B, A>"]
    members += ["Number<1>", "Number<2>", "Number<1>::In", "Number<2>::In", "Of<Tag>", "Of<Gat>"]

    def hash_with(member, more=""):
        source = f"{templates} struct S {{ {member} m; }} s; {more}"
        return hashes_of(source, "-gsimple-template-names")["S"]

    assert len(set(map(hash_with, members))) == len(members)
    assert hash_with("Tag<A> *") == hash_with("Tag<A> *", "struct A {} a; Tag<A> defined;")


def test_c_types():
    def outer(source):
        return hashes_of(source + " struct S { struct I in; struct P *p; } s;", language="c")["S"]

    plain = outer("struct I { int i; };")
    assert plain == outer("typedef int T; struct I { T i; }; struct P { struct S *s; };")
    assert plain != outer("struct I { float i; };")


@entry
def hash_types(shapes: Shapes, batch: Batch) -> None:
    hash_ir_types(shapes, batch)


def ir_hashes(text, version):
    batch, shapes = batch_of(assemble(text, version=version)), Shapes()
    hash_types(shapes, batch)
    globals_ = batch.globals.array
    return {
        string_text(batch, name): hash_of_type(shapes, type_id)
        for name, type_id in zip(globals_["name"], globals_["value_type"], strict=True)
    }


def test_ir_types_count_by_layout_and_pointees_by_name():
    types = """
    %s = type { i32, %s* }
    %s.1 = type { i32, %s.2.10* }
    %s.2.10 = type opaque
    %t = type { i32, %t* }
    %packed = type <{ i32, %s* }>
    %wide = type { i64, %s* }
    """
    names = ("s", "s.1", "t", "packed", "wide")
    found = ir_hashes(types + "".join(f"@{name} = external global %{name}\n" for name in names), 14)
    assert found["s"] == found["s.1"]
    assert len(set(found.values())) == len(names) - 1
