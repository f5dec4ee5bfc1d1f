"""How well the methods predicted, and what they cost."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dgp.errors import unknown
from dgp.evaluation.summary import KEYS
from dgp.report.digests import HERITABILITIES, VARIANCES, shared_traits
from dgp.report.measures import MEASURES, measure_of, measures_in
from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results

from . import canvas
from .canvas import FAINT, GREY, INK, PALE, styled

MOST_PANELS, MOST_ROWS = 12, 40
NAMES = {
    "cor": "correlation",
    "spearman": "rank correlation",
    "nrmse": "NRMSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "slope": "slope",
    "top_overlap": "overlap of the top 10%",
    "coverage": "coverage of 90% intervals",
    "model_size": "markers in the model",
    "log_loss": "log-loss",
    "auc": "AUC",
    "brier": "Brier score",
    "deviance": "deviance",
}
RANGES = {
    "observed": ("rmse", "mae", "coverage", "model_size"),
    "liability": ("log_loss", "brier", "auc", "model_size"),
    "log": ("deviance", "mae", "coverage", "model_size"),
}
SHADES = {
    "var_g": ("#39424e", ""),
    "var_dominance": (PALE, "////"),
    "var_epistatic": ("#8a939f", ""),
    "var_individual": (PALE, "xxxx"),
    "var_e": (FAINT, ""),
}
Slot = tuple[Axes, int, str, pd.DataFrame]  # a panel, a row in it, its colour and its data


def _slots(
    run: Run, table: pd.DataFrame, by: str, heading: str, x: str
) -> tuple[Figure, list[Slot]]:
    """Lay out a figure, and say where each method's data for each value of `by` is to be drawn.

    Each value gets a panel, with a row per method. If there is only one method, there is one panel,
    with a row per value.
    """
    if table.empty:
        raise NothingToDraw(f"The run has nothing for the figure {heading!r}.")
    methods, values = run.in_order(table["method"]), table[by].unique().tolist()
    alone, colours = len(methods) == 1, canvas.colours(run)
    shown = values[: MOST_ROWS if alone else MOST_PANELS]
    heading += f" (the first {len(shown)} of {len(values)})" * (len(shown) < len(values))
    titles, rows = (methods, shown) if alone else (shown, methods)
    figure, axes = canvas.row_panels(heading, titles, rows, x)

    def slots() -> Iterator[Slot]:
        for (value, method), group in table[table[by].isin(shown)].groupby([by, "method"]):
            title, row = (method, value) if alone else (value, method)
            yield axes[titles.index(title)], rows.index(row), colours[method], group

    return figure, list(slots())


def _name(metric: str) -> str:
    if metric not in NAMES:
        raise unknown("metric", metric, NAMES)
    return NAMES[metric]


def _scored(run: Run, table: pd.DataFrame, metric: str, named: bool = False) -> pd.DataFrame:
    """The rows that have this score. Classes and counts show `cor` and `nrmse` only if `named`."""
    if metric not in table:
        return table.head(0)
    if metric in ("cor", "nrmse") and not named:
        table = table[run.scales(table) == "observed"]
    return table.dropna(subset=metric)


@styled
def fold_scores(
    results: Results | Run,
    dataset: str | None = None,
    metric: str | None = None,
    trait: str | None = None,
) -> Figure:
    """Box plots of a score over the folds, by trait and method.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    metric : str, optional
        "cor", "spearman", "rmse", "mae", "nrmse", "slope", "top_overlap", "coverage" or
        "model_size"; for classes "log_loss", "auc" or "brier"; for counts "deviance". By default
        the one that ranks the methods, and "cor" if any trait is continuous.
    trait : str, optional
        The trait's name; by default a panel for each of the first 12.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no fold has that score.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.fold_scores(results, metric="rmse")
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    wanted, ranked = {"trait": run.trait(dataset, trait)} if trait else {}, run.ranked(dataset)
    metric = metric or measures_in(ranked[ranked["trait"] == trait] if trait else ranked)[0]
    name, folds = _name(metric), run.read("metrics", dataset, **wanted)
    folds = _scored(run, folds, metric, named=bool(trait))
    figure, slots = _slots(run, folds, "trait", f"{dataset}: {name} by fold", name)
    for panel, row, colour, scores in slots:
        canvas.box(panel, row, scores[metric], colour)
    if metric in ("cor", "spearman", "top_overlap", "coverage", "auc"):
        canvas.same_x(figure.axes)
    return figure


@styled
def dataset_means(results: Results | Run, metric: str = "cor") -> Figure:
    """Each data set's mean score over its traits, with one standard deviation either side.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    metric : str
        "cor", "rmse", "mae", "nrmse", "coverage", "model_size", "log_loss", "auc", "brier" or
        "deviance".

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no fit has that score.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.dataset_means(results)
    """
    run, name = Run.of(results), _name(metric)
    if metric not in run.summary:
        raise unknown("averaged metric", metric, [known for known in NAMES if known in run.summary])
    heading, x = f"Mean {name} by data set", f"{name}: mean ± sd over traits"
    figure, slots = _slots(run, _scored(run, run.summary, metric), "dataset", heading, x)
    for panel, row, colour, scores in slots:
        mean, sd = scores[metric].mean(), np.nan_to_num(scores[metric].std())
        canvas.ranged(panel, row, mean - sd, mean, mean + sd, colour)
    if metric == "cor":
        canvas.same_x(figure.axes)
    return figure


@styled
def accuracy_and_time(results: Results | Run, metric: str | None = None) -> Figure:
    """Each method's mean score, its shortfall on each trait, and its computing time.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    metric : str, optional
        "cor" for the continuous traits, "log_loss" for the classes or "deviance" for the counts;
        by default the first of these that the run has.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no fit has that score.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.accuracy_and_time(results)
    """
    run = Run.of(results)
    table = run.digest("comparison")
    if (metric := metric or [*measures_in(table), "cor"][0]) not in MEASURES:
        raise unknown("ranking metric", metric, MEASURES)
    name, sign = MEASURES[metric].name, MEASURES[metric].sign
    table, _ = shared_traits(table[measure_of(table) == metric])
    if table.empty:
        raise NothingToDraw(f"No fit of the run has a {name}.")
    best = table.groupby(KEYS[:2])["mean"].transform("max" if sign > 0 else "min")
    table = table.assign(gap=table["mean"] - best)
    groups, colours = table.groupby("method"), canvas.colours(run)
    means = groups[["mean", "seconds"]].mean().sort_values("mean", ascending=sign < 0)
    titles = [f"mean {name}", "gap to each trait's best", "seconds per trait"]
    heading = "Accuracy beside computing time" + MEASURES[metric].suffix
    figure, (accuracy, gaps, time) = canvas.row_panels(heading, titles, list(means.index), gap=0.5)
    for row, (method, mean, seconds) in enumerate(means.itertuples()):
        accuracy.plot(mean, row, "o", color=colours[method])
        canvas.box(gaps, row, groups.get_group(method)["gap"], colours[method])
        time.plot(np.log10(max(seconds, 1e-3)), row, "o", color=colours[method])
    # A scale of at least 0.1, so that a trifling difference looks like one.
    low, high = means["mean"].min(), means["mean"].max()
    room = max(0.1 - (high - low), 0.2 * (high - low)) / 2
    accuracy.set_xlim(low - room, high + room)
    widest = max(table["gap"].abs().max(), 0.05)
    gaps.set_xlim(*sorted([-sign * 1.05 * widest, sign * widest / 20]))
    canvas.powers_of_ten(time.xaxis)
    return figure


@styled
def score_ranges(
    results: Results | Run, dataset: str | None = None, trait: str | None = None
) -> Figure:
    """One trait's RMSE, MAE, coverage and model size: their least, mean and greatest.

    Classes have their log-loss, Brier score and AUC instead, and counts deviance in place of RMSE.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait's name; by default the first.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If the trait has none of these scores.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.score_ranges(results, trait="trait2")
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    trait = run.trait(dataset, trait)
    folds = run.read("metrics", dataset, trait=trait)
    scores = [s for s in RANGES[run.family(dataset, trait).scale] if folds[s].notna().any()]
    if not scores:
        raise NothingToDraw(f"The fits of {trait!r} have no errors that can be measured.")
    methods, colours = run.in_order(folds["method"]), canvas.colours(run)
    titles = [NAMES[score].replace(" of 90% intervals", "") for score in scores]
    x = "least, mean and greatest over folds"
    figure, axes = canvas.row_panels(f"{dataset}, {trait}: errors", titles, methods, x, gap=0.4)
    for panel, score in zip(axes, scores, strict=True):
        ranges = folds.groupby("method")[score].agg(["min", "mean", "max"])
        for method, low, mean, high in ranges.dropna().itertuples():
            canvas.ranged(panel, methods.index(method), low, mean, high, colours[method])
        if score == "coverage":
            canvas.guide(panel, x=0.9)
            panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


@styled
def variance_components(results: Results | Run, dataset: str | None = None) -> Figure:
    """Shares of each trait's variance, for the methods that estimate them.

    The genetic share is the heritability. The other terms divide the rest by their variances.
    Classes and counts are shown on the liability or log scale, for the methods that fit on it.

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
        If no method estimated variances.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.variance_components(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    table = run.fits(dataset)[KEYS].merge(run.digest("variances"))
    table = table.merge(table.loc[table["name"] == "heritability", KEYS])
    scales = zip(table["trait"], run.scales(table), strict=True)
    table["trait"] = [name + f" ({scale})" * (scale != "observed") for name, scale in scales]
    heading, x = f"{dataset}: variance components", "share of the variance, mean over folds"
    figure, slots = _slots(run, table, "trait", heading, x)
    bars = {}
    for panel, row, _, variances in slots:
        values = variances.set_index("name")["value"]
        genetic = values.get("heritability", np.nan)
        rest = values.drop(["var_g", *HERITABILITIES], errors="ignore")
        shares, start = {"var_g": genetic, **(rest * (1 - genetic) / rest.sum())}, 0.0
        for name in (name for name in SHADES if name in shares):
            (colour, hatch), end = SHADES[name], start + shares[name]
            corners = [start, end, end, start], np.array([-1, -1, 1, 1]) * 0.33 + row
            [bars[name]] = panel.fill(*corners, fc=colour, hatch=hatch, ec=GREY, lw=0)
            start = end
    for panel in figure.axes:
        panel.set_xlim(0, 1)
        panel.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    names = [name for name in SHADES if name in bars]
    keys = [bars[name] for name in names], [VARIANCES[name] for name in names]
    figure.legend(*keys, loc="upper right", ncols=5, frameon=False, labelcolor=INK, fontsize=8)
    return figure
