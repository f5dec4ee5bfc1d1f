"""`dgp kernel`."""

from typing import Any, get_args

import click

from dgp.api.kernel import write_kernel
from dgp.api.kernel_choice import KernelChoice
from dgp.relationships.genomic.kinds import PEDIGREE_BASES, MarkerKind

from .command import Command
from .options import cluster_options, given, options_from, reading_options, single_step_options


@click.command("kernel", cls=Command)
@click.argument("genotypes", required=False)
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="Ends in .zarr, .h5, .csv or .csv.gz."
)
@click.option(
    "--kind",
    type=click.Choice([*get_args(MarkerKind), *PEDIGREE_BASES]),
    help="Which kernel.  [default: additive; with a pedigree, single_step or pedigree]",
)
@options_from(KernelChoice, only=[name for name in KernelChoice.model_fields if name != "kind"])
@single_step_options
@cluster_options
@reading_options
def kernel_command(genotypes: str | None, output: str, **options: Any) -> None:
    """Write a labelled relationship matrix of the samples in GENOTYPES, or of a --pedigree."""
    write_kernel(genotypes, output, **given(options))
