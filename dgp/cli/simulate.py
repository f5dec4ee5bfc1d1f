"""`dgp simulate`."""

from typing import Any

import click

from dgp.simulation.population import Simulation, simulate

from .command import Command
from .options import given, options_from


@click.command("simulate", cls=Command)
@click.option("-o", "--output", required=True, metavar="DIR", help="A new or empty folder.")
@options_from(Simulation)
def simulate_command(output: str, **options: Any) -> None:
    """Simulate a population with families, linkage and a chosen architecture."""
    sweep = simulate(output, **given(options))
    click.echo(f"Simulated. Compare methods on it with: dgp run {sweep}", err=True)
