"""The reader against llvm-dis and llvm-bcanalyzer.

Set BCSURVEY_TEST_CORPUS to a folder to check every `.bc` file in it too.
"""

import os
import re
from pathlib import Path

import pytest

from bcsurvey.bitcode.strings import string_text
from support.differential import check_against_bcanalyzer, check_against_llvm_dis
from support.operand_text import check_operands
from support.surveys import batch_of
from support.tools import assemble, run_tool

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests/cases/bitcode"
PROGRAMS = [*sorted(ROOT.glob("demo/*.c*")), CASES / "containers.cpp"]
CORPUS = os.environ.get("BCSURVEY_TEST_CORPUS")
VERSIONS = (14, 19, 22)


def check(data, version):
    check_against_llvm_dis(data, version)
    check_against_bcanalyzer(data, version)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_compiled_programs(program, level, version):
    language = ["-std=c++17"] if program.suffix == ".cpp" else []
    flags = [*language, level, "-g", "-w", "-c", "-emit-llvm", program, "-o", "-"]
    data = run_tool(f"clang-{version}", *flags)
    check(data, version)
    check_operands(data, version)


@pytest.mark.parametrize("version", VERSIONS)
def test_every_instruction(version):
    check(assemble((CASES / "instructions.ll").read_text(), version=version), version)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("case", ["instructions.ll", "properties.ll"])
def test_operands_constants_and_attributes(case, version):
    check_operands(assemble((CASES / case).read_text(), version=version), version)


def test_every_kind_of_debug_info():
    check(assemble((CASES / "debug_kinds.ll").read_text()), 22)


def test_rust():
    check((ROOT / "pipeline/bcsurvey/bundled/corpus/queue.bc").read_bytes(), 22)


if CORPUS:

    @pytest.mark.parametrize("path", sorted(Path(CORPUS).rglob("*.bc")), ids=str)
    def test_corpus(path):
        """The oldest tools that can read a module upgrade the least of it."""
        data = path.read_bytes()
        batch = batch_of(data)
        writer = int(re.search(r"\d+", string_text(batch, batch.modules[0].producer))[0])
        check(data, min(version for version in VERSIONS if version >= writer))
