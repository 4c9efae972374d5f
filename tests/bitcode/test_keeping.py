"""What is kept on request, and what is the same whatever is kept."""

import re
from pathlib import Path
from random import Random

import pytest

from bcsurvey.bitcode.access import integer
from bcsurvey.bitcode.codes import BlockId
from bcsurvey.bitcode.ir_access import module_flag
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.kinds import Kind, ValueKind
from bcsurvey.bitcode.properties import FlagBehavior
from bcsurvey.bitcode.reader import DamagedBitcodeError, Reader, SummaryIndexError
from bcsurvey.bitcode.strings import string_text
from bcsurvey.kernels import NONE
from support.surveys import batch_of
from support.tools import assemble, run_tool

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests/cases/bitcode"
COUNTS = ["instruction_count", "record_count", "location_count", "unknown_records", "metadata_end"]
KEEPS = Keep.__members__.values()


@pytest.fixture(scope="module", params=[14, 22])
def modules(request):
    version, flags = request.param, ["-O2", "-g", "-w", "-c", "-flto=thin", "-o", "-"]
    compiled = run_tool(f"clang-{version}", *flags, ROOT / "demo/catalogue.cpp")
    texts = [(CASES / name).read_text() for name in ("instructions.ll", "properties.ll")]
    return [compiled, *(assemble(text, version=version) for text in texts)]


def read(keep, modules):
    reader = Reader(keep)
    for data in modules:
        reader.add(data)
    return reader.batch


def test_counts_and_metadata_are_the_same_whatever_is_kept(modules):
    whole = read(Keep.EVERYTHING, modules)
    assert whole.modules.array["instruction_count"].sum() == len(whole.instructions)
    assert whole.modules.array["record_count"].sum() == len(whole.records) > 0
    located = whole.instructions.array["scope"] != NONE
    assert whole.modules.array["location_count"].sum() == located.sum() > 0
    for keep in KEEPS:
        batch = read(keep, modules)
        assert batch.modules.array[COUNTS].tolist() == whole.modules.array[COUNTS].tolist()
        assert batch.operands.array.tolist() == whole.operands.array.tolist()
        if Keep.INSTRUCTIONS in keep:
            assert batch.instructions.array.tolist() == whole.instructions.array.tolist()
            assert (
                batch.control_flow.targets.array.tolist()
                == whole.control_flow.targets.array.tolist()
            )


def test_the_least_keeps_nothing_optional(modules):
    batch = read(Keep.LEAST, modules[1:])
    optional = ("instructions", "operations", "edge_fields", "attributes", "comdats", "mentions")
    assert [len(getattr(batch, name)) for name in optional] == [0] * len(optional)


def test_sizes_equal_bcanalyzers(modules):
    data = modules[0]
    batch, report = batch_of(data), run_tool("llvm-bcanalyzer-22", stdin=data).decode()
    theirs = re.findall(r"Block ID #(\d+).*?Total Size: (\d+)b", report, re.DOTALL)
    sizes = batch.block_sizes.array
    assert {int(block): int(bits) for block, bits in theirs} == {
        block: sizes["bits"][sizes["block"] == block].sum()
        for block in set(sizes["block"]) - {NONE}
    }
    assert sizes["bits"].sum() == 8 * len(data)
    in_blocks = sizes["bits"][sizes["block"] == BlockId.METADATA].sum()
    assert 0.8 * in_blocks < batch.metadata_bits.array.sum() < in_blocks
    assert (batch.metadata_bits.array[batch.metadata.array["kind"] != Kind.STRING] > 0).all()


def test_module_flags_assembly_and_summary(modules):
    batch = batch_of(modules[0], modules[2])
    flags = {
        string_text(batch, key): (behavior, integer(batch, value))
        for behavior, key, value in (module_flag(batch, row) for row in range(len(batch.named)))
        if key != NONE
    }
    assert flags["wchar_size"] == (FlagBehavior.ERROR, 4)
    assert batch.modules.array["has_thin_summary"].tolist() == [True, False]
    assert (batch.modules.array["summary_flags"] != NONE).tolist() == [True, False]
    assert string_text(batch, batch.modules[1].inline_asm) == ".text\n"


def test_every_id_of_a_damaged_module_is_in_range(modules):
    random, reader, accepted = Random(0), Reader(Keep.EVERYTHING | Keep.MENTIONS), 0
    for _ in range(1500):
        data = bytearray(random.choice(modules[1:]))
        data[random.randrange(len(data))] ^= 1 << random.randrange(8)
        reader.clear()
        try:
            reader.add(data)
        except (DamagedBitcodeError, SummaryIndexError):
            continue
        accepted += 1
        check_ranges(reader.batch)
    assert accepted > 100


def check_ranges(batch):
    def within(ids, vector, least=0):
        assert ((least <= ids) & (ids < len(vector))).all()

    values = batch.values.array
    within(batch.uses.array, batch.values)
    within(batch.globals.array["initializer"], batch.values, NONE)
    within(batch.bundles.array["instruction"], batch.instructions)
    within(batch.control_flow.targets.array, batch.blocks)
    within(values["type"], batch.types, NONE)
    assert len(batch.operations) == len(batch.instructions)
    for kind, vector in (
        (ValueKind.GLOBAL, batch.globals),
        (ValueKind.INSTRUCTION, batch.instructions),
        (ValueKind.BLOCK, batch.blocks),
        (ValueKind.EXPRESSION, batch.constants),
        (ValueKind.METADATA, batch.metadata),
    ):
        within(values["payload"][values["kind"] == kind], vector)
