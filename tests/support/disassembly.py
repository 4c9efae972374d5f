"""What `llvm-dis` says of a module, parsed just far enough to hold the reader against it."""

import re
from dataclasses import dataclass, field

from support.tools import run_tool

_TOKEN = re.compile(r'"[^"]*"|[][(){}<>,]|[^][(){}<>,"]+')
_NODE = re.compile(r"(!\d+) = (distinct )?!(\w*)[({](.*)[)}]$")
_NAMED = re.compile(r"!([^\d ][^ ]*) = !\{(.*)\}$")
_ATTACHMENT = re.compile(r"!([-\w.\\]+) (!\d+)")
_NAME = r'("[^"]*"|[-\w.$]+)'
_LABEL = re.compile(_NAME + ":")
_RESULT = re.compile(rf"(%{_NAME} = )?((tail|musttail|notail) )?")
_DEBUG = re.compile(r"(?:#dbg_|(?:tail )?call void @llvm\.dbg\.)(\w+)\((.*)\)(.*)$")


@dataclass
class PrintedNode:
    kind: str
    distinct: bool
    fields: dict | list  # By name, or a tuple's elements.


@dataclass
class Statement:
    """An instruction, or a debug record with its operands."""

    opcode: str
    operands: list
    attachments: list


@dataclass
class Symbol:
    attachments: list
    labels: list = field(default_factory=list)
    blocks: list = field(default_factory=list)  # Of lists of statements.


@dataclass
class Disassembly:
    nodes: dict = field(default_factory=dict)
    named: dict = field(default_factory=dict)
    variables: list = field(default_factory=list)
    functions: dict = field(default_factory=dict)


def split(text):
    """The parts between commas that lie outside all brackets and quotes."""
    parts, depth, part = [], 0, ""
    for token in _TOKEN.findall(text):
        if token == "," and depth == 0:
            parts.append(part.strip())
            part = ""
        else:
            depth += (token in "([{<") - (token in ")]}>")
            part += token
    return [*parts, part.strip()] if text else []


def unquote(text):
    raw = text.strip('"').encode("latin-1")
    return re.sub(
        rb"\\(\\|\w\w)", lambda m: m[1] if m[1] == b"\\" else bytes.fromhex(m[1].decode()), raw
    )


def disassemble(data, version):
    module = Disassembly()
    text = run_tool(f"llvm-dis-{version}", "-o", "-", stdin=data).decode("latin-1")
    lines = iter(text.split("\n"))
    for line in lines:
        if match := _NODE.match(line):
            parts = split(match[4])
            fields = (
                dict(part.split(": ", 1) for part in parts if ": " in part) if match[3] else parts
            )
            module.nodes[match[1]] = PrintedNode(match[3] or "MDTuple", bool(match[2]), fields)
        elif match := _NAMED.match(line):
            module.named[unquote(match[1])] = split(match[2])
        elif line.startswith("@") and not re.search(r" (alias|ifunc) ", line.split('c"')[0]):
            module.variables.append(Symbol(_attachments(line)))
        elif line.startswith(("declare ", "define ")):
            function = Symbol(_attachments(line))
            module.functions[unquote(re.search("@" + _NAME + r"\(", line)[1])] = function
            if line.startswith("define "):
                _read_body(function, iter(lines.__next__, "}"))
    return module


def _attachments(line):
    return _ATTACHMENT.findall(re.sub(r'"[^"]*"', "", line)) if "!" in line else []


def _read_body(function, lines):
    blocks = []
    for line in lines:
        if label := _LABEL.match(line):
            function.labels.append(label[1])
            blocks.append([])
        elif re.match(r"  [^ \]]|    #dbg_", line):
            if not blocks:
                function.labels.append(None)
                blocks.append([])
            blocks[-1].append(line.strip())
        elif line.strip() and not line.startswith(";"):
            blocks[-1][-1] += " " + line.strip()
    function.blocks = [[_statement(text) for text in block] for block in blocks]


def _statement(text):
    if debug := _DEBUG.match(text):
        operands = [part.removeprefix("metadata ") for part in split(debug[2])]
        location = dict(_attachments(debug[3])).get("dbg")
        return Statement(f"#dbg_{debug[1]}", [*operands, location] if location else operands, [])
    opcode, _, rest = text[_RESULT.match(text).end() :].partition(" ")
    return Statement(opcode.rstrip(","), split(rest), _attachments(text))
