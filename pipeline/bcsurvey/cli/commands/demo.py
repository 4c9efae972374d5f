"""`bcsurvey demo`."""

import tempfile

import click

from bcsurvey.cli.output import Output


@click.command()
@click.option("-o", "--output", metavar="RUN", help="Keep the run in this folder.")
def command(output: str | None) -> None:
    """Scan a small bundled corpus and report on it."""
    from bcsurvey.bundled.scan import demo
    from bcsurvey.reports.report import report

    with tempfile.TemporaryDirectory() as scratch:
        Output().write(report(demo(output or scratch)))
    if output is None:
        click.echo("\nThis run is not kept. To explore one: bcsurvey demo -o demo-run", err=True)
