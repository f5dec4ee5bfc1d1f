"""The data themselves: population structure, and how the traits are distributed."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgp.genotypes.components import principal_components
from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results
from dgp.study.transforms import OrderedQuantile

from . import canvas
from .canvas import GREY, INK, PALE, styled

MOST_TRAITS, MOST_ARROWS, MOST_QUANTILES = 8, 12, 120
# More individuals or markers than these would not change the picture, only its cost.
MOST_INDIVIDUALS, MOST_MARKERS = 1000, 8000
Plane = tuple[np.ndarray, np.ndarray]  # (individuals, 2) scores, and their shares of the variance


@styled
def structure(results: Results | Run, dataset: str | None = None) -> Figure:
    """The first two principal components of the genotypes, beside the biplot of the traits.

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
        If there are neither markers nor several traits, or the run's cache is gone.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.structure(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    genotypes, traits = _genotype_plane(run, dataset), _trait_table(run, dataset)
    has_biplot = traits.shape[1] > 1 and len(traits) > 2
    titles = ["genotypes"] * (genotypes is not None) + ["traits, standardized"] * has_biplot
    if not titles:
        raise NothingToDraw(f"{dataset!r} has neither markers nor several traits.")
    figure, axes = canvas.panels(f"{dataset}: principal components", titles, 2.6, gap=0.9)
    if genotypes is not None:
        _plane(axes[0], genotypes)
    if has_biplot:
        _biplot(axes[-1], traits)
    return figure


def _genotype_plane(run: Run, dataset: str) -> Plane | None:
    if not (markers := run.markers(dataset)):
        return None
    chosen = np.random.default_rng(0).permutation(markers.n_individuals)[:MOST_INDIVIDUALS]
    every = slice(None, None, -(-markers.n_markers // MOST_MARKERS))
    found = principal_components(markers.subset(every).select(np.sort(chosen)), 2)
    return (found.scores, found.shares) if len(found.shares) == 2 else None


def _trait_table(run: Run, dataset: str) -> pd.DataFrame:
    """Each individual's mean of each trait, standardized. A missing one becomes 0."""
    trial, _ = run.prepared(dataset).records()
    means = pd.DataFrame(trial.responses.T, columns=trial.traits).groupby(trial.individual).mean()
    means = means.loc[:, means.std() > 0].dropna(how="all")
    return ((means - means.mean()) / means.std()).fillna(0)


def _plane(panel: Axes, plane: Plane) -> None:
    scores, shares = plane
    canvas.dots(panel, scores[:, 0], scores[:, 1], GREY)
    canvas.name_axis(panel, f"PC1, {shares[0]:.1%}", f"PC2, {shares[1]:.1%}")


def _biplot(panel: Axes, traits: pd.DataFrame) -> None:
    left, values, right = np.linalg.svd(traits.to_numpy(), full_matrices=False)
    scores, arrows = left[:, :2] * values[:2], right[:2].T * values[:2]
    _plane(panel, (scores, values[:2] ** 2 / np.sum(values**2)))
    reach = np.abs(scores).max()
    arrows *= 0.75 * reach / np.linalg.norm(arrows, axis=1).max()
    longest = np.argsort(-np.linalg.norm(arrows, axis=1))[:MOST_ARROWS]
    panel.plot(*canvas.strokes(0, 0, *arrows[longest].T), color=INK, linewidth=1)
    for side, align in (1, "left"), (-1, "right"):
        on_side = [k for k in longest if (arrows[k, 0] >= 0) == (side > 0)]
        on_side.sort(key=lambda k: arrows[k, 1])
        for k, height in zip(on_side, _apart(arrows[on_side, 1], 0.14 * reach), strict=True):
            name, across = canvas.plain(traits.columns[k], 14), side * 0.95 * reach
            panel.text(across, height, name, ha=align, va="center")
            panel.plot([arrows[k, 0], 0.98 * across], [arrows[k, 1], height], ":", c=INK, lw=0.6)
    panel.set(xlim=(-1.7 * reach, 1.7 * reach), ylim=(-1.1 * reach, 1.1 * reach))


def _apart(heights: np.ndarray, gap: float) -> np.ndarray:
    """Move ascending heights of labels so that neighbours are at least `gap` apart."""
    if not len(heights):
        return heights
    steps = gap * np.arange(len(heights))
    moved = np.maximum.accumulate(heights - steps) + steps
    return moved - np.mean(moved - heights)


@styled
def normality(results: Results | Run, dataset: str | None = None) -> Figure:
    """Normal quantile plots of the traits, as recorded and after the ordered quantile transform.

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
        If no continuous trait varies, or the run's cache is gone.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.normality(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    trial, _ = run.prepared(dataset).records()
    recorded = {t: y[~np.isnan(y)] for t, y in zip(trial.traits, trial.responses, strict=True)}
    traits = [name for name, y in recorded.items() if len(set(y)) > 1]
    traits = [name for name in traits if run.family(dataset, name).is_continuous][:MOST_TRAITS]
    if not traits:
        raise NothingToDraw(f"No continuous trait of {dataset!r} varies.")
    transformed = run.entries[dataset]["transforms"]
    titles = [name + " (transformed)" * (transformed[name] != "none") for name in traits]
    heading = f"{dataset}: normality of the traits"
    figure, axes = canvas.panels(heading, titles, 1.5, x="normal quantile", y="standardized value")
    for panel, name in zip(axes, traits, strict=True):
        before = np.sort(recorded[name])
        after = OrderedQuantile.learn(before).apply(before)
        expected = _normal_scores(len(before))
        evenly = np.linspace(expected[0], expected[-1], MOST_QUANTILES)
        some = np.unique(np.searchsorted(expected, evenly))
        lines = [
            panel.plot(expected[some], ((y - y.mean()) / y.std())[some], c=colour, lw=width)[0]
            for y, colour, width in ((after, PALE, 3), (before, INK, 1.2))
        ]
        fits = f"W′ {shapiro_francia(before):.3f}\nthen {shapiro_francia(after):.3f}"
        panel.text(0.05, 0.98, fits, transform=panel.transAxes, va="top", size=8)
    names = ["as recorded", "after ordered_quantile"]
    figure.legend(lines[::-1], names, loc="upper right", ncols=2, frameon=False, fontsize=8)
    return figure


def _normal_scores(count: int) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri((np.arange(count) + 5 / 8) / (count + 1 / 4))


def shapiro_francia(values: np.ndarray) -> float:
    """W′, the squared correlation of the ordered values with their normal scores."""
    return float(np.corrcoef(np.sort(values), _normal_scores(len(values)))[0, 1] ** 2)
