"""What the code consists of, what is large, and what is repeated."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from bcsurvey.analyses.code.summary import IS_REPEAT, headline
from bcsurvey.queries.columns import LOCATION, ONE
from bcsurvey.queries.folds import Fold, Tables
from bcsurvey.reports.blocks import Block, Facts
from bcsurvey.reports.charts import bars
from bcsurvey.reports.explanations.lookup import Blocks, optional, variants
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.text.families import MOST_NAMES, families, with_families


def _functions(tables: Tables) -> pl.LazyFrame:
    return tables("functions").with_columns(
        LOCATION,
        functions=ONE,
        copies=ONE,
        largest="instructions",
        instructions_each="instructions",
    )


def _modules(tables: Tables) -> pl.LazyFrame:
    modules = tables("modules").select("module_id", "instructions", example="source")
    return tables("code").drop_nulls("code_hash").join(modules, on="module_id")


OPCODES = Fold(
    "opcodes",
    lambda tables: tables("opcodes").rename({"count": "instructions"}),
    ("opcode",),
    ("instructions",),
    is_disjoint=True,
)
LARGEST = Fold(
    "largest_functions",
    _functions,
    ("name",),
    maxima=("instructions", "blocks"),
    examples=("location",),
)
FAMILIES = Fold(
    "function_families",
    lambda tables: with_families(_functions(tables), "instructions"),
    ("family",),
    ("instructions", "copies"),
    examples=("location",),
)
BODIES = Fold(
    "repeated_functions",
    lambda tables: _functions(tables).drop_nulls("body_hash"),
    ("body_hash",),
    ("copies",),
    ("instructions_each",),
    ("name", "location"),
)
SAME_CODE = Fold(
    "same_code", _modules, ("code_hash",), (), ("instructions",), ("example",), is_disjoint=True
)


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    counts = {"instructions": pl.col("instructions")}
    yield bars("Instructions by opcode", scope.fold(OPCODES), pl.col("opcode"), counts)
    yield _by_group(scope)
    yield scope.ranking(
        OPCODES,
        "Opcodes",
        ["instructions"],
        then=lambda rows: _with_share(rows, scope),
        sums=("instructions",),
        units={"share": "share"},
    )
    yield _largest(scope)
    yield scope.ranking(
        FAMILIES,
        "Families of functions",
        ["instructions"],
        then=lambda rows: _with_share(rows, scope),
        units={"family": "name", "share": "share"},
        note="A family is a template's instances, or a name's overloads, in all modules."
        f" The {MOST_NAMES:,} heaviest names are folded.",
    )
    yield scope.ranking(
        BODIES,
        "Functions with the same code",
        ["redundant_instructions"],
        then=lambda rows: rows.filter(pl.col("copies") > 1).select(
            *scope.by,
            "name",
            "location",
            "copies",
            "instructions_each",
            redundant_instructions=(pl.col("copies") - 1) * pl.col("instructions_each"),
        ),
        sums=("copies", "redundant_instructions"),
        maxima=(),
        is_optional=True,
        note="Each is shown under one of its names.",
    )
    yield scope.ranking(
        SAME_CODE,
        "Modules with the same code",
        ["modules", "instructions"],
        by=(),
        then=lambda rows: rows.filter(pl.col("modules") > 1).select(
            "example", "modules", instructions_each="instructions"
        ),
        units={"example": "path"},
        is_optional=True,
        note="Their bytes differ, as those of vendored copies do. `code_hash` finds the others.",
    )


def _by_group(scope: Scope) -> Ranking:
    functions = scope.with_dimensions(_functions(scope.table), scope.groups)
    rows = functions.group_by(scope.groups).agg(
        pl.sum("functions", "instructions"),
        pl.max("largest"),
        median=pl.median("instructions"),
        recursive=pl.sum("recursive").cast(pl.Int64),
        repeated=IS_REPEAT.sum().cast(pl.Int64),
    )
    return Ranking(
        "code",
        f"Functions by {' and '.join(scope.groups)}",
        rows,
        ["instructions"],
        sums=("functions", "instructions", "recursive", "repeated"),
        maxima=("largest",),
        shares={"share": ("repeated", "functions")},
        units=dict.fromkeys(("module", "folder", "part"), "path"),
        note="Sizes are in instructions. A repeated function has the code of another in its row.",
    )


def _with_share(rows: pl.LazyFrame, scope: Scope) -> pl.LazyFrame:
    whole = pl.sum("instructions").over(scope.by) if scope.by else pl.sum("instructions")
    return rows.with_columns(share=pl.col("instructions") / whole)


def _largest(scope: Scope, title: str = "The largest functions") -> Ranking:
    return scope.ranking(LARGEST, title, ["instructions"], maxima=())


def about_name(scope: Scope, subject: str) -> Blocks:
    """A function, by its name in the IR or by its family's."""
    (family,) = families([subject])
    word = max(re.findall(r"\w+", family), key=len, default=subject)
    found = scope.table("functions").filter(name=subject).collect()
    if found.is_empty():
        rows = scope.table("functions").filter(pl.col("name").str.contains(word, literal=True))
        found = with_families(rows, "instructions").filter(family=family).collect()
    if found.height:
        keys = ("name", "location", "linkage", "blocks", "instructions", "recursive")
        yield variants(
            scope, "functions", "As a function", found.lazy().with_columns(LOCATION), *keys
        )


def about_module(scope: Scope, _module: dict[str, Any]) -> Blocks:
    yield optional(_largest(scope, "Its largest functions"))
