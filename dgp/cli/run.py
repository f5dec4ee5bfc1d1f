"""`dgp run`."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

import dgp
from dgp.cluster.executors import tasks_still_run
from dgp.cluster.forking import forked_workers
from dgp.io.yamlfile import read_yaml
from dgp.study.dataset import RELATING_KEYS

from .command import DEFAULT_FOLDER, Command
from .display import progress_bars, show_estimate, show_results
from .options import (
    cluster_options,
    data_options,
    dataset_keys,
    device_option,
    given,
    memory_option,
    quality_options,
    reading_options,
    relationship_option,
)

USUAL = """--output --dataset --method --folds --repeats --dry-run --genotypes --phenotypes --trait
    --covariate --environment --pedigree --workers"""


@click.command("run", cls=Command, usual=USUAL)
@click.argument("sweep_file", required=False, type=Path, metavar="[SWEEP.yaml]")
@click.option(
    "-o",
    "--output",
    default=DEFAULT_FOLDER,
    show_default=True,
    metavar="FOLDER",
    help="For the results.",
)
@click.option(
    "--dataset", "datasets", multiple=True, metavar="NAME", help="A name from `dgp datasets`."
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="From `dgp methods`.  [default: auto, gblup, ridge, and gxe with --environment]",
)
@click.option(
    "--scheme",
    type=click.Choice(
        ["kfold", "group", "forward", "relatives", "cv1", "cv2", "cv0", "cv00", "parents"]
    ),
    help="What is held out. cv2 takes cells, and cv0 whole trials.  [default: kfold]",
)
@click.option("--by", metavar="COLUMN", help="The families for group, or the years for forward.")
@click.option("--folds", metavar="NUMBER|FILE", help="How many, or a table of them.  [default: 5]")
@click.option("--repeats", type=int, help="Times to draw the folds.  [default: 1]")
@click.option("--seed", type=int, help="Fixes every random draw.  [default: 1]")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@click.option(
    "--dry-run", is_flag=True, help="Print cells, tasks, memory and disk, and fit nothing."
)
@data_options
@relationship_option
@quality_options
@cluster_options
@memory_option
@device_option
@reading_options
def run_command(
    sweep_file: Path | None,
    output: str,
    no_report: bool,
    dry_run: bool,
    **options: Any,
) -> None:
    """Compare methods by cross-validation.

    Give a sweep file, or --dataset, or --genotypes with --phenotypes. Repeat an option for several
    values, as in --method gblup --method lasso. The same command again continues a stopped run.
    """
    where = {key: options.pop(key) for key in ("cluster", "workers", "memory", "device")}
    chosen = dataset_keys(options)
    if sweep_file:
        _check_sweep_file(sweep_file, chosen)
    sweep = sweep_file or _sweep_from(**chosen)
    forks = where["cluster"] == "local" and not dry_run
    starting = forked_workers("dgp.cli._preload") if forks else nullcontext()
    with _stopping_at_once(), starting, progress_bars() as progress:
        outcome = dgp.run(
            sweep, output, report=not no_report, dry_run=dry_run, progress=progress, **where
        )
    if not isinstance(outcome, dgp.Results):
        show_estimate(outcome)
    elif show_results(outcome):
        raise click.exceptions.Exit(1)


def _check_sweep_file(path: Path, chosen: dict[str, Any]) -> None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        try:
            read_yaml(path)
        except dgp.InputError:
            raise dgp.InputError(
                f"{path} is not a sweep file in YAML. Give data with --dataset, or --genotypes "
                "and --phenotypes, and repeat an option before each of its values."
            ) from None
    if chosen:
        raise dgp.InputError(
            f"Give a sweep file or options, not both: put {next(iter(chosen))!r} in {path}."
        )


@contextmanager
def _stopping_at_once() -> Iterator[None]:
    """End promptly and cleanly on Ctrl-C, and on the SIGTERM of SLURM and Kubernetes."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        try:
            yield
        except KeyboardInterrupt:
            click.echo("Stopped. The same command continues the run.", err=True)
            if tasks_still_run():
                os._exit(130)  # an ordinary exit would wait for them
            raise click.exceptions.Exit(130) from None


def _sweep_from(
    datasets: tuple[str, ...] = (),
    methods: tuple[str, ...] = (),
    folds: str | None = None,
    repeats: int | None = None,
    scheme: str | None = None,
    by: str | None = None,
    seed: int | None = None,
    **keys: Any,
) -> dict[str, Any]:
    if not datasets and not ("phenotypes" in keys and set(RELATING_KEYS) & set(keys)):
        raise dgp.InputError(
            "Say what to run: a sweep file, --dataset NAME, or --genotypes with --phenotypes. A "
            "--pedigree may stand for the genotypes."
        )
    if folds and not folds.lstrip("-").isdigit():
        if repeats:
            raise dgp.InputError("A file of folds has a column per repeat: leave --repeats out.")
        if scheme or by:
            raise dgp.InputError("A file of folds says what is held out: leave --scheme out.")
        keys["folds"], folds = folds, None
    return given(
        {
            "datasets": [{"name": name, **keys} for name in datasets] or [keys],
            "methods": methods,
            "validation": given({"scheme": scheme, "by": by, "folds": folds, "repeats": repeats}),
            "seed": seed,
        }
    )
