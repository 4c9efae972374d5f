"""Holds operands, constants, attributes and the properties of globals against `llvm-dis`.

Each side is reduced to its values, in order, and its set of keywords. Types are left to
`differential.py`.
"""

import re
import struct

from bcsurvey.bitcode.access import sub_type
from bcsurvey.bitcode.attribute_kinds import FIRST_PARAMETER_SLOT, AttributeKind
from bcsurvey.bitcode.kinds import GlobalKind, Opcode, TypeKind, ValueKind
from bcsurvey.bitcode.properties import (
    AtomicOperation,
    BinaryOperator,
    Cast,
    DllStorage,
    Linkage,
    Ordering,
    TailCall,
    ThreadLocal,
    UnnamedAddress,
    Visibility,
)
from bcsurvey.bitcode.strings import string_bytes
from bcsurvey.kernels import NONE
from support.disassembly import split, unquote
from support.surveys import batch_of
from support.tools import run_tool

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_TOKEN = re.compile(rf'[%@]{_NAME}|c?"[^"]*"|[-+\w.]+')
_NO_OPERANDS = re.compile(
    rf'c?"[^"]*"|[%@]{_NAME}|(?P<drop>label %{_NAME}|(?:vscale x )?\d+ x |,? !\S+ !\d+|#\d+'
    r"|\b(?:addrspace|deref\w+|range|inrange|target|nofpclass|captures|alignstack)\([^()]*\)"
    r"|initializes\(\(.*?\)\)|\balign \d+|\bcc ?\d+)"
)
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
_PREDICATES = dict(enumerate(_FLOAT_PREDICATES.split()))
_PREDICATES |= dict(
    enumerate(["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"], 32)
)
_FAST_MATH = ["", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"]
_ATTRIBUTES = {kind: kind.name.lower().replace("_", "") for kind in AttributeKind if kind} | {
    AttributeKind[name]: word
    for name, word in {
        "ALIGNMENT": "align",
        "ALLOCATED_POINTER": "allocptr",
        "DEAD_ON_RETURN": "dead_on_return",
        "DEAD_ON_UNWIND": "dead_on_unwind",
        "DEREFERENCEABLE_OR_NULL": "dereferenceable_or_null",
        "OPTIMIZE_FOR_SIZE": "optsize",
        "OPTIMIZE_NONE": "optnone",
        "RETURNS_TWICE": "returns_twice",
        "STACK_PROTECT": "ssp",
        "STACK_PROTECT_REQ": "sspreq",
        "STACK_PROTECT_STRONG": "sspstrong",
        "STACK_ALIGNMENT": "alignstack",
        "S_EXT": "signext",
        "STRUCT_RET": "sret",
        "Z_EXT": "zeroext",
    }.items()
}
_PROPERTIES = {
    "linkage": Linkage,
    "visibility": Visibility,
    "dll_storage": DllStorage,
    "unnamed_address": UnnamedAddress,
}
_NAMED = (
    *_PROPERTIES.values(),
    ThreadLocal,
    AtomicOperation,
    BinaryOperator,
    Cast,
    Ordering,
    TailCall,
)
_KEYWORDS = {
    *(member.name.lower() for names in _NAMED for member in names),
    *("nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw", "volatile"),
    *("fdiv", "frem", "fmul", "constant", "dso_local", "externally_initialized", "thread_local"),
    *("cleanup", "sideeffect", "blockaddress", "no_cfi", "dso_local_equivalent", "getelementptr"),
    *("fastcc", "coldcc", "inalloca"),
    *_FAST_MATH,
    *_PREDICATES.values(),
} - {"", "no", "default", "external", "true", "false"}
_CONVENTIONS = {8: "fastcc", 9: "coldcc"}
_SIMPLE = ("null", "undef", "poison", "zeroinitializer", "none", "true", "false")
_ZERO = "zero"
_FLOAT_FORMATS = {TypeKind.FLOAT: "f", TypeKind.DOUBLE: "d"}


def _number(token):
    """Every spelling of zero is one; a float of an unusual width counts only as a float."""
    if token in _SIMPLE:
        return {"undef": token, "poison": token, "true": -1}.get(token, _ZERO)
    if re.fullmatch(r"0x[HKLMR]\w+", token):
        return "float" if int(token[3:], 16) else _ZERO
    if re.fullmatch(r"0x\w+", token):
        return repr(struct.unpack(">d", bytes.fromhex(token[2:].zfill(16)))[0])
    if re.fullmatch(r"-?\d+\.\d+e[-+]\d+", token):
        return _ZERO if repr(float(token)) == "0.0" else repr(float(token))
    return (int(token) or _ZERO) if re.fullmatch(r"-?\d+", token) else None


def _theirs(text, local_names):
    """The values and the keywords in some text."""
    values, words = [], set()
    for token in _TOKEN.findall(_NO_OPERANDS.sub(lambda m: " " if m["drop"] else m[0], text)):
        if token[0] == "@":
            values.append(b"@" + (b"" if token[1:].isdigit() else unquote(token[1:])))
        elif token in local_names:
            values.append(local_names[token])
        elif token.endswith('"') and token[0] != "%":
            values.append(unquote(token.removeprefix("c")))
        elif (number := _number(token)) is not None:
            values.append(number)
        else:
            words |= set(_FAST_MATH[1:]) if token == "fast" else {token} & _KEYWORDS
    return values, words


class _Module:
    def __init__(self, data, version):
        self.batch = batch_of(data)
        self.text = run_tool(f"llvm-dis-{version}", "-o", "-", stdin=data).decode("latin-1")
        self.groups = dict(re.findall(r"^attributes (#\d+) = \{(.*)\}", self.text, re.MULTILINE))
        self.words = set()

    def values(self, begin, end):
        return [atom for use in range(begin, end) for atom in self.value(self.batch.uses[use])]

    def value(self, index):
        batch, row = self.batch, self.batch.values[index]
        kind, payload = ValueKind(row.kind), row.payload
        if kind == ValueKind.GLOBAL:
            return [b"@" + string_bytes(batch, batch.globals[payload].name)]
        if kind in (ValueKind.ARGUMENT, ValueKind.INSTRUCTION, ValueKind.BLOCK):
            return [(kind, payload)]
        if kind in (ValueKind.INTEGER, ValueKind.INDEX, ValueKind.NULL):
            return [payload or _ZERO]
        if kind == ValueKind.UNDEFINED:
            return ["poison" if payload else "undef"]
        if kind in (ValueKind.FLOAT, ValueKind.WIDE_FLOAT):
            return [self.scalar(row.type, payload.to_bytes(8, "little", signed=True))]
        if kind == ValueKind.WIDE_INTEGER:
            return [self.scalar(row.type, string_bytes(batch, payload))]
        return self.data(row) if kind == ValueKind.DATA else self.constant(kind, payload)

    def scalar(self, type_id, raw):
        row = self.batch.types[type_id]
        if row.kind == TypeKind.INTEGER:
            number = int.from_bytes(raw, "little")
            return number - (number >> row.size - 1 << row.size) or _ZERO
        if row.kind not in _FLOAT_FORMATS:
            return "float" if any(raw) else _ZERO
        return repr(struct.unpack_from(_FLOAT_FORMATS[row.kind], raw)[0]) if any(raw) else _ZERO

    def data(self, row):
        raw, whole = string_bytes(self.batch, row.payload), self.batch.types[row.type]
        size, element = len(raw) // whole.size, sub_type(self.batch, row.type, 0)
        if size == 1 and whole.kind == TypeKind.ARRAY:
            return [raw]
        return [self.scalar(element, raw[at : at + size]) for at in range(0, len(raw), size)]

    def constant(self, kind, index):
        row = self.batch.constants[index]
        parts = self.values(row.operands_begin, row.operands_end)
        if kind == ValueKind.INLINE_ASM:
            self.words |= {"sideeffect"} if row.flags & 1 else set()
            return [string_bytes(self.batch, text) for text in (row.text, row.constraints)]
        if kind == ValueKind.EXPRESSION:
            self.describe(row.opcode, row, is_float=False)
        self.words |= {kind.name.lower().replace("block_", "block")} & _KEYWORDS
        return parts[:1] if kind == ValueKind.BLOCK_ADDRESS else parts

    def describe(self, opcode, row, is_float):
        words, flags = [], []
        if opcode == Opcode.BINARY:
            name = BinaryOperator(row.subcode).name.lower()
            words = ["f" + name[-3:] if is_float else name]
            flags = ["disjoint"] if name == "or" else ["exact"]
            flags = ["nuw", "nsw"] if name in ("add", "sub", "mul", "shl") else flags
        elif opcode == Opcode.CAST:
            words = [Cast(row.subcode).name.lower()]
            flags = ["nuw", "nsw"] if words == ["trunc"] else ["nneg"]
            is_float = words[0] in ("fptrunc", "fpext")
        elif opcode == Opcode.COMPARE:
            words, flags = [_PREDICATES[row.subcode]], ["samesign"]
        elif opcode == Opcode.GETELEMENTPTR:
            words, flags = ["getelementptr"], ["inbounds", "" if row.flags & 1 else "nusw", "nuw"]
        elif opcode == Opcode.ATOMICRMW:
            words = [AtomicOperation(row.subcode).name.lower()]
        elif opcode == Opcode.CALL:
            words = [TailCall(row.subcode).name.lower()]
        else:
            only = {Opcode.CMPXCHG: "weak", Opcode.LANDINGPAD: "cleanup", Opcode.ALLOCA: "inalloca"}
            flags, is_float = [only.get(opcode, "")], opcode not in only
        flags = _FAST_MATH if is_float or opcode == Opcode.CALL else flags
        self.words |= {*words, *(flag for bit, flag in enumerate(flags) if row.flags >> bit & 1)}

    def compare(self, values, text, local_names):
        theirs, words = _theirs(text, local_names)
        if "splat (" in text:
            values, theirs = dict.fromkeys(values), dict.fromkeys(theirs)
        assert values == theirs, (values, theirs, text)
        assert self.words & _KEYWORDS == words, (self.words, words, text)
        self.words = set()

    def check_attributes(self, attribute_list, text, parameters):
        """All of them in the whole text, and each parameter's in its own part."""
        batch, lists, ours = self.batch, self.batch.attribute_lists, set()
        text = re.sub(r" #\d+", lambda found: self.groups.get(found[0][1:], found[0]), text)
        edges = (
            lists.offsets.array[attribute_list : attribute_list + 2] if attribute_list >= 0 else [0]
        )
        for group in map(
            batch.attribute_groups.__getitem__, lists.targets.array[edges[0] : edges[-1]]
        ):
            is_parameter = group.slot >= FIRST_PARAMETER_SLOT
            place = parameters[group.slot - FIRST_PARAMETER_SLOT] if is_parameter else text
            for row in map(
                batch.attributes.__getitem__, range(group.attributes_begin, group.attributes_end)
            ):
                if row.kind == AttributeKind.STRING:
                    key, value = (
                        string_bytes(batch, each).decode() for each in (row.key, row.text)
                    )
                    assert (f'"{key}"="{value}"' if value else f'"{key}"') in place
                    continue
                word = _ATTRIBUTES[row.kind]
                ours.add(word)
                value = {"align": f" {row.value}", "dereferenceable": f"({row.value})"}
                assert word + value.get(word, "") in place, (word, place)
        assert set(_TOKEN.findall(text)) & set(_ATTRIBUTES.values()) - {"align"} <= ours, text

    def check_global(self, row, line):
        batch = self.batch
        self.words = {names(getattr(row, name)).name.lower() for name, names in _PROPERTIES.items()}
        is_implied = row.linkage in (Linkage.INTERNAL, Linkage.PRIVATE) or (
            row.visibility and row.linkage != Linkage.EXTERN_WEAK
        )
        flags = {
            "constant": row.is_constant,
            "dso_local": row.is_dso_local and not is_implied,
            "externally_initialized": row.is_externally_initialized,
            "thread_local": row.thread_local,
            ThreadLocal(row.thread_local).name.lower(): row.thread_local
            > ThreadLocal.GENERALDYNAMIC,
            _CONVENTIONS.get(row.calling_convention): True,
        }
        self.words |= {word for word, is_set in flags.items() if is_set}
        strings = [
            string_bytes(batch, each) for each in (row.section, row.collector) if each != NONE
        ]
        if row.kind == GlobalKind.FUNCTION:
            before, _, rest = re.split(rf"(@{_NAME})(?=\()", line, maxsplit=1)
            parameters, after = _bracketed(rest)
            self.check_attributes(row.attributes, line, split(parameters))
            line = re.sub(r" align \d+", "", before) + after
            parts = [row.prefix, row.prologue, row.personality]
            values = [
                *strings,
                *(atom for each in parts if each != NONE for atom in self.value(each)),
            ]
        else:
            line = line.partition(" = ")[2]
            values = [*(self.value(row.initializer) if row.initializer != NONE else []), *strings]
        comdat = re.search(rf" comdat\b(?:\(\$({_NAME})\))?", line)
        assert bool(comdat) == (row.comdat != NONE)
        if comdat:
            name = unquote(comdat[1]) if comdat[1] else string_bytes(batch, row.name)
            assert string_bytes(batch, batch.comdats[row.comdat].name) == name
        _check_alignment(row.alignment, line)
        self.compare(values, re.sub(rf"\${_NAME}(?=\))", "", line) if comdat else line, {})

    def check_body(self, row, header, body):
        lines = re.findall(r"^  ([^ \]].*(?:\n(?:    [^#]|  \]).*)*)", body, re.MULTILINE)
        lines = [line for line in lines if "call void @llvm.dbg." not in line]
        parameters = split(_bracketed(re.split(rf"@{_NAME}(?=\()", header, maxsplit=1)[1])[0])
        names = {
            re.search(rf"%{_NAME}$", parameter)[0]: (ValueKind.ARGUMENT, position)
            for position, parameter in enumerate(parameters)
            if parameter != "..."
        }
        labels = re.findall(rf"^({_NAME}):", body, re.MULTILINE)
        if len(labels) < row.blocks_end - row.blocks_begin:
            labels.insert(0, str(sum(name[1:].isdigit() for name in names)))
        blocks = {
            f"%{label}": (ValueKind.BLOCK, at) for at, label in enumerate(labels, row.blocks_begin)
        }
        indices = range(row.instructions_begin, row.instructions_end)
        results = [re.match(rf"(?:(%{_NAME}) = )?", line) for line in lines]
        names |= {
            found[1]: (ValueKind.INSTRUCTION, at)
            for at, found in zip(indices, results, strict=True)
        }
        for index, line, result in zip(indices, lines, results, strict=True):
            text = line[result.end() :]
            if "metadata " not in text:
                self.check_instruction(index, text, names | blocks if text[:3] == "phi" else names)

    def check_instruction(self, index, text, names):
        batch, instruction, row = (
            self.batch,
            self.batch.instructions[index],
            self.batch.operations[index],
        )
        opcode, uses = instruction.opcode, range(row.operands_begin, row.operands_end)
        operands = [self.value(batch.uses[use]) for use in uses if not self.is_metadata(use)]
        if opcode in (Opcode.STORE, Opcode.SELECT):
            operands.insert(0, operands.pop())
        if (
            opcode == Opcode.ALLOCA
            and len([part for part in split(text)[1:] if part[0] == "i"]) == 0
        ):
            assert operands.pop() == [1]
        if instruction.callee != NONE:
            self.check_call(index, row, text, operands)
        else:
            _check_alignment(row.alignment, text)
        if row.sync_scope != NONE:
            operands.append([string_bytes(batch, row.sync_scope)])
        scalar = instruction.operand_type
        if scalar != NONE and batch.types[scalar].kind == TypeKind.VECTOR:
            scalar = sub_type(batch, scalar, 0)
        whole = (TypeKind.INTEGER, TypeKind.POINTER, TypeKind.TYPED_POINTER)
        is_float = (
            opcode in (Opcode.BINARY, Opcode.COMPARE) and batch.types[scalar].kind not in whole
        )
        self.describe(opcode, row, is_float)
        self.words |= {
            Ordering(each).name.lower() for each in (row.ordering, row.failure_ordering) if each
        }
        self.words |= {_CONVENTIONS.get(row.calling_convention), "volatile" * row.is_volatile}
        self.compare([atom for operand in operands for atom in operand], text, names)

    def is_metadata(self, use):
        return self.batch.values[self.batch.uses[use]].kind == ValueKind.METADATA

    def check_call(self, index, row, text, operands):
        bundles = self.batch.bundles.array
        for _, tag, begin, end in bundles[bundles["instruction"] == index].tolist():
            operands.append([string_bytes(self.batch, tag), *self.values(begin, end)])
        opening = [found.end() for found in re.finditer(rf'(?:[%@]{_NAME}|"|\)|undef)(?=\()', text)]
        self.check_attributes(row.attributes, text, split(_bracketed(text[opening[0] :])[0]))


def _bracketed(text):
    """What lies in the round brackets that the text starts with, and what follows them."""
    depth = 0
    for found in re.finditer(r'"[^"]*"|[()]', text):
        depth += (found[0] == "(") - (found[0] == ")")
        if depth == 0:
            return text[1 : found.start()], text[found.end() :]
    raise ValueError(text)


def _check_alignment(alignment, text):
    found = re.findall(r" align (\d+)", re.sub(r'"[^"]*"', "", text))
    assert [int(each) for each in found[-1:]] == ([1 << alignment - 1] if alignment else []), text


def check_operands(data, version):
    """`version` must be that of the writer, or LLVM upgrades what it prints."""
    module = _Module(data, version)
    rows = [module.batch.globals[index] for index in range(len(module.batch.globals))]
    others = [row for row in rows if row.kind != GlobalKind.FUNCTION]
    others.sort(key=lambda row: row.kind)
    for row, line in zip(others, re.findall(r"^@.*", module.text, re.MULTILINE), strict=True):
        module.check_global(row, line)
    functions = [row for row in rows if row.kind == GlobalKind.FUNCTION and not row.is_intrinsic]
    found = re.findall(
        r"^(declare .*|define .*\{)((?<=\{)\n(?s:.*?)\n\}$)?", module.text, re.MULTILINE
    )
    found = [each for each in found if not re.search(r" @llvm\.\S+\(", each[0])]
    for row, (header, body) in zip(functions, found, strict=True):
        module.check_global(row, header)
        if body:
            module.check_body(row, header, body)
