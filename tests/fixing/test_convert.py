"""Converted modules, judged by LLVM's own tools."""

import io
import random
import re
import tarfile

import pytest

from bcsurvey import SurveyError
from bcsurvey.fixing.convert import convert_tbaa
from support.rewriting import listing
from support.surveys import bcsurvey, tables_of
from support.tbaa import (
    CASES,
    FRONT_END_ONLY,
    SIZE_AWARE,
    Text,
    linked_output,
    opt_answers,
    paired_types,
    probe,
)
from support.tbaa_trees import Hierarchy, with_scalar_tags
from support.tools import assemble, compile_source, run_tool

SIMPLE = "struct s { int n; }; void f(struct s *p) { p->n = 1; }"


def case(name, *flags, version=22):
    language = "c++" if name.endswith(".cpp") else "c"
    return compile_source((CASES / name).read_text(), *flags, version=version, language=language)


@pytest.fixture
def attempt(tmp_path_factory):
    def attempt(*modules, to="size-aware"):
        folder = tmp_path_factory.mktemp("convert")
        for index, data in enumerate(modules):
            (folder / f"{index:03}.bc").write_bytes(data)
        return convert_tbaa(folder, tmp_path_factory.mktemp("out"), to=to, workers=1)

    return attempt


@pytest.fixture
def convert(attempt):
    def convert(*modules, to="size-aware"):
        results = attempt(*modules, to=to)
        assert [result.message for result in results] == [None] * len(modules)
        return [result.output.read_bytes() for result in results]

    return convert


def generated(form, count=10):
    return [Hierarchy(random.Random(seed), form).bitcode() for seed in range(count)]


def formats(modules):
    return set(tables_of(*modules, only=["tbaa"])["tbaa"]["format"])


def imports_into_mlir(bitcode):
    return b"tbaa_tag" in run_tool("mlir-translate-22", "--import-llvm", stdin=bitcode)


@pytest.mark.parametrize(
    ("form", "to"),
    [("struct-path", "size-aware"), ("scalar", "size-aware"), ("scalar", "struct-path")],
)
def test_going_forward_changes_no_answer(convert, form, to):
    inputs = generated(form)
    outputs = convert(*inputs, to=to)
    assert formats(outputs) == {to}
    for before, after in zip(inputs, outputs, strict=True):
        old, new = opt_answers(before), opt_answers(after)
        assert not all(old.values())
        assert new == old


def test_going_back_loses_no_may_alias_and_imports(convert):
    inputs = generated("size-aware")
    outputs = convert(*inputs, to="struct-path")
    assert formats(outputs) == {"struct-path"}
    for before, after in zip(inputs, outputs, strict=True):
        old, new = opt_answers(before), opt_answers(after)
        assert not all(new.values())
        assert all(new[pair] for pair in old if old[pair])
    assert all(map(imports_into_mlir, outputs[:3]))


@pytest.mark.parametrize("name", ["tbaa_shapes.cpp", "tbaa_aggregate_copy.c", "tbaa_base_copy.cpp"])
def test_clangs_modules_in_both_directions(convert, name):
    old, new = (case(name, *FRONT_END_ONLY, "-g", *flags) for flags in ((), SIZE_AWARE))
    (forward,), (back,) = convert(old), convert(new, to="struct-path")
    pairs = paired_types(Text(forward), Text(new))
    assert [ours for ours, _ in pairs] == [clangs for _, clangs in pairs] != []
    assert imports_into_mlir(back)
    for before, after in ((Text(old), Text(forward)), (Text(new), Text(back))):
        answers, changed = before.answers(before.tags), after.answers(after.tags)
        assert all(changed[pair] for pair in answers if answers[pair])
        assert 'TBAA"' not in after.text  # No node of the old tree is left.
        for kept in ("!tbaa ", "!tbaa.struct ", "!DILocation", "#dbg_declare", "errno.tbaa"):
            assert after.text.count(kept) == before.text.count(kept)


@pytest.mark.parametrize("target", ["arm64-apple-macosx14", "i686-w64-mingw32", "wasm32", "avr"])
def test_other_targets(convert, target):
    old, new = (
        compile_source(SIMPLE, "-O2", f"--target={target}", *flags) for flags in ((), SIZE_AWARE)
    )
    pairs = paired_types(Text(*convert(old)), Text(new))
    assert [ours for ours, _ in pairs] == [clangs for _, clangs in pairs] != []


def test_immutable_flags_and_odd_names_survive(convert):
    text = (CASES / "tbaa_legacy_scalar.ll").read_text().replace("frozen ", r"\22\5C\FF\0A")
    text = text.replace("  ret", r'  call void asm "x, !tbaa\20!1", ""()' + "\n  ret")
    after = Text(convert(with_scalar_tags(text))[0])
    assert 'asm "x, !tbaa !1"' in after.text
    assert [after.nodes[tag][3:] for tag in after.access_tags] == [["i64 4"], ["i64 4", "i64 1"]]
    assert r'!"\22\\\FF\0Acounter"' in after.text


@pytest.mark.parametrize("to", ["struct-path", "size-aware"])
def test_scalar_tags_in_text(to, tmp_path):
    (result,) = convert_tbaa(CASES / "tbaa_legacy_scalar.ll", tmp_path, to=to)
    assert (result.status, formats([result.output.read_bytes()])) == ("converted", {to})


def test_an_anonymous_root_gets_a_name_for_mlir(convert):
    nodes = "!0 = !{!1, !1, i64 0, i64 1}\n!1 = !{!2, i64 1, !2}\n!2 = distinct !{!2}"
    assert imports_into_mlir(*convert(assemble(probe(["!0"], nodes)), to="struct-path"))


def test_a_type_is_decided_once_for_all_inputs(convert):
    source = "struct s { int n; char text[60]; }; void NAME(struct s *p) { p->n = 1; }"
    vague = compile_source(source.replace("NAME", "f"), "-O2")
    exact = compile_source(source.replace("NAME", "g"), "-O2", "-g")
    together = [Text(module) for module in convert(vague, exact)]
    assert [text.nodes[text.nodes[text.tags[0]][0]][1] for text in together] == ["i64 64"] * 2
    alone = Text(convert(vague)[0])
    roots = [
        {node[0] for node in text.nodes.values() if node and "TBAA" in node[0]}
        for text in (*together, alone)
    ]
    assert roots[0] == roots[1] != roots[2]


@pytest.mark.parametrize("name", ["mixed", "versions"])
def test_converted_and_unconverted_modules_link_correctly(convert, name):
    main, lib = (case(f"{name}_{part}.c", "-O2") for part in ("main", "lib"))
    new_main, new_lib = (case(f"{name}_{part}.c", "-O2", *SIZE_AWARE) for part in ("main", "lib"))
    forward, back = convert(main, lib), convert(new_main, new_lib, to="struct-path")
    for pair in (
        forward,
        back,
        (forward[0], lib),
        (forward[0], new_lib),
        (main, back[1]),
        (forward[0], *convert(lib)),
        convert(main, new_lib),
    ):
        assert linked_output(*pair) == "7"


def test_inputs_that_conflict_get_separate_roots(convert):
    modules = case("versions_main.c", "-O2"), case("versions_lib.c", "-O2", version=19)
    assert linked_output(*modules) == "1"
    assert linked_output(*convert(*modules)) == "7"


def test_what_would_come_to_harm_is_a_failure(attempt):
    good = compile_source(SIMPLE, "-O2")
    cycle = '!0 = !{!1, !1, i64 0}\n!1 = !{!"a", !2}\n!2 = !{!"r"}\n'
    cycle += '!3 = !{!4, !1, i64 0}\n!4 = !{!"s", !1, i64 0, !4, i64 4}'
    sanitized = compile_source(SIMPLE + "int g;", "-O1", "-fsanitize=type", *FRONT_END_ONLY)
    refused = {
        "Offset not zero": assemble((CASES / "tbaa_one_bad_tag.ll").read_text(), "-disable-verify"),
        "form a cycle": assemble(probe(["!3"], cycle)),
        "TypeSanitizer": sanitized,
        "truncated": good[:600],
    }
    *failures, last = attempt(*refused.values(), good)
    for cause, failure in zip(refused, failures, strict=True):
        assert (failure.status, failure.output) == ("failed", None)
        assert cause in failure.message
    assert list(last.output.parent.iterdir()) == [last.output]


def test_it_raises_if_no_module_could_be_converted(attempt):
    with pytest.raises(SurveyError, match=r"could be converted\.\n.*000\.bc: .*truncated"):
        attempt(compile_source(SIMPLE, "-O2")[:600])


@pytest.mark.parametrize("version", [14, 19, 22])
def test_the_producer_and_the_summary_survive(convert, version):
    module = compile_source(SIMPLE, "-O2", "-g", "-flto=thin", version=version)
    before, after = (listing(each, version) for each in (module, *convert(module)))
    assert re.search(r'!\{!\d+, i64 4, !"s", !\d+, i64 0, i64 4\}', after)
    kept = [re.sub(r"(?m)^!\d+ = !\{.*\n|!\d+", "", text) for text in (before, after)]
    assert "gv: (name:" in kept[0]
    assert kept[1] == kept[0]


def test_a_long_chain_of_types(convert):
    chain = (f'!{n} = !{{!"t{n}", !{n - 1}, i64 0}}' for n in range(2, 3000))
    nodes = "\n".join(("!0 = !{!2999, !2999, i64 0}", '!1 = !{!"r"}', *chain))
    forward = convert(assemble(probe(["!0"], nodes)))
    assert formats(forward) == {"size-aware"}
    assert formats(convert(*forward, to="struct-path")) == {"struct-path"}


def test_a_module_with_nothing_to_convert_is_copied(attempt):
    modules = compile_source(SIMPLE, "-flto=thin"), compile_source(SIMPLE, "-O2", *SIZE_AWARE)
    results = attempt(*modules)
    assert [(each.status, each.output.read_bytes()) for each in results] == [
        ("copied", module) for module in modules
    ]


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    for name in ("a.bc", "deep/a.bc"):
        (tmp_path / "in" / name).write_bytes(compile_source(SIMPLE, "-O2"))
    return tmp_path / "in"


def files(folder):
    found = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def test_the_command_names_its_outputs(tree, tmp_path):
    archive, output = tmp_path / "lib.tar", tmp_path / "out"
    with tarfile.open(archive, "w") as tar:
        member = tarfile.TarInfo("../../up.o")
        member.size = (tree / "a.bc").stat().st_size
        tar.addfile(member, io.BytesIO((tree / "a.bc").read_bytes()))
    (tree / "cut.bc").write_bytes((tree / "a.bc").read_bytes()[:600])
    (tree / "notes.txt").write_text("no bitcode")
    inputs = tree, CASES / "tbaa_struct_overlap.ll", archive
    done = bcsurvey("convert-tbaa", *inputs, "--to", "size-aware", "-o", output, status=1)
    assert set(files(output)) == {
        *("a.bc", "deep/a.bc", "tbaa_struct_overlap.bc", "lib.tar/__/__/up.bc")
    }
    assert "cut.bc: not converted" in done.stderr
    assert "1 left out: unrelated file" in done.stderr
    assert done.stdout.startswith(
        "4 converted to size-aware, 0 copied with nothing to convert, 1 f"
    )


def test_collisions_and_inputs_stop_it_before_any_writing(tree, tmp_path):
    before = files(tmp_path)
    with pytest.raises(SurveyError, match="both be written"):
        convert_tbaa([tree / "a.bc", tree / "deep/a.bc"], tmp_path / "out", to="size-aware")
    (tmp_path / "link").symlink_to(tree)
    for output in (tree, tree / "deep", tmp_path / "link"):
        with pytest.raises(SurveyError, match="is an input"):
            convert_tbaa(tree, output, to="size-aware")
    assert files(tmp_path) == before


def test_no_file_is_overwritten(tree, tmp_path):
    output = tmp_path / "out"
    first = convert_tbaa(tree, output, to="size-aware")
    (output / "a.bc").unlink()
    assert convert_tbaa(tree, output, to="size-aware") == first  # The same bytes are no obstacle.
    (output / "a.bc").unlink()
    (output / "deep/a.bc").write_bytes(b"precious")
    with pytest.raises(SurveyError, match="Nothing is overwritten"):
        convert_tbaa(tree, output, to="size-aware")
    # Nor may an old file pass for the result of a module that failed.
    (tree / "deep/a.bc").write_bytes(
        assemble((CASES / "tbaa_one_bad_tag.ll").read_text(), "-disable-verify")
    )
    with pytest.raises(SurveyError, match="Nothing is overwritten"):
        convert_tbaa(tree, output, to="size-aware")
    assert files(output) == {"deep/a.bc": b"precious"}


def test_a_tag_on_a_global_variable_is_left_alone(convert):
    nodes = '!0 = !{!1, !1, i64 0}\n!1 = !{!"a", !2, i64 0}\n!2 = !{!"r"}'
    module = assemble("@g = global i8 0, !tbaa !0\n" + probe(["!0"], nodes))
    assert formats(convert(module)) == {"size-aware"}


def test_the_output_does_not_depend_on_workers_or_order(tree, tmp_path):
    (tree / "b.bc").write_bytes(case("tbaa_shapes.cpp", "-O1"))
    inputs = [tree / "a.bc", tree / "b.bc"]
    convert_tbaa(inputs, tmp_path / "one", to="size-aware", workers=1)
    convert_tbaa(inputs[::-1], tmp_path / "two", to="size-aware", workers=2)
    assert files(tmp_path / "one") == files(tmp_path / "two")


def test_a_field_at_the_largest_offset_converts(convert):
    text = """
        define void @f(ptr %p) { store i32 1, ptr %p, !tbaa !3  ret void }
        !0 = !{!"root"}
        !1 = !{!"int", !0, i64 0}
        !2 = !{!"wide", !1, i64 0, !1, i64 9223372036854775807}
        !3 = !{!2, !1, i64 0}
    """
    (output,) = convert(assemble(text))
    assert b"!tbaa" in run_tool("opt-22", "-passes=verify", "-S", stdin=output)
