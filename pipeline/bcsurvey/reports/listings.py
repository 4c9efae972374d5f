"""The rows that the page lets a reader look up by module, name, program or finding code."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
import polars.selectors as cs

from bcsurvey.analyses.registry import FINDING_CODES
from bcsurvey.analyses.summaries import migration_codes, summaries
from bcsurvey.queries.columns import COUNTED_ID, LOCATION, rank
from bcsurvey.reports.blocks import Table, Unit
from bcsurvey.reports.scope import Scope
from bcsurvey.schema import SEVERITIES

MOST_ROWS = 200_000

_SAMPLING = 97  # One row in so many. A prime, so as not to keep step with a table's own order.
_GRAVITY = rank("severity", SEVERITIES)
_MODULE_COLUMNS = {
    "module_id": "module",
    "other_module_id": "other_module",
    "needed_by": "needed_by",
}
_INTERNAL = cs.matches("_ids?$|_hash$|fingerprint$") - cs.by_name(
    _MODULE_COLUMNS, require_all=False
)
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("bytes", "size_bytes", "debug_bytes", "type_bytes"), "bytes"),
    **dict.fromkeys(("value", "low", "high"), "by-row"),
}


_Keys = list[tuple[pl.Expr, bool]]  # Each with whether it descends.


class _Listed(NamedTuple):
    """A stored table, shown as it is. Its worst rows come first, and so are kept."""

    table: str
    title: str
    worst: pl.Expr = pl.col("module_id")
    dropped: tuple[str, ...] = ()


_LISTED = (
    _Listed("link_causes", "Faults of links", _GRAVITY, ("other_file", "other_line")),
    _Listed("programs", "Links", pl.col("assumed").not_()),
    _Listed("soundness", "LLVM's verdict"),
    _Listed("mlir", "MLIR", pl.col("attributes")),
    _Listed("mlir_blockers", "What blocks it in MLIR"),
    _Listed("mlir_losses", "Lost in MLIR", pl.col("count")),
    _Listed("mlir_remedies", "MLIR after each remedy alone"),
    _Listed("mlir_copies", "Copies that MLIR's import makes", pl.col("copies")),
    _Listed("spirv_modules", "SPIR-V", pl.col("blocked_functions")),
    _Listed("spirv_functions", "Functions in SPIR-V", pl.col("outcome") != "valid"),
    _Listed("tbaa", "TBAA", pl.col("invalid_tags")),
    _Listed("tbaa_conflicts", "TBAA conflicts", _GRAVITY),
    _Listed("tbaa_plans", "Converting TBAA"),
    _Listed("recursion", "Recursion", pl.col("largest_component")),
    _Listed("costs", "Costs", pl.col("unit").is_in(["seconds", "bytes"])),
    _Listed("debug_size", "Size of debug info", pl.col("debug_bytes")),
    _Listed("functions", "Functions", pl.col("instructions")),
    _Listed("symbols", "Symbols", pl.col("defined")),
    _Listed("debug_types", "Types", pl.col("bytes"), ("identifier",)),
    _Listed(
        "spirv_types",
        "Types in SPIR-V",
        pl.col("outcome") != "valid",
        ("match_class", "parts", "text"),
    ),
)


def listings(scope: Scope) -> list[Table]:
    """`modules` is the first. A column that names a module holds its `source`."""
    is_of_migration = pl.col("code").is_in(migration_codes(scope.analyses)).cast(pl.Int64)
    findings = _Listed("findings", "Findings", 2 * _GRAVITY - is_of_migration)
    stored = [
        _table(
            scope, each.table, each.title, scope.table(each.table).drop(each.dropped), each.worst
        )
        for each in (findings, *_LISTED)
        if scope.run.has(each.table)
    ]
    failed = scope.table("failures").select("source", "code", "message")
    return [
        _modules(scope),
        _codes(),
        *_programs(scope),
        *stored,
        *_cycles(scope),
        *_trees(scope),
        _table(scope, "failures", "Inputs that failed", failed, pl.col("source")),
    ]


def _table(scope: Scope, name: str, title: str, rows: pl.LazyFrame, *worst: pl.Expr) -> Table:
    columns = rows.collect_schema()
    ties = [column for column in ("name", "subject", "module_id") if column in columns]
    count = rows.select(pl.len()).collect().item()
    keys = [*((key, True) for key in worst), *((pl.col(name), False) for name in ties)]
    top = _sorted(_likely_first(rows, keys) if count > 2 * MOST_ROWS else rows, keys)
    top = (
        top.head(MOST_ROWS)
        .drop(_INTERNAL)
        .with_columns(cs.by_dtype(pl.List(pl.String)).list.join(", "))
    )
    if "file" in columns and "line" in columns:
        top = top.with_columns(file=LOCATION).rename({"file": "location"}).drop("line")
    for column, shown in _MODULE_COLUMNS.items():
        if column in columns:
            paths = scope.stored("modules").select(pl.col("module_id").alias(column), "source")
            top = top.join(paths, on=column, how="left", maintain_order="left")
            top = top.drop(column).rename({"source": shown})
    kept = top.collect()
    units = {column: unit for column, unit in _UNITS.items() if column in kept.columns}
    return Table(name, title, kept, units, left_out=count - kept.height)


def _sorted(rows: pl.LazyFrame, keys: _Keys) -> pl.LazyFrame:
    by, descending = zip(*keys, strict=True)
    return rows.sort(by, descending=descending, nulls_last=True)


def _likely_first(rows: pl.LazyFrame, keys: _Keys) -> pl.LazyFrame:
    """Rows that the first MOST_ROWS are among. A sample tells where to cut before the sort."""
    sample = _sorted(rows.gather_every(_SAMPLING), keys).head(5 * MOST_ROWS // (4 * _SAMPLING) + 1)
    cut = sample.select(key.alias(str(n)) for n, (key, _) in enumerate(keys)).collect().row(-1)
    is_within = pl.lit(True)
    for (key, descends), last in zip(keys[::-1], cut[::-1], strict=True):
        is_before = key.is_not_null() if last is None else key > last if descends else key < last
        is_within = is_before | key.eq_missing(last) & is_within
    within = rows.filter(is_within).collect()
    return within.lazy() if within.height >= MOST_ROWS else rows


def _troubles(findings: pl.LazyFrame, key: str) -> pl.LazyFrame:
    severity = pl.col("severity")
    return findings.group_by(key).agg(
        errors=(severity == "error").sum(), warnings=(severity == "warning").sum()
    )


def _modules(scope: Scope) -> Table:
    """Each place, with the findings and the verdicts of the module that is counted for it."""
    figures = _troubles(scope.stored("findings"), "module_id")
    originals = scope.stored("modules").select(duplicate_of="module_id", copy_of="source")
    rows = scope.places().with_columns(counted=COUNTED_ID)
    rows = rows.join(figures, left_on="counted", right_on="module_id", how="left")
    titles = []
    for verdicts in filter(None, (each.verdicts for each in summaries(scope.analyses).values())):
        own = scope.stored(verdicts.table).with_columns(title=verdicts.title)
        for title in own.select("title").unique().sort("title").collect().to_series():
            column = pl.col(verdicts.column).alias(title)
            rows = rows.join(
                own.filter(title=title).select(column, counted="module_id"),
                on="counted",
                how="left",
            )
            titles.append(title)
    rows = rows.join(originals, on="duplicate_of", how="left").select(
        pl.col("source").alias("module"),
        pl.col("errors", "warnings").fill_null(0),
        *titles,
        *scope.dimensions(["language", "compiler", "target"]),
        *("size_bytes", "functions", "instructions", "nodes", "copy_of", "source_filename"),
    )
    is_counted = pl.col("copy_of").is_null()
    worst = is_counted, *map(pl.col, ("errors", "warnings", "size_bytes", "module"))
    return _table(scope, "modules", "Modules", rows, *worst)


def _codes() -> Table:
    rows = [
        {
            "code": kind.code,
            "severity at most": kind.severity,
            "meaning": kind.meaning,
            "remedy": kind.remedy,
        }
        for kind in FINDING_CODES.values()
    ]
    return Table("codes", "Finding codes", pl.DataFrame(rows))


def _programs(scope: Scope) -> Iterator[Table]:
    if scope.run.has("programs"):
        sizes = scope.table("programs").group_by("program", "kind").agg(modules=pl.len())
        faults = _troubles(scope.table("link_causes"), "program")
        rows = sizes.join(faults, on="program", how="left").fill_null(0)
        worst = map(pl.col, ("errors", "warnings", "modules", "program"))
        yield _table(scope, "program_sizes", "Programs", rows, *worst)


def _cycles(scope: Scope) -> Iterator[Table]:
    """Each recursive type, with one way round its cycle."""
    if scope.run.has("recursive_types"):
        keys = ["module_id", "cycle_id"]
        types = scope.table("recursive_types").filter(pl.col("cause") != "membership")
        is_data = pl.col("cause").str.ends_with("-data")
        kept = types.sort(is_data, "module_id", descending=[True, False]).head(MOST_ROWS)
        step = pl.concat_str(
            pl.col("kind").str.strip_prefix("DW_TAG_"), "name", separator=" ", ignore_nulls=True
        )
        steps = scope.table("cycle_steps").join(kept, on=keys, how="semi").with_columns(cycle=step)
        cycles = steps.group_by(keys).agg(pl.col("cycle").sort_by("step").str.join(" \u2192 "))
        rows = types.join(cycles, on=keys, how="left").drop("graph")
        yield _table(
            scope,
            "recursive_types",
            "Recursive types",
            rows,
            is_data,
            pl.col("cycle").is_not_null(),
        )


def _trees(scope: Scope) -> Iterator[Table]:
    """Each field of each TBAA type, once for all the modules that have the same type."""
    if scope.run.has("tbaa_fields"):
        keys = ["module_id", "type_id"]
        types = scope.table("tbaa_types")
        examples = types.group_by("name", "fingerprint").agg(
            pl.col(keys).sort_by(keys).first(), modules=pl.len()
        )
        members = types.select("module_id", field_type_id="type_id", field_type="name")
        fields = examples.join(scope.table("tbaa_fields"), on=keys).join(
            members, on=["module_id", "field_type_id"]
        )
        rows = fields.select("name", "offset", "field_type", "size", "modules", "module_id")
        yield _table(
            scope,
            "tbaa_fields",
            "Fields in TBAA",
            rows,
            pl.col("modules"),
            pl.col("name"),
            -pl.col("offset"),
        )
