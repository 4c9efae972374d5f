"""`bcsurvey explain`."""

import dataclasses

import click

from bcsurvey.cli.output import Output, output_options
from bcsurvey.reports.formats import DRAWING_FORMATS, FORMATS


@click.command("explain", short_help="Explain one finding code, module, type or function.")
@click.argument("run")
@click.argument("subject")
@click.option(
    "--where",
    multiple=True,
    metavar="KEY=PATTERN",
    help="Look only in these modules, as with `report`; such as module=*/parser.bc.",
)
@click.option(
    "--draw",
    type=click.Choice(["cycle", "tree"]),
    help="What dot and svg show. By default the cycle if there is one, or else the TBAA tree.",
)
@output_options(FORMATS + DRAWING_FORMATS)
def command(
    run: str, subject: str, where: tuple[str, ...], draw: str | None, output: Output
) -> None:
    """Explain SUBJECT in the stored RUN.

    A finding code gives its meaning and remedy. A module, by the end of its path, gives its
    verdicts and costs. A type, by its name in the source, gives its cycle, TBAA tree and SPIR-V.
    """
    from bcsurvey.reports.blocks import Drawing
    from bcsurvey.reports.explain import explain

    document = explain(run, subject, where=where, top=output.top)
    if draw is not None:
        kept = [b for b in document.blocks if not isinstance(b, Drawing) or b.shape == draw]
        document = dataclasses.replace(document, blocks=kept)
        if output.form == "text":
            output = output._replace(form="dot")
    output.write(document)
