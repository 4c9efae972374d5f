"""The `bcsurvey` command. Each file in `commands/` is one of its subcommands."""

import contextlib
import importlib
import logging
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator

import click

from bcsurvey import __version__
from bcsurvey.cli import commands
from bcsurvey.errors import SurveyError
from bcsurvey.printable import printable
from bcsurvey.processes.tuning import end_process, tune_process

FAILED = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

_STDOUT = 1


class _PipeClosedError(Exception):
    """In place of `BrokenPipeError`, for which click would end with 1."""


@contextlib.contextmanager
def _noticing_closed_pipe() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise _PipeClosedError from None


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:  # noqa: ARG002
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _noticing_closed_pipe():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _noticing_closed_pipe():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bcsurvey")
def group() -> None:
    """Survey corpora of LLVM bitcode: recursion, TBAA use and the cost of migrating."""


def main() -> None:
    """Runs a command. Status 1 is kept for findings, so no other trouble may end in it."""
    tune_process()
    logging.getLogger("bcsurvey").addHandler(logging.StreamHandler())
    logging.getLogger("bcsurvey").setLevel(logging.INFO)
    try:
        status = _run()
    except OSError:  # Not even the complaint could be written.
        status = FAILED
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # It has been reported, and Python would try again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    end_process(status)


def _run() -> int:
    try:
        # Under PYTHONUNBUFFERED, Python would not notice a write that a full disk cuts short.
        encoding = getattr(sys.stdout, "encoding", None)
        sys.stdout = open(_STDOUT, "w", encoding=encoding, closefd=False)  # noqa: SIM115
        return int(group.main(prog_name="bcsurvey", standalone_mode=False) or 0)
    except _PipeClosedError:
        return PIPE_CLOSED
    except click.ClickException as error:
        error.show()
    except click.Abort as interruption:
        notes = getattr(interruption.__cause__, "__notes__", ())
        click.echo(" ".join(["bcsurvey: interrupted.", *notes]), err=True)
        return INTERRUPTED
    except SurveyError as error:
        _complain(str(error))
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:  # noqa: BLE001
        if str(error).startswith("parquet: "):  # From polars, which does not say which file.
            _complain(f"a Parquet file of a run is damaged, so scan afresh. {error}")
        else:
            traceback.print_exc()
    return FAILED


def _complain(message: str) -> None:
    click.echo("bcsurvey: " + "\n".join(map(printable, message.split("\n"))), err=True)
