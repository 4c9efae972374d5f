"""Old layouts, unknown records and damage, in modules written by hand."""

import random

import pytest

from bcsurvey.bitcode.access import reference, scalar
from bcsurvey.bitcode.attribute_kinds import AttributeKind
from bcsurvey.bitcode.codes import BlockId, FunctionCode, MetadataCode, ModuleCode
from bcsurvey.bitcode.ir_access import find_attribute, operand_of, value_kind
from bcsurvey.bitcode.kinds import Field, Kind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.reader import DamagedBitcodeError, Reader, SummaryIndexError
from bcsurvey.bitcode.type_syntax import type_text
from bcsurvey.kernels import NONE
from support.bitwriter import I32, ONE_BLOCK, RETURN, BitWriter, write_module
from support.surveys import batch_of, tables_of
from support.tools import assemble

FIXED, VBR, ARRAY, CHAR6, BLOB = range(1, 6)


def string(text):
    return (MetadataCode.STRING_OLD, *text)


def edges_of(data):
    return set(tables_of(data, only=["graphs"])["metadata_edges"]["src", "field", "dst"].rows())


def test_integers_of_every_length():
    rng = random.Random(0)
    numbers = [rng.getrandbits(bits) | 1 << bits >> 1 for bits in range(65) for _ in range(5)]
    batch = batch_of(write_module(metadata=[(Kind.LEXICAL_BLOCK, 0, 0, 0, n, 0) for n in numbers]))
    assert [scalar(batch, node, Field.LINE) % 2**64 for node in range(len(numbers))] == numbers


@pytest.mark.parametrize("seed", range(20))
def test_abbreviated_operands_of_every_encoding_and_length(seed):
    rng = random.Random(seed)
    hows = [
        rng.choice([(VBR, 6), (VBR, rng.randint(2, 32)), (FIXED, rng.randint(0, 32)), (CHAR6,), 77])
        for _ in range(30)
    ]
    expected = [0]

    def write(writer):
        writer.abbreviation(Kind.EXPRESSION, 0, *hows)
        use_abbreviation(writer)
        for how in hows:
            if how == 77:
                expected.append(77)
            elif how == (CHAR6,):
                writer.fixed(2, 6)
                expected.append(ord("c"))
            elif how[0] == FIXED:
                expected.append(rng.getrandbits(how[1]))
                writer.fixed(expected[-1], how[1])
            else:
                expected.append(rng.getrandbits(rng.choice([3, 9, 20, 63])))
                writer.vbr(expected[-1], how[1])

    batch = batch_of(write_module(metadata=[write]))
    operands = batch.operands.array.tolist()
    assert [each if each >= 0 else batch.wide_scalars[~each] for each in operands] == expected


def test_a_relative_id_reaches_no_further_back_than_its_module():
    def returning(distance):
        return write_module(body=[ONE_BLOCK, (FunctionCode.RET, distance, I32)])

    reader = Reader()
    reader.add(returning(1))
    reader.add(returning(2))
    kinds = [value_kind(reader.batch, operand_of(reader.batch, row, 0)) for row in (0, 1)]
    assert kinds == [ValueKind.ARGUMENT, ValueKind.GLOBAL]
    for distance in (0, 3):
        with pytest.raises(DamagedBitcodeError, match="value that does not exist"):
            reader.add(returning(distance))


def test_types_named_by_their_identifier_close_cycles():
    composite = (Kind.COMPOSITE_TYPE, 0, 0x13, 1, 0, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 1)
    pointer = (Kind.DERIVED_TYPE, 0, 0x0F, 0, 0, 0, 0, 1, 64, 0, 0, 0, 0)
    signature = [(Kind.SUBROUTINE_TYPE, 0, 0, 6), (MetadataCode.NODE, 0, 1)]
    nodes = [string(b"_ZTS1L"), composite, (MetadataCode.NODE, 4), pointer, *signature]
    assert edges_of(write_module(metadata=nodes)) == {
        (1, "elements", 2),
        (2, "operands", 3),
        (3, "baseType", 1),
        (4, "types", 5),
        (5, "operands", 1),
    }


@pytest.mark.parametrize(
    ("kind", "bits", "length", "field", "position"),
    [
        (Kind.SUBPROGRAM, 0, 18, "retainedNodes", 17),
        (Kind.SUBPROGRAM, 6, 18, "retainedNodes", 15),
        (Kind.SUBPROGRAM, 2, 19, "unit", 15),
        (Kind.SUBPROGRAM, 2, 21, "thrownTypes", 20),
        (Kind.LOCAL_VARIABLE, 0, 9, "type", 6),
        (Kind.LOCAL_VARIABLE, 2, 9, "type", 5),
        (Kind.GLOBAL_VARIABLE, 2, 12, "declaration", 10),
        (Kind.GLOBAL_VARIABLE, 4, 13, "declaration", 9),
        (Kind.NAMESPACE, 0, 5, "file", 2),
        (Kind.SUBRANGE, 2, 3, "count", 1),
        (Kind.COMPOSITE_TYPE, 6, 40, "size", 7),
        (Kind.DERIVED_TYPE, 0, 12, "extraData", 11),
    ],
)
def test_layouts_go_by_bits_and_length(kind, bits, length, field, position):
    operands = [bits] + [0] * (length - 1)
    operands[position] = 1
    data = write_module(metadata=[(MetadataCode.NODE,), (kind, *operands)])
    assert edges_of(data) == {(1, field, 0)}


def test_an_old_count_is_a_number():
    batch = batch_of(write_module(metadata=[(Kind.SUBRANGE, 0, -1, 5)]))
    assert reference(batch, 0, Field.COUNT) == NONE
    assert (scalar(batch, 0, Field.COUNT), scalar(batch, 0, Field.LOWER_BOUND)) == (-1, -2)


def test_unknown_records_are_counted_and_reported():
    store = (FunctionCode.STORE, 1, 1, 0, 0)
    data = write_module(
        types=[(90, 1)],
        records=[(91, 1)],
        metadata=[(92, 7), (MetadataCode.NODE, 1)],
        body=[ONE_BLOCK, store, (93, 1), store, RETURN],
    )
    tables = tables_of(data)
    assert tables["modules"]["unknown_records"].to_list() == [4]
    assert "unknown-records" in tables["findings"]["code"]
    assert tables["metadata_nodes"].sort("node_id")["kind"].to_list() == ["unknown", "MDTuple"]
    instructions = batch_of(data).instructions.array
    stores = instructions[instructions["opcode"] == Opcode.STORE]
    assert stores["operand_type"].tolist() == [I32, NONE]


def test_parameter_attributes_give_their_types():
    batch = batch_of(
        assemble(
            "%a = type { i8 }\n%b = type { i16 }\ndeclare void @plain(ptr)\n"
            "declare void @f(ptr noalias sret(%a) align 4, ptr noundef byval(%b)) nounwind"
        )
    )
    plain, function = batch.globals.array["attributes"].tolist()
    assert plain == NONE
    for slot, kind, text in ((1, AttributeKind.STRUCT_RET, "%a"), (2, AttributeKind.BY_VAL, "%b")):
        attribute = batch.attributes[find_attribute(batch, function, slot, kind)]
        assert type_text(batch, attribute.type) == text


@pytest.mark.parametrize("width", [65, 128, 200])
@pytest.mark.parametrize("case", [0, -1, 2**63 - 1, -(2**63), 2**63, -(2**63) - 1, 2**64 - 1])
def test_wide_cases(width, case):
    switch = f"switch i{width} 0, label %a [i{width} {case}, label %a]"
    batch = batch_of(assemble(f"define void @f() {{\n{switch}\na: ret void }}"))
    is_wide = value_kind(batch, operand_of(batch, 0, 1)) == ValueKind.WIDE_INTEGER
    assert is_wide == (not -(2**63) <= case < 2**63)


def test_a_summary_without_ir_is_an_index():
    writer = BitWriter()
    with writer.block(BlockId.MODULE):
        writer.record(ModuleCode.FUNCTION, 0, 0, 0, 0, 0, 0)
        writer.records(BlockId.GLOBALVAL_SUMMARY, [])
    with pytest.raises(SummaryIndexError):
        Reader().add(writer.to_bytes())


def claims_operands(writer):
    writer.fixed(3, writer.width)
    writer.vbr(MetadataCode.NODE, 6)
    writer.vbr(1 << 40, 6)


def repeats_literals(writer):
    writer.abbreviation(MetadataCode.NODE, *[0] * 1000)
    for _ in range(1000):
        writer.fixed(4, writer.width)


def use_abbreviation(writer):
    writer.fixed(4, writer.width)


MALFORMED = [
    lambda writer, operands=operands: writer.abbreviation(*operands)
    for operands in (
        [1, (ARRAY,)],
        [1, (ARRAY,), 0],
        [1, (ARRAY,), (FIXED, 0)],
        [1, (ARRAY,), (BLOB,)],
        [(ARRAY,), (FIXED, 8)],
        [(BLOB,)],
    )
]


@pytest.mark.parametrize("define", MALFORMED)
def test_a_malformed_abbreviation_is_refused_only_when_used(define):
    assert len(batch_of(write_module(metadata=[define, (MetadataCode.NODE,)])).metadata) == 1
    with pytest.raises(DamagedBitcodeError, match="abbreviation is malformed"):
        Reader().add(write_module(metadata=[define, use_abbreviation]))


DAMAGE = {
    "no bitcode magic": b"BC",
    "cut short": write_module()[:-4],
    "no module block": BitWriter().to_bytes(),
    "more operands than its block": write_module(metadata=[claims_operands]),
    "limit of one for every two bits": write_module(metadata=[repeats_literals]),
    "never defined": write_module(metadata=[lambda writer: writer.fixed(7, 4)]),
    "abbreviation is malformed": write_module(metadata=[MALFORMED[0], use_abbreviation]),
    "impossible width": write_module(metadata=[lambda writer: writer.abbreviation((FIXED, 33))]),
    "type that does not exist": write_module(types=[(TypeKind.ARRAY, 2, 9)]),
    "no named struct": write_module(types=[(TypeKind.ARRAY, 2, 4)]),
    "metadata that does not exist": write_module(metadata=[(MetadataCode.NODE, 2)]),
    "value that does not exist": write_module(metadata=[(MetadataCode.VALUE, I32, 5)]),
    "fits no layout": write_module(metadata=[(Kind.COMPOSITE_TYPE, 0, 0x13)]),
    "do not fit their blob": write_module(metadata=[(MetadataCode.STRINGS, 1 << 50, 0)]),
    "too few operands": write_module(body=[ONE_BLOCK, (FunctionCode.STORE, 1), RETURN]),
    "block that does not exist": write_module(body=[ONE_BLOCK, (FunctionCode.BR, 1)]),
    "not those that it declares": write_module(body=[ONE_BLOCK]),
    "before any instruction": write_module(body=[ONE_BLOCK, (FunctionCode.DEBUG_LOC_AGAIN,)]),
    "no function": write_module(body=[ONE_BLOCK, (FunctionCode.CALL, 0, 0, 1), RETURN]),
    "without a body": write_module(records=[(ModuleCode.FUNCTION, 2, 0, 0, 0, 0)]),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(cause):
    with pytest.raises(DamagedBitcodeError, match=cause):
        Reader().add(DAMAGE[cause])


def test_damaged_modules_leave_their_neighbours_whole():
    good = write_module(
        metadata=[string(b"s"), (MetadataCode.NODE, 1, 2)], body=[ONE_BLOCK, RETURN]
    )
    clean, mixed = tables_of(good, good), tables_of(good, *DAMAGE.values(), good)
    assert mixed.pop("failures")["code"].to_list() == ["damaged-bitcode"] * len(DAMAGE)
    for name, table in mixed.items():
        identity = ["module_id", "source", "key"]
        assert table.drop(identity, strict=False).equals(clean[name].drop(identity, strict=False))
