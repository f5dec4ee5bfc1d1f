"""`dgp cross`, `dgp mate` and `dgp choose`."""

from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from dgp.api import breeding
from dgp.breeding.choosing import ChooseChoices
from dgp.breeding.crosses import CrossChoices
from dgp.breeding.mating import MateChoices

from .command import Command
from .display import MOST_CANDIDATES, measurement, print_table
from .goals import index_option, report_option, tell_of_page
from .options import cluster_options, given, options_from, reading_options

file_option = partial(click.option, metavar="FILE")
output_option = partial(file_option, "-o", "--output", required=True)
goal_options = options_from(CrossChoices, only=["lower_is_better", "min_overlap", "ambiguous"])
IN_BOTH = "--output --candidates --trait --index --lower-is-better --report"
USUAL_TO_CROSS = f"{IN_BOTH} --map --pairs --progeny --selected --top"
USUAL_TO_MATE = f"{IN_BOTH} --matings --max-coancestry --inbreeding-rate --max-matings --pedigree"


@click.command("cross", cls=Command, usual=USUAL_TO_CROSS)
@click.argument("model")
@click.argument("parents", required=False)
@output_option(help="Such as crosses.csv.")
@file_option("--map", help="Marker, chromosome and cM.  [default: the model's, or that of PARENTS]")
@file_option("--pairs", help="Only these crosses: parent1 and parent2.")
@file_option("--candidates", help="Only these parents. A column pool or sex divides them in two.")
@options_from(CrossChoices, only=["progeny", "selected", "top", "cm_per_mb", "unmapped", "trait"])
@index_option
@goal_options
@report_option
@cluster_options
@reading_options
def cross_command(model: str, parents: str | None, output: str, **options: Any) -> None:
    """Predict the progeny of every pair of PARENTS: their mean, SD and usefulness.

    Without PARENTS, cross the MODEL's training individuals.
    """
    table = breeding.cross(model, parents, output, **given(options))
    _show(table.groupby("trait", sort=False).head(MOST_CANDIDATES))
    crosses, kept = table.attrs["crosses"], len(table) // table["trait"].nunique()
    best = f"The best {kept:,} of " if kept < crosses else ""
    click.echo(f"{best}{crosses:,} crosses are in {output}", err=True)
    tell_of_page(options["report"], output)


@click.command("mate", cls=Command, usual=USUAL_TO_MATE)
@click.argument("model")
@click.argument("parents", required=False)
@output_option(help="Such as matings.csv. The contributions are written beside it.")
@options_from(MateChoices, only=["matings", "max_coancestry", "inbreeding_rate"])
@file_option(
    "--candidates",
    help="Only these IDs, with any of the columns sex or pool, max_matings and max_contribution.",
)
@options_from(MateChoices, only=["max_matings", "max_contribution"])
@file_option("--pedigree", help="Take coancestry from ID, sire and dam.  [default: from markers]")
@file_option("--relationship", help="Take it from a labelled relationship matrix.")
@options_from(MateChoices, only=["trait"])
@index_option
@goal_options
@report_option
@reading_options
def mate_command(model: str, parents: str | None, output: str, **options: Any) -> None:
    """List the matings that gain the most within a limit on coancestry.

    The candidates are those in PARENTS, or else the MODEL's own individuals.
    """
    table = breeding.mate(model, parents, output, **given(options))
    _show(table.head(2 * MOST_CANDIDATES))
    found = table.attrs["summary"]
    click.echo(
        f"{len(table):,} matings of {found['parents']:,} parents are in {output}, and the "
        f"contributions in {breeding.contributions_file(Path(output))}\n"
        f"They change the mean by {found['mean'] - found['candidates_mean']:+.4g}, and the "
        f"coancestry from {found['candidates_coancestry']:.4f} to {found['coancestry']:.4f}.",
        err=True,
    )
    tell_of_page(options["report"], output)


@click.command("choose", cls=Command)
@click.argument("genotypes", nargs=-1, required=True)
@output_option(help="Such as to_phenotype.csv.")
@options_from(ChooseChoices, only=["size", "heritability"])
@file_option("--targets", help="The IDs of those to predict.  [default: everyone]")
@file_option("--candidates", help="The IDs of those that can be chosen.  [default: everyone]")
@file_option("--phenotyped", help="The IDs of those that have records, or the phenotypes' table.")
@options_from(ChooseChoices, only=["trait"])
@reading_options
def choose_command(genotypes: tuple[str, ...], output: str, **options: Any) -> None:
    """Choose which individuals to phenotype, for the best reliability among the targets.

    Several files of GENOTYPES are joined.
    """
    table = breeding.choose(genotypes, output, **given(options))
    click.echo(
        f"{len(table):,} individuals to phenotype are in {output}\n"
        f"They raise the mean reliability of {table.attrs['targets']:,} targets from "
        f"{table.attrs['reliability_before']:.3f} to {table['reliability'].iloc[-1]:.3f}.",
        err=True,
    )


def _show(rows: pd.DataFrame) -> None:
    texts, numbers = ["trait", "parent1", "parent2"], list(rows.columns[3:])
    cells = [
        [
            *row[:3],
            *(measurement(value).replace("nan", "–") for value in row[3:-1]),
            f"{row[-1]:.3f}",
        ]
        for row in rows[texts + numbers].itertuples(index=False)
    ]
    print_table(texts + numbers, cells, len(texts))
