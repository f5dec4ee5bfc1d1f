"""`dgp report`."""

from typing import Any

import click

import dgp

from .command import DEFAULT_FOLDER, Command
from .display import shortened


@click.command("report", cls=Command)
@click.argument("folder", default=DEFAULT_FOLDER)
@click.option("-o", "--output", metavar="FILE", help="The page.  [default: report.html in FOLDER]")
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    metavar="NAME",
    help="One to draw figures of.  [default: the first three]",
)
@click.option(
    "--trait",
    "traits",
    multiple=True,
    metavar="NAME",
    help="One to draw single fits of.  [default: the first]",
)
@click.option("--figures", metavar="DIR", help="Also write each figure as a file there.")
@click.option(
    "--format",
    "figure_format",
    type=click.Choice(["svg", "png"]),
    help="Of those files.  [default: svg]",
)
def report_command(folder: str, figure_format: str | None, **options: Any) -> None:
    """Build the HTML report of the run in FOLDER, finished or not.

    Repeat --dataset and --trait for several.
    """
    if figure_format and not options["figures"]:
        raise dgp.InputError("--format is that of the exported figures: add --figures DIR.")
    path = dgp.write_report(folder, figure_format=figure_format or "svg", **options)
    click.echo(f"The report is {shortened(path)}", err=True)
