"""Progress bars and tables for the terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich import box
from rich.console import Console
from rich.table import Table

from dgp.io.files import is_remote

if TYPE_CHECKING:
    import pandas as pd

    from dgp.runs.results import Results
    from dgp.sweep.estimate import Estimate

MOST_ROWS = 80
MOST_REMARKS = 12
MOST_CANDIDATES = 5  # of each trait
HEADINGS = {
    "log_loss": "log-loss",
    "auc": "AUC",
    "deviance": "deviance",
    "cor": "r",
    "cor_sd": "± sd",
    "cor_pooled": "pooled r",
    "cor_means": "r of means",
    "rmse": "RMSE",
    "coverage": "90% cover",
    "seconds": "seconds",
}
RARER = ("log_loss", "auc", "deviance", "cor_means")  # shown only where some trait has them
FORMATS = {"coverage": ".0%", "seconds": ".1f"}
IN_TRAIT_UNITS = ("rmse", "predicted", "gebv")


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float, float], None]]:
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        stages: dict[str, Any] = {}

        def show(stage: str, done: float, total: float) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done, total=total)

        yield show


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> None:
    """Columns after the first `text_columns` hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for k, heading in enumerate(headings):
        table.add_column(heading, justify="left" if k < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    # Without markup, a name such as [bold] stays text.
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 160
    console.line()
    console.print(table)
    console.line()


def show_results(results: Results) -> bool:
    """Print the comparison and what to worry about. Returns whether anything failed."""
    from dgp.evaluation.summary import KEYS
    from dgp.runs.results import REPORT

    summary, notes, failures = results.summary(), results.read("notes"), results.read("failures")
    doubtful = notes[notes["kind"] == "not_converged"]
    if len(summary):
        _print_summary(results, summary, set(doubtful[KEYS].itertuples(False)))
    _print_remarks("Not converged (!)", doubtful, "message")
    _print_remarks("Note", notes[notes["kind"] != "not_converged"], "message")
    _print_remarks("Failed", failures, "reason")
    click.echo(f"Results are in {shortened(results.path)}", err=True)
    if (report := results.path / REPORT).exists():
        click.echo(f"The report is {shortened(report)}", err=True)
    return bool(len(failures))


def shortened(path: Path) -> str:
    """The path as shown to the user: relative, if it lies in the current folder."""
    here = not is_remote(path) and path.is_relative_to(Path.cwd())
    return str(path.relative_to(Path.cwd()) if here else path)


def show_best(ranked: pd.DataFrame) -> None:
    """The top of a ranked list, without the columns that are empty there."""
    best = ranked[ranked["rank"] <= (1 if "environment" in ranked else MOST_CANDIDATES)]
    texts = {"trait": best["trait"].where(best["rank"] == 1, ""), "best": best["id"]}
    if "environment" in best:
        texts["in"] = best["environment"]
    if (best["flags"] != "").any():
        texts["flags"] = best["flags"]
    numbers = {
        name: [_number(name, value) for value in best[name]]
        for name in ("predicted", "gebv", "reliability")
        if name in best and best[name].notna().any()
    }
    if (best["n_records"] > 0).any():
        numbers["records"] = [f"{count:,}" for count in best["n_records"]]
    columns = texts | numbers
    print_table(list(columns), zip(*columns.values(), strict=True), len(texts))


def show_estimate(estimate: Estimate) -> None:
    from dgp.planning.resources import gigabytes

    click.echo(f"Cells:   {estimate.cells:,}, of which {estimate.done:,} are done")
    click.echo(f"Tasks:   {estimate.tasks:,}")
    click.echo(f"Memory:  about {gigabytes(estimate.memory_bytes)} for the largest task")
    click.echo(f"Disk:    about {gigabytes(estimate.disk_bytes)}")


def _print_summary(results: Results, summary: pd.DataFrame, doubtful: set[tuple[str, ...]]) -> None:
    """Each trait's methods, best first; or, for a large sweep, each method's mean."""
    from dgp.evaluation.comparison import compare, ranked, reliability_advice
    from dgp.evaluation.likelihoods import LOSSES
    from dgp.evaluation.summary import KEYS, TRAIT

    methods = results.manifest["sweep"]["methods"]
    table = (compare if len(methods) > 1 else ranked)(results.read("metrics"), summary)
    if len(summary) > MOST_ROWS:
        table = table.merge(summary[[*KEYS, "cor"]])
        table["mean"] = table["mean"].mask(table["metric"].isin(LOSSES), table["cor"])
        means = table.groupby("method").agg({"mean": ["mean", "size"], "seconds": "sum"})
        ordered = means.sort_values(("mean", "mean"), ascending=False).itertuples()
        flagged = {method for _, _, method in doubtful}
        rows = [
            [m + " !" * (m in flagged), f"{r:.3f}", f"{n}", f"{s:.1f}"] for m, r, n, s in ordered
        ]
        print_table(["method", "mean r", "traits", "seconds"], rows, 1)
    else:
        empty = [name for name in RARER if name not in summary or summary[name].isna().all()]
        shown = [name for name in HEADINGS if name not in empty]
        rows = []
        for (dataset, trait), by_method in table[KEYS].merge(summary).groupby(TRAIT, sort=False):
            for k, row in enumerate(by_method.to_dict("records")):
                method = row["method"] + " !" * ((dataset, trait, row["method"]) in doubtful)
                numbers = (_number(name, row[name]) for name in shown)
                rows.append([*(("", "") if k else (dataset, trait)), method, *numbers])
        print_table([*TRAIT, "method", *map(HEADINGS.__getitem__, shown)], rows, 3)
    if len(methods) > 1 and (advice := reliability_advice(table, methods)):
        click.echo(advice, err=True)


def measurement(value: float) -> str:
    """Four significant digits, or all whole ones: 12.66, but 31,512 and not 3.151e+04."""
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e9 else f"{value:#.4g}"


def _number(name: str, value: float) -> str:
    if value != value:
        return "–"
    return measurement(value) if name in IN_TRAIT_UNITS else format(value, FORMATS.get(name, ".3f"))


def _print_remarks(title: str, rows: pd.DataFrame, column: str) -> None:
    groups = list(rows.fillna({"method": ""}).groupby(["dataset", "method", column], sort=False))
    for (dataset, method, text), cells in groups[:MOST_REMARKS]:
        traits = ", ".join(cells["trait"].dropna().unique()[:4])
        fits = f", {method}, {len(cells)} fit{'s' * (len(cells) > 1)} of {traits}" if method else ""
        click.echo(f"{title}: {dataset}{fits}: {text}", err=True)
    if len(groups) > MOST_REMARKS:
        click.echo(f"{title}: {len(groups) - MOST_REMARKS} more are in the run's tables.", err=True)
