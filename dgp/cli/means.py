"""`dgp means`."""

import shlex
from typing import Any

import click

import dgp
from dgp.study.dataset import STANDARD_ERROR

from .command import Command
from .display import MOST_ROWS, print_table
from .options import dataset_keys, layout_options, plot_options


@click.command("means", cls=Command)
@click.option("-o", "--output", required=True, metavar="FILE", help="Such as means.csv.")
@plot_options
@layout_options
def means_command(output: str, phenotypes: str | None, **options: Any) -> None:
    """Write the adjusted means of a table of plots, with standard errors and heritabilities.

    It needs no genotypes. With --environment, each trial is analysed by itself. `dgp run` and
    `dgp fit` take the result as their --phenotypes.
    """
    if not phenotypes:
        raise dgp.InputError("Name the table of plots with --phenotypes.")
    table = dgp.means(phenotypes, output, **dataset_keys(options))
    fits = table.attrs["trials"]
    _show(fits)
    words = ["dgp", "run", "--genotypes", "GENOTYPES", "--phenotypes", output]
    words += ["--id", table.columns[0]]
    if environment := options["environment"]:
        words += ["--environment", environment]
    for trait in dict.fromkeys(fit["trait"] for fit in fits):
        words += ["--trait", trait, "--standard-errors", f"{trait}={STANDARD_ERROR}{trait}"]
    click.echo(f"{len(table):,} rows of means are in {output}", err=True)
    click.echo(f"Next: {shlex.join(words)}", err=True)
    if table.attrs["failures"]:
        raise click.exceptions.Exit(1)


def _show(fits: list[dict[str, Any]]) -> None:
    texts = ["trial", "trait"] if fits[0]["trial"] else ["trait"]
    rows = [
        [
            *(fit[key] for key in texts),
            f"{fit['heritability']:.2f}".replace("nan", "–"),
            f"{fit['entries']:,}",
            f"{fit['plots']:,}",
        ]
        for fit in fits[:MOST_ROWS]
    ]
    print_table([*texts, "heritability", "entries", "plots"], rows, len(texts))
    if len(fits) > MOST_ROWS:
        click.echo(f"The file has {len(fits) - MOST_ROWS:,} more heritabilities.", err=True)
