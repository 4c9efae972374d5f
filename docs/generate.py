"""Rewrites the parts of the docs that follow from the code: `make docs`. A test keeps them true."""

from pathlib import Path

import pyarrow as pa

from bcsurvey.analyses.recursion.spec import CAUSES
from bcsurvey.analyses.registry import CHOICES, FINDING_CODES, TABLES, chosen
from bcsurvey.schema import LABEL

DOCS = Path(__file__).parent
MARK = "<!-- The rest is written by docs/generate.py. -->\n"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


def type_name(stored):
    if pa.types.is_list(stored):
        return f"list of {type_name(stored.value_type)}"
    return "string" if stored == LABEL else str(stored)


def needs(declared):
    choices = [c for c in CHOICES if any(declared in each.tables for each in chosen(c))]
    if len(choices) in (0, len(CHOICES)):
        return ""
    graph = ", with `graphs`" if declared.is_graph and choices != ["graphs"] else ""
    return f" From {' or '.join(f'`{name}`' for name in choices)}{graph}."


def data_model():
    for declared in TABLES.values():
        rows = [
            (f"`{name}`", type_name(stored), meaning)
            for name, stored, meaning, _ in declared.columns
        ]
        yield f"### `{declared.name}`\n\nOne row per {declared.row}.{needs(declared)}\n"
        yield table(("Column", "Type", "Meaning"), rows)


def findings():
    rows = [
        (f"`{kind.code}`", *kind[1:4], ", ".join(kind.fixed_by)) for kind in FINDING_CODES.values()
    ]
    yield table(("Code", "Severity", "Meaning", "Remedy", "`fix --for`"), rows)


def causes():
    yield table(("Cause", "Meaning"), [(f"`{name}`", meaning) for name, meaning in CAUSES.items()])


def pages():
    """The text that each page should have."""
    for name, parts in {
        "data-model": data_model,
        "findings": findings,
        "recursion": causes,
    }.items():
        path = DOCS / f"{name}.md"
        yield path, "\n".join([path.read_text().partition(MARK)[0] + MARK, *parts()])


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
