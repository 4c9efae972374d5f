"""Aligned text, for a terminal or a log."""

from bcsurvey.reports.document import Document
from bcsurvey.reports.plain import laid_out


def render(document: Document, terminal_width: int | None = None) -> str:
    return laid_out(document.title, document.blocks, terminal_width)
