"""Text from an input stays text. Each format is read back by a parser that is not ours."""

import csv
import io
import json
from xml.etree import ElementTree

import click
import polars as pl
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from bcsurvey.printable import printable
from bcsurvey.queries.summary import Fact
from bcsurvey.reports.blocks import Box, Drawing, Edge, Facts, Heading, Paragraph, Table, Verbatim
from bcsurvey.reports.document import Document
from bcsurvey.reports.explain import explain
from bcsurvey.reports.formats import render, text
from bcsurvey.reports.report import report
from bcsurvey.text.quantities import quantity
from support.reports import HOSTILE
from support.tools import run_tool

SHOWN = [printable(name) for name in HOSTILE]


def everywhere(name):
    table = Table("t", name, pl.DataFrame({"name": [name], "n": [-1]}), note=name)
    drawing = Drawing(name, [Box([name, name])], [Edge(0, 0, name)], "cycle")
    facts = Facts([Fact(name, name)])
    return Document(name, [Heading(name), Paragraph(name), facts, table, Verbatim([name]), drawing])


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.mark.parametrize("name", [*HOSTILE, "- item", "1. item", "---", "```", "&amp;", "> q"])
def test_markdown_holds_only_text(name):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(render(everywhere(name), "markdown"))
    plain = parser.parse(render(everywhere("x"), "markdown"))
    assert [token.type for token in tokens] == [token.type for token in plain]
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert "".join(child.content for child in inline).count(printable(name)) == 8
    assert tokens[-1].content == printable(name) + "\n"


@pytest.mark.parametrize("name", [*HOSTILE, "+1", "-1", "@SUM(A1)", "  =1", "\t=1", 'a,"b"'])
def test_csv_holds_no_formula(name):
    _, (cell, number) = csv.reader(io.StringIO(render(everywhere(name), "csv")))
    assert cell.removeprefix("'") == printable(name)
    assert cell.lstrip()[0] not in "=+-@"
    assert number == "-1"


@pytest.mark.parametrize("name", HOSTILE)
def test_drawings_hold_only_text(name):
    document = everywhere(name)
    assert svg_texts(render(document, "svg")) == [printable(name)] * 3
    by_graphviz = run_tool("dot", "-Tsvg", stdin=render(document, "dot").encode())
    assert svg_texts(by_graphviz) == [printable(name)] * 4


def test_no_control_character_reaches_a_terminal(hostile_run):
    documents = [report(hostile_run, "all", by="compiler")]
    documents += [explain(hostile_run, f"type {name}") for name in HOSTILE]
    documents += [explain(hostile_run, name) for name in HOSTILE]
    for document in documents:
        for form in ("text", "json", "csv", "markdown", "html", "dot", "svg"):
            assert render(document, form).replace("\n", "").isprintable(), form
    whole = render(documents[0])
    assert all(name in whole for name in SHOWN)
    assert "\x1b[31mred" not in text.render(documents[0], 200)


def test_json_keeps_names_and_numbers_as_they_are():
    rows = pl.DataFrame({"name": [HOSTILE[4], "_Z1fv"], "x": [1234567.891, float("inf")]})
    document = Document("", [Table("t", "", rows, {"name": "name", "x": "bytes"})])
    assert json.loads(render(document, "json"))["tables"]["t"]["rows"] == [
        {"name": HOSTILE[4], "x": 1234567.891},
        {"name": "_Z1fv", "x": None},
    ]


@pytest.mark.parametrize("width", [80, 100, 160])
def test_text_fits_a_terminal(run, width):
    rows = pl.DataFrame({"name": ["型" * 90], "path": ["x/" * 70], "why": ["some words " * 30]})
    for document in (report(run), Document("", [Table("t", "", rows, {"path": "path"})])):
        lines = click.unstyle(text.render(document, width)).splitlines()
        assert (
            max(cell_len(line) for line in lines if "bcsurvey" not in line and run.path not in line)
            <= width
        )


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (None, "bytes", "-"),
        (1234567, None, "1,234,567"),
        (1_536_000, "bytes", "1.54 MB"),
        (-2000, "bytes", "-2 kB"),
        (0.0123, "seconds", "12.3 ms"),
        (5400.0, "seconds", "1.5 h"),
        (0.00001, "share", "<0.1%"),
        (0.99999, "share", ">99.9%"),
        (True, None, "yes"),
    ],
)
def test_quantities(value, unit, shown):
    assert quantity(value, unit) == shown
