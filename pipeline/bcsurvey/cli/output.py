"""The options and the output that every command with a report shares."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from bcsurvey.errors import SurveyError
from bcsurvey.printable import printable
from bcsurvey.reports.formats import FORMATS, render

if TYPE_CHECKING:
    from bcsurvey.reports.document import Document

_Command = TypeVar("_Command", bound=Callable[..., Any])

_SUFFIXES = {"": "text", ".txt": "text", ".md": "markdown", ".htm": "html", ".gv": "dot"}
_DEFAULT_ROWS = dict.fromkeys(("html", "csv", "json"), 100_000)
_SCREEN_ROWS = 10


class Output(NamedTuple):
    """Where and how a document is written."""

    form: str = "text"
    file: Path | None = None
    table: str | None = None
    top: int | None = _SCREEN_ROWS  # For `tabulate`.

    def write(self, document: "Document") -> None:
        if self.table is not None:
            document = document.only(self.table)
        if self.form == "csv":
            _mention_the_rest(document)
        if self.file is not None:
            replace_text(self.file, render(document, self.form))
        elif self.form != "text":
            click.echo(render(document, self.form).encode(), nl=False)
        else:
            _show(document)


def replace_text(file: Path, text: str) -> None:
    """A write that fails halfway leaves the file as it was. A device or a pipe is written to."""
    if file.exists() and not file.is_file():
        file.write_text(text, encoding="utf-8")
        return
    target = file.resolve()
    partial = target.with_name(f".bcsurvey-{secrets.token_hex(8)}")
    try:
        with partial.open("x", encoding="utf-8") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            stream.write(text)
        partial.replace(target)
    except OSError as error:
        raise SurveyError(f"{file}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def output_options(formats: Sequence[str] = FORMATS) -> Callable[[_Command], _Command]:
    """Adds `--format`, `-o`, `--table` and `--top`; the command gets one `output: Output`."""

    def decorate(command: Any) -> Any:
        def gathered(
            form: str | None, file: Path | None, table: str | None, top: int | None, **others: Any
        ) -> Any:
            form = form or _implied(file, formats)
            rows = _DEFAULT_ROWS.get(form, _SCREEN_ROWS) if top is None else top or None
            return command(output=Output(form, file, table, rows), **others)

        gathered.__doc__ = command.__doc__
        gathered.__dict__.update(command.__dict__)
        for option in reversed(_options(formats)):
            option(gathered)
        return gathered

    return decorate


def _options(formats: Sequence[str]) -> list[Callable[[Any], Any]]:
    return [
        click.option(
            "--format",
            "form",
            type=click.Choice(formats),
            help="By default, what the suffix of -o says, or text without one.",
        ),
        click.option(
            "-o",
            "--output",
            "file",
            type=click.Path(dir_okay=False, path_type=Path),
            help="Write to this file, not to standard output.",
        ),
        click.option("--table", metavar="NAME", help="Only this table. CSV holds one."),
        click.option(
            "--top",
            type=click.IntRange(min=0),
            metavar="N",
            help="Rows per table, or 0 for all. By default 10; 100,000 in HTML, CSV and JSON.",
        ),
    ]


def _implied(file: Path | None, formats: Sequence[str]) -> str:
    suffix = file.suffix.lower() if file else ""
    form = _SUFFIXES.get(suffix, suffix.removeprefix("."))
    if form not in formats:
        raise click.UsageError(f"{suffix} names no format. Add --format {'|'.join(formats)}.")
    return form


def _mention_the_rest(document: "Document") -> None:
    """CSV has no room for the coverage, or for a second table."""
    lines = [paragraph.text for paragraph in document.preamble]
    if len(document.tables) > 1:
        first, *others = document.tables
        lines.append(f"This is the table {first}. --table picks another: {', '.join(others)}.")
    for line in lines:
        click.echo(printable(line), err=True)


def _show(document: "Document") -> None:
    from bcsurvey.reports.formats import text

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    encoding = sys.stdout.encoding
    shown = text.render(document, width).encode(encoding, "backslashreplace").decode(encoding)
    click.echo(shown, nl=False, color=False if os.environ.get("NO_COLOR") else None)
