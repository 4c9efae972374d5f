"""`bcsurvey convert-tbaa`."""

from collections import Counter
from typing import Literal

import click

from bcsurvey.cli.workers import worker_options
from bcsurvey.printable import printable


@click.command("convert-tbaa")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--to", type=click.Choice(["size-aware", "struct-path"]), required=True, help="The new format."
)
@click.option("-o", "--output", metavar="DIR", required=True, help="Where the .bc files go.")
@worker_options
@click.option("--config", metavar="FILE", help="A TOML configuration, for its limits.")
def command(
    inputs: tuple[str, ...],
    to: Literal["size-aware", "struct-path"],
    output: str,
    workers: int | None,
    scheduler: str | None,
    config: str | None,
) -> None:
    """Convert modules to another TBAA format.

    Give all the modules of a program at once, so that they share their converted types.
    No file is ever overwritten. The exit status is 1 if any module failed.
    """
    from bcsurvey.cli.progress import shown_progress
    from bcsurvey.execution.progress import Progress
    from bcsurvey.fixing.convert import convert_tbaa

    with shown_progress() as show:
        results = convert_tbaa(
            inputs,
            output,
            to=to,
            client=scheduler,
            workers=workers,
            config=config,
            progress=lambda *figures: show(Progress(*figures)),
        )
    for result in results:
        if result.status == "failed":
            click.echo(printable(f"{result.source}: not converted: {result.message}"), err=True)
    counts = Counter(result.status for result in results)
    skipped = Counter(result.message for result in results if result.status == "skipped")
    for reason, count in sorted(skipped.items()):
        click.echo(f"{count:,} left out: {reason}", err=True)
    click.echo(
        f"{counts['converted']} converted to {to}, {counts['copied']} copied with nothing to"
        f" convert, {counts['failed']} failed. Written to {printable(output)}"
    )
    if counts["failed"]:
        raise click.exceptions.Exit(1)
