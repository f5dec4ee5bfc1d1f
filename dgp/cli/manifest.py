"""`dgp manifest`."""

from pathlib import Path
from typing import Any

import click

from dgp.api.kubernetes import manifest

from .command import Command
from .options import device_option, memory_option


@click.command("manifest", cls=Command)
@click.argument("sweep_file", type=Path, metavar="SWEEP.yaml")
@click.option("-o", "--output", required=True, help="The run's folder, as the Pods see it.")
@click.option("--cluster", required=True, metavar="PROFILE.yaml", help="A Kubernetes profile.")
@click.option("--workers", type=int, help="How many Pods.  [default: the profile's]")
@memory_option
@device_option
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
def manifest_command(sweep_file: Path, no_report: bool, **options: Any) -> None:
    """Print the Kubernetes manifest that runs a sweep as a DaskJob.

    It holds the run's private key, so pipe it to `kubectl create -f -` rather than keep it.
    """
    click.echo(manifest(sweep_file, report=not no_report, **options), nl=False)
