"""Several environments or traits: the accuracy in each, and their genetic correlations."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results

from . import canvas
from .canvas import INK, plain, styled

MOST_TRAITS, MOST_ROWS, MOST_MATRICES = 4, 60, 2
MOST_NAMED, MOST_NUMBERED = 30, 10  # rows of a matrix


@styled
def environment_scores(
    results: Results | Run, dataset: str | None = None, trait: str | None = None
) -> Figure:
    """Each method's correlation in each environment, averaged over folds.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait to show; by default the first four.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If the data set names no `environment`.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("trials")
    >>> figure = dgp.report.environment_scores(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    traits = [run.trait(dataset, trait)] if trait else run.traits(dataset)[:MOST_TRAITS]
    table = run.read("environments", dataset, trait=traits).dropna(subset="cor")
    if table.empty:
        raise NothingToDraw(f"{dataset!r} has no scores by environment.")
    means = table.groupby(["trait", "method", "environment"])["cor"].mean()
    rows = means.groupby("environment").max().sort_values(ascending=False).index
    heading = f"{dataset}: accuracy in each environment"
    if len(rows) > MOST_ROWS:
        heading = f"{dataset}: accuracy in {MOST_ROWS} of {len(rows):,} environments, best to worst"
        rows = rows[np.linspace(0, len(rows) - 1, MOST_ROWS).round().astype(int)]
    figure, axes = canvas.row_panels(heading, traits, list(rows), "r")
    marks, panels = {}, dict(zip(traits, axes, strict=True))
    for (name, method), scores in means.groupby(["trait", "method"]):
        x, colour = scores.droplevel([0, 1]).reindex(rows), canvas.colours(run)[method]
        [marks[method]] = panels[name].plot(
            x, range(len(rows)), "o", color=colour, ms=5, alpha=0.85
        )
    canvas.same_x(axes)
    methods = run.in_order(marks)
    keys = [marks[method] for method in methods], [plain(method, 16) for method in methods]
    figure.legend(*keys, loc="upper right", ncols=4, frameon=False, labelcolor=INK, fontsize=8)
    return figure


@styled
def genetic_correlations(
    results: Results | Run,
    dataset: str | None = None,
    trait: str | None = None,
    method: str | None = None,
) -> Figure:
    """Between the environments of `gxe`, or the traits of `multitrait`, averaged over folds.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait whose environments to show; by default the first.
    method : str, optional
        A method's label; by default the first two that estimate correlations.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no method estimated any.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("trials")
    >>> figure = dgp.report.genetic_correlations(results, method="gxe")
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    trait, matrices = run.trait(dataset, trait), dict[str, pd.DataFrame]()
    for label in [run.method(method)] if method else run.methods:
        kind = run.methods[label]["method"]
        if kind in ("gxe", "multitrait") and len(matrices) < MOST_MATRICES:
            wanted = {"trait": trait} if kind == "gxe" else {}
            table = run.read("covariances", dataset, method=label, repeat=1, **wanted)
            if table["second"].nunique() > 1:
                matrices[", ".join([label, *wanted.values()])] = _matrix(table)
    if not matrices:
        raise NothingToDraw(f"No method estimated genetic correlations for {dataset!r}.")
    size = max(map(len, matrices.values()))
    names = [name for matrix in matrices.values() for name in matrix.index]
    margin, side = min(canvas.margin_for(names), 1.3), float(np.clip(0.45 * size, 1.5, 3.3))
    heading = f"{dataset}: genetic correlations"
    figure, axes = canvas.panels(heading, list(matrices), side, left=margin, gap=margin)
    for panel, matrix in zip(axes, matrices.values(), strict=True):
        _draw(panel, matrix)
    scale = axes[-1].inset_axes((1.04, 0, 0.04, 1))
    figure.colorbar(axes[-1].images[0], scale, ticks=[-1, 0, 1]).ax.set_frame_on(False)
    return figure


def _matrix(table: pd.DataFrame) -> pd.DataFrame:
    """The mean correlations as a matrix, ordered so that similar environments are neighbours.

    The order is that of their angles in the plane of the first two eigenvectors.
    """
    matrix = table.groupby(["first", "second"])["correlation"].mean().unstack()
    matrix = matrix.combine_first(matrix.T)
    second, first = np.linalg.eigh(matrix.fillna(0))[1][:, -2:].T
    order = np.argsort(np.arctan2(second, first * np.sign(first.sum())))
    return matrix.iloc[order, order]


def _draw(panel: Axes, matrix: pd.DataFrame) -> None:
    panel.imshow(matrix, cmap="RdBu", vmin=-1, vmax=1, interpolation="none")
    panel.set_anchor("W")
    panel.set_frame_on(False)
    named = range(len(matrix) if len(matrix) <= MOST_NAMED else 0)
    size = 8 if len(matrix) <= 15 else 6
    panel.set_yticks(named, [f"{plain(matrix.index[k], 14)}  {k + 1}" for k in named], size=size)
    panel.set_xticks(named, [str(k + 1) for k in named], size=size)
    panel.tick_params(length=0)
    for (row, column), value in np.ndenumerate(matrix if len(matrix) <= MOST_NUMBERED else []):
        if row != column and np.isfinite(value):
            colour, text = "white" if abs(value) > 0.6 else INK, canvas.number(round(value, 2))
            panel.text(column, row, text, ha="center", va="center", size=7, color=colour)
