"""`dgp import` and `dgp info`."""

from typing import Any

import click

import dgp

from .command import Command
from .options import cluster_options, given, quality_options, reading_options, table_options


@click.command("import", cls=Command)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("-o", "--output", required=True, metavar="STORE", help="Such as genotypes.zarr.")
@cluster_options
@reading_options
def import_command(files: tuple[str, ...], output: str, **options: Any) -> None:
    """Convert genotypes to a store, which later commands open at once.

    Several files are joined: chromosomes of the same samples, batches of samples, or both.
    """
    genotypes = dgp.import_genotypes(files, output, **given(options))
    click.echo(f"{output}: {genotypes.describe()}", err=True)


@click.command("info", cls=Command)
@click.argument("path", required=False)
@table_options
@quality_options
@reading_options
def info_command(path: str | None, phenotypes: str | None, **options: Any) -> None:
    """Say what dgp understands of genotypes, phenotypes, a matrix, a model or a named data set.

    With --phenotypes, also match the IDs. With thresholds such as --maf, also say what quality
    control would drop.
    """
    from dgp.api.info import describe

    if not (path or phenotypes):
        raise dgp.InputError("Name a file, a store, a model or a data set.")
    for line in describe(path, phenotypes, **given(options)):
        click.echo(line)
