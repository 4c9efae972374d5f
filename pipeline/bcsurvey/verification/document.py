"""A verification as a report."""

import polars as pl

from bcsurvey.reports.blocks import Block, Paragraph, Table
from bcsurvey.reports.document import Document
from bcsurvey.verification.verify import Verification

_WORST_FIRST = ("differs", "undecided", "agrees")
_RANK = pl.col("outcome").replace_strict(_WORST_FIRST, range(len(_WORST_FIRST)))

_ENDINGS = ("verdict", "outcome")  # The measures whose note is the tool's first error line.
_NO_FAILURES = ("", "passes", "ok", "unknown")
_OWN_WORDS = (
    (r"%\S+ = |\b(no|must)?tail ", ""),
    (r"(@llvm\.[a-z_.]*[a-z])(\.[a-z]+[0-9]|[( ]).*", "$1"),
    (r"call .* @llvm", "@llvm"),
    (r"(: +[a-z_ ]*)(@[^l]|@l[^l]|[%!\"\[({]).*", "$1"),
    (r"\b[0-9]+\b", "N"),
    (r" +", " "),
)
"""Takes out of an error line what differs between modules that fail for one reason."""


def document(verification: Verification, top: int | None) -> Document:
    comparisons = verification.comparisons
    modules = comparisons.sort(_RANK, maintain_order=True).unique(
        ["check", "source"], keep="first", maintain_order=True
    )
    summary = modules.group_by("check", maintain_order=True).agg(
        pl.len().alias("modules"),
        *((pl.col("outcome") == outcome).sum().alias(outcome) for outcome in _WORST_FIRST[::-1]),
    )
    doubts = comparisons.filter(pl.col("outcome") != "agrees").sort(_RANK, maintain_order=True)
    differing = summary["differs"].sum()
    blocks: list[Block] = [
        Paragraph(f"The forecast was wrong for {differing} of {modules.height} modules.", "error")
        if differing
        else Paragraph("No forecast differs from what the tools did.", "good"),
        Table("checks", "Modules checked", summary.sort("check")),
        *(Paragraph(f"{check}: {scope}") for check, scope in verification.scopes.items() if scope),
        *(
            Paragraph(f"{check} was not checked: {tool} is not installed.", "warning")
            for check, tool in verification.missing_tools.items()
        ),
    ]
    for name, title, rows in (
        ("failures", "Where the tools fail, by first error line", _failures(comparisons)),
        ("doubts", "What differs or is undecided", doubts),
        ("comparisons", "Forecast beside fact", comparisons),
    ):
        table = Table(name, title, rows, {"source": "path"}, is_data_only=rows.is_empty())
        blocks.append(table if top is None else table.head(top))
    return Document(f"Verification of {verification.run}", blocks, {"passed": verification.passed})


def _failures(comparisons: pl.DataFrame) -> pl.DataFrame:
    """`differs` counts the modules whose failure was not forecast."""
    error = pl.col("note")
    for pattern, replacement in _OWN_WORDS:
        error = error.str.replace_all(pattern, replacement)
    is_failure = pl.col("measure").is_in(_ENDINGS) & ~pl.col("fact").is_in(_NO_FAILURES)
    return (
        comparisons.filter(is_failure)
        .group_by("check", "fact", error=error.str.strip_chars())
        .agg(
            modules=pl.col("source").n_unique(),
            differs=pl.col("source").filter(outcome="differs").n_unique(),
            source=pl.col("source").min(),
        )
        .sort("check", -pl.col("modules").cast(pl.Int64), "fact", "error")
    )
