"""`bcsurvey verify`."""

import click

from bcsurvey.cli.output import Output, output_options
from bcsurvey.verification.settings import MEMORY_MB, SAMPLE, SECONDS, TARGETS


@click.command(
    "verify",
    short_help="Compare a sample of the forecasts with the real tools.",
    context_settings={"show_default": True},
)
@click.argument("run")
@click.option(
    "--sample",
    type=click.IntRange(min=0),
    default=SAMPLE,
    metavar="N",
    help="Modules for each tool, or 0 for all.",
)
@click.option("--seed", type=click.IntRange(0, 2**63), default=0, help="Draws another sample.")
@click.option("--only", type=click.Choice(TARGETS), help="Check one kind of forecast.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=SECONDS,
    metavar="SECONDS",
    help="For each start of a tool.",
)
@click.option(
    "--memory",
    type=click.IntRange(min=1),
    default=MEMORY_MB,
    metavar="MB",
    help="Address space, likewise.",
)
@output_options()
def command(
    run: str, sample: int, seed: int, only: str | None, timeout: float, memory: int, output: Output
) -> int:
    """Take a sample of the modules of RUN through the real tools, where those are installed.

    The inputs must still be where they were scanned. The exit status is 1 if a forecast is wrong.
    """
    from bcsurvey.verification.document import document
    from bcsurvey.verification.verify import verify

    verification = verify(
        run,
        sample=sample or None,
        seed=seed,
        targets=[only] if only else TARGETS,
        seconds=timeout,
        memory_mb=memory,
    )
    output.write(document(verification, output.top))
    return 0 if verification.passed else 1
