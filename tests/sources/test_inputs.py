"""What the user names, and what is found under it."""

import os
import shutil
import time
from pathlib import Path

import pytest

from bcsurvey.errors import SurveyError
from bcsurvey.sources.corpus import fetch, read_inputs
from bcsurvey.sources.inputs import expand
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.listing import list_folder, walk
from bcsurvey.sources.reading import read
from support.sources import ar_of, items, modules, outline, shell

FILES = ["tree/a.bc", "tree/sub/b.bc", "tree/sub/deep/c.bc"]


@pytest.fixture(autouse=True)
def tree(write):
    for number, name in enumerate(FILES):
        write(name, shell(number))


def sources(inputs):
    return [item.source for item in items(inputs)]


@pytest.mark.parametrize(
    "inputs",
    ["tree", "tree/", "tree/**/*.bc", "tree/*", FILES, ["tree/a.bc", "tree", "./tree", "tree/sub"]],
)
def test_ways_to_name_the_same_files(inputs):
    assert sources(inputs) == FILES
    assert list(modules(inputs)) == ["a.bc", "sub/b.bc", "sub/deep/c.bc"]


@pytest.mark.parametrize(
    ("separator", "encoding"),
    [
        ("\n", "utf-8"),
        ("\r\n", "utf-8-sig"),
        ("\r\n", "utf-16"),
        ("\0", "utf-8"),
        (" \n\n", "utf-8"),
    ],
)
def test_file_lists(write, separator, encoding):
    write("list", "".join(name + separator for name in FILES).encode(encoding))
    assert sources("@list") == FILES
    assert {unit.origin for unit in expand("@list")} == {"@list"}


def test_keys_survive_moving(tmp_path):
    before = modules(["tree/a.bc", "tree/sub"])
    shutil.move("tree", "moved")
    assert modules([tmp_path / "moved/a.bc", tmp_path / "moved/sub"]) == before
    assert modules(f"file://{tmp_path}/moved") == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.bc", "gone.bc: No such file"),
        ("tree/*.ll", "no file matches"),
        ("@gone", "@gone: No such file"),
        ("@empty", "the list is empty"),
        ("pipe", "neither a file nor a folder"),
        ("nosuch://bucket", "Protocol not known"),
        ("", "No such file"),
    ],
)
def test_a_bad_input_is_an_error_before_anything_is_read(write, name, cause):
    write("empty", b"\n")
    os.mkfifo("pipe")
    with pytest.raises(SurveyError, match=cause):
        read_inputs(["tree", name], Limits())


def test_odd_names(write):
    names = ["a b", "[x]*?", "new\nline", "-é", "@at", "\udcff", "\\xff", "x!y", "p", "p!q", "a:b"]
    for number, name in enumerate(names):
        write(f"odd/{name}", ar_of([("q", shell(number))]) if name == "p" else shell(number))
    for inputs in ("odd", [f"odd/{name}" for name in names]):
        found = items(inputs)
        assert len({item.source.encode() for item in found}) == len(names)
        assert {"odd/x!y", "odd/\\xff", "odd/p!q", "odd/p\\x21q"} < {item.source for item in found}
        assert all(fetch(item.source, Limits()).data == item.data for item in found)


def test_links_are_followed_unless_they_lead_to_what_is_read_anyway(write):
    write("outside/d.bc", shell(4))
    links = {
        "tree/loop": ".",
        "tree/sub/up": "..",
        "tree/root": "/",
        "tree/alias.bc": "a.bc",
        "tree/out": "../outside",
        "outside/back": "../tree",
        "outside/again": ".",
        "tree/self": "self",
        "tree/gone.bc": "nowhere",
    }
    for link, target in links.items():
        Path(link).symlink_to(target)
    os.mkfifo("tree/pipe.bc")
    kinds = dict(outline(items("tree")))
    assert [name for name in kinds if kinds[name] == "module"] == ["a.bc", "d.bc", "b.bc", "c.bc"]
    assert (kinds["self"], kinds["gone.bc"]) == ("broken link", "unreadable")
    assert kinds["pipe.bc"] == "special file"
    assert sources("tree/**/?.bc") == FILES


def test_sibling_links_that_overlap_count_once(write):
    write("cache/out/bin/d.bc", shell(4))
    Path("workspace").mkdir()
    for link, target in {"bin": "out/bin", "out": "out", "out-again": "out"}.items():
        Path("workspace", link).symlink_to(f"../cache/{target}")
    assert list(modules("workspace")) == ["out/bin/d.bc"]


def test_the_run_folder_is_left_out(write):
    write("tree/run/copy.bc", shell(9))
    for inputs in ("tree", "tree/*", "tree/**/*.bc", ["tree/a.bc", "tree/run", "tree/sub"]):
        assert [item.source for item in read_inputs(inputs, Limits(), ["tree/run"])] == FILES
    assert [item.source for item in read_inputs("tree/sub", Limits(), ["."])] == FILES[1:]


def test_folders_are_listed_a_level_at_a_time_and_may_vanish():
    (tree,) = expand("tree")
    file, folder = list_folder(tree)
    assert (file.source, file.size, folder.source) == ("tree/a.bc", len(shell(0)), "tree/sub")
    shutil.rmtree("tree")
    found = [item for unit in (file, *list_folder(folder)) for item in read(unit, Limits())]
    assert outline(found) == [("a.bc", "unreadable"), ("sub", "unreadable")]


def test_a_stamp_changes_even_if_size_and_time_are_restored(write):
    def stamps():
        return [unit.stamp for unit in walk(expand("tree"))]

    before, status = stamps(), Path(FILES[0]).stat()
    assert stamps() == before
    time.sleep(0.02)  # A file system's clock ticks that slowly.
    write(FILES[0], shell(7))
    os.utime(FILES[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert [old != new for old, new in zip(before, stamps(), strict=True)] == [True, False, False]


def test_a_glob_does_not_pass_over_a_broken_link_to_a_module():
    os.symlink("gone", "tree/lost.bc")
    os.symlink("gone", "tree/notes.txt")
    found = {item.source: getattr(item, "code", None) for item in read_inputs("tree/*.*", Limits())}
    assert found == {"tree/a.bc": None, "tree/lost.bc": "unreadable"}
