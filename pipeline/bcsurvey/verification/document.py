"""A verification as a report."""

import polars as pl

from bcsurvey.reports.document import Block, Document, Paragraph, Table
from bcsurvey.verification.verify import Verification

_WORST_FIRST = ("differs", "undecided", "agrees")
_RANK = pl.col("outcome").replace_strict(_WORST_FIRST, range(len(_WORST_FIRST)))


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
        *(Paragraph(f"{check}: {scope}") for check, scope in verification.scopes.items()),
        *(
            Paragraph(f"{check} was not checked: {tool} is not installed.", "warning")
            for check, tool in verification.missing_tools.items()
        ),
    ]
    for name, title, rows in (
        ("doubts", "What differs or is undecided", doubts),
        ("comparisons", "Forecast beside fact", comparisons),
    ):
        table = Table(name, title, rows, {"source": "path"}, is_data_only=rows.is_empty())
        blocks.append(table if top is None else table.head(top))
    return Document(f"Verification of {verification.run}", blocks, {"passed": verification.passed})
