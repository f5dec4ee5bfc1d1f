"""Arguments in, one library call, text out."""

import importlib
import io
import logging
import sys
from typing import Any

import click

from dgp.errors import InputError, unknown
from dgp.io.shortages import OutOfMemory, explained
from dgp.version import __version__

from .startup import prepare_process

# Each command's module and summary. A module is imported only when its command is used.
COMMANDS = {
    "run": ("run", "Compare methods by cross-validation."),
    "status": ("status", "Show how far a run has come."),
    "report": ("report", "Build a run's HTML report."),
    "fit": ("selection", "Train a model on all the data, and save it."),
    "predict": ("selection", "Rank candidates with a saved model."),
    "cross": ("breeding", "Predict the progeny of pairs of parents."),
    "mate": ("breeding", "List matings within a limit on coancestry."),
    "choose": ("breeding", "Choose which individuals to phenotype."),
    "means": ("means", "Write adjusted means from a table of plots."),
    "import": ("genotypes", "Convert a genotype file to a store."),
    "info": ("genotypes", "Say what dgp understands of a file or store."),
    "kernel": ("kernel", "Write a labelled relationship matrix."),
    "simulate": ("simulate", "Simulate a population and its traits."),
    "manifest": ("manifest", "Write the Kubernetes manifest that runs a sweep."),
    "datasets": ("listings", "List the data sets that can be named."),
    "methods": ("listings", "List the methods and their parameters."),
}


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            if ctx.resilient_parsing:  # a shell is completing the name
                return None
            raise unknown("command", name, COMMANDS)
        return getattr(importlib.import_module(f"dgp.cli.{COMMANDS[name][0]}"), f"{name}_command")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # as Python does for stderr
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        prepare_process()
        try:
            return self._invoke_explaining(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError, OutOfMemory) as error:
            raise BadInput(str(error)) from None

    def _invoke_explaining(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception:
            with explained(f"running `dgp {ctx.invoked_subcommand}`"):  # known only by now
                raise


class ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "" if record.levelno <= logging.INFO else f"{record.levelname.title()}: "
        # Looked up each time, since a progress bar replaces the stream to keep lines above it.
        print(prefix + record.getMessage(), file=sys.stderr)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="dgp %(version)s")
def main() -> None:
    """Genomic prediction: find the model that predicts your traits best.

    Try `dgp run --dataset wheat`.
    """
    logger = logging.getLogger("dgp")
    logger.handlers = [ToStandardError()]
    logger.setLevel(logging.INFO)
