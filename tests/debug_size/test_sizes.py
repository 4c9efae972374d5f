"""Where the bytes go, against `llvm-bcanalyzer` and `opt -strip-debug`.

`BCSURVEY_TEST_CORPUS=DIR` adds every `.bc` file under DIR.
"""

import os
import re
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

from support.surveys import tables_of
from support.tools import assemble, compile_source, run_tool

CASES = Path(__file__).parents[1] / "cases" / "bitcode"
CORPUS = os.environ.get("BCSURVEY_TEST_CORPUS")
BLOCK_NAMES = {
    "0": "blockinfo",
    "8": "module",
    "9": "paramattr",
    "10": "paramattr_group",
    "11": "constants",
    "12": "function",
    "13": "identification",
    "14": "value_symtab",
    "15": "metadata",
    "16": "metadata_attachment",
    "17": "type",
    "18": "uselist",
    "20": "globalval_summary",
    "21": "operand_bundle_tags",
    "22": "metadata_kind",
    "23": "strtab",
    "24": "full_lto_globalval_summary",
    "25": "symtab",
    "26": "sync_scope_names",
}
RECORD_CONTENTS = {
    "DERIVED_TYPE": "DIDerivedType",
    "COMPOSITE_TYPE": "DICompositeType",
    "SUBPROGRAM": "DISubprogram",
    "LOCAL_VAR": "DILocalVariable",
    "LOCATION": "DILocation",
    "DEBUG_LOC": "debug locations",
    "DEBUG_LOC_AGAIN": "debug locations",
}


def sizes_of(*modules):
    return tables_of(*modules, only=("debug-size",))


def bits_by(rows, column):
    return dict(rows.group_by(column).agg(pl.sum("bits")).rows())


def check(data):
    tables = sizes_of(data)
    rows = tables["bitcode_sizes"]
    assert rows["bits"].sum() == 8 * len(data)
    assert rows["bits"].min() > 0

    text = run_tool("llvm-bcanalyzer-22", "-", stdin=data).decode()
    blocks = re.findall(r"Block ID #(\d+).*\n.*\n *Total Size: (\d+)b", text)
    ours = bits_by(rows.remove(block="unnamed"), "block")
    assert ours == {BLOCK_NAMES[block]: int(bits) for block, bits in blocks}
    theirs, ours = Counter(), bits_by(rows, "content")
    for bits, record in re.findall(r"^\t\t +\d+ +(\d+) .* (\w+)$", text, re.MULTILINE):
        theirs[RECORD_CONTENTS.get(record)] += int(bits)
    if b"llvm.dbg.value" in data or b"llvm.dbg.declare" in data:
        # We count the location of a debug intrinsic with the record that it stands for.
        assert 0 <= theirs["debug locations"] - ours["debug locations"] <= ours["debug records"]
        theirs["debug locations"] = ours["debug locations"]
    for content in RECORD_CONTENTS.values():
        assert ours.get(content, 0) == theirs[content], content

    (module,) = tables["debug_size"].to_dicts()
    assert module["type_bytes"] == tables["debug_types"]["bytes"].sum()
    assert max(module["type_bytes"], tables["debug_files"]["bytes"].sum()) <= module["debug_bytes"]
    return module["debug_bytes"]


@pytest.mark.parametrize("version", [14, 22])
def test_real_code(version):
    source = (CASES / "containers.cpp").read_text()
    data = compile_source(source, "-g", "-O1", "-flto=thin", language="c++", version=version)
    stripped = run_tool(f"opt-{version}", "-strip-debug", "-module-summary", stdin=data)
    assert check(data) == pytest.approx(len(data) - len(stripped), rel=0.1)


def test_every_kind_of_node():
    check(assemble((CASES / "debug_kinds.ll").read_text()))


def test_tbaa_and_loops_are_no_debug_info():
    assert check(compile_source("void f(int *p) { while (*p) *p++ = 1; }", "-O2")) == 0


def test_types_own_their_members_and_methods():
    source = """
    #line 1 "a.h"
    namespace n { struct Small { int a; }; struct Large { int a; void %s(); enum In { X } in; }; }
    #line 5 "b.h"
    namespace { struct Hidden { n::Small small; n::Large large; }; }
    typedef struct { int i; } Named;
    int f() { struct Local { Hidden h; Named n; } local; return local.n.i; }
    """
    short, long = (
        sizes_of(compile_source(source % name, "-g", language="c++")) for name in ("m", "m" * 1001)
    )
    assert sorted(short["debug_types"].select("name", "file", "line").rows()) == [
        ("(anonymous namespace)::Hidden", "b.h", 5),
        ("Named", "b.h", 6),
        ("f::Local", "b.h", 7),
        ("n::Large", "a.h", 1),
        ("n::Large::In", "a.h", 1),
        ("n::Small", "a.h", 1),
    ]
    for table, key, grown in (("debug_types", "name", "n::Large"), ("debug_files", "file", "a.h")):
        for name, change in zip(
            long[table][key], long[table]["bytes"] - short[table]["bytes"], strict=True
        ):
            assert change == pytest.approx(2000 * (name == grown), abs=10)  # Name and linkage name.


def test_distinct_types_of_one_name_stay_apart():
    source = "struct node { struct node *next; %s value; } head;"
    modules = [compile_source(source % each, "-g") for each in ("int", "long", "int")]
    first, other, again = sizes_of(*modules)["debug_types"]["type_hash"]
    assert first == again != other


if CORPUS:

    @pytest.mark.parametrize("path", sorted(Path(CORPUS).rglob("*.bc")), ids=str)
    def test_corpus(path):
        check(path.read_bytes())
