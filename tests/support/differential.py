"""Holds a module as we read it against the same module as LLVM prints and counts it.

The two number nodes differently, so they are paired from the roots down. Each function raises
AssertionError at the first disagreement.
"""

import re
from collections import Counter

from bcsurvey.bitcode.access import element, integer, is_integer, is_node, string_of
from bcsurvey.bitcode.codes import BlockId, MetadataCode
from bcsurvey.bitcode.dwarf import Tag
from bcsurvey.bitcode.kinds import DebugRecordKind, Field, GlobalKind, Kind, Opcode
from bcsurvey.bitcode.strings import string_bytes
from bcsurvey.bitcode.type_syntax import type_text
from bcsurvey.kernels import NONE
from support.disassembly import disassemble, split, unquote
from support.surveys import batch_of, tables_of
from support.tools import run_tool

_GROUPS = {
    Opcode.UNARY: "fneg",
    Opcode.BINARY: "add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem"
    " shl lshr ashr and or xor",
    Opcode.COMPARE: "icmp fcmp",
    Opcode.CAST: "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr"
    " bitcast addrspacecast",
}
_OPCODES = {opcode.name.lower(): opcode for opcode in Opcode}
_OPCODES |= {name: group for group, names in _GROUPS.items() for name in names.split()}
_PRINTED_IN_PLACE = ("DIExpression", "DIArgList")
_NO_INSTRUCTIONS = (1, 33, 35, 55, 60)
_DUMPED = re.compile(
    rb"^ *<(?:\w+ BlockID=(?P<block>\d+) NumWords|UnknownBlock(?P<unnamed_block>\d+) |(?P<end>/)"
    rb"|\w+ codeid=(?P<code>\d+)|UnknownCode(?P<unnamed_code>\d+))",
    re.MULTILINE,
)


def _columns(vector):
    names = vector.array.dtype.names
    return [dict(zip(names, row, strict=True)) for row in vector.array.tolist()]


class Comparison:
    def __init__(self, data, version):
        self.batch, self.theirs = batch_of(data), disassemble(data, version)
        tables = tables_of(data, only=["census", "graphs"])
        self.summary = tables["modules"].row(0, named=True)
        self.nodes = {row["node_id"]: row for row in tables["metadata_nodes"].to_dicts()}
        self.edges = {node: [] for node in self.nodes}
        for _, source, target, name, position in tables["metadata_edges"].iter_rows():
            self.edges[source].append((name, position, target))
        self.instructions = _columns(self.batch.instructions)
        self.attachments = {}
        for row in _columns(self.batch.attachments):
            kind = string_bytes(self.batch, row["name"]).decode()
            place = row["owner"], row["instruction"]
            self.attachments.setdefault(place, []).append((kind, row["node"]))
        self.types, self.struct_numbers = {}, {}
        self.paired, self.pending = {}, []

    def check(self):
        self._check_named_metadata()
        self._check_globals()
        while self.pending:
            self._check_node(*self.pending.pop())
        self._check_unpaired()
        # The debug locations of instructions are nodes in the text, and not in the bitcode.
        printed = Counter(node.kind for node in self.theirs.nodes.values())
        read = Counter(node["kind"] for node in self.nodes.values())
        for kind in (printed | read).keys() - {"DILocation", *_PRINTED_IN_PLACE}:
            assert read[kind] == printed[kind], kind

    def _check_unpaired(self):
        """What is left are tuples passed to intrinsics, whose arguments the batch does not keep."""
        ours, theirs, known = Counter(), Counter(), set(self.paired.values())
        for node in self.nodes.keys() - self.paired.keys():
            if self.nodes[node]["kind"] not in _PRINTED_IN_PLACE:
                edges = [(place, self.paired.get(target)) for _, place, target in self.edges[node]]
                ours[self.nodes[node]["kind"], self.nodes[node]["distinct"], *edges] += 1
        for name, node in self.theirs.nodes.items():
            if name not in known and node.kind != "DILocation":
                texts = [(n, text) for n, text in enumerate(node.fields) if re.match(r"!\d", text)]
                edges = [(place, text if text in known else None) for place, text in texts]
                theirs[node.kind, node.distinct, *edges] += 1
        assert ours == theirs

    def _pair(self, ours, theirs):
        if theirs in (None, "null"):
            assert ours == NONE
        elif theirs.startswith("!DI"):
            assert theirs.startswith(f"!{self.nodes[ours]['kind']}(")
        elif ours not in self.paired:
            self.paired[ours] = theirs
            self.pending.append((ours, theirs))
        else:
            assert self.paired[ours] == theirs

    def _check_named_metadata(self):
        ours = {}
        for row in _columns(self.batch.named):
            ours.setdefault(string_bytes(self.batch, row["name"]), []).append(row["node"])
        assert ours.keys() == {name for name, nodes in self.theirs.named.items() if nodes}
        for name, nodes in ours.items():
            for node, printed in zip(nodes, self.theirs.named[name], strict=True):
                self._pair(node, printed)

    def _check_globals(self):
        variables, statements = iter(self.theirs.variables), []
        for index, row in enumerate(_columns(self.batch.globals)):
            name = string_bytes(self.batch, row["name"])
            if row["kind"] == GlobalKind.VARIABLE:
                self._check_attachments(index, NONE, next(variables).attachments)
            elif row["kind"] == GlobalKind.FUNCTION and not row["is_intrinsic"]:
                function = self.theirs.functions[name]
                self._check_attachments(index, NONE, function.attachments)
                self._check_body(index, row, function)
                statements += [statement for block in function.blocks for statement in block]
        records = sum(statement.opcode.startswith("#") for statement in statements)
        assert self.summary["instructions"] == len(statements) - records
        assert self.summary["debug_records"] == records
        assert self.summary["functions"] == sum(
            bool(f.blocks) for f in self.theirs.functions.values()
        )

    def _check_attachments(self, owner, instruction, theirs):
        ours = sorted(self.attachments.get((owner, instruction), []), key=lambda pair: pair[0])
        theirs = sorted(theirs, key=lambda pair: pair[0])
        assert [kind for kind, _ in ours] == [kind for kind, _ in theirs]
        for (_, node), (_, printed) in zip(ours, theirs, strict=True):
            self._pair(node, printed)

    def _check_body(self, owner, row, function):
        graph, record = self.batch.control_flow, row["records_begin"]
        blocks = range(row["blocks_begin"], row["blocks_end"])
        for block, statements in zip(blocks, function.blocks, strict=True):
            instruction = self.batch.blocks[block].instructions_begin
            for statement in statements:
                if statement.opcode.startswith("#"):
                    self._check_record(self.batch.records[record], instruction, statement)
                    record += 1
                else:
                    self._check_instruction(owner, instruction, statement)
                    instruction += 1
            assert instruction == self.batch.blocks[block].instructions_end
            successors = graph.targets.array[graph.offsets[block] : graph.offsets[block + 1]]
            labels = re.findall(r'label %("[^"]*"|[-\w.$]+)', ",".join(statement.operands))
            if statement.opcode == "catchswitch" and "unwind label" in statement.operands[-1]:
                labels.insert(0, labels.pop())
            assert [function.labels[target - blocks[0]] for target in successors] == labels

    def _check_instruction(self, owner, index, statement):
        ours = self.instructions[index]
        assert ours["opcode"] == _OPCODES[statement.opcode]
        self._check_location(ours, dict(statement.attachments).get("dbg"))
        others = [pair for pair in statement.attachments if pair[0] != "dbg"]
        self._check_attachments(owner, index, others)
        if statement.opcode in ("load", "store", "cmpxchg", "atomicrmw"):
            place = 0 if statement.opcode in ("load", "store") else 1
            printed = re.sub("^(atomic )?(volatile )?", "", statement.operands[place])
            self._check_type(ours["operand_type"], printed)
        elif statement.opcode in ("call", "invoke") and ours["callee"] >= 0:
            callee = self.batch.globals[ours["callee"]]
            names = re.findall(r'@("[^"]*"|[-\w.$]+)', statement.operands[0])
            assert callee.is_intrinsic or string_bytes(self.batch, callee.name) in map(
                unquote, names
            )

    def _check_type(self, type_id, printed):
        """The text must start with the type. LLVM numbers nameless structs in its own order."""
        if type_id not in self.types:
            text = re.escape(type_text(self.batch, type_id).removesuffix("..."))
            pattern = re.sub(r"%\d+", r"%(\\d+)", text) + r"(?! addrspace\(| \(|\*|\w)"
            self.types[type_id] = re.compile(pattern), re.findall(r"%(\d+)", text)
        pattern, numbers = self.types[type_id]
        match = pattern.match(printed)
        assert match, (pattern, printed)
        for ours, theirs in zip(numbers, match.groups(), strict=True):
            assert self.struct_numbers.setdefault(ours, theirs) == theirs

    def _check_location(self, ours, printed):
        fields = self.theirs.nodes[printed].fields if printed else {}
        self._pair(ours["scope"], fields.get("scope"))
        self._pair(ours["inlined_at"], fields.get("inlinedAt"))
        for name in ours.keys() & {"line", "column"}:
            assert ours[name] == int(fields.get(name, 0))

    def _check_record(self, record, instruction, statement):
        kind, operands = DebugRecordKind(record.kind), statement.operands
        assert (f"#dbg_{kind.name.lower()}", record.instruction) == (statement.opcode, instruction)
        self._check_location({"scope": record.scope, "inlined_at": record.inlined_at}, operands[-1])
        if not record.is_intrinsic:
            self._pair(record.location, operands[-1])
        if kind == DebugRecordKind.LABEL:
            return self._pair(record.variable, operands[0])
        self._pair(record.variable, operands[1])
        self._pair(record.expression, operands[2])
        if operands[0].startswith("!"):
            self._pair(record.value_metadata, operands[0])
        else:
            self._check_type(self.batch.values[record.value].type, operands[0])
        if kind == DebugRecordKind.ASSIGN:
            self._pair(record.assign_id, operands[3])
        return None

    def _check_node(self, node, printed):
        ours, theirs = self.nodes[node], self.theirs.nodes[printed]
        assert (ours["kind"], ours["distinct"]) == (theirs.kind, theirs.distinct)
        if theirs.kind == "MDTuple":
            self._check_elements(node, theirs.fields)
            expected = dict(enumerate(theirs.fields))
            edges = {position: target for _, position, target in self.edges[node]}
        else:
            self._check_scalars(ours, theirs.fields)
            expected = dict(theirs.fields)
            listed = split(expected.pop("operands", "{}")[1:-1])
            expected |= {4 + index: text for index, text in enumerate(listed)}
            edges = {
                position if name == Field.OPERANDS.llvm_name else name: target
                for name, position, target in self.edges[node]
            }
        references = {key: text for key, text in expected.items() if re.match(r"![\dD]", text)}
        if (
            theirs.kind == "DIGenericSubrange"
        ):  # Constant bounds are expressions, printed as numbers.
            references |= dict.fromkeys(expected.keys() - references.keys(), "!DIExpression(")
        assert edges.keys() == references.keys(), (ours, theirs)
        for key, target in edges.items():
            self._pair(target, references[key])

    def _check_elements(self, node, printed):
        assert self.batch.metadata[node].count == len(printed)
        for index, text in enumerate(printed):
            if re.match(r"![\dD]", text):
                continue
            item = element(self.batch, node, index)
            if text.startswith('!"'):
                assert string_bytes(self.batch, string_of(self.batch, item)) == unquote(text[1:])
            elif number := re.fullmatch(r"i(8|16|32|64) (-?\d+)", text):
                assert is_integer(self.batch, item)
                assert integer(self.batch, item) == int(number[2])
            else:
                assert (item == NONE) == (text == "null")
                assert not is_node(self.batch, item)

    def _check_scalars(self, ours, fields):
        name = unquote(fields.get("name", fields.get("filename", "")))
        assert (ours["name"] or "") == name.decode(errors="backslashreplace")
        for number in ("line", "size", "offset"):
            text = fields.get(number, "0")
            assert (
                ours[number] is None if text.startswith("!") else (ours[number] or 0) == int(text)
            )
        if "tag" in fields:
            assert ours["tag"] == fields["tag"]
        else:
            implied = (Tag.BASE_TYPE, Tag.STRING_TYPE, Tag.TEMPLATE_VALUE_PARAMETER)
            assert ours["tag"] in (None, *(tag.llvm_name for tag in implied))
        if ours["kind"] != "DICompileUnit":
            assert bool(ours["flags"]) == ("flags" in fields)
            for flag, bit in (
                ("DIFlagFwdDecl", 4),
                ("DIFlagArtificial", 64),
                ("DIFlagBitField", 1 << 19),
            ):
                assert bool((ours["flags"] or 0) & bit) == (flag in fields.get("flags", ""))


def check_against_llvm_dis(data, version):
    Comparison(data, version).check()


def check_against_bcanalyzer(data, version):
    """Compares the count of each metadata record, and of instructions."""
    dump = run_tool(f"llvm-bcanalyzer-{version}", "-dump", "-non-symbolic", stdin=data)
    counts, blocks = Counter(), []
    for line in re.finditer(_DUMPED, dump):
        if line["block"] or line["unnamed_block"]:
            blocks.append(int(line["block"] or line["unnamed_block"]))
        elif line["end"]:
            blocks.pop()
        else:
            counts[blocks[-1], int(line["code"] or line["unnamed_code"])] += 1
    batch = batch_of(data)
    kinds = Counter(batch.metadata.array["kind"].tolist())
    counts[BlockId.METADATA, Kind.TUPLE] += counts[BlockId.METADATA, MetadataCode.DISTINCT_NODE]
    for kind in set(Kind) - {Kind.STRING, Kind.UNKNOWN}:
        assert kinds[kind] == counts[BlockId.METADATA, kind], kind
    written = sum(
        count
        for (block, code), count in counts.items()
        if block == BlockId.FUNCTION and code not in _NO_INSTRUCTIONS
    )
    assert len(batch.instructions) + len(batch.records) == written
