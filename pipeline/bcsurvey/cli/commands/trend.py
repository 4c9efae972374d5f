"""`bcsurvey trend`."""

import click

from bcsurvey.cli.output import Output, output_options


@click.command("trend")
@click.argument("runs", nargs=-1, required=True)
@click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="A metric to follow in place of the headlines; `*` matches any text. May be repeated.",
)
@output_options()
def command(runs: tuple[str, ...], metrics: tuple[str, ...], output: Output) -> None:
    """Follow figures across runs, in the order given."""
    from bcsurvey.gate.trend import trend

    output.write(trend(runs, metrics).document(output.top))
