"""The `symbols` table against llvm-nm, and the inferred links against lld."""

import os
import random
import re
from pathlib import Path

import polars as pl
import pytest

import bcsurvey
from bcsurvey.analyses.programs import corpus
from bcsurvey.analyses.programs.meetings import disagreements
from bcsurvey.bundled import CORPUS
from support.linking import build, link, links, module, scan
from support.surveys import tables_of
from support.tools import assemble, run_tool

EVERY_LINKAGE = """
@external = global i32 0
@declared = external global i32
@common = common global i32 0
@weak = weak global i32 0
@maybe = extern_weak global i32
@copy = available_externally global i32 0
@private = private global i32 0
@0 = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @private], section "llvm.metadata"
@alias = weak_odr alias i32, ptr @external
@chosen = ifunc void (), ptr @resolver
define internal ptr @resolver() { ret ptr null }
define linkonce_odr void @inline() { ret void }
define linkonce void @once() { ret void }
declare void @llvm.trap()
"""


def assert_symbols_equal_nm(path):
    listing = run_tool("llvm-nm-22", "--extern-only", "--portability", path).decode()
    listed = re.findall(r"^(.+) (\w) [-\w]+ \w+$", listing, re.MULTILINE)
    rows = tables_of(path.read_bytes(), only=["programs"])["symbols"]
    assert sorted(rows.select(pl.col("name").str.strip_prefix("\x01"), "defined").rows()) == sorted(
        (name, letter not in "Uvw") for name, letter in listed
    ), path


def test_symbols_equal_llvm_nm(tmp_path):
    (tmp_path / "all.bc").write_bytes(assemble(EVERY_LINKAGE))
    folder = Path(os.environ.get("BCSURVEY_TEST_CORPUS", CORPUS))
    for path in [tmp_path / "all.bc", *folder.rglob("*.bc")]:
        assert_symbols_equal_nm(path)


def test_symbols_have_llvms_words():
    rows = tables_of(assemble(EVERY_LINKAGE), only=["programs"])["symbols"]
    words = {name: rest for name, *rest in rows.select("name", "kind", "linkage").rows()}
    assert words["alias"] == ["alias", "weak_odr"]
    assert words["chosen"] == ["ifunc", "external"]
    assert words["copy"] == ["variable", "available_externally"]
    assert words["inline"] == ["function", "linkonce_odr"]


def tree(folder, **modules):
    """A `__` in a name is a folder. Each module is unlike the others."""
    texts = {
        f"{name.replace('__', '/')}.ll": f'source_filename = "{name}"\n{text}'
        for name, text in modules.items()
    }
    return build(folder, texts)


def archive(path, *members, keep=False):
    run_tool("llvm-ar-22", "rc", path, *members)
    for member in () if keep else members:
        member.unlink()


@pytest.mark.parametrize("seed", range(3))
def test_a_program_takes_the_members_that_lld_takes(tmp_path, seed):
    chance = random.Random(seed)

    def some(count, own=None):
        return [f"f{n}" for n in chance.sample(range(12), count) if n != own]

    def calling(name, callees):
        calls = "".join(f"call void @{each}()\n" for each in callees)
        return f"define void @{name}() {{\n{calls} ret void }}\n" + module(needs=" ".join(callees))

    members = {f"m{n}": calling(f"f{n}", some(chance.randrange(3), n)) for n in range(12)}
    archive(tmp_path / "lib.a", *tree(tmp_path, **members))
    expected = []
    for main in tree(tmp_path, **{name: calling("main", some(2)) for name in "ab"}):
        taken = re.findall(r"lib\.a\((.*)\)", link([main, tmp_path / "lib.a"], "-Wl,-t").stdout)
        expected.append(" ".join(sorted([main.name, *(f"lib.a!{each}" for each in taken)])))
    assert links(scan(tmp_path)) == expected


def test_of_rivals_the_one_that_supplies_most_and_does_not_clash_is_taken(tmp_path):
    tree(
        tmp_path,
        one=module("main", "key lock"),
        two=module("main lock", "key"),
        both=module("key lock"),
        half=module("key"),
        other=module("lock"),
    )
    assert links(scan(tmp_path)) == ["both.o one.o", "half.o two.o"]


def test_a_tie_is_weighed_again_once_the_link_has_grown(tmp_path):
    tree(
        tmp_path,
        main=module("main", "f g h"),
        a=module("f x"),  # `g` brings in another `x`.
        b=module("f"),
        c=module("f y"),  # And a need of `y`.
        g=module("g h x", "y"),
        z=module("g"),
        other__y=module("y"),
    )
    assert links(scan(tmp_path)) == ["c.o g.o main.o"]


def test_a_strong_definition_beats_a_weak_one_that_was_weighed_for_another_symbol(tmp_path):
    tree(tmp_path, main=module("main", "f g"), a=module("f", weak="g"), b=module("f g"))
    assert links(scan(tmp_path)) == ["b.o main.o"]


def test_a_rival_that_needs_another_program_is_passed_over(tmp_path):
    tree(
        tmp_path,
        client=module("main", "log"),
        server=module("main socket", "log serve"),
        console=module("log"),
        remote=module("log serve", "socket"),
    )
    assert links(scan(tmp_path)) == ["client.o console.o", "remote.o server.o"]


def test_a_symbol_of_libc_does_not_bring_in_another_program_that_defines_it(tmp_path):
    tree(
        tmp_path,
        cards__main=module("main", "unctrl deal"),
        cards__deal=module("deal"),
        cave__main=module("main level", "unctrl"),
        cave__keys=module("unctrl", "walk"),
        cave__walk=module("walk", "level"),
        test__main=module("main level", "walk"),
    )
    assert links(scan(tmp_path)) == [
        "cards/deal.o cards/main.o",
        "cave/keys.o cave/main.o cave/walk.o",
        "cave/walk.o test/main.o",
    ]


def test_configurations_are_kept_apart_by_their_paths(tmp_path):
    parts = {"app__main": module("main", "f"), "lib__f": module("f", "g"), "lib__g": module("g")}
    tree(
        tmp_path,
        **{f"{how}__{name}": text for how in ("debug", "fast") for name, text in parts.items()},
    )
    assert links(scan(tmp_path)) == [
        f"{how}/app/main.o {how}/lib/f.o {how}/lib/g.o" for how in ("debug", "fast")
    ]


def test_a_choice_that_only_names_make_is_assumed(tmp_path):
    tree(
        tmp_path,
        main_pic=module("main", "f"),
        f_pic=module("f", "g"),
        f_static=module("f", "g"),
        g=module("g"),
    )
    assert links(scan(tmp_path)) == ["f_pic.o? g.o? main_pic.o"]


def test_a_certain_choice_settles_the_ties(tmp_path):
    variants = {f"lib__{name}{end}": module(name) for name in "fg" for end in ("", "_srv")}
    tree(tmp_path, main=module("main", "f g h"), **variants | {"lib__g_srv": module("g h")})
    tree(tmp_path, other__h=module("h"))
    assert links(scan(tmp_path)) == ["lib/f_srv.o? lib/g_srv.o main.o"]


def test_weak_definitions_do_not_clash_and_inline_ones_bring_nothing_in(tmp_path):
    tree(
        tmp_path,
        main=module("main hook", "f helper"),
        lib=module("f", weak="hook"),
        bystander="define linkonce_odr void @helper() { ret void }",
    )
    assert links(scan(tmp_path)) == ["lib.o main.o"]


def test_copies_count_once_and_each_row_has_its_reason(tmp_path):
    _, member = tree(tmp_path, main=module("main", "f"), lib=module("f"))
    archive(tmp_path / "lib.a", member, keep=True)
    run = scan(tmp_path)
    first, second = run.table("programs").sort("reason").collect().to_dicts()
    counted = run.table("modules").filter(pl.col("duplicate_of").is_null()).collect()["module_id"]
    assert {first["module_id"], second["module_id"]} == set(counted)
    assert (second["reason"], second["symbol"], second["needed_by"]) == (
        "symbol",
        "f",
        first["module_id"],
    )
    assert "lib.o defines `f` for main.o; main.o defines `main`" in str(
        bcsurvey.explain(run, "lib.o")
    )
    assert "main.o" in str(bcsurvey.explain(run, "f"))


def test_libraries_without_main(tmp_path):
    members = tree(tmp_path, a=module("a"), b=module("b"), c=module("a"))
    archive(tmp_path / "lib.a", *members)
    tree(tmp_path, src__x=module("x", "y"), src__y=module("y", "z"), deep__z=module("z"))
    run = scan(tmp_path)
    assert links(run, "library") == ["deep/z.o src/x.o src/y.o", "lib.a!a.o lib.a!b.o", "lib.a!c.o"]
    assert links(run, "loose") == []


def test_loose_modules_are_assumed_to_meet_unless_they_clash_or_targets_differ(tmp_path):
    arm = 'target triple = "aarch64-linux-gnu"\n'
    tree(
        tmp_path, a=module("a"), b=module("b"), c=module("a"), d=arm + module("d"), e=module("main")
    )
    run = scan(tmp_path)
    assert links(run, "loose") == ["a.o? b.o?"]
    assert links(run, "library") == ["c.o", "d.o"]


def test_a_program_that_needs_half_of_a_folder_takes_the_rest(tmp_path):
    names = [f"f{n}" for n in range(10)]
    rest = {"spare": module("spare"), "tool": module("main"), "rival": module("f0")}
    tree(
        tmp_path,
        main=module("main", " ".join([*names, "g"])),
        f0=module("f0 g"),
        **{n: module(n) for n in names[1:]},
        **rest,
    )
    expected = " ".join([*(f"{name}.o" for name in names), "main.o", "spare.o?"])
    assert links(scan(tmp_path)) == [expected, "tool.o"]


def test_past_the_budget_a_module_is_followed_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "BUDGET", 0)
    mains = {name: module("main", "f") for name in "abc"}
    tree(tmp_path, f=module("f", "g"), g=module("g"), **mains)
    run = scan(tmp_path)
    assert links(run) == ["a.o f.o g.o", "b.o f.o g.o", "c.o f.o"]
    assert "cut short" in " ".join(str(bcsurvey.report(run, "linking")).split())


def test_configured_groups_overrule(tmp_path):
    tree(tmp_path, main=module("main", "f"), f=module("f"), plugin=module("g"))
    config = tmp_path / "config.toml"
    config.write_text('[tbaa.link_groups]\nhost = ["main.o", "plug*"]\nalone = ["plugin.o"]')
    run = scan(tmp_path, config=config)
    assert links(run, "configured") == ["main.o plugin.o", "plugin.o"]
    assert (links(run), links(run, "library")) == ([], ["f.o"])


@pytest.mark.parametrize("seed", range(5))
def test_disagreements_equal_a_naive_join(seed):
    chance = random.Random(seed)
    seats = {(chance.randrange(6), chance.randrange(12)): chance.random() < 0.3 for _ in range(30)}
    claims = {(chance.randrange(12), chance.randrange(4)): chance.randrange(3) for _ in range(30)}
    programs = [(n, str(n), module_id, assumed) for (n, module_id), assumed in seats.items()]
    tables = {
        "programs": pl.LazyFrame(
            programs, ["program_id", "program", "module_id", "assumed"], orient="row"
        ).cast({"program_id": pl.Int32}),
        "modules": pl.LazyFrame({"module_id": range(12), "key": "", "source": ""}),
    }
    expected = {}
    for (number, own), is_assumed in seats.items():
        for (other, key), variant in claims.items():
            if (number, other) in seats and claims.get((own, key), variant) != variant:
                is_doubtful = is_assumed or seats[number, other]
                expected[own, key, variant] = (
                    expected.get((own, key, variant), True) and is_doubtful
                )
    frame = pl.LazyFrame(
        [(*at, variant) for at, variant in claims.items()],
        ["module_id", "key", "variant"],
        orient="row",
    )
    rows = disagreements(tables.get, frame, everyone=True)
    found = rows.select("module_id", "key", "other_variant", "assumed").rows()
    assert expected
    assert sorted(found) == sorted((*at, assumed) for at, assumed in expected.items())
