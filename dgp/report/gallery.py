"""Which figures the page shows, and what it says under each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from dgp.runs.folder import file_name

from .figures import accuracy, data, environments, fits, genome, penalties, probabilities
from .measures import across_datasets, measures_in
from .run import NothingToDraw, Run

Drawing = Callable[..., Figure]
BOXES = {"cor": ("cor", "nrmse"), "log_loss": ("log_loss", "auc"), "deviance": ("deviance",)}
CAPTIONS: dict[Drawing, str] = {
    accuracy.accuracy_and_time: "Times are of all folds, on a logarithmic scale. Fits share some "
    "work, so a single one can take longer than its share.",
    accuracy.dataset_means: "",
    accuracy.fold_scores: "A box spans the quartiles, with a line at the median and whiskers to "
    "the extremes.",
    accuracy.score_ranges: "Intervals should cover about 90% of the records: the dashed line.",
    probabilities.calibration: "Held-out records, grouped by their prediction, for each trait's "
    "best four methods. On the dashed line, predictions come true as often as they say. Bars are "
    "the best method's standard errors.",
    probabilities.roc_curves: "Each point is a cut-off for the probability, above which a record "
    "is called a case. A guess follows the dashed line.",
    accuracy.variance_components: "The genetic share is the heritability.",
    environments.environment_scores: "A dot is a method's mean over the folds.",
    environments.genetic_correlations: "The mean over folds. Where it is low or negative, lines "
    "rank differently. The `covariances` table has the standard errors.",
    penalties.tuning_curves: "A line for each of the first folds, with a dot at the value chosen. "
    "Any other parameters are at their chosen values. A dot at a line's end asks for a wider grid.",
    penalties.penalty_grids: "The ticks under a histogram mark the values that were chosen.",
    penalties.penalty_ratios: "Over folds. At the dashed line both methods chose the same λ.",
    fits.residuals: "Up to 500 held-out records. A slope means that the predictions are shrunk too "
    "much or too little, and a funnel that the errors grow with the trait.",
    fits.traces: "The fit with the worst R-hat. Each shade is a chain, and they should overlap.",
    genome.marker_effects: "Per allele copy, averaged over folds. Inclusion is a posterior "
    "probability, or the share of folds that selected the marker.",
    genome.regions: "Inclusion is the probability that a region holds an effect, and its share is "
    "of the genetic variance. Bars are windows, averaged over folds. A triangle is the most "
    "probable marker of one fold's credible set, and its line spans the set.",
    data.structure: "A dot per individual, or a sample of many. Clusters of relatives make random "
    "folds flatter every method. Traits whose lines point the same way are correlated.",
    data.normality: "A normal trait follows a straight line, and its Shapiro–Francia W′ is near 1. "
    "The second W′ is after the transform. The run applied it only where a title says so.",
}


@dataclass(frozen=True)
class Exhibit:
    name: str  # for its file
    figure: Figure
    caption: str


def _exhibit(draw: Drawing, run: Run, captioned: bool = True, **choices: Any) -> Iterator[Exhibit]:
    """Yield the figure with its caption, or nothing if the run has no results for it."""
    choices = {key: value for key, value in choices.items() if value is not None}
    words = [file_name(value) for value in choices.values()]
    caption = CAPTIONS[draw] if captioned else ""
    with suppress(NothingToDraw):
        yield Exhibit("-".join([draw.__name__, *words]), draw(run, **choices), caption)


def overview(run: Run) -> Iterator[Exhibit]:
    comparison = run.digest("comparison")
    shared = across_datasets(comparison) if len(run.datasets) <= accuracy.MOST_PANELS else []
    for k, metric in enumerate(measures_in(comparison)):
        choice = {} if metric == "cor" else {"metric": metric}
        if run.summary["method"].nunique() > 1:
            yield from _exhibit(accuracy.accuracy_and_time, run, not k, **choice)
        if metric in shared and run.summary["dataset"].duplicated().any():
            yield from _exhibit(accuracy.dataset_means, run, True, **choice)


def accuracy_of(run: Run, dataset: str, traits: Sequence[str]) -> Iterator[Exhibit]:
    """Each of `traits` that is ordinal also gets curves at every threshold."""
    ranking = measures_in(run.ranked(dataset))
    for k, metric in enumerate(m for key in ranking for m in BOXES[key]):
        yield from _exhibit(accuracy.fold_scores, run, not k, dataset=dataset, metric=metric)
    ordinal = [trait for trait in traits if run.family(dataset, trait).kind == "ordinal"]
    for draw in (probabilities.calibration, probabilities.roc_curves) if ranking != ["cor"] else ():
        for trait in None, *ordinal:
            yield from _exhibit(draw, run, not trait, dataset=dataset, trait=trait)
    yield from _exhibit(environments.environment_scores, run, dataset=dataset)


def models_of(run: Run, dataset: str, traits: Sequence[str]) -> Iterator[Exhibit]:
    """The figures of single fits, for each of `traits`. With none, each figure picks its own."""
    yield from _exhibit(accuracy.variance_components, run, dataset=dataset)
    yield from _exhibit(environments.genetic_correlations, run, dataset=dataset)
    if len(penalties.ridge_methods(run)) > 1:
        yield from _exhibit(penalties.penalty_grids, run, dataset=dataset)
        yield from _exhibit(penalties.penalty_ratios, run, dataset=dataset)
    drawings: list[Drawing] = [penalties.tuning_curves, fits.residuals]
    drawings += [fits.traces, genome.marker_effects, genome.regions]
    if traits or len(run.methods) > 2:
        drawings.insert(0, accuracy.score_ranges)
    chosen: Sequence[str | None] = [t for t in run.traits(dataset) if t in traits] or [None]
    for trait in chosen:
        has_classes = run.family(dataset, run.trait(dataset, trait)).classes
        bare = [accuracy.score_ranges] if has_classes else []  # its caption is on intervals
        for draw in drawings:
            yield from _exhibit(draw, run, draw not in bare, dataset=dataset, trait=trait)


def data_of(run: Run, dataset: str) -> Iterator[Exhibit]:
    for draw in data.structure, data.normality:
        yield from _exhibit(draw, run, dataset=dataset)
