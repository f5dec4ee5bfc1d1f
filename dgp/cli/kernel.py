"""`dgp kernel`."""

from typing import Any

import click

from dgp.api.kernel import write_kernel
from dgp.api.kernel_choice import KernelChoice

from .command import Command
from .options import cluster_options, given, options_from, reading_options


@click.command("kernel", cls=Command)
@click.argument("genotypes")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="Ends in .zarr, .h5, .csv or .csv.gz."
)
@options_from(KernelChoice)
@cluster_options
@reading_options
def kernel_command(genotypes: str, output: str, **options: Any) -> None:
    """Write a labelled relationship matrix of the samples in GENOTYPES."""
    write_kernel(genotypes, output, **given(options))
