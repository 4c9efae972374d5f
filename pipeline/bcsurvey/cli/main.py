"""The `bcsurvey` command. Each file in `commands/` is one of its subcommands."""

import importlib
import logging
import os
import pkgutil
import sys
import traceback

import click

from bcsurvey import __version__
from bcsurvey.cli import commands
from bcsurvey.errors import SurveyError
from bcsurvey.printable import printable
from bcsurvey.processes.tuning import tune_process

FAILED = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:  # noqa: ARG002
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would end with 1.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the last flush.
            sys.exit(PIPE_CLOSED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bcsurvey")
def group() -> None:
    """Survey corpora of LLVM bitcode: recursion, TBAA use and the cost of migrating."""


def main() -> None:
    """Runs a command. Status 1 is kept for findings, so no other trouble may end in it."""
    tune_process()
    # Past this, polars spills to disk. It reads the variable when it is imported.
    os.environ.setdefault("POLARS_OOC_MEMORY_BUDGET_MB", "900")
    logging.getLogger("bcsurvey").addHandler(logging.StreamHandler())
    logging.getLogger("bcsurvey").setLevel(logging.INFO)
    try:
        sys.exit(group.main(prog_name="bcsurvey", standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except click.Abort as interruption:
        notes = getattr(interruption.__cause__, "__notes__", ())
        click.echo(" ".join(["bcsurvey: interrupted.", *notes]), err=True)
        sys.exit(INTERRUPTED)
    except SurveyError as error:
        _complain(str(error))
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception:  # noqa: BLE001
        traceback.print_exc()
    sys.exit(FAILED)


def _complain(message: str) -> None:
    click.echo("bcsurvey: " + "\n".join(map(printable, message.split("\n"))), err=True)
