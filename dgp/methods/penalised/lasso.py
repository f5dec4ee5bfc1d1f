"""The lasso and the elastic net, with glmnet's objective on standardised markers.

The quadratic penalty is divided by the response's SD, which makes the fit the same in any units.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from dgp.genotypes.markers import Markers
from dgp.models.batch import Batch, Fit, FitError, Note, TrainingSet
from dgp.models.method import Fits, Method
from dgp.models.predictors import MarkerPredictor, ResidualInterval, grid_end_notes
from dgp.models.response import Standardized, inner_weights, mean_square
from dgp.models.training import stratified_folds
from dgp.solvers.linear.spectral import fixed_effects
from dgp.study.families import LINKED, Kind

if TYPE_CHECKING:
    from dgp.solvers.sparse.descent import Problems
    from dgp.solvers.sparse.predictors import Predictors

HIGHEST_HERITABILITY = 0.9999
# A path may end early once its model is this large, and its error this far above the least.
COSTLY_MODEL = 600
CLEARLY_WORSE = 1.02
UNSOLVED = "coordinate descent did not converge; try a grid of larger penalties"


@dataclass
class PathScores:
    """The inner folds' scores along a path, in the units of the standardised response."""

    penalties: np.ndarray
    scores: np.ndarray  # NaN where the path ended early
    sizes: np.ndarray
    best: int = 0
    effects: np.ndarray | None = None  # at `best`, fitted to the whole training set
    residuals: np.ndarray | None = None  # at `best`, each from the fold that held it out
    stalled: bool = False  # the path ended at a penalty that descent could not solve

    def is_past_its_best(self, point: int) -> bool:
        return bool(
            self.sizes[point] > COSTLY_MODEL
            and self.penalties[point] < self.penalties[self.best] / 2
            and self.scores[point] > self.scores[self.best] * CLEARLY_WORSE
        )


class SparseMethod(Method):
    """What the lasso and the elastic net share: a path of penalties, scored on inner folds.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on glmnet's scale. `fit_.tuning` scores the whole path.
    coef_ : (markers,) array
        Effects per allele copy: 0 for the markers that were not selected.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    """

    needs_markers: ClassVar[bool] = True
    families: ClassVar[tuple[Kind, ...]] = LINKED

    grid: (
        Literal["glmnet", "heritability"]
        | Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    ) = "glmnet"
    """glmnet's path, penalties that follow from heritabilities, or a list on glmnet's scale."""
    grid_size: int = Field(default=100, ge=2, le=10_000)
    """Number of penalties in a named grid."""
    inner_folds: int = Field(default=10, ge=2)
    """Folds of the training set that choose the penalty."""
    whole_path: bool = False
    """Score every penalty, even when the inner error has clearly passed its minimum."""

    @property
    def l1_share(self) -> float:
        return 1.0

    def fit(self, batch: Batch) -> Fits:
        from dgp.solvers.sparse.descent import Problems

        assert batch.population.markers is not None
        finished = 0

        def advance(share: float) -> None:
            batch.monitor.advance((finished + share) / len(batch.sets))

        for group in batch.by_layout():
            first = batch.sets[group[0]]
            markers = batch.population.markers.select(first.records.individual)
            weights, held_out_row = inner_weights(first, self.inner_folds)
            X, problems = _standardized(markers), None
            for position in group:
                if (training := batch.sets[position]).family.is_continuous:
                    problems = problems or Problems.of(X, first.records.design, weights)
                    response = Standardized.of(training)
                    search = self._search(problems, held_out_row, training, response, advance)
                    yield position, self._refit(problems, markers, training, response, search)
                else:
                    yield position, self._fit_linked(X, markers, training, advance)
                finished += 1
            del X, problems  # or two copies of the markers would be in memory at once

    def _fit_linked(
        self,
        X: "Predictors",
        markers: Markers,
        training: TrainingSet,
        advance: Callable[[float], None],
    ) -> Fit | FitError:
        from dgp.solvers.reweighting.newton import alone
        from dgp.solvers.sparse.reweighted import ElasticSteps

        from .linked import UNTUNED, LinkedPath

        try:
            path = LinkedPath(training, stratified_folds(training, self.inner_folds))
        except FitError as error:
            return error
        steps, [gradient] = ElasticSteps(X, self.l1_share), path.null.gradient
        ceiling, sd = steps.ceiling(gradient), float(np.sqrt(path.null.weight.mean()))
        penalties = self._penalties(ceiling / sd, len(gradient), X.n_markers, sd) * sd
        start, whole = ceiling / self.l1_share, self.whole_path
        fitting = path.fit(penalties, start, X.n_markers, steps.cost, advance, whole)
        if isinstance(found := alone(fitting, steps.solve), FitError):
            return found
        search = PathScores(
            penalties, found.scores, found.sizes, found.chosen, stalled=found.stalled
        )
        predictor = MarkerPredictor(found.fixed, found.coefficients / markers.sd, found.interval)
        fit = _fit(predictor, search, 1, "reweighted coordinate descent")
        return replace(fit, link=found.link, notes=fit.notes if path.can_tune else [UNTUNED])

    def _penalties(self, ceiling: float, n: int, n_markers: int, sd: float) -> np.ndarray:
        """The path, descending, for a response of variance 1.

        At l1 = `ceiling` every effect is 0.
        """
        if isinstance(self.grid, tuple):
            return np.unique(self.grid)[::-1] / sd
        ceiling = ceiling or 1.0
        if self.grid == "glmnet":
            l1 = ceiling * np.geomspace(1, 0.01 if n < n_markers else 1e-4, self.grid_size)
        else:
            l1 = laplace_penalties(ceiling, n, n_markers, self.grid_size)
        return l1 / self.l1_share

    def _search(
        self,
        problems: "Problems",
        held_out_row: np.ndarray,
        training: TrainingSet,
        response: Standardized,
        advance: Callable[[float], None],
    ) -> PathScores:
        from dgp.solvers.sparse.descent import DescentPath

        path, n = DescentPath(problems, response.values), len(held_out_row)
        penalties = self._penalties(path.ceilings[0], n, problems.X.n_markers, response.sd)
        search = PathScores(penalties, *np.full((2, len(penalties)), np.nan))
        for point, penalty in enumerate(penalties):
            path.advance(penalty * self.l1_share, penalty * (1 - self.l1_share))
            if not path.converged:
                search.stalled = True
                break
            residuals = path.residuals[held_out_row, np.arange(n)]
            search.scores[point] = mean_square(residuals, training.records)
            search.sizes[point] = np.count_nonzero(path.effects[0])
            if point == 0 or search.scores[point] < search.scores[search.best]:
                search.best, search.residuals = point, residuals
                search.effects = path.effects[:1].copy()
            advance((point + 1) / len(penalties))
            if not self.whole_path and search.is_past_its_best(point):
                break
        return search

    def _refit(
        self,
        problems: "Problems",
        markers: Markers,
        training: TrainingSet,
        response: Standardized,
        search: PathScores,
    ) -> Fit | FitError:
        """Finish the chosen model in double precision, and return to the trait's units."""
        from dgp.solvers.sparse.descent import DescentPath

        if search.residuals is None:
            return FitError(UNSOLVED)
        records, sd, penalty = training.records, response.sd, search.penalties[search.best]
        path = DescentPath(problems[:1], response.values, fine=True)
        path.solve(penalty * self.l1_share, penalty * (1 - self.l1_share), search.effects)
        if not path.converged:
            return FitError(UNSOLVED)
        [effects] = path.effects * sd
        used = np.flatnonzero(effects)
        genetic = np.zeros(len(records))
        for span, block in problems.X.blocks(used):
            genetic += effects[used[span]] @ block[:, : len(records)]
        fixed = fixed_effects(records.design, records.weight, training.response - genetic)
        interval = ResidualInterval.of(search.residuals * sd, records.weight)
        search.sizes[search.best] = len(used)
        predictor = MarkerPredictor(fixed, effects / markers.sd, interval)
        return _fit(predictor, search, sd, "coordinate descent")


class Lasso(SparseMethod):
    """The lasso: few markers, with the penalty chosen by inner cross-validation.

        minimise  mean of w (y − F b − S β)² / 2 + λ ‖β‖₁

    S is Z with each column scaled to variance 1, and β are its effects. For a class or a count, the
    mean deviance takes the place of the mean square.

    References
    ----------
    The objective and the default path are those of the R package glmnet.

    Examples
    --------
    >>> model = dgp.Lasso().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """


class ElasticNet(SparseMethod):
    """The elastic net: a lasso that shares an effect among linked markers.

        minimise  mean of w (y − F b − S β)² / 2 + λ (a ‖β‖₁ + (1 − a) ‖β‖² / (2 s))

    S is Z with each column scaled to variance 1, β are its effects, a is `l1_ratio`, and s is the
    standard deviation of y about F b. λ is chosen by inner cross-validation. For a class or a
    count, the mean deviance takes the place of the mean square, and s is 1.

    References
    ----------
    The objective and the default path are those of the R package glmnet.

    Examples
    --------
    >>> model = dgp.ElasticNet(l1_ratio=0.2).fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    l1_ratio: float = Field(default=0.5, ge=0.001, le=1)
    """The lasso's share of the penalty: glmnet's alpha. For 0, use ridge."""

    @property
    def l1_share(self) -> float:
        return self.l1_ratio


def laplace_penalties(ceiling: float, n: int, n_markers: int, size: int) -> np.ndarray:
    """L1 penalties from `ceiling` down, for heritabilities h that are evenly spaced in the log.

    Each of m effects has prior variance h / m, so its Laplace rate is sqrt(2 m / h). With residual
    variance 1 - h, the posterior mode is the lasso's at (1 - h) sqrt(2 m / h) / n.
    """
    unit = np.sqrt(2 * n_markers) / n
    half = ceiling / unit / 2
    lowest = (np.hypot(half, 1) + half) ** -2  # the h whose penalty is `ceiling`
    h = np.geomspace(lowest, max(HIGHEST_HERITABILITY, lowest), size)
    return unit * (1 - h) / np.sqrt(h)


def _standardized(markers: Markers) -> "Predictors":
    from dgp.solvers.sparse.predictors import Predictors

    n = markers.n_individuals
    if markers.hard_calls:
        return Predictors.of_calls(markers.blocks(), n, markers.mean, markers.sd, markers.ploidy)
    blocks = markers.centred_blocks(standardized=True, dtype=np.float32)
    return Predictors.of_values(blocks, markers.n_markers, n)


def _fit(predictor: MarkerPredictor, search: PathScores, sd: float, route: str) -> Fit:
    """Assemble the fit. `sd` is the unit in which the response was searched."""
    used = np.flatnonzero(predictor.effects)
    return Fit(
        predictor,
        route,
        parameters={"lambda": float(search.penalties[search.best] * sd)},
        tuning={
            "lambda": search.penalties * sd,
            "model_size": search.sizes,
            "score": search.scores * sd**2,
            "chosen": np.arange(len(search.scores)) == search.best,
        },
        effects={"marker": used, "effect": predictor.effects[used]},
        model_size=len(used),
        notes=_notes(search),
    )


def _notes(search: PathScores) -> list[Note]:
    if search.sizes[search.best] == 0:
        return [Note("boundary", "no marker was selected, so the markers predict nothing")]
    reached = search.penalties[~np.isnan(search.scores) | (not search.stalled)]
    return grid_end_notes("lambda", reached, search.penalties[search.best])
