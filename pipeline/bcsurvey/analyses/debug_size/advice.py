"""Compiler options that make debug info smaller. `benchmarks/debug_flags.py` measures them."""

from typing import NamedTuple

import polars as pl

_MANY_TYPES = 50  # With so many, some would be left out if the compiler were allowed to.
_HAS_TYPES = pl.col("debug_types") > 0
_CLANG = pl.col("compiler").str.extract(r"clang version (\d{1,4})").cast(pl.Int64)
_IS_CPP = (pl.col("language") == "cpp") & _CLANG.is_not_null() & _HAS_TYPES
_IS_RUST = (pl.col("language") == "rust") & _HAS_TYPES
_CRATE = pl.col("source_filename").str.extract(r"^(.*)-cgu\.\d+$")


class Advice(NamedTuple):
    option: str
    price: str
    applies: pl.Expr  # To a row of `modules` joined with `debug_size`.
    saving: float  # The share of debug bytes that it saved in the trial.
    compiler: str  # Of the trial, which added `option` to `before`.
    before: str


ADVICE = (
    Advice(
        "-fno-standalone-debug",
        "libraries need debug info too",
        _IS_CPP & (pl.col("debug_types") >= _MANY_TYPES) & (pl.col("omitted_types") == 0),
        0.38,
        "clang++-22",
        "-g -fstandalone-debug",
    ),
    Advice(
        "-Xclang -fuse-ctor-homing",
        "libraries need debug info too",
        _IS_CPP & _CLANG.is_between(12, 13),  # It is the default from clang 14 on.
        0.02,
        "clang++-14",
        "-g -Xclang -debug-info-kind=limited",
    ),
    Advice(
        "-gomit-unreferenced-methods",
        "the debugger may miss methods",
        _IS_CPP & (_CLANG >= 19),
        0.27,
        "clang++-22",
        "-g",
    ),
    Advice(
        "-gline-tables-only",
        "no types or variables",
        _CLANG.is_not_null() & _HAS_TYPES,
        0.82,
        "clang++-22",
        "-g",
    ),
    Advice(
        "-Ccodegen-units=1",
        "slower builds",
        _IS_RUST & _CRATE.is_not_null() & _CRATE.is_duplicated(),
        0.43,
        "rustc",
        "-Cdebuginfo=2 -Ccodegen-units=16",
    ),
    Advice("-Cdebuginfo=1", "no types or variables", _IS_RUST, 0.62, "rustc", "-Cdebuginfo=2"),
)
