"""C++ classes and enums with two definitions, by the best evidence that both modules have."""

import itertools
import re

import polars as pl

from bcsurvey.analyses.linking import spec
from bcsurvey.analyses.linking.checks.faults import (
    NO_FAULTS,
    Corpus,
    demangling,
    each,
    faults,
    judged,
)
from bcsurvey.text.names import short_name

_WEAKER = " (weaker evidence, from {}: build with -g)"
_LIBRARY = r"^(std|__gnu_cxx)::"
_MOST_FUNCTIONS = 8
_LONGEST_MEMBER = 120
_SIDES = ("module_id", "other_module_id")


def two_layouts(corpus: Corpus) -> pl.DataFrame:
    found = NO_FAULTS.with_columns(is_from_ir=False)
    for check in (_by_debug_info, _by_tbaa, _by_ir):
        if (rows := check(corpus)) is not None:
            rows = faults(rows, code=pl.lit(spec.ODR_VIOLATION.code))
            rows = rows.join(_sides(found), on=("subject", "module_id"), how="anti")
            found = pl.concat([found, rows.with_columns(is_from_ir=check is _by_ir)])
    return faults(_with_functions(corpus, found)) if len(found) else NO_FAULTS


def _claims(corpus: Corpus, evidence: str) -> pl.LazyFrame:
    layouts = corpus.table(spec.LAYOUTS.name).filter(evidence=evidence)
    return layouts.with_columns(key="name_hash", variant="layout_hash")


def _by_debug_info(corpus: Corpus) -> pl.DataFrame | None:
    def judge(name: str, layout: str, other: str) -> tuple[str, str]:
        """The standard library's types follow `-std`, and keep their ABI as they do."""
        is_by_design = re.match(_LIBRARY, name) and _have_one_size(layout, other)
        return "note" if is_by_design else "error", _difference(layout, other)

    if (rows := corpus.disputes(_claims(corpus, "debug info"))) is None:
        return None
    return judged(rows, ["name", "layout", "other_layout"], judge).with_columns(subject="name")


def _by_tbaa(corpus: Corpus) -> pl.DataFrame | None:
    conflicts = corpus.table("tbaa_conflicts").filter(
        cause="different-definitions", severity="warning"
    )
    columns = ("module_id", "name", "difference")
    rows = corpus.disputes(
        conflicts.select(
            *columns, key=pl.col("name").hash(), variant="fingerprint", rival="other_fingerprint"
        )
    )
    if rows is None:
        return None
    return rows.filter(pl.col("rival") == pl.col("other_variant")).with_columns(
        subject=demangling(pl.col("name")),
        severity=pl.lit("warning"),
        difference=pl.format("has two layouts: {}" + _WEAKER.format("TBAA nodes"), "difference"),
    )


def _by_ir(corpus: Corpus) -> pl.DataFrame | None:
    def judge(
        layout: str, other: str, compiler: str, other_compiler: str
    ) -> tuple[str, str] | None:
        """Releases of clang pad and pack the same class differently."""
        if compiler != other_compiler and _have_one_size(layout, other):
            return None
        return "warning", _difference(layout, other) + _WEAKER.format("IR types")

    own = _claims(corpus, "IR").remove(pl.col("name").str.contains(f"{_LIBRARY}|^anon$"))
    if (rows := corpus.disputes(own)) is None:
        return None
    return judged(
        rows, ["layout", "other_layout", "compiler", "other_compiler"], judge
    ).with_columns(subject="name")


def _have_one_size(layout: str, other_layout: str) -> bool:
    return layout.partition("\n")[0] == other_layout.partition("\n")[0]


def _difference(layout: str, other_layout: str) -> str:
    (size, *members), (other_size, *others) = layout.split("\n"), other_layout.split("\n")
    sizes = f"{size} against {other_size}, and " if size != other_size else ""
    for number, pair in enumerate(itertools.zip_longest(members, others), 1):
        if pair[0] != pair[1]:
            own, other = (
                f"`{short_name(line, _LONGEST_MEMBER)}`" if line else "missing" for line in pair
            )
            return f"has two definitions: {sizes}member {number} is {own} here and {other} there"
    if sizes:
        return f"has two definitions: {size} here and {other_size} there"
    return "has two definitions, which differ in the type of a member or of a virtual function"


def _with_functions(corpus: Corpus, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the functions whose names mention the type.

    The IR gives all instances of a template one name, and local classes no scope. So evidence from
    there stands only if some symbol names the type as it is.
    """
    mentions = _mentions(corpus, rows)
    functions = (
        mentions.filter("defined", kind="function")
        .group_by("module_id", "subject")
        .agg(functions=pl.col("name").unique().sort().head(_MOST_FUNCTIONS))
    )
    is_named = pl.any_horizontal(
        pl.struct(module_id=side, subject="subject").is_in(
            mentions.select(pl.struct("module_id", "subject")).to_series().implode()
        )
        for side in _SIDES
    )
    rows = rows.filter(is_named | ~pl.col("is_from_ir")).drop("functions")
    return rows.join(functions, on=("module_id", "subject"), how="left")


def _mentions(corpus: Corpus, rows: pl.DataFrame) -> pl.DataFrame:
    """The symbols of each side's module that name the subject."""
    sides = _sides(rows).with_columns(mangled=each("subject", _mangled))
    needles = sides["mangled"].unique().to_list()
    symbols = (
        corpus.table("symbols")
        .filter(pl.col("module_id").is_in(sides["module_id"].unique().implode()))
        .filter(pl.col("name").str.contains_any(needles))
        .collect()
        .with_columns(mangled=pl.col("name").str.extract_many(needles, overlapping=True))
        .explode("mangled")
        .join(sides, on=("module_id", "mangled"))
        .with_columns(text=demangling(pl.col("name")))
    )
    return judged(symbols, ["text", "subject"], lambda *pair: ("", "") if _names(*pair) else None)


def _sides(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(rows.select("subject", module_id=side) for side in _SIDES).unique()


def _mangled(subject: str) -> str:
    """Its own identifier, as an Itanium name holds it."""
    name = subject.partition("<")[0].rpartition("::")[2]
    return f"{len(name.encode())}{name}"


def _names(symbol: str, subject: str) -> bool:
    pattern = rf"(?<![\w:~]){re.escape(subject.replace(' >', '>'))}(?![\w<(])"
    return re.search(pattern, symbol.replace(" >", ">")) is not None
