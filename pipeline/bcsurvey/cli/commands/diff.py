"""`bcsurvey diff`."""

import click

from bcsurvey.cli.output import Output, output_options


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option(
    "--by",
    metavar="METRIC",
    default="modules.size_bytes",
    show_default=True,
    help="What the changed, added and removed modules are ranked by.",
)
@output_options()
def command(old: str, new: str, by: str, output: Output) -> None:
    """Show what changed between two runs."""
    from bcsurvey.gate.diff import diff

    output.write(diff(old, new, by=by).document(output.top))
