"""Whether each link is safe: a plan with one block for each cause, and the links themselves."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl

from bcsurvey.analyses.linking.summary import headline
from bcsurvey.analyses.programs.spec import CAUSES, PROGRAMS, SYMBOLS
from bcsurvey.queries.columns import rank
from bcsurvey.reports.blocks import Block, Facts, Paragraph, Table, Verbatim
from bcsurvey.reports.explanations.lookup import Blocks, named
from bcsurvey.reports.explanations.programs import Links, objects
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope
from bcsurvey.schema import SEVERITIES
from bcsurvey.text.names import short_name, short_path
from bcsurvey.text.quantities import counted

_MOST_BLOCKS = 20
_MOST_OBJECTS = 40
_MOST_NAMES = 5
_MOST_LINKS = 5
_WIDTH = 98
_BLOCK = ("code", "cause")


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    yield from plan(scope)
    yield Ranking(
        "programs",
        "The links that were checked",
        scope.table(PROGRAMS.name)
        .group_by("program", "kind")
        .agg(modules=pl.len().cast(pl.Int64), assumed=pl.sum("assumed").cast(pl.Int64)),
        [rank("kind", ("configured", "program", "library", "loose")), "modules"],
        units={"program": "path"},
        note="A module is assumed where the symbols cannot tell that it is in the link.",
    )
    yield Paragraph(f"For why a module is in a link: {scope.command('explain', 'MODULE')}")


def plan(scope: Scope, codes: Collection[str] | None = None) -> Iterator[Block]:
    """A block for each cause with one of the codes, the worst first, and the same as tables."""
    if not scope.run.has(CAUSES.name):
        return
    chosen = scope.table(CAUSES.name).filter(codes is None or pl.col("code").is_in(list(codes)))
    rows = _numbered(scope, chosen)
    shown = rows.filter(pl.col("number") <= _MOST_BLOCKS)
    links = Links(scope, shown.drop_nulls("subject").unique("number", keep="first")["program"])
    for cause in shown.partition_by("number"):
        yield from _block(cause, links)
    cures = rows.drop_nulls("cure").unique(("number", "cure", "object"), maintain_order=True)
    columns = ("number", "severity", "code", "cause", "cure", "object", "source_filename")
    yield Table("link_cures", "What to do to each object", cures.select(columns), is_data_only=True)
    causes = rows.group_by("number", maintain_order=True).agg(
        pl.first("severity", *_BLOCK),
        subjects=pl.col("subject").drop_nulls().n_unique(),
        objects=pl.col("object").filter(pl.col("cure").is_not_null()).n_unique(),
        assumed=pl.all("assumed"),
    )
    yield Table("link_causes", "Causes", causes, is_data_only=True)
    if len(causes):
        section = "linking" if "linking" in scope.analyses else "tbaa"
        command = scope.command("report", section, "--table", "link_cures", "--format", "csv")
        more = f"{len(causes) - _MOST_BLOCKS:,} more causes are not shown. " * (
            len(causes) > _MOST_BLOCKS
        )
        yield Paragraph(f"{more}Every object with its cure: {command}")


def _numbered(scope: Scope, rows: pl.LazyFrame) -> pl.DataFrame:
    """Sorted by cause, with each cause's most telling row first."""
    severity, paths = -rank("severity", SEVERITIES), objects(scope)
    others = paths.select(other_module_id="module_id", other_path="path")
    is_placed = pl.col("line").is_not_null() & pl.col("other_line").is_not_null()
    return (
        rows.join(paths, on="module_id")
        .join(others, on="other_module_id", how="left")
        .sort(
            *(severity.min().over(_BLOCK), -pl.len().over(_BLOCK).cast(pl.Int64), *_BLOCK),
            *(pl.col("subject").is_null(), severity, "assumed", pl.col("cure").is_null()),
            *(~is_placed, "subject", "object", "difference", "other_path", "file", "line", "cure"),
        )
        .with_columns(number=pl.struct(_BLOCK).rle_id().cast(pl.Int64) + 1)
        .collect()
    )


def _block(rows: pl.DataFrame, links: Links) -> Iterator[Block]:
    row = rows.row(0, named=True)
    title = f"{row['number']}. {row['cause']} ({row['severity']}, {row['code']})"
    yield Paragraph(title, "plain" if row["severity"] == "note" else row["severity"])
    lines = [("Differs", _difference(row)), ("Here", _place(row, ""))]
    if row["other_path"] is not None and _place(row, "other_") != _place(row, ""):
        link = links.in_brief(row["program"], row["module_id"], row["other_module_id"])
        lines += [("There", _place(row, "other_")), ("Link", "assumed: " * row["assumed"] + link)]
    subjects = rows["subject"].drop_nulls().unique(maintain_order=True)
    if len(subjects) > 1:
        lines.append(("Affects", _some(subjects.to_list(), "name")))
    if functions := rows["functions"].explode().drop_nulls().unique(maintain_order=True).to_list():
        lines.append(("At risk", _some(functions, "function")))
    for (cure,), cured in rows.drop_nulls("cure").group_by("cure", maintain_order=True):
        paths = cured["path"].unique().sort()
        listed = " ".join([*paths[:_MOST_OBJECTS], *["..."] * (len(paths) > _MOST_OBJECTS)])
        lines += [("Cure", f"For {counted(len(paths), 'object')}, {cure}:"), ("", listed)]
    yield Verbatim([line for label, text in lines for line in _wrapped(label, text)])


def _difference(row: dict[str, Any]) -> str:
    return f"`{short_name(row['subject'] or '')}` {row['difference'] or ''}"


def _place(row: dict[str, Any], side: str) -> str:
    file, line, path = (row[side + name] for name in ("file", "line", "path"))
    source = "" if file is None else short_path(file) + (f":{line}" if line else "") + " in "
    return source + short_path(path)


def _some(names: Sequence[str], noun: str) -> str:
    listed = [*map(short_name, names[:_MOST_NAMES]), *["..."] * (len(names) > _MOST_NAMES)]
    return f"{counted(len(names), noun)}: {', '.join(listed)}"


def _wrapped(label: str, text: str) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=f"{label:9}",
        subsequent_indent=" " * 9,
        break_long_words=False,
        break_on_hyphens=False,
    )


def about_name(scope: Scope, subject: str) -> Blocks:
    """A symbol: the modules that define it, and those that need it."""
    rows = named(scope, SYMBOLS.name, subject)
    if rows is not None:
        yield Ranking(
            "symbols",
            "Modules with this symbol",
            scope.with_dimensions(rows, ["module"]).select(
                "module", "name", "kind", "linkage", "defined"
            ),
            [pl.col("defined"), "module"],
            units={"module": "path", "name": "name"},
        )


def about_module(scope: Scope, module: dict[str, Any]) -> Blocks:
    own = scope.table(PROGRAMS.name).sort("assumed", "program_id").collect()
    shown = own.head(_MOST_LINKS).select("program", "kind", "assumed")
    links = Links(scope, shown["program"])
    why = [links.why(program, module["module_id"]) for program in shown["program"]]
    yield Table(
        "links",
        "The links that it is in, and why",
        shown.with_columns(why=pl.Series(why, dtype=pl.String)),
        {"program": "path"},
        left_out=len(own) - len(shown),
    )
    if not own.filter(reason="main").is_empty():
        members = scope.stored(PROGRAMS.name).filter(
            program=own.filter(reason="main")["program"][0]
        )
        paths = objects(scope).select("module_id", module="path")
        yield Ranking(
            "members",
            "The modules of its program",
            members.join(paths, on="module_id")
            .join(paths.select(needed_by="module_id", asker="module"), on="needed_by", how="left")
            .select("module", "reason", "symbol", needed_by="asker", assumed="assumed"),
            ["module"],
            units={"module": "path", "needed_by": "path", "symbol": "name"},
            is_optional=True,
        )
    yield from (block for block in plan(scope) if isinstance(block, Paragraph | Verbatim))
