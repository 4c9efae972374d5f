"""The options that say where work is done."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

_WORKERS = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes to use; 1 stays in this one.  [default: a child for each core of use]",
)
_SCHEDULER = click.option("--scheduler", metavar="ADDRESS", help="Use an existing Dask cluster.")


def worker_options(command: _Command) -> _Command:
    return _WORKERS(_SCHEDULER(command))
