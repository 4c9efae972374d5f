"""Finds a type under the names that debug info, IR and TBAA each give it."""

import re

import polars as pl

from bcsurvey.text.names import ELLIPSIS, demangled, short_name

_MOST_CANDIDATES = 5000
_IR_PREFIX = re.compile(r'%?"?(?:(?:struct|class|union|enum)[. ])?')
_IR_SUFFIX = re.compile(r'"?(?:\d+\.)?(?:esab\.)?')  # Backwards, or it would be tried everywhere.
_TBAA_POINTER = re.compile(r"p\d+ ")
_TBAA_ROOT = re.compile(r" \([^()]* TBAA[^()]*\)$")  # The subject of a link conflict ends in it.


def spellings(rows: pl.LazyFrame, column: str, subject: str) -> list[str]:
    """The values of a column that mean `subject`: those that say so most exactly."""
    name = pl.col(column)
    words = re.findall(r"\w+", _family(plain_name(demangled(subject))))
    word = max(words, key=len, default=subject)
    candidates = (
        rows.select(name.filter((name == subject) | name.str.contains(word, literal=True)))
        .unique()
        .sort(name != subject, name.str.len_bytes(), name)
        .head(_MOST_CANDIDATES)
        .collect()[column]
    )
    distances = {name: _distance(name, subject) for name in candidates}
    least = min(filter(None, distances.values()), default=0)
    return [name for name, distance in distances.items() if distance == least > 0]


def _distance(name: str, subject: str) -> int:
    """From 1 for the same name up; 0 if they are not one type."""
    plain, wanted = plain_name(demangled(name)), plain_name(demangled(subject))
    if _TBAA_POINTER.match(plain) and not _TBAA_POINTER.match(wanted):
        return 0
    tests = (
        plain == wanted or short_name(name) == subject,
        # Debug info names a type without its namespace, and users often do.
        plain.endswith(f"::{wanted}") or wanted.endswith(f"::{plain}"),
        _family(plain) == _family(wanted) and ("<" not in wanted or ELLIPSIS in wanted),
    )
    return tests.index(True) + 1 if any(tests) else 0


def _family(name: str) -> str:
    """Without its namespace and its template arguments."""
    return name.partition("<")[0].rpartition("::")[2]


def plain_name(name: str) -> str:
    """Without what IR and TBAA add: `%struct.node.3` is `node`."""
    name = _without(_IR_PREFIX, _TBAA_ROOT.sub("", name))
    return _without(_IR_SUFFIX, name[::-1])[::-1]


def _without(start: re.Pattern[str], text: str) -> str:
    found = start.match(text)
    return text[found.end() :] if found else text
