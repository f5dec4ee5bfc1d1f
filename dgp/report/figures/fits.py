"""Single fits: their residuals and their chains."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgp.report.run import NothingToDraw, Run
from dgp.runs.results import Results

from . import canvas
from .canvas import INK, PALE, styled

MOST_PANELS, MOST_TRAITS, MOST_DRAWS = 12, 8, 250
TRACED = {"heritability": "heritability", "var_e": "residual variance", "pi": "π"}
TRACED |= {"threshold_1": "first threshold"}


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
        If the run has no finished fits, or only those of classes.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> figure = dgp.report.residuals(results, trait="trait1")
    """
    run = Run.of(results)
    dataset = run.dataset(dataset)
    ranked = run.ranked(dataset)
    ranked = ranked[run.scales(ranked) != "liability"]
    if trait:
        fits = ranked[ranked["trait"] == run.trait(dataset, trait)].head(MOST_PANELS)
        heading, titles = f"{dataset}, {trait}: residuals", list(fits["method"])
    else:
        fits = ranked.drop_duplicates("trait").head(MOST_TRAITS)
        heading = f"{dataset}: residuals of each trait's best method"
        titles = list(fits["trait"] + ": " + fits["method"])
    if fits.empty:
        raise NothingToDraw("Classes have no residuals to draw. See `calibration`.")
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
        unit = "var_e" if "threshold_1" in posterior else ""  # a liability's, so it is always 1
        names = [name for name in TRACED if name in posterior and name != unit]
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
