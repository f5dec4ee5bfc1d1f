"""From a run's results to figures, paired comparisons and one HTML page.

`write_report` writes the page, and `compare_methods` gives its paired tests as a table. Each other
function takes a run's `Results` and returns a matplotlib figure, which a notebook shows.

Examples
--------
>>> import dgp
>>> results = dgp.load_results("comparison")
>>> dgp.report.fold_scores(results, metric="rmse").savefig("rmse.png")
"""

from dgp.report.figures.accuracy import (
    accuracy_and_time,
    dataset_means,
    fold_scores,
    score_ranges,
    variance_components,
)
from dgp.report.figures.data import normality, structure
from dgp.report.figures.environments import environment_scores, genetic_correlations
from dgp.report.figures.fits import residuals, traces
from dgp.report.figures.genome import marker_effects, regions
from dgp.report.figures.penalties import penalty_grids, penalty_ratios, tuning_curves
from dgp.report.figures.probabilities import calibration, roc_curves

from .page import write_report
from .run import NothingToDraw, compare_methods

__all__ = [
    "NothingToDraw",
    "accuracy_and_time",
    "calibration",
    "compare_methods",
    "dataset_means",
    "environment_scores",
    "fold_scores",
    "genetic_correlations",
    "marker_effects",
    "normality",
    "penalty_grids",
    "penalty_ratios",
    "regions",
    "residuals",
    "roc_curves",
    "score_ranges",
    "structure",
    "traces",
    "tuning_curves",
    "variance_components",
    "write_report",
]
