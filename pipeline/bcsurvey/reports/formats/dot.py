"""Drawings in Graphviz's language."""

from bcsurvey.printable import printable
from bcsurvey.reports.document import Document

# Graphviz reads backslash escapes and HTML entities even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(document: Document) -> str:
    drawing = document.drawing
    lines = [
        f"label={_label(drawing.title)} labelloc=t fontname=Helvetica",
        f"rankdir={'LR' if drawing.shape == 'tree' else 'TB'}",
        "node [shape=box style=rounded fontname=Helvetica fontsize=11]",
        "edge [fontname=Helvetica fontsize=10]",
        *(f"n{number} [label={_label(*node.lines)}]" for number, node in enumerate(drawing.nodes)),
        *(f"n{src} -> n{dst} [label={_label(label)}]" for src, dst, label in drawing.edges),
    ]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _label(*lines: str) -> str:
    return '"' + "\\n".join(printable(line).translate(_ESCAPES) for line in lines) + '"'
