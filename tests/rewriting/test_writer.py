"""Written modules, judged by the `llvm-dis` of the release that made them."""

import functools
import os
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import bcsurvey.bundled
from bcsurvey.bitcode.access import reference, scalar
from bcsurvey.bitcode.kinds import AttachmentKind, Field, Kind, NamedKind
from bcsurvey.bitcode.strings import string_bytes
from bcsurvey.kernels import NONE
from bcsurvey.rewriting import edits
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.limits import Limits
from support.mutation import Seed
from support.rewriting import add_tuple, listing, load, padded
from support.tools import assemble, compile_source, run_tool

SOURCE = (Path(__file__).parents[1] / "cases/rewriting/varied.cpp").read_text()
FLAGS = {
    "thin": ("-O2", "-g", "-flto=thin"),
    "named": ("-O1", "-g", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"),
}
BUILDS = [(version, how) for version in (14, 19, 22) for how in FLAGS]


@functools.cache
def built(version, how):
    return compile_source(SOURCE, *FLAGS[how], language="c++", version=version)


def corpus():
    folder = os.environ.get("BCSURVEY_TEST_CORPUS", Path(bcsurvey.bundled.__file__).parent)
    return [item for item in read_inputs(folder, Limits()) if isinstance(item, ModuleBytes)]


def test_a_corpus_comes_out_byte_for_byte():
    written = 0
    for module in corpus():
        if (loaded := load(module.data)).modules:
            assert loaded.write(0) == module.data, module.source
            written += 1
    assert written


@pytest.mark.parametrize(("version", "how"), BUILDS)
def test_records_that_are_encoded_again_keep_their_bytes(version, how):
    loaded = load(built(22, "thin"), built(version, how))
    for flags in ("changed_attachments", "changed_named"):
        getattr(loaded.edits, flags).array[:] = True
    loaded.edits.changed_metadata.array[:] = loaded.batch.metadata.array["kind"] != Kind.VALUE
    assert loaded.write(1) == built(version, how)


@pytest.mark.parametrize(("version", "how"), BUILDS)
def test_moving_every_id_changes_nothing(version, how):
    before = listing(built(version, how), version)
    for seed in range(3):
        assert listing(padded(built(version, how), seed), version) == before


def test_use_lists_keep_their_order():
    def ordered(bitcode):
        return run_tool("opt-22", "-S", "-preserve-ll-uselistorder", stdin=bitcode)

    module = run_tool("opt-22", "-O2", "-preserve-bc-uselistorder", stdin=built(22, "named"))
    assert b"  uselistorder " in ordered(module)
    assert ordered(padded(module)) == ordered(module)


def unnumbered(text):
    return Counter(re.sub(r"!\d+", "!", text).splitlines())


@pytest.mark.parametrize(("version", "how"), BUILDS)
@pytest.mark.parametrize("seed", range(2))
def test_random_edits_differ_only_where_intended(version, how, seed):
    loaded, chance = load(built(version, how)), random.Random(f"{version} {how} {seed}")
    batch, before = loaded.batch, listing(built(version, how), version)
    kinds, attachments = batch.metadata.array["kind"].copy(), batch.attachments.array.copy()

    variables = np.flatnonzero(kinds == Kind.LOCAL_VARIABLE).tolist()
    moved = chance.sample([each for each in variables if scalar(batch, each, Field.LINE) > 9], 3)
    for node in moved:
        edits.set_number(
            loaded.edits, node, Field.LINE, scalar(batch, node, Field.LINE) + 3_000_000_000
        )
    strings = np.flatnonzero(kinds == Kind.STRING).tolist()
    (string,) = (
        each for each in strings if string_bytes(batch, batch.metadata[each].first) == b"scratch"
    )
    name = "edge" * chance.randrange(1, 40)
    renamed = edits.add_string(loaded.edits, edits.add_text(batch, name.encode()))
    for node in variables:
        if reference(batch, node, Field.NAME) == string:
            edits.set_reference(loaded.edits, node, Field.NAME, renamed)
    tagged = np.flatnonzero(attachments["kind"] == AttachmentKind.TBAA).tolist()
    dropped = chance.sample(tagged, 4)
    for row in dropped:
        edits.set_attachment(loaded.edits, row, NONE)
    (ident,) = np.flatnonzero(batch.named.array["kind"] == NamedKind.LLVM_IDENT).tolist()
    edits.set_named(loaded.edits, ident, add_tuple(loaded, b"someone"))
    add_tuple(loaded, *range(chance.randrange(50)))
    records = chance.sample(range(len(batch.records)), 6)
    loaded.edits.dropped_records.array[records] = True

    written = loaded.write(0)
    run_tool(f"opt-{version}", "-passes=verify", "-disable-output", stdin=written)
    after = listing(written, version)
    assert 0 < after.count("line: 30000000") <= len(moved)
    assert f'name: "{name}"' in after
    assert '!{!"someone"}' in after
    assert after.count(", !tbaa !") == before.count(", !tbaa !") - len(dropped)
    record = r"^ +(tail )?(#dbg_|call void @llvm.dbg).*\n"
    assert len(re.findall(record, before, re.M)) - len(re.findall(record, after, re.M)) == 6
    assert code_of(re.sub(record, "", after, flags=re.M)) == code_of(
        re.sub(record, "", before, flags=re.M)
    )
    restored = after.replace("line: 30000000", "line: ")
    gained = unnumbered(restored.replace(name, "scratch")) - unnumbered(before)
    assert [line for line in gained if line.startswith("! ")] == ['! = !{!"someone"}']


def code_of(text):
    """The instructions, with their locations spelled out and without their tags."""
    places = dict(re.findall(r"^(!\d+) = .*DILocation\((line: \d+(?:, column: \d+)?)", text, re.M))
    lines = "\n".join(re.findall(r"^  .*", re.sub(r", !tbaa !\d+", "", text), re.M))
    return re.sub(r"![0-9]+|#[0-9]+", lambda found: places.get(found[0], ""), lines)


@pytest.mark.parametrize(
    "text",
    [
        "define void @f(ptr %p) {\n  store i8 1, ptr %p, !note !{}\n  ret void\n}",
        "@g = global i8 1, !note !{}",
    ],
)
def test_missing_blocks_and_types_are_made(text):
    loaded = load(assemble(text))
    edits.set_attachment(loaded.edits, 0, add_tuple(loaded, -(2**63), b"new", -1, 2**40))
    expected = text.replace("!{}", f'!{{i64 {-(2**63)}, !"new", i64 -1, i64 {2**40}}}')
    assert listing(loaded.write(0)) == listing(assemble(expected))


def test_a_flag_and_a_local_copy():
    text = (
        "define void @f() {\n  ret void, !note !0\n}\ndefine void @g() {\n  ret void, !note !1\n}\n"
    )
    loaded = load(assemble(text + '!0 = !{!"f"}\n!1 = !{!"g"}'))
    first, second = loaded.batch.attachments.array["node"].tolist()
    edits.set_distinct(loaded.edits, first, True)
    copy = edits.add_copy(loaded.edits, second, edits.homes_in(loaded.edits, 0)(second))
    edits.set_operand(loaded.edits, second, 0, copy)
    expected = assemble(text + '!0 = distinct !{!"f"}\n!1 = !{!{!"g"}}')
    assert listing(loaded.write(0)) == listing(expected)
    edits.set_operand(loaded.edits, second, 0, first)
    with pytest.raises(RefusedError, match="local to another function"):
        loaded.write(0)


def test_damaged_modules_are_written_or_refused():
    """Whatever the reader accepts: the writer stays in bounds, and adds no damage."""
    seeds, outcomes = [Seed(built(*each)) for each in ((22, "thin"), (14, "named"))], Counter()
    for number in range(int(os.environ.get("BCSURVEY_TEST_MUTANTS", "400"))):
        mutant = seeds[number % 2].mutated(random.Random(number))
        if load(mutant).modules:
            try:
                outcomes[len(load(padded(mutant, number)).modules)] += 1
            except RefusedError:
                outcomes["refused"] += 1
    assert outcomes.keys() == {1, "refused"}


def test_the_hash_is_the_one_that_llvm_would_write():
    module = compile_source("int f(int *p) { return *p; }\nint g;", "-O2", "-flto=thin")
    for each in (module, padded(module)):
        assert b"(match)" in run_tool("llvm-bcanalyzer-22", "-dump", "--check-hash=gf", stdin=each)


@pytest.mark.parametrize("version", [14, 22])
def test_thin_lto_finds_single_functions_and_nodes(version, tmp_path):
    """Only the importer uses the offsets of function blocks, and the index of metadata."""
    lib = "struct s { int a, b; } v;\n" + "".join(
        f"struct t{n} {{ long x; }} w{n}; int f{n}(struct s *p) {{ return p->b + {n}; }}\n"
        for n in range(9)
    )
    main = "struct s; int f7(struct s *); int g(struct s *p) { return f7(p); }"
    files = tmp_path / "main.o", tmp_path / "lib.o"
    modules = [
        compile_source(each, "-O2", "-g", "-flto=thin", version=version) for each in (main, lib)
    ]
    assert b"INDEX_OFFSET" in run_tool("llvm-bcanalyzer-22", "-dump", stdin=modules[1])
    files[0].write_bytes(modules[0])
    results = []
    for module in (modules[1], padded(modules[1], 1)):
        files[1].write_bytes(module)
        index = tmp_path / "index"
        run_tool(f"llvm-lto-{version}", "-thinlto-action=thinlink", *files, "-o", index)
        action = "-thinlto-action=import", f"-thinlto-index={index}"
        run_tool(f"llvm-lto-{version}", *action, files[0], "-o", tmp_path / "out")
        results.append(listing((tmp_path / "out").read_bytes(), version))
    assert "available_externally" in results[0]
    assert results[1] == results[0]
