"""Folds the instances of a template or a generic function into one name."""

import re
from collections.abc import Sequence

import polars as pl

from bcsurvey.text.names import ELLIPSIS, demangled_all

MOST_NAMES = 50_000
"""How many distinct names are folded, the heaviest first. Each takes some Python."""

_RUST_HASH = r"17h[0-9a-f]{16}E(?:\.[\w.]+)?$"
_TOKEN = re.compile(
    r"\boperator(?:<=>|<<(?![\w:])=?|<=?|>>?=?|->\*?|\(\))|->|\((?:anonymous namespace|unnamed)\)"
    r"|(?P<path>(?:^|(?<=^<)|(?<=&))<|<(?=impl ))|(?P<open>[<(])|(?P<close>[>)])"
)
# Words before the name, which ends at the parameters or holds an operator.
_RESULT = re.compile(
    r"^(?:decltype\(\.\.\.\) |(?:\(anonymous namespace\)|(?!\boperator\b)[^ (])++ )+[*&]*"
)
_PARAMETERS = re.compile(r"\(\.\.\.\)(?: const| volatile| &+| \(\.\.\.\))*")


def families(names: Sequence[str]) -> list[str]:
    """`std::vector<...>::push_back` for each instance, whether or not its name is mangled."""
    texts = map(_without_arguments, demangled_all(names))
    return [
        _PARAMETERS.sub("", _RESULT.sub("", text)) if _is_cpp_symbol(name) else text
        for name, text in zip(names, texts, strict=True)
    ]


def _is_cpp_symbol(name: str) -> bool:
    return name.startswith(("_Z", "?")) and not re.search(_RUST_HASH, name)


def _without_arguments(text: str) -> str:
    """The brackets of Rust's paths stay, as in `<T as Trait>` and `::<impl T>`."""
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token["open"] or (token["path"] and depth):
            if not depth:
                kept += [text[start : token.end()], ELLIPSIS]
            depth += 1
        elif token["close"] and depth:
            depth, start = depth - 1, token.start()
    return "".join([*kept, "" if depth else text[start:]])


def with_families(rows: pl.LazyFrame, weight: str) -> pl.LazyFrame:
    """Adds the `family` of each `name`. Past MOST_NAMES, a name is its own."""
    stem = pl.col("name").str.replace(_RUST_HASH, f"17h{'0' * 16}E")
    names = rows.group_by("name").agg(pl.sum(weight)).with_columns(family=stem).collect()
    stems = names.group_by("family").agg(pl.sum(weight)).drop_nulls()
    heaviest = stems.top_k(MOST_NAMES, by=[weight, "family"])["family"]
    folded = pl.Series(families(heaviest.to_list()), dtype=pl.String)
    named = names.select("name", pl.col("family").replace(heaviest, folded))
    return rows.join(named.lazy(), on="name", how="left")
