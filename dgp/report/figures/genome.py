"""Effects and regions along the genome."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgp.models.regions import CREDIBLE_SET, WINDOW
from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results

from . import canvas
from .canvas import GREY, styled

MOST_METHODS, MOST_STROKES, MOST_CHROMOSOMES = 4, 700, 40
MARKER = ["marker", "chromosome", "position"]


@styled
def marker_effects(
    results: Results | Run,
    dataset: str | None = None,
    trait: str | None = None,
    method: str | None = None,
) -> Figure:
    """Effects and inclusion along the genome, averaged over folds, for the best four methods.

    Inclusion is a posterior probability, or the share of folds that selected the marker.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait's name; by default the first.
    method : str, optional
        A method's label; by default the best four that estimate effects.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no such method estimated effects, or the run's cache is gone.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.marker_effects(results)
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    trait = run.trait(dataset, trait)
    wanted = {"trait": trait} | ({"method": run.method(method)} if method else {})
    sums = _effect_sums(run, dataset, wanted)
    genome = _genome(run, dataset)
    folds, series = run.fits(dataset).set_index(["trait", "method"])["folds"][trait], []
    for label in _best_among(run, dataset, trait, sums["method"]):
        by_marker = genome.merge(sums[sums["method"] == label], "left", MARKER)
        effect, inclusion = by_marker[["effect", "inclusion"]].fillna(0).to_numpy().T / folds[label]
        largest = by_marker["marker"].iloc[np.abs(effect).argmax()]
        series.append((f"{label}: effect (largest: {largest})", label, effect, False))
        series.append((f"{label}: inclusion", label, inclusion, True))
    chromosomes, x = _axis(genome)
    heading, titles = f"{dataset}, {trait}: marker effects", [title for title, *_ in series]
    figure, axes = canvas.panels(heading, titles, 0.95, x=x, columns=2, between=0.58)
    for panel, (_, label, values, is_share) in zip(axes, series, strict=True):
        _along_genome(panel, values, chromosomes, canvas.colours(run)[label])
        if is_share:
            panel.set_ylim(0, 1.02)
            panel.set_yticks([0, 0.5, 1])
        if is_share and values.min() > 1 - 1e-6:
            panel.lines[0].set_visible(False)
            _remark(panel, "every marker is in this model")
    return figure


@styled
def regions(
    results: Results | Run,
    dataset: str | None = None,
    trait: str | None = None,
    method: str | None = None,
) -> Figure:
    """Regions' inclusion and share of the genetic variance, for the best four methods.

    Windows are bars, averaged over folds. Each fold's credible sets are lines over their markers,
    with a triangle at the most probable one.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait's name; by default the first.
    method : str, optional
        A method's label; by default the best four that have regions.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If no such method has regions for the trait, or the run's cache is gone.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.regions(results, method="bayesc")
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    trait = run.trait(dataset, trait)
    wanted = {"trait": trait} | ({"method": run.method(method)} if method else {})
    if (rows := run.read("regions", dataset, **wanted)).empty:
        raise NothingToDraw(f"No such method has regions for {trait!r} of {dataset!r}.")
    genome, labels = _genome(run, dataset), _best_among(run, dataset, trait, rows["method"])
    rows, (chromosomes, x) = _placed(rows, genome), _axis(genome)
    by_method = {label: rows[rows["method"] == label] for label in labels}
    titles = [title for item in by_method.items() for title in _region_titles(*item)]
    heading = f"{dataset}, {trait}: regions"
    figure, axes = canvas.panels(heading, titles, 0.95, x=x, columns=2, between=0.58)
    for label, inclusion, share in zip(labels, axes[::2], axes[1::2], strict=True):
        found, colour = by_method[label], canvas.colours(run)[label]
        windows, sets = (found[found["kind"] == kind] for kind in (WINDOW, CREDIBLE_SET))
        for panel, column in (inclusion, "inclusion"), (share, "share"):
            _along_genome(panel, _by_marker(windows, column, len(genome)), chromosomes, colour)
            _mark_sets(panel, sets, column, colour)
        inclusion.set_ylim(0, 1.08)
        inclusion.set_yticks([0, 0.5, 1])
        share.set_ylim(0, 1.1 * share.get_ylim()[1])
        if found["inclusion"].isna().all() or windows["inclusion"].min() > 0.995:
            inclusion.lines[0].set_visible(False)
            _remark(inclusion, "every window has an effect in this model")
    return figure


def _region_titles(label: str, rows: pd.DataFrame) -> tuple[str, str]:
    kinds = " and ".join(f"{kind.replace('_', ' ')}s" for kind in rows["kind"].unique())
    largest = rows.groupby("lead_marker")["share"].sum().idxmax()
    return f"{label}: inclusion of {kinds}", f"{label}: share of variance (largest: {largest})"


def _placed(rows: pd.DataFrame, genome: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `first`, `last` and `lead`: the rows of those markers in `genome`."""
    names = ["marker", "chromosome"]
    places = genome[names].assign(place=np.arange(len(genome))).drop_duplicates(names)
    for end in "first", "last", "lead":
        rows = rows.merge(places.rename(columns={"marker": f"{end}_marker", "place": end}))
    return rows


def _by_marker(windows: pd.DataFrame, column: str, n_markers: int) -> np.ndarray:
    """For each marker, the mean over folds of its window's `column`."""
    values, means = np.zeros(n_markers), windows.groupby(["first", "last"])[column].mean()
    for (first, last), mean in means.dropna().items():
        values[first : last + 1] = mean
    return values


def _mark_sets(panel: Axes, sets: pd.DataFrame, column: str, colour: str) -> None:
    sets = sets.nlargest(canvas.MOST_POINTS, "share")
    spans = canvas.strokes(sets["first"], sets[column], sets["last"], sets[column])
    panel.plot(*spans, color=colour, linewidth=1.5, alpha=0.6, scalex=False)
    style = {"markersize": 6, "markeredgewidth": 0.4, "markeredgecolor": canvas.INK, "alpha": 0.6}
    panel.plot(sets["lead"], sets[column], "v", color=colour, scalex=False, **style)  # type: ignore[arg-type]


def _best_among(run: Run, dataset: str, trait: str, methods: pd.Series) -> list[str]:
    ranked = run.ranked(dataset)
    best_first = ranked.loc[ranked["trait"] == trait, "method"]
    return best_first[best_first.isin(methods)].head(MOST_METHODS).tolist()


def _axis(genome: pd.DataFrame) -> tuple[np.ndarray | None, str]:
    """Each marker's chromosome, or None if they cannot be marked, and the axis's label."""
    chromosomes = genome["chromosome"].to_numpy()
    if 1 < len(set(chromosomes)) <= MOST_CHROMOSOMES:
        return chromosomes, "markers in order, by chromosome"
    return None, "markers in order"


def _remark(panel: Axes, text: str) -> None:
    panel.text(0.5, 0.5, text, transform=panel.transAxes, ha="center", color=GREY)


def _effect_sums(run: Run, dataset: str, wanted: dict[str, str]) -> pd.DataFrame:
    """Each marker's effect and inclusion summed over folds, read a batch of rows at a time."""
    keys, sums = ["method", *MARKER], None
    for batch in run.batches("effects", dataset, **wanted):
        if len(batch):
            rows = batch.select([*keys, "effect", "inclusion"]).to_pandas().fillna({"inclusion": 1})
            sums = pd.concat([sums, rows]).groupby(keys, as_index=False, dropna=False).sum()
    if sums is None:
        raise NothingToDraw(f"No such method estimated marker effects on {dataset!r}.")
    return sums


def _genome(run: Run, dataset: str) -> pd.DataFrame:
    """The markers in use, sorted by position. Chromosomes keep the order of the file."""
    if not (markers := run.markers(dataset)) or not (store := run.prepared(dataset).genotypes()):
        raise NothingToDraw(f"The genotypes of {dataset!r} are no longer where the run had them.")
    genome = store.markers.iloc[markers.kept].rename(columns={"id": "marker"})[MARKER]
    order = np.lexsort([genome["position"], pd.factorize(genome["chromosome"])[0]])
    return genome.iloc[order].drop_duplicates()


def _along_genome(
    panel: Axes, values: np.ndarray, chromosomes: np.ndarray | None, colour: str
) -> None:
    """Plot values by marker, with one stroke for neighbours that would share a pixel."""
    starts = np.arange(0, len(values), -(-len(values) // MOST_STROKES))
    low, high = (ends.reduceat(values, starts) for ends in (np.minimum, np.maximum))
    lines = canvas.strokes(starts, np.minimum(low, 0), starts, np.maximum(high, 0))
    panel.plot(*lines, color=colour, linewidth=0.8)
    panel.set_xlim(-0.01 * len(values), 1.01 * len(values))
    if chromosomes is None:
        return
    edges = np.flatnonzero(np.r_[True, chromosomes[1:] != chromosomes[:-1], True])
    walls = canvas.strokes(edges[1:-1] - 0.5, 0, edges[1:-1] - 0.5, 1)
    place = panel.get_xaxis_transform()
    panel.plot(*walls, color=canvas.FAINT, linewidth=0.8, transform=place, zorder=0, scaley=False)
    ticks: dict[float, str] = {}
    for start, middle in zip(edges, (edges[1:] + edges[:-1]) / 2, strict=False):
        name = canvas.plain(chromosomes[start].removeprefix("chr"), 6)
        if not ticks or middle - max(ticks) > 0.02 * (len(name) + 0.5) * len(values):
            ticks[middle] = name
    panel.set_xticks(list(ticks), list(ticks.values()))
