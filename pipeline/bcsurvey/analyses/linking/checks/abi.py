"""Whether two signatures of one symbol agree, as `link_signatures` spells them."""

import re
from typing import NamedTuple

from bcsurvey.text.quantities import counted

Verdict = tuple[str, str]  # A severity, and what differs.

_CONVENTIONS = {
    **{"8": "fastcc", "9": "coldcc", "14": "preserve_mostcc", "15": "preserve_allcc"},
    **{"16": "swiftcc", "18": "tailcc", "21": "preserve_nonecc", "64": "x86_stdcallcc"},
    **{"65": "x86_fastcallcc", "70": "x86_thiscallcc", "78": "x86_64_sysvcc", "79": "win64cc"},
    **{"80": "x86_vectorcallcc", "92": "x86_regcallcc"},
}
_LONGEST_SHOWN = 100
_VARIABLE = re.compile(r"(thread_local )?(\d+|\?) bytes: (.*)")
_FUNCTION = re.compile(r"(?:cc(\d+) )?(.*?) \((.*)\)")
_ATTRIBUTE = re.compile(r" (signext|zeroext|inreg|byval|sret|alloca)(?:\((\d+|\?)\))?")
_SCALAR = re.compile(r"\b(?!struct|x )[a-z]\w*")
_EXTENSIONS = {"signext", "zeroext"}
_FLOATS = {"float", "double", "<2 x float>"}


class Side(NamedTuple):
    role: str
    signature: str

    @property
    def is_defined(self) -> bool:
        return self.role.startswith("defined")

    @property
    def shown(self) -> str:
        """In the words of the IR."""
        text = re.sub(r"^cc(\d+)", lambda cc: _CONVENTIONS.get(cc[1], cc[0]), self.signature)
        if variable := _VARIABLE.fullmatch(text):
            text = (variable[1] or "") + variable[3]
        elif self.role == "called":
            text = re.sub(r"(, )?\.\.\.\)$", ")", text)
        text = text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."
        verb = {"called": "called without a prototype", "cast": "called", "named": "declared"}
        return f"{verb.get(self.role, self.role.removesuffix(' weakly'))} as `{text}`"


class Target(NamedTuple):
    pointer: str  # The integer of a pointer's size, such as `i64`.
    is_mixed: bool  # The compilers may lower one type of the source to different IR types.
    is_foreign: bool  # They are not even two releases of clang.


class _Value(NamedTuple):
    type: str
    attributes: dict[str, str]
    is_piece: bool = False  # Of an aggregate that is passed in registers.

    @property
    def shown(self) -> str:
        sized = (f"{name}({size})" if size else name for name, size in self.attributes.items())
        return " ".join([self.type, *sized])


def compare(own: Side, leader: Side, target: Target) -> Verdict | None:
    """None if they agree, or if the IR cannot tell."""
    # A cast is deliberate, as of `objc_msgSend`, so only a definition can show that it is wrong.
    if not leader.is_defined and (leader.role != "declared" or own.role == "cast"):
        return None
    first, second = (_VARIABLE.fullmatch(side.signature) for side in (own, leader))
    if first and second:
        found = _variables(first, second, own.is_defined, target)
    elif first or second:
        return "error", "one is a function, and the other a variable"
    else:
        found = _functions(own, leader, target)
    return ("note", found[1]) if found and own.role == "named" else found


def _variables(
    own: re.Match[str], leader: re.Match[str], is_defined: bool, target: Target
) -> Verdict | None:
    if own[1] != leader[1]:
        return "error", "only one is thread-local"
    sizes, types = (own[2], leader[2]), (own[3], leader[3])
    is_open = {"?", "0"} & set(sizes) or any("[0 x " in text for text in types)
    if not is_open and sizes[0] != sizes[1]:
        is_part = int(sizes[0]) < int(sizes[1]) and not is_defined and not _is_scalar(types[0])
        difference = f"{counted(int(sizes[0]), 'byte')} against {int(sizes[1]):,}"
        return "warning" if is_part else "error", difference
    severity = _contents(*types, target)
    return (severity, "the types differ") if severity else None


def _contents(own: str, other: str, target: Target) -> str | None:
    """The severity of a difference between two types that are not known to differ in size.

    Clang gives a variable the type of its initializer, a literal struct, and rustc only bytes.
    """
    types = (own, other)
    scalars = [set(_SCALAR.findall(text)) for text in types]
    if {"opaque"} in scalars or (target.is_foreign and {"i8"} in scalars):
        return None
    are_structs = ["{" in text for text in types]
    is_initializer = any(re.search(r"(?<!struct )\{", text) for text in types)
    if all(are_structs) and (is_initializer or target.is_mixed):
        return None
    if (
        not all(are_structs)
        and scalars[0] != scalars[1]
        and len(scalars[0]) == len(scalars[1]) == 1
    ):
        first, second = (_Value(each.pop(), {}) for each in scalars)
        return _values(first, second, target._replace(is_mixed=target.is_foreign))
    if target.is_foreign or (is_initializer and scalars[0] == scalars[1]):
        return None
    if any("[0 x " in text for text in types):  # Only the first length can be left open.
        own, other = (re.sub(r"(^|, |\{)\[\d+ x ", r"\1[", text) for text in types)
    return "warning" if own != other else None


def _functions(own: Side, leader: Side, target: Target) -> Verdict | None:
    first, second = (_FUNCTION.fullmatch(side.signature) for side in (own, leader))
    if not (first and second):
        return None
    if first[1] != second[1]:
        return "error", "the calling conventions differ"
    found = [*_parameters(own, _split(first[3]), _split(second[3]), target)]
    results = [_pieces([text], target) for text in (first[2], second[2])]
    if "void" in (first[2], second[2]):
        severities = ["warning" if first[2] != second[2] else None]
    elif len(results[0]) != len(results[1]):
        severities = ["error"]
    else:
        severities = [_values(one, other, target) for one, other in zip(*results, strict=True)]
    found += [(severity, "the results differ") for severity in severities if severity]
    return min(found, key=lambda verdict: verdict[0] != "error", default=None)


def _parameters(own: Side, given: list[str], taken: list[str], target: Target) -> list[Verdict]:
    gives_more, takes_more = (texts[-1:] == ["..."] for texts in (given, taken))
    if own.role == "named" and given == ["..."]:
        return []
    arguments = _pieces(given[: len(given) - gives_more], target)
    parameters = _pieces(taken[: len(taken) - takes_more], target)
    found = [
        (severity, f"parameter {number} is `{pair[0].shown}` against `{pair[1].shown}`")
        for number, pair in enumerate(zip(arguments, parameters, strict=False), 1)
        if (severity := _values(*pair, target))
    ]
    if own.role != "called" and gives_more != takes_more:
        found.append(("warning", "only one is variadic"))
    elif len(arguments) < len(parameters):
        found.append(("error", f"parameter {len(arguments) + 1} is missing"))
    elif len(arguments) > len(parameters) and not (takes_more and own.role == "called"):
        found.append(("warning", f"there is no parameter {len(parameters) + 1}"))
    return found


def _values(own: _Value, other: _Value, target: Target) -> str | None:
    """The severity of their difference, if they have one."""
    names = [set(value.attributes) for value in (own, other)]
    sizes = [{size for size in v.attributes.values() if size.isdigit()} for v in (own, other)]
    if names[0] - _EXTENSIONS != names[1] - _EXTENSIONS or (all(sizes) and sizes[0] != sizes[1]):
        return "error"
    types = {own.type, other.type}
    if len(types) == 1:
        is_unstated = target.is_mixed and not all(each & _EXTENSIONS for each in names)
        return None if names[0] == names[1] or is_unstated else "warning"
    if types in ({"ptr", target.pointer}, {"double", "<2 x float>"}):
        return None if target.is_mixed else "warning"
    is_same_register = types <= _FLOATS or all(re.fullmatch(r"ptr|i\d\d?", each) for each in types)
    return None if is_same_register and (own.is_piece or other.is_piece) else "error"


def _pieces(texts: list[str], target: Target) -> list[_Value]:
    """One front end passes `{i64, i64}` or `i128` where another passes two `i64`."""
    values = []
    for text in texts:
        bare = _ATTRIBUTE.sub("", text)
        pair = re.fullmatch(r"\[2 x (\w+)\]", "[2 x i64]" if bare == "i128" else bare)
        if target.is_mixed and (pair or bare.endswith("}")):
            parts = [pair[1]] * 2 if pair else _split(bare.partition("{")[2][:-1])
            values += [_Value(part, {}, is_piece=True) for part in parts]
        else:
            values.append(_Value(bare, dict(_ATTRIBUTE.findall(text))))
    return values


def _split(text: str) -> list[str]:
    """At the commas that are in no braces."""
    parts: list[str] = []
    depth = 0
    for part in text.split(", ") if text else ():
        parts.append(f"{parts.pop()}, {part}" if depth else part)
        depth += part.count("{") - part.count("}")
    return parts


def _is_scalar(text: str) -> bool:
    return not re.search(r"[\[{]", text)
