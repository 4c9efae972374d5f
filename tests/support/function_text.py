"""Each function's figures and normalised text, from the text that LLVM prints."""

import functools
import hashlib
import re
from collections import Counter
from typing import NamedTuple

from support.disassembly import unquote
from support.tools import run_tool

_DEPTH = 5  # How many pointers to structs without a name are followed.
_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_WORD = re.compile(rf'([%@]){_NAME}(\*?)|"[^"]*"')
_LABEL = re.compile(rf"({_NAME}):")
_RESULT = re.compile(rf"  (?:(%{_NAME}) = )?(?:(?:tail|musttail|notail) )?(\w+)")
_DEBUG = re.compile(r"    #dbg_|  (?:tail )?call void @llvm\.dbg\.")
_NOT_CODE = re.compile(r'("[^"]*")|,? ![-\w.]+ !\d+| #\d+|(?<=metadata !)\d+')
_DEFINE = re.compile(
    r"define ((?:private|internal|available_externally|linkonce|weak)(?:_odr)? )?"
    rf"(?:(?:dso_local|hidden|protected) )*(.*?)(@{_NAME})(\(.*) \{{$"
)
_CONSTANT = re.compile(
    rf"(@{_NAME}) = private .*?\bconstant (.*?)"
    r'(?:, (?:section|comdat|align|!)[^"]*(?:"[^"]*"[^"]*)?)?$'
)
_CALLEE = re.compile(rf"(?:bitcast \([^@]*)?(@{_NAME})(?:\(| to [^@]*\)\()")


class Function(NamedTuple):
    linkage: str
    blocks: int
    opcodes: Counter
    tagged_accesses: int
    callees: Counter
    digest: str  # Of the normalised text.


def functions_of(data, version):
    # As llvm-dis prints it, but with names for values: `%1` could also be a type.
    text = run_tool(f"opt-{version}", "-S", "-passes=instnamer", stdin=data).decode("latin-1")
    text = text.partition("\n!0 = ")[0]
    module = _Module(text)
    bodies = re.findall(r"^(define .*\n(?:(?:[^}\n].*)?\n)*)", text, re.MULTILINE)
    return dict(module.function(body.splitlines()) for body in bodies)


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _plain(symbol):
    return unquote(symbol[1:]).decode(errors="backslashreplace")


def _code(line):
    return _NOT_CODE.sub(lambda found: found[1] or "", line)


class _Module:
    def __init__(self, text):
        self.types = dict(re.findall(rf"^(%{_NAME}) = type (.*)", text, re.MULTILINE))
        lines = re.findall(r"^@.*", text, re.MULTILINE)
        self.constants = {m[1]: m[2] for m in map(_CONSTANT.match, lines) if m}
        self.expanded = functools.cache(self._expanded)

    def _expanded(self, name, depth):
        text = self.types[name] if name[0] == "%" else self.constants[name]
        text = self.normalised(text, {name: "self"} if name[0] == "@" else {}, depth)
        return text if name[0] == "%" else _digest(text)

    def normalised(self, text, local, depth=_DEPTH):
        def word(found):
            name, star = (found[0].removesuffix("*"), found[2]) if found[1] else (found[0], "")
            if name in self.types and star and name[1:].isdigit():
                return (self.expanded(name, depth - 1) if depth else "") + star
            if name in self.types and star:
                return re.sub(r"(\.\d+)+$", "", name.replace('"', "")) + star
            # A function's name within a cast is part of a constant, which any function may use.
            if name in local and not (local[name] == "@" and text.startswith(" to ", found.end())):
                return local[name]
            is_expanded = name in self.types or name in self.constants
            return self.expanded(name, depth) if is_expanded else found[0]

        text, count = _WORD.sub(word, text), 1
        while count:  # Or the text of nested structs would grow exponentially.
            text, count = re.subn(r"\{[^{}\n]*\}", lambda found: _digest(found[0]), text)
        return text

    def function(self, lines):
        linkage, result, name, rest = _DEFINE.match(_code(lines[0])).groups()
        lines = [line for line in lines[1:] if line and not _DEBUG.match(line)]
        rest, _, personality = rest.partition(" personality ")
        rest = rest[: rest.partition(" comdat")[0].rindex(")")]
        if "bitcast" not in personality:  # The type that a module declares it with is no code.
            personality = personality.partition("@")[2]
        parameters = re.findall(rf" (%{_NAME})(?=,|$)", rest)
        parameters = [each for each in parameters if each not in self.types]
        if not _LABEL.match(lines[0]):  # Nothing names the values of an `optnone` function.
            lines.insert(0, f"{sum(each[1:].isdigit() for each in parameters)}:")
        defined, kept = list(parameters), [result + rest, personality.partition(" !")[0]]
        opcodes, callees, tagged = Counter(), Counter(), 0
        for line in lines:
            if label := _LABEL.match(line):
                defined.append(f"%{label[1]}")
                kept.append(":")
                continue
            if start := _RESULT.match(line):
                defined += [start[1]] if start[1] else []
                opcodes[start[2]] += 1
                tagged += start[2] in ("load", "store") and ", !tbaa !" in line
                if start[2] in ("call", "invoke") and (callee := _CALLEE.search(line)):
                    callees[_plain(callee[1])] += 1
            kept.append(_code(line))
        local = {each: f"%{number}" for number, each in enumerate(defined)} | {name: "@"}
        digest = _digest(self.normalised("\n".join(kept), local))
        linkage = (linkage or "external").strip()
        return _plain(name), Function(linkage, kept.count(":"), opcodes, tagged, callees, digest)
