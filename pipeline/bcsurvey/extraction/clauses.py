"""Cuts a condition into clauses that can be tested apart."""

from collections.abc import Sequence
from typing import NamedTuple

_NESTING = {"case": 1, "end": -1}


class Word(NamedTuple):
    text: str
    opens: int = 0  # Brackets; -1 where one closes.
    table: str | None = None  # Of a column that must be joined, with its `column`.
    column: str = ""


Clause = Sequence[Word]


def tables_of(clause: Clause) -> set[str]:
    return {word.table for word in clause if word.table}


def alternatives(clause: Clause) -> list[Clause]:
    """One of these must hold."""
    return _cut(clause, "or")


def requirements(clause: Clause) -> list[Clause]:
    """All of these must hold. What one row of a table must meet stays together."""
    groups: list[Clause] = []
    for part in _cut(clause, "and"):
        related = [group for group in groups if tables_of(group) & tables_of(part)]
        groups = [group for group in groups if group not in related]
        groups.append([*(word for group in related for word in (*group, Word(" AND "))), *part])
    return groups


def _cut(clause: Clause, operator: str) -> list[Clause]:
    parts: list[list[Word]] = [[]]
    depth, is_in_range = 0, False
    for word in _bare(clause):
        text = word.text.lower()
        depth += word.opens + _NESTING.get(text, 0)
        if not depth and text == operator and not is_in_range:
            parts.append([])
        else:
            parts[-1].append(word)
        if not depth and text in ("between", "and"):
            is_in_range = text == "between"
    return list(parts)


def _bare(clause: Clause) -> Clause:
    """Without the spaces and brackets around all of it."""
    filled = [place for place, word in enumerate(clause) if word.text.strip()]
    clause = clause[filled[0] : filled[-1] + 1] if filled else clause
    depth = 0
    for place, word in enumerate(clause):
        depth += word.opens
        if not depth:
            is_whole = clause[0].text == "(" and place == len(clause) - 1
            return _bare(clause[1:-1]) if is_whole else clause
    return clause
