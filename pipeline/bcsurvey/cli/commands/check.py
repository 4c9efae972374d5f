"""`bcsurvey check`."""

from pathlib import Path

import click

from bcsurvey.cli.output import Output, output_options, replace_text

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("check", short_help="The CI gate: fail for what got worse.")
@click.argument("run")
@click.option("--baseline", metavar="OLD", help="A run whose findings and failures are accepted.")
@click.option(
    "--only", metavar="NAME,...", help="Gate on these analyses alone, and on failed inputs."
)
@click.option("--config", type=_FILE, help="TOML with thresholds and suppressions under [check].")
@click.option("--summary", type=_FILE, help="Also write a Markdown summary to this file.")
@click.option("--sarif", type=_FILE, help="Also write what fails the check to this file, as SARIF.")
@output_options()
def command(
    run: str,
    baseline: str | None,
    only: str | None,
    config: Path | None,
    summary: Path | None,
    sarif: Path | None,
    output: Output,
) -> None:
    """Fail on new faults, worse verdicts, newly failed inputs or an incomplete run.

    The exit status is 0 if the run passes, 1 if it does not, and 2 if it could not be checked.
    """
    from bcsurvey.gate.check import check

    result = check(run, baseline, config, only=only)
    if summary is not None:
        Output("markdown", summary).write(result.document())
    if sarif is not None:
        replace_text(sarif, result.sarif())
    output.write(result.document(output.top))
    if not result.passed:
        raise click.exceptions.Exit(1)
