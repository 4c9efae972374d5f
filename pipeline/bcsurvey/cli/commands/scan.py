"""`bcsurvey scan`."""

import click

from bcsurvey.cli.workers import worker_options


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("-o", "--output", required=True, metavar="RUN", help="The folder or URL to write.")
@worker_options
@click.option("--config", metavar="FILE", help="Settings, in TOML.")
@click.option("--label", metavar="TEXT", help="A name for the run, such as a date or a commit.")
@click.option(
    "--only",
    metavar="NAME,...",
    help="Run only these of recursion, walk, tbaa, linking, mlir, spirv, code, debug-size, graphs.",
)
@click.option("--no-graphs", is_flag=True, help="Store results only, without nodes and edges.")
@click.option("--reuse", metavar="OLD", help="Copy unchanged results from this run.")
def command(
    inputs: tuple[str, ...],
    output: str,
    workers: int | None,
    scheduler: str | None,
    config: str | None,
    label: str | None,
    only: str | None,
    no_graphs: bool,
    reuse: str | None,
) -> None:
    """Analyse a corpus and store the results as a run.

    An INPUT is a file, folder, URL, quoted glob, or @FILE that lists such names. Bitcode is found
    inside objects, archives and Parquet shards too.

    Repeat the command to resume a scan, or to bring a run up to date with its inputs.
    """
    if workers and scheduler:
        raise click.UsageError("--workers is for a local scan, so it cannot go with --scheduler.")

    from bcsurvey.cli.progress import shown_progress
    from bcsurvey.execution.scan import scan

    with shown_progress() as progress:
        run = scan(
            inputs,
            output,
            scheduler,
            workers=workers,
            config=config,
            label=label,
            only=only,
            graphs=not no_graphs,
            reuse=reuse,
            progress=progress,
        )
    # Not before: a scan imports polars while its workers are busy.
    from bcsurvey.cli.output import Output
    from bcsurvey.reports.report import report

    Output().write(report(run))
