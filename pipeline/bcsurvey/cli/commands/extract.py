"""`bcsurvey extract`."""

import click

from bcsurvey.printable import printable


@click.command("extract", short_help="Write a selection of a run's modules.")
@click.argument("run")
@click.option("--where", metavar="SQL", multiple=True, help="A condition; if repeated, all hold.")
@click.option(
    "-o",
    "--output",
    metavar="DIR|FILE.parquet",
    required=True,
    help="A folder for .bc files, or a shard in ComPile's layout.",
)
@click.option("--unique", is_flag=True, help="Keep one of each set of identical modules.")
@click.option("--sample", type=click.IntRange(0), metavar="N", help="Draw at most N of them.")
@click.option("--seed", type=int, default=0, help="Draws another sample.")
@click.option(
    "--directory",
    type=click.Path(exists=True, file_okay=False),
    help="What relative sources count from; by default, where the scan ran.",
)
def command(
    run: str,
    where: tuple[str, ...],
    output: str,
    unique: bool,
    sample: int | None,
    seed: int,
    directory: str | None,
) -> int:
    """Write the modules of RUN that meet a condition, unchanged.

    A condition names columns of `modules`, or TABLE.COLUMN of any other table:

    \b
      --where "language = 'rust' AND size_bytes < 50000 AND mlir.verdict <> 'clean'"

    The inputs are read again. If any has changed or gone, it is named, the other modules are
    written, and the exit status is 1. No file is ever overwritten.
    """
    from bcsurvey.extraction.extract import extract
    from bcsurvey.extraction.selection import select
    from bcsurvey.store.run import open_run
    from bcsurvey.text.quantities import counted, quantity

    stored = open_run(run)
    condition = " AND ".join(f"({each})" if len(where) > 1 else each for each in where)
    chosen = select(stored, condition if where else None, unique=unique, sample=sample, seed=seed)
    done = extract(stored, output, chosen, directory=directory)
    for source, message in done.missing:
        click.echo(printable(f"{source}: not extracted: {message}"), err=True)
    click.echo(
        f"{done.modules:,} of {counted(stored.manifest.modules, 'module')}"
        f" ({quantity(done.bitcode_bytes, 'bytes')}) written to {printable(output)}"
        + f"; {len(done.missing):,} more changed or gone"
        * bool(done.missing)
    )
    return 1 if done.missing else 0
