"""`bcsurvey demo`."""

import dataclasses
import tempfile

import click

from bcsurvey.cli.output import Output


@click.command()
@click.option("-o", "--output", metavar="RUN", help="Keep the run in this folder.")
def command(output: str | None) -> None:
    """Scan a small bundled corpus and report on it."""
    from bcsurvey.bundled.scan import demo
    from bcsurvey.reports.blocks import Verbatim
    from bcsurvey.reports.report import report

    if output is not None:
        Output().write(report(demo(output)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        summary = report(demo(scratch))
    # The commands that end a summary would name a folder that is gone.
    blocks = [block for block in summary.blocks if not isinstance(block, Verbatim)]
    Output().write(dataclasses.replace(summary, title="Survey of the demo corpus", blocks=blocks))
    click.echo("\nThis run is not kept. To explore one: bcsurvey demo -o demo-run", err=True)
