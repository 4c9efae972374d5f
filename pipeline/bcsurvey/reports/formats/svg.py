"""Drawings as SVG. A cycle and a tree are simple enough to lay out without Graphviz."""

import graphlib
import itertools
import statistics
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from rich.cells import cell_len

from bcsurvey.printable import printable
from bcsurvey.reports.blocks import Box, Drawing
from bcsurvey.reports.document import Document

# In pixels. The font is monospaced, so that the width of a text is known.
_FONT, _CHARACTER, _LINE = 12, 7.3, 16
_PADDING, _MARGIN, _ARROW = 8, 12, 7
_STEP_GAP, _RETURN_LANE, _ROW_GAP, _COLUMN_GAP = 28, 24, 12, 56
_INK, _FAINT, _STROKE = "#1c2430", "#586474", "#8793a3"
_FILLS = {"lead": "#dbe8fb", "box": "#f5f7fa"}  # By class, through which the page recolours them.


class _Frame(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


class _Arrow(NamedTuple):
    path: str
    tip: tuple[float, float] | None  # None if another arrow carries it on.
    degrees: int = 0  # Clockwise from pointing right.
    label: str = ""
    label_at: tuple[float, float] = (0, 0)


_Slot = tuple[int, int]


def render(document: Document) -> str:
    return image(document.drawing) + "\n"


def image(drawing: Drawing) -> str:
    if drawing.shape == "cycle":
        boxes = _column(drawing)
        arrows = list(_cycle_arrows(drawing, boxes))
    else:
        boxes, arrows = _tree(drawing)
    ends = [box.right for box in boxes] + [a.label_at[0] + _width(a.label) for a in arrows]
    width = round(max(ends, default=0) + _MARGIN)
    height = round(max([box.bottom for box in boxes] + [a.label_at[1] for a in arrows]) + _MARGIN)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    svg.attrib |= {"viewBox": f"0 0 {width} {height}", "width": str(width), "height": str(height)}
    svg.attrib |= {"font-family": "ui-monospace, Menlo, monospace", "font-size": str(_FONT)}
    SubElement(svg, "title").text = printable(drawing.title)
    _add(svg, "rect", width=width, height=height, fill="white").set("class", "paper")
    for arrow in arrows:
        _add_arrow(svg, arrow)
    for number, (node, box) in enumerate(zip(drawing.nodes, boxes, strict=True)):
        _add_node(svg, node, box, "box" if number else "lead")
    return tostring(svg, encoding="unicode")


def _width(text: str) -> float:
    return cell_len(printable(text)) * _CHARACTER


def _stack(nodes: list[Box], x: float, gap: float) -> list[_Frame]:
    width = max(_width(line) for node in nodes for line in node.lines) + 2 * _PADDING
    boxes, y = [], float(_MARGIN)
    for node in nodes:
        boxes.append(_Frame(x, y, width, len(node.lines) * _LINE + _PADDING))
        y = boxes[-1].bottom + gap
    return boxes


def _column(drawing: Drawing) -> list[_Frame]:
    return _stack(list(drawing.nodes), _MARGIN + _RETURN_LANE, _STEP_GAP)


def _cycle_arrows(drawing: Drawing, boxes: list[_Frame]) -> Iterator[_Arrow]:
    """Each step leads down, and the last returns along the left side."""
    for src, dst, label in drawing.edges:
        start, end = boxes[src], boxes[dst]
        x = start.x + _RETURN_LANE
        label_at = (x + _PADDING, start.bottom + _LINE)
        if dst > src:
            yield _Arrow(f"M{x} {start.bottom}V{end.y}", (x, end.y), 90, label, label_at)
        else:
            path = f"M{x} {start.bottom}v{_LINE}H{_MARGIN}V{end.middle}H{end.x}"
            yield _Arrow(path, (end.x, end.middle), 0, label, label_at)


def _tree(drawing: Drawing) -> tuple[list[_Frame], list[_Arrow]]:
    """Each node stands right of all that lead to it, and near their height.

    An edge that skips a column gets an empty slot in it, so that it never passes behind a node.
    """
    order = graphlib.TopologicalSorter({number: [] for number in range(len(drawing.nodes))})
    for edge in drawing.edges:
        order.add(edge.dst, edge.src)
    columns: dict[int, int] = {}
    for node in order.static_order():
        columns[node] = max((columns[e.src] + 1 for e in drawing.edges if e.dst == node), default=0)

    # A slot is a column and a node: the node itself in its own column, and else a way to it.
    sources: dict[_Slot, list[_Slot]] = {(columns[node], node): [] for node in sorted(columns)}
    for src, dst, _ in drawing.edges:
        way = [(columns[src], src), *((n, dst) for n in range(columns[src] + 1, columns[dst] + 1))]
        for before, slot in itertools.pairwise(way):
            if before not in sources.setdefault(slot, []):
                sources[slot].append(before)

    boxes: dict[_Slot, _Frame] = {}
    x = float(_MARGIN)
    for column in range(max(columns.values()) + 1):
        slots = [slot for slot in sources if slot[0] == column]
        slots.sort(
            key=lambda slot: statistics.fmean([boxes[s].middle for s in sources[slot]] or [0])
        )
        nodes = [drawing.nodes[node] if columns[node] == column else Box([]) for _, node in slots]
        boxes |= zip(slots, _stack(nodes, x, _ROW_GAP), strict=True)
        x = boxes[slots[0]].right + _COLUMN_GAP
    arrows = [
        _curve(boxes[before], boxes[slot], is_last=columns[slot[1]] == slot[0])
        for slot in sources
        for before in sources[slot]
    ]
    return [boxes[columns[node], node] for node in sorted(columns)], arrows


def _curve(start: _Frame, end: _Frame, *, is_last: bool) -> _Arrow:
    bend = (start.right + end.x) / 2
    path = f"M{start.right:g} {start.middle}C{bend:g} {start.middle} {bend:g} {end.middle} "
    path += f"{end.x:g} {end.middle}"
    path, tip = (path, (end.x, end.middle)) if is_last else (f"{path}H{end.right:g}", None)
    return _Arrow(path, tip, label_at=(end.x, end.middle))


def _add(parent: Element, tag: str, **attributes: str | float) -> Element:
    text = {k: v if isinstance(v, str) else f"{v:g}" for k, v in attributes.items()}
    return SubElement(parent, tag, text)


def _add_arrow(svg: Element, arrow: _Arrow) -> None:
    _add(svg, "path", d=arrow.path, fill="none", stroke=_STROKE)
    if arrow.tip is None:
        return
    place = f"translate({arrow.tip[0]:g} {arrow.tip[1]:g}) rotate({arrow.degrees})"
    _add(svg, "path", d=f"M0 0l-{_ARROW} -{_ARROW / 2}v{_ARROW}z", fill=_STROKE, transform=place)
    if arrow.label:
        x, y = arrow.label_at
        _add(svg, "text", x=x, y=y, fill=_FAINT).text = printable(arrow.label)


def _add_node(svg: Element, node: Box, box: _Frame, kind: str) -> None:
    _add(svg, "rect", **box._asdict(), rx=5, fill=_FILLS[kind], stroke=_STROKE).set("class", kind)
    for number, line in enumerate(node.lines, 1):
        text = _add(svg, "text", x=box.x + _PADDING, y=box.y + number * _LINE)
        text.attrib |= {"fill": _INK, "font-weight": "bold"} if number == 1 else {"fill": _FAINT}
        text.text = printable(line)
