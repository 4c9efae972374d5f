"""An SQL condition over `modules`, joined with whichever other tables it names."""

import difflib
import re
from collections.abc import Iterator, Mapping

import polars as pl

from bcsurvey.analyses.registry import TABLES
from bcsurvey.errors import SurveyError
from bcsurvey.extraction.clauses import Clause, Word, alternatives, requirements, tables_of
from bcsurvey.queries.columns import COUNTED_ID
from bcsurvey.store.run import Run

_MODULES, _ID = "modules", "module_id"
_TOKEN = re.compile(
    r"""'[^']*'|--[^\n]*|/\*.*?\*/
    | (?P<subquery>\(\s*(?:select|with)\b)
    | (?:(?P<table>[a-z_]\w*)\.)?(?P<column>"[^"]*"|\w+)(?P<call>\s*\((?!\s*(?:select|with)\b))?
    | .""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_OPERATORS = ("and", "or", "between", "case")  # A bracket after one of these makes no call.
_KEYWORDS = ("distinct", "to")  # Columns have these names too, and need quotes or their table.


def matching(run: Run, condition: str) -> pl.Series:
    """The ids of the modules that meet it, with some row of each table that it names."""
    read = re.findall(r'(?i)\b(?:from|join)\s+"?(\w+)', condition)
    frames = {name: _for_every_copy(run, name) for name in read if name in TABLES}
    try:
        return _meeting(run, list(_words(condition)), frames)
    except pl.exceptions.ColumnNotFoundError as error:
        missing = re.search(r'"([^"]*)"', str(error))
        raise _no_column(missing[1] if missing else condition) from None
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise SurveyError(f"cannot select by `{condition}`: {cause}") from None


def _meeting(run: Run, clause: Clause, frames: Mapping[str, pl.LazyFrame]) -> pl.Series:
    """To join several tables multiplies their rows, so each is asked alone where it can be."""
    if len(tables_of(clause)) > 1:
        if len(parts := alternatives(clause)) > 1:
            return pl.concat([_meeting(run, part, frames) for part in parts]).unique()
        if len(parts := requirements(clause)) > 1:
            ids = pl.concat([_meeting(run, part, frames) for part in parts]).value_counts()
            return ids.filter(count=len(parts))[_ID]
    rows = run.table(_MODULES)
    for table in sorted(tables_of(clause)):
        named = {_qualified(table, w.column): w.column for w in clause if w.table == table}
        rows = rows.join(_for_every_copy(run, table).select(_ID, **named), on=_ID, how="left")
    text = "".join(word.text for word in clause)
    query = f"SELECT DISTINCT {_ID} FROM joined AS {_MODULES} WHERE ({text}\n)"
    found = pl.SQLContext(frames, joined=rows).execute(query, eager=False)
    return found.collect(engine="streaming")[_ID]


def _for_every_copy(run: Run, table: str) -> pl.LazyFrame:
    """What is found across modules, as in a link, is stored only for the copy that is counted."""
    rows = run.table(table)
    if table == _MODULES or table not in _columns() or not run.manifest.copies:
        return rows
    places = run.table(_MODULES).select(_ID, counted=COUNTED_ID)
    shared = rows.join(places.rename({_ID: "(place)"}), left_on=_ID, right_on="counted")
    return shared.with_columns(pl.col("(place)").alias(_ID)).drop("(place)")


def _words(condition: str) -> Iterator[Word]:
    """Its tokens, with each column of another table under the name that it has in the join."""
    depth = 0  # Of brackets in a subquery, which finds its own columns.
    for token in _TOKEN.finditer(condition):
        opens = bool(token["subquery"] or token["call"] or token[0] == "(") - (token[0] == ")")
        if depth or token["subquery"]:
            depth += opens
            yield Word(token[0], opens)
        elif token["column"] and not token["call"] and (table := _table_of(token)):
            column = token["column"].strip('"').lower()
            joined = None if table == _MODULES else table
            yield Word(f'"{_qualified(table, column)}"', table=joined, column=column)
        elif token["call"] and token["column"].lower() in _OPERATORS:
            yield from (Word(token["column"]), Word(" "), Word("(", opens))
        else:
            yield Word(" " if token[0].startswith(("--", "/*")) else token[0], opens)


def _table_of(token: re.Match[str]) -> str | None:
    """The table that a name is a column of, if any."""
    column = token["column"].strip('"').lower()
    tables = [name for name, columns in _columns().items() if column in columns]
    if table := token["table"]:
        if table.lower() not in tables:
            raise _no_column(token[0])
        return table.lower()
    if not tables or token[0].lower() in _KEYWORDS:
        return None
    if _MODULES in tables:
        return _MODULES
    tables = [name for name in tables if _sums_up_a_module(name)] or tables
    if len(tables) > 1:
        choices = ", ".join(_qualified(name, column) for name in tables)
        raise SurveyError(f"several tables have a column `{column}`. Write one of: {choices}")
    return tables[0]


def _sums_up_a_module(table: str) -> bool:
    return TABLES[table].row in ("module", "module and configured profile")


def _columns() -> dict[str, list[str]]:
    names = {name: table.schema.names for name, table in TABLES.items()}
    return {table: columns for table, columns in names.items() if _ID in columns}


def _qualified(table: str, column: str) -> str:
    return column if table == _MODULES else f"{table}.{column}"


def _no_column(name: str) -> SurveyError:
    known = [_qualified(table, column) for table, all_ in _columns().items() for column in all_]
    near = difflib.get_close_matches(name, known)
    hint = f"Did you mean {' or '.join(near)}?" if near else "Text needs 'single quotes'."
    return SurveyError(f"there is no column `{name}`. {hint}")
