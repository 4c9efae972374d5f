"""Turns a document into text. Each format is one file here, with a function `render`."""

import importlib
from typing import TYPE_CHECKING

from bcsurvey.errors import SurveyError

if TYPE_CHECKING:
    from bcsurvey.reports.document import Document

FORMATS = ("text", "json", "csv", "markdown", "html")
DRAWING_FORMATS = ("dot", "svg")


def render(document: "Document", form: str = "text") -> str:
    """The document in one of `FORMATS`, or its first drawing in one of `DRAWING_FORMATS`."""
    if form not in (known := FORMATS + DRAWING_FORMATS):
        raise SurveyError(f"there is no format '{form}'; there are {', '.join(known)}")
    text: str = importlib.import_module(f"{__name__}.{form}").render(document)
    return text
