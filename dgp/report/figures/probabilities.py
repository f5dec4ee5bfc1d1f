"""Classes and counts: whether predictions come true, and how well they tell classes apart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results
from dgp.study.families import Family

from . import canvas
from .canvas import GREY, INK, styled

MOST_PANELS, MOST_METHODS = 8, 4
MOST_BINS, FEWEST_IN_BIN = 10, 50
MOST_CORNERS = 200


class Panel(NamedTuple):
    title: str
    by_method: dict[str, tuple[np.ndarray, np.ndarray]]  # observed and predicted; the best first


@styled
def calibration(
    results: Results | Run, dataset: str | None = None, trait: str | None = None
) -> Figure:
    """What was observed against what was predicted, for classes and counts in the first repeat.

    The held-out records are grouped by their predictions. A calibrated method lies on the diagonal.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait to show at each of its thresholds; by default each trait, at the threshold that
        best halves its records.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no such trait is binary, ordinal or a count.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("classes")
    >>> figure = dgp.report.calibration(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    panels = _panels(run, dataset, trait, with_counts=True)
    figure, axes = _figure(f"{dataset}: calibration", panels, "mean prediction", "mean observed")
    for axis, panel in zip(axes, panels, strict=True):
        for rank, (method, sides) in enumerate(panel.by_method.items()):
            predicted, observed, error = binned(*sides)
            style = _style(run, method, rank)
            axis.plot(predicted, observed, "o-", markersize=3.5, **style)
            if rank == 0:
                bars = canvas.strokes(predicted, observed - error, predicted, observed + error)
                axis.plot(*bars, color=style["color"], linewidth=0.8)
        _diagonal(axis, min(axis.dataLim.min), max(axis.dataLim.max))
    return _with_legend(run, figure, panels)


@styled
def roc_curves(
    results: Results | Run, dataset: str | None = None, trait: str | None = None
) -> Figure:
    """The share of the cases found against that of the others taken for cases, in the first repeat.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait to show at each of its thresholds; by default each trait, at the threshold that
        best halves its records.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no such trait is binary or ordinal.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("classes")
    >>> figure = dgp.report.roc_curves(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    panels = _panels(run, dataset, trait, with_counts=False)
    names = "false positive rate", "true positive rate"
    figure, axes = _figure(f"{dataset}: ROC curves", panels, *names)
    for axis, panel in zip(axes, panels, strict=True):
        for rank, (method, sides) in enumerate(panel.by_method.items()):
            axis.plot(*roc(*sides), **_style(run, method, rank))
        _diagonal(axis, 0, 1)
    return _with_legend(run, figure, panels)


def binned(observed: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, ...]:
    """By bins of equal size: the mean predicted, the mean observed and its standard error.

    Equal predictions share a bin, or the order of the records would decide the curve.
    """
    count = int(np.clip(len(observed) // FEWEST_IN_BIN, 2, MOST_BINS))
    place = np.quantile(predicted, np.arange(1, count) / count).searchsorted(predicted)
    bins = pd.DataFrame({"x": predicted, "y": observed.astype(float)}).groupby(place)
    return bins["x"].mean().to_numpy(), bins["y"].mean().to_numpy(), bins["y"].sem().to_numpy()


def roc(is_case: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """(2, points): the false and the true positive rates, as the cut-off is lowered."""
    level = np.unique(-probability, return_inverse=True)[1] + 1
    counts = np.array([np.bincount(level, side).cumsum() for side in (~is_case, is_case)])
    rates = counts / counts[:, -1:]
    along = rates.sum(axis=0).searchsorted(np.linspace(0, 2, MOST_CORNERS))
    return rates[:, np.union1d(along, np.maximum(along - 1, 0))]


def _panels(run: Run, dataset: str, trait: str | None, with_counts: bool) -> list[Panel]:
    names = [run.trait(dataset, trait)] if trait else run.traits(dataset)
    families = {name: run.family(dataset, name) for name in names}
    names = [n for n, f in families.items() if f.classes or (with_counts and f.kind == "count")]
    ranked, panels = run.ranked(dataset), []
    table = run.read("predictions", dataset, repeat=1, trait=names[:MOST_PANELS])
    for name, rows in sorted(table.groupby("trait"), key=lambda group: names.index(group[0])):
        methods = [m for m in ranked.loc[ranked["trait"] == name, "method"] if m in {*rows.method}]
        groups = {method: rows[rows["method"] == method] for method in methods[:MOST_METHODS]}
        found = list(_thresholds(str(name), families[name], groups))
        panels += found if trait else sorted(found, key=_imbalance)[:1]
    if not panels:
        kinds = "classes or counts" if with_counts else "classes"
        raise NothingToDraw(f"{trait or dataset!r} has no predictions of {kinds}.")
    return panels[:MOST_PANELS]


def _thresholds(name: str, family: Family, groups: dict[str, pd.DataFrame]) -> Iterator[Panel]:
    """A count's one panel, or one for each threshold that has records on both sides."""
    if not family.classes:
        sides = {
            m: tuple(rows[["observed", "predicted"]].T.to_numpy()) for m, rows in groups.items()
        }
        yield Panel(name, sides)
    for k, lowest in enumerate(family.classes[1:], 1):
        columns, by_method = family.class_columns[k:] or ["predicted"], {}
        for method, rows in groups.items():
            is_case = rows["observed"].to_numpy() >= family.values[k]
            if is_case.any() and not is_case.all():
                by_method[method] = is_case, rows[columns].to_numpy().sum(axis=1)
        if by_method:
            yield Panel(
                f"{name} {'=' if k == len(family.classes) - 1 else '≥'} {lowest}", by_method
            )


def _imbalance(panel: Panel) -> float:
    observed, _ = next(iter(panel.by_method.values()))
    return abs(observed.mean() - 0.5)


def _figure(heading: str, panels: list[Panel], x: str, y: str) -> tuple[Figure, list[Axes]]:
    titles = [panel.title for panel in panels]
    return canvas.panels(heading, titles, 2.0, x=x, y=y, widest=2.6)


def _style(run: Run, method: str, rank: int) -> dict[str, Any]:
    width, place = (1.6, 3) if rank == 0 else (1.0, 2)
    return {"color": canvas.colours(run)[method], "linewidth": width, "zorder": place}


def _diagonal(axis: Axes, low: float, high: float) -> None:
    axis.plot([low, high], [low, high], color=GREY, linewidth=0.8, linestyle="--", zorder=1)


def _with_legend(run: Run, figure: Figure, panels: list[Panel]) -> Figure:
    methods = run.in_order(method for panel in panels for method in panel.by_method)
    lines = [Line2D([], [], color=canvas.colours(run)[method]) for method in methods]
    names = [canvas.plain(method, 16) for method in methods]
    figure.legend(
        lines, names, loc="upper right", ncols=4, frameon=False, labelcolor=INK, fontsize=8
    )
    return figure
