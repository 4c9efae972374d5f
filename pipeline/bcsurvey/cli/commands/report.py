"""`bcsurvey report`."""

import click

from bcsurvey.cli.output import Output, output_options
from bcsurvey.reports.sections import EVERY_SECTION, SECTIONS
from bcsurvey.settings.report import DIMENSIONS, ROW_FILTERS


@click.command(
    "report",
    short_help="Say what a run found, and what to fix first.",
    epilog=f"SECTION is one of {', '.join(SECTIONS)}, or {EVERY_SECTION}. Without one, a page"
    " holds them all and the other formats the summary.",
)
@click.argument("run")
@click.argument(
    "section", type=click.Choice([*SECTIONS, EVERY_SECTION]), required=False, metavar="[SECTION]"
)
@click.option(
    "--by",
    multiple=True,
    metavar="A,B",
    help=f"Split the tables by {', '.join(DIMENSIONS)}. Several nest.",
)
@click.option(
    "--where",
    multiple=True,
    metavar="KEY=PATTERN",
    help=f"Keep what matches, or with != the rest. KEY is as for --by, or {', '.join(ROW_FILTERS)}."
    " In PATTERN, * is any text. Several must all hold.",
)
@click.option("--sort", metavar="COLUMN", help="Sort by this column; -COLUMN reverses.")
@click.option("--hide-system", is_flag=True, help="Do not list what is in system headers.")
@click.option("--config", metavar="FILE", help="Groups and assumed hours, in place of the scan's.")
@output_options()
def command(
    run: str,
    section: str | None,
    by: tuple[str, ...],
    where: tuple[str, ...],
    sort: str | None,
    hide_system: bool,
    config: str | None,
    output: Output,
) -> None:
    """Say what the stored RUN found, and what to fix first. The bitcode is not needed."""
    from bcsurvey.reports.report import report

    document = report(
        run,
        section or (EVERY_SECTION if output.form == "html" or output.table else "summary"),
        by=[name.strip() for names in by for name in names.split(",")],
        where=where,
        sort=sort,
        top=output.top,
        hide_system=hide_system,
        config=config,
    )
    output.write(document)
