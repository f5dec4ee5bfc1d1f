"""What the tuned methods tried, and what they chose."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgp.errors import InputError
from dgp.evaluation.summary import KEYS
from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results

from . import canvas
from .canvas import INK, PALE, styled

MOST_PANELS, MOST_FOLDS, MOST_ROWS = 12, 10, 40
NOT_TUNED = {"dataset", "trait", "method", "repeat", "fold"}
NOT_TUNED |= {"score", "chosen", "converged", "model_size"}


@styled
def tuning_curves(
    results: Results | Run, dataset: str | None = None, trait: str | None = None
) -> Figure:
    """Each fold's inner error along the grid, with a dot at the value chosen.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait's name; by default the first, or the first four where only one method is tuned.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no method was tuned.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.tuning_curves(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    traits = [run.trait(dataset, trait)] if trait else run.traits(dataset)[:4]
    table = run.fits(dataset)[KEYS].merge(run.read("tuning", dataset, trait=traits))
    if table.empty:
        raise NothingToDraw(f"No method was tuned on {dataset!r}.")
    if table["method"].nunique() > 1:
        table = table[table["trait"] == table["trait"].iloc[0]]
    groups = list(table.groupby(["trait", "method"], sort=False))[:MOST_PANELS]
    by_trait = table["trait"].nunique() > 1
    titles = [trait if by_trait else method for (trait, method), _ in groups]
    heading = f"{dataset}, {table['method' if by_trait else 'trait'].iloc[0]}: tuning curves"
    figure, axes = canvas.panels(heading, titles, 1.5, y="inner error", between=0.85, left=0.85)
    for panel, ((_, method), grid) in zip(axes, groups, strict=True):
        _curves(panel, grid.dropna(axis=1, how="all"), canvas.colours(run)[method])
    return figure


def _curves(panel: Axes, table: pd.DataFrame, colour: str) -> None:
    """Plot each fold's error along the penalty, with other parameters at their chosen values."""
    tuned = [name for name in table if name not in NOT_TUNED]
    along = next((name for name in ("lambda", "C") if name in tuned), tuned[0])
    values, others = table[along], [name for name in tuned if name != along]
    logarithmic = values.dtype.kind == "f" and values.min() > 0 and values.max() > 9 * values.min()
    if values.dtype.kind not in "fi":
        values, levels = pd.factorize(values, use_na_sentinel=False)
        panel.set_xticks(range(len(levels)), [canvas.plain(level, 8) for level in levels])
    table = table.assign(x=np.log10(values) if logarithmic else values)
    chosen = []
    for _, fold in list(table.groupby(["repeat", "fold"]))[:MOST_FOLDS]:
        chosen.append(best := fold[fold["chosen"]].iloc[0])
        line = fold[(fold[others] == best[others]).all(axis=1)].sort_values("x")
        panel.plot(line["x"].to_numpy(), line["score"].to_numpy(), color=colour, linewidth=0.9)
    x, least = np.array([[best["x"], best["score"]] for best in chosen], float).T
    panel.plot(x, least, "o", color=INK, markersize=3)
    if 0 < 2 * least.max() < panel.get_ylim()[1]:  # a blow-up would flatten the minimum
        panel.set_ylim(0.93 * least.min(), 2 * least.max())
    if logarithmic:
        canvas.powers_of_ten(panel.xaxis)
    canvas.name_axis(panel, "λ" if along == "lambda" else canvas.plain(along))


def ridge_methods(run: Run) -> list[str]:
    return [label for label, method in run.methods.items() if method["method"] == "ridge"]


@styled
def penalty_grids(results: Results | Run, dataset: str | None = None) -> Figure:
    """Histograms of the λ that each ridge method tried, above ticks at those that it chose.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no ridge method was run.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.penalty_grids(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    table = run.read("tuning", dataset, method=ridge_methods(run))
    if table.empty:
        raise NothingToDraw(f"No ridge method was run on {dataset!r}.")
    methods, logs = run.in_order(table["method"]), np.log10(table["lambda"].to_numpy())
    heading, left = f"{dataset}: λ grids of all folds and traits", canvas.margin_for(methods)
    figure, [panel] = canvas.panels(heading, [""], 0.55 * len(methods), x="λ", left=left)
    edges = np.histogram_bin_edges(logs, 50)
    for row, method in enumerate(methods):
        of_method, base = (table["method"] == method).to_numpy(), -row
        counts = np.histogram(logs[of_method], edges)[0]
        heights = base + 0.62 * counts / counts.max()
        panel.stairs(heights, edges, baseline=base, fill=True, color=canvas.colours(run)[method])
        chosen = np.unique(logs[of_method & table["chosen"].to_numpy()].round(2))
        panel.plot(*canvas.strokes(chosen, base - 0.04, chosen, base - 0.2), color=INK, lw=0.7)
    panel.set_yticks(0.2 - np.arange(len(methods)), map(canvas.plain, methods), size=9)
    panel.set_ylim(0.7 - len(methods), 0.7)
    canvas.powers_of_ten(panel.xaxis)
    return figure


@styled
def penalty_ratios(
    results: Results | Run, dataset: str | None = None, methods: Sequence[str] | None = None
) -> Figure:
    """Box plots over folds of the ratio between the λ that two methods chose.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    methods : two str, optional
        The labels of the numerator and the denominator; by default the first two ridge methods
        with the same predictors.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If there are no two such methods that chose a λ.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.penalty_ratios(results, methods=["ridge", "conventional"])
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    if methods is not None and len(methods) != 2:
        raise InputError(f"A ratio needs two methods, not {len(methods)}.")
    alike = (
        pair
        for pair in combinations(ridge_methods(run), 2)
        if len({run.methods[label]["predictors"] for label in pair}) == 1
    )
    pair = [run.method(label) for label in methods or next(alike, ())]
    chosen = run.read("parameters", dataset, name="lambda", method=pair)
    table = chosen.pivot_table("value", ["trait", "repeat", "fold"], "method", sort=False)
    if table.shape[1] < 2:
        raise NothingToDraw(f"{dataset!r} has no two comparable methods that chose a λ.")
    ratios = list(np.log10(table[pair[0]] / table[pair[1]]).groupby("trait", sort=False))
    traits, x = [trait for trait, _ in ratios[:MOST_ROWS]], f"λ of {pair[0]} ÷ λ of {pair[1]}"
    figure, [panel] = canvas.row_panels(f"{dataset}: ratio of the chosen λ", [""], traits, x)
    for row, (_, values) in enumerate(ratios[:MOST_ROWS]):
        canvas.box(panel, row, values, PALE)
    canvas.guide(panel, x=0)
    canvas.powers_of_ten(panel.xaxis)
    return figure
