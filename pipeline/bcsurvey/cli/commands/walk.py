"""`bcsurvey walk`."""

from typing import Any

import click

from bcsurvey.printable import printable


@click.command(short_help="List the sub-elements of a named struct or a metadata node.")
@click.argument("file")
@click.option("--type", metavar="NAME", help="The named struct to start from.")
@click.option("--node", type=int, metavar="ID", help="Or the node_id of a metadata node.")
@click.option(
    "--mode",
    type=click.Choice(["visit-once", "mutable-only"]),
    default="visit-once",
    show_default=True,
    help="MLIR's walk today, or its original one, which remembers only structs.",
)
@click.option("--order", type=click.Choice(["post", "pre"]), default="post", show_default=True)
@click.option("--config", metavar="FILE", help="A TOML file with limits and the budget.")
def command(**options: Any) -> None:
    """Print the sub-elements of a named struct in FILE, one a line, in LLVM's type syntax."""
    from bcsurvey.inspection.walking import walk

    for element in walk(**options):
        click.echo(printable(element.text))
