"""`bcsurvey fix`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from bcsurvey.cli.workers import worker_options
from bcsurvey.printable import printable
from bcsurvey.text.quantities import counted

if TYPE_CHECKING:
    from bcsurvey.fixing.fix import Fixed, Goal


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--for",
    "goal",
    type=click.Choice(["link", "mlir-22", "mlir-19"]),
    required=True,
    help="A link without TBAA conflicts, or the import and export of that MLIR.",
)
@click.option("-o", "--output", metavar="DIR", required=True, help="Where the files go.")
@click.option("--dry-run", is_flag=True, help="Report all the same, and leave no file.")
@worker_options
@click.option("--config", metavar="FILE", help="Settings, in TOML.")
def command(
    inputs: tuple[str, ...],
    goal: "Goal",
    output: str,
    dry_run: bool,
    workers: int | None,
    scheduler: str | None,
    config: str | None,
) -> None:
    """Repair metadata, for a safe link or for MLIR.

    Each file is written under its own name as the kind of file that it was, so that it can replace
    the input. Give all the files of a link at once. No file is ever overwritten.

    The exit status is 1 if any module failed or is still blocked.
    """
    from bcsurvey.cli.progress import shown_progress
    from bcsurvey.fixing.fix import fix

    with shown_progress() as progress:
        results = fix(
            inputs,
            output,
            goal=goal,
            dry_run=dry_run,
            client=scheduler,
            workers=workers,
            config=config,
            progress=progress,
        )
    for line in _edits(results):
        click.echo(printable(line))
    for line in _troubles(results):
        click.echo(printable(line), err=True)
    counts = Counter(result.status for result in results)
    is_written = not dry_run and any(result.output for result in results)
    click.echo(
        f"{counts['fixed']:,} fixed for {goal}, {counts['copied']:,} copied with nothing to fix,"
        f" {counts['blocked']:,} still blocked, {counts['failed']:,} failed. "
        + (f"Written to {printable(output)}" if is_written else "Nothing was written.")
    )
    if counts["blocked"] or counts["failed"]:
        raise click.exceptions.Exit(1)


def _edits(results: Sequence["Fixed"]) -> Iterator[str]:
    """Those of each module, and then what each kind loses."""
    totals = defaultdict(list)
    for result in results:
        for edit in result.edits:
            totals[edit.what, edit.loss].append(edit.number)
            yield f"{result.source}: {edit.what}: {edit.number:,}"
    for (what, loss), numbers in totals.items():
        yield ""
        yield f"In all, {what}: {sum(numbers):,} in {counted(len(numbers), 'module')}."
        yield f"  Loss: {loss}."
    if totals:
        yield ""


def _troubles(results: Sequence["Fixed"]) -> Iterator[str]:
    for result in results:
        reasons = (result.message or "").splitlines()
        if result.status == "failed":
            yield f"{result.source}: not written: {' '.join(reasons)}"
        elif result.status == "blocked":
            yield from (f"{result.source}: not repairable: {reason}" for reason in reasons)
    skipped = Counter(result.message for result in results if result.status == "skipped")
    for why, count in sorted(skipped.items()):
        yield f"{count:,} left out: {why}"
