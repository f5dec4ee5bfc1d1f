"""Single fits: their residuals, their chains, and their effects along the genome."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results

from . import canvas
from .canvas import GREY, INK, PALE, styled

MOST_PANELS, MOST_TRAITS, MOST_METHODS = 12, 8, 4
MOST_DRAWS, MOST_STROKES, MOST_CHROMOSOMES = 250, 700, 40
MARKER = ["marker", "chromosome", "position"]
TRACED = {"heritability": "heritability", "var_e": "residual variance", "pi": "π"}


def _ranked(run: Run, dataset: str) -> pd.DataFrame:
    table = run.digest("comparison")
    return table[table["dataset"] == dataset]


@styled
def residuals(
    results: Results | Run, dataset: str | None = None, trait: str | None = None
) -> Figure:
    """Held-out residuals against predictions, in the first repeat.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait to show for each method; by default each trait, for its best method.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If the run has no finished fits.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.residuals(results, trait="trait1")
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    ranked = _ranked(run, dataset)
    if trait:
        fits = ranked[ranked["trait"] == run.trait(dataset, trait)].head(MOST_PANELS)
        heading, titles = f"{dataset}, {trait}: residuals", list(fits["method"])
    else:
        fits = ranked.drop_duplicates("trait").head(MOST_TRAITS)
        heading = f"{dataset}: residuals of each trait's best method"
        titles = list(fits["trait"] + ": " + fits["method"])
    wanted = {key: fits[key].unique().tolist() for key in ("trait", "method")}
    table = run.read("predictions", dataset, repeat=1, **wanted)
    figure, axes = canvas.panels(heading, titles, 1.5, x="predicted", y="observed − predicted")
    for panel, fit in zip(axes, fits.itertuples(), strict=True):
        predictions = table[(table["trait"] == fit.trait) & (table["method"] == fit.method)]
        errors = predictions["observed"] - predictions["predicted"]
        canvas.dots(panel, predictions["predicted"], errors, canvas.colours(run)[fit.method])
        canvas.guide(panel, y=0)
    if trait:
        reach = np.abs([panel.get_ylim() for panel in axes]).max()
        for panel in axes:
            panel.set_ylim(-reach, reach)
    return figure


@styled
def traces(
    results: Results | Run,
    dataset: str | None = None,
    trait: str | None = None,
    method: str | None = None,
) -> Figure:
    """Traces and densities of one Bayesian fit: among those asked for, that of the worst R-hat.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    dataset : str, optional
        The data set's name; by default the first.
    trait : str, optional
        The trait's name; by default any.
    method : str, optional
        A method's label; by default any.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    NothingToDraw
        If the run keeps no such chains.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.traces(results, method="bayesc")
    """
    import h5py

    run = Run.of(results)
    dataset = run.dataset(dataset)
    wanted = {"trait": run.trait(dataset, trait)} if trait else {}
    wanted |= {"method": run.method(method)} if method else {}
    checks = run.read("diagnostics", dataset, quantity=list(TRACED), **wanted)
    fits = checks.merge(run.read("traces", dataset, **wanted)).sort_values("rhat", ascending=False)
    if fits.empty or not (path := run.folder.root / fits["file"].iloc[0]).exists():
        raise NothingToDraw(f"The run keeps no such chains for {dataset!r}.")
    with path.open("rb") as file, h5py.File(file) as chains:
        posterior = chains["posterior"]
        names = [name for name in TRACED if name in posterior]
        names += [name for name in posterior if name.startswith("effect:")][:1]
        draws = {TRACED.get(n, n.replace(":", " of ", 1)): posterior[n][()] for n in names}
    fit = fits.iloc[0]
    heading = f"{dataset}, {fit.trait}, {fit.method}: chains of fold {fit.fold}"
    heading += f", repeat {fit['repeat']}" * int(checks["repeat"].max() > 1)
    titles = [f"{name}: {kind}" for name in draws for kind in ("kept draws", "density")]
    figure, axes = canvas.panels(heading, titles, 0.85, columns=2, between=0.58)
    for trace, density, values in zip(axes[::2], axes[1::2], draws.values(), strict=True):
        _chains(trace, density, values, canvas.colours(run)[fit.method])
    return figure


def _chains(trace: Axes, density: Axes, draws: np.ndarray, colour: str) -> None:
    kept = np.arange(0, draws.shape[1], -(-draws.shape[1] // MOST_DRAWS))
    edges = np.histogram_bin_edges(draws, 60)
    bell = np.exp(-0.5 * ((np.arange(60)[:, None] - np.arange(60)) / 1.8) ** 2)
    for k, chain in enumerate(draws):
        shade = (colour, INK, PALE)[k % 3]
        trace.plot(kept, chain[kept], color=shade, linewidth=0.6, alpha=0.8)
        smooth = bell @ np.histogram(chain, edges)[0] / bell.sum(axis=1)
        density.plot((edges[1:] + edges[:-1]) / 2, smooth, color=shade, linewidth=1.1)
    density.set_yticks([])
    density.spines["left"].set_visible(False)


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
    genome, ranked = _genome(run, dataset), _ranked(run, dataset)
    folds, series = run.fits(dataset).set_index(["trait", "method"])["folds"][trait], []
    best_first = ranked.loc[ranked["trait"] == trait, "method"]
    for label in best_first[best_first.isin(sums["method"])].head(MOST_METHODS):
        by_marker = genome.merge(sums[sums["method"] == label], "left", MARKER)
        effect, inclusion = by_marker[["effect", "inclusion"]].fillna(0).to_numpy().T / folds[label]
        largest = by_marker["marker"].iloc[np.abs(effect).argmax()]
        series.append((f"{label}: effect (largest: {largest})", label, effect, False))
        series.append((f"{label}: inclusion", label, inclusion, True))
    chromosomes = genome["chromosome"].to_numpy()
    mapped = 1 < len(set(chromosomes)) <= MOST_CHROMOSOMES
    x = "markers in order, by chromosome" if mapped else "markers in order"
    heading, titles = f"{dataset}, {trait}: marker effects", [title for title, *_ in series]
    figure, axes = canvas.panels(heading, titles, 0.95, x=x, columns=2, between=0.58)
    for panel, (_, label, values, is_share) in zip(axes, series, strict=True):
        _along_genome(panel, values, chromosomes if mapped else None, canvas.colours(run)[label])
        if is_share:
            panel.set_ylim(0, 1.02)
            panel.set_yticks([0, 0.5, 1])
        if is_share and values.min() > 1 - 1e-6:
            panel.lines[0].set_visible(False)
            note = "every marker is in this model"
            panel.text(0.5, 0.5, note, transform=panel.transAxes, ha="center", color=GREY)
    return figure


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
    """The markers in use, by position within chromosomes that keep the order of the file."""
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
