"""Ridge regression: minimise RSS + λ |β|², with λ chosen on inner folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from dgp.methods.products import RidgeFit
from dgp.models.batch import Batch, Fit, FitError, Note
from dgp.models.method import Fits, Method
from dgp.models.predictors import grid_end_notes
from dgp.models.route import Needs
from dgp.models.training import stratified_folds
from dgp.relationships.genomic.kinds import Kernel, Kind
from dgp.relationships.population import Population
from dgp.solvers.linear.spectral import fixed_effects
from dgp.study.families import LINKED
from dgp.study.families import Kind as FamilyKind

from .paths import CUT_SHORT, LINKED_AT_ONCE, TunedPath, enough_folds, fit_paths

KINDS: dict[str, Kind] = {
    "standardized": "standardized",
    "centered": "additive",
    "relationship": "squared",
}
CLOSEST = 1.5  # the least ratio between two penalties of a named grid, for a class or a count


def heritability_grid(size: int) -> np.ndarray:
    """The shares R² of the variance that the predictors explain a priori."""
    return np.geomspace(1e-5, 0.9999, size)


class Ridge(Method):
    """Ridge regression, with the penalty chosen by inner cross-validation.

        minimise  Σ w (y − F b − P β)² + λ ‖β‖²

    P are the `predictors`, by default Z with each column scaled to variance 1, and β their effects.
    The heritability grid is λ = (1 − R²) / R² × the mean of a sample's ‖P‖², for R² log-spaced from
    0.00001 to 0.9999. For a class or a count, the deviance takes the place of the sum of squares.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`. `fit_.tuning` scores the whole grid.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.

    References
    ----------
    "Refining penalized Ridge regression: a novel method for optimizing the regularization
    parameter in genomic prediction", whose glmnet-M is the heritability grid.

    Examples
    --------
    >>> model = dgp.Ridge().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    families: ClassVar[tuple[FamilyKind, ...]] = LINKED

    predictors: Literal["standardized", "centered", "relationship"] = "standardized"
    """Scaled markers, centred markers, or U·D of the relationship matrix, whose kernel is G²."""
    grid: (
        Literal["heritability", "glmnet"]
        | Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    ) = "heritability"
    """The penalties to try: those that heritabilities imply, glmnet's path, or a list."""
    grid_size: int = Field(100, ge=2, le=10_000)
    """The number of penalties in a named grid."""
    inner_folds: int = Field(10, ge=2)
    """Folds inside each training set."""

    def kernels(self) -> Sequence[Kernel]:
        return [Kernel(KINDS[self.predictors])]

    def obstacle(self, population: Population) -> str | None:
        if self.grid == "glmnet" and self.predictors != "relationship" and not population.markers:
            return "glmnet's grid needs markers, or `predictors: relationship`"
        return None

    def needs(self) -> Needs:
        by_eigenvectors = self.grid == "glmnet" and self.predictors == "relationship"
        return Needs("ridge", products_suffice=not by_eigenvectors, inner_folds=self.inner_folds)

    def fit(self, batch: Batch) -> Fits:
        [kernel] = self.kernels()
        # The kernel is the predictors' cross-product over this, and so its penalties are too.
        unit = 1.0 if kernel.kind == "squared" else batch.population.divisor(kernel)
        linked = [k for k, s in enumerate(batch.sets) if not s.family.is_continuous]
        plain = [k for k, s in enumerate(batch.sets) if s.family.is_continuous]
        groups = [(plain, self._fit_plain)] if plain else []
        for first in range(0, len(linked), LINKED_AT_ONCE):
            groups.append((linked[first : first + LINKED_AT_ONCE], self._fit_linked))
        for group, fit in groups:
            for k, outcome in fit(
                replace(batch, sets=[batch.sets[k] for k in group]), kernel, unit
            ):
                yield group[k], outcome

    def _fit_plain(self, batch: Batch, kernel: Kernel, unit: float) -> Fits:
        grids = self._grids(batch, kernel, unit)
        for k, path in fit_paths(batch, kernel, grids / unit, self.inner_folds, whole=True):
            if isinstance(path, FitError):
                yield k, path
            else:
                yield k, _fit(batch, k, kernel, grids[k], path, self._notes(grids[k], path))

    def _fit_linked(self, batch: Batch, kernel: Kernel, unit: float) -> Fits:
        from dgp.solvers.reweighting.newton import together
        from dgp.solvers.reweighting.ridge import RidgeSteps

        from .linked import UNTUNED, LinkedPath

        population, n_folds, paths = batch.population, self.inner_folds, {}
        for k, training in enumerate(batch.sets):
            try:
                folds = enough_folds(stratified_folds(training, n_folds), n_folds)
                paths[k] = LinkedPath(training, folds)
            except FitError as error:
                yield k, error
        working = replace(batch, sets=[path.working_set() for path in paths.values()])
        grids = dict(zip(paths, self._linked_grids(working, kernel, unit), strict=True))
        dtype = np.float32 if batch.route.solver == "path_lanczos" else np.float64
        operator = batch.monitor.watching(population.operator(kernel, dtype))
        steps = RidgeSteps(operator, population.size, [s.records.individual for s in batch.sets])
        fittings = {
            k: paths[k].fit(grid / unit, grid[0] / unit, len(batch.sets[k].records), steps.cost)
            for k, grid in grids.items()
        }
        route = f"reweighted lanczos{replace(batch.route, side='individuals').place}"
        for k, found in together(fittings, steps.solve):
            if isinstance(found, FitError):
                yield k, found
                continue
            settled = not (found.stalled and np.isnan(found.scores[found.chosen + 1]))
            ridge = RidgeFit(found.fixed, found.coefficients)
            path = TunedPath(found.scores, found.chosen, found.interval, ridge, route, settled)
            notes = self._notes(grids[k], path) if paths[k].can_tune else [UNTUNED]
            yield k, replace(_fit(batch, k, kernel, grids[k], path, notes), link=found.link)

    def _linked_grids(self, working: Batch, kernel: Kernel, unit: float) -> list[np.ndarray]:
        """Each set's grid, descending.

        Each penalty needs its own fit, so a named grid is thinned.
        """
        grids = list(self._grids(working, kernel, unit)) if working.sets else []
        return [np.unique(g)[::-1] if isinstance(self.grid, tuple) else _spaced(g) for g in grids]

    def _notes(self, grid: np.ndarray, path: TunedPath) -> list[Note]:
        notes = grid_end_notes("lambda", grid, grid[path.chosen])
        if notes and self.grid == "heritability":  # nothing lies beyond its ends
            share = "all" if path.chosen else "none"
            notes = [Note("boundary", f"the best λ gives the markers {share} of the variance")]
        return notes + [CUT_SHORT] * (not path.settled)

    def _grids(self, batch: Batch, kernel: Kernel, unit: float) -> np.ndarray:
        """The penalties to try, as (sets, penalties)."""
        if self.grid == "glmnet":
            return _glmnet_grids(batch, kernel, self.grid_size)
        if self.grid == "heritability":
            share = heritability_grid(self.grid_size)
            squares = [unit * s.mean_diagonal(batch.population, kernel) for s in batch.sets]
            return np.outer(squares, (1 - share) / share)
        return np.tile(self.grid, (len(batch.sets), 1))


def _spaced(grid: np.ndarray) -> np.ndarray:
    """Thin a descending grid so that neighbours differ by a factor of at least `CLOSEST`."""
    kept = [grid[0]]
    for penalty in grid[1:]:
        if penalty * CLOSEST <= kept[-1]:
            kept.append(penalty)
    return np.array(kept)


def _glmnet_grids(batch: Batch, kernel: Kernel, size: int) -> np.ndarray:
    """glmnet's path on our scale, from λ = 1000 max |x'(y - mean)| / sd(y) downwards."""
    population = batch.population
    scaled = np.zeros((len(batch.sets), population.size))
    for k, training in enumerate(batch.sets):
        design, weight = training.records.design, training.records.weight
        residuals = training.response - design @ fixed_effects(design, weight, training.response)
        sd = np.sqrt(np.average(residuals**2, weights=weight))
        scaled[k, training.records.individual] = weight * residuals / sd
    products = _predictor_products(population, kernel, scaled)
    ends = [0.01 if len(s.records) < products.shape[1] else 1e-4 for s in batch.sets]
    return 1000 * np.abs(products).max(axis=1)[:, None] * np.geomspace(1, ends, size, axis=1)


def _predictor_products(population: Population, kernel: Kernel, vectors: np.ndarray) -> np.ndarray:
    if kernel.kind == "squared":
        values, basis = np.linalg.eigh(population.kernel(Kernel("relationship")))
        return (vectors @ basis * values)[:, np.abs(values) > 1e-8]
    assert population.markers is not None
    products = population.markers.products(vectors)
    return products / population.markers.sd if kernel.kind == "standardized" else products


def _fit(
    batch: Batch, k: int, kernel: Kernel, grid: np.ndarray, path: TunedPath, notes: list[Note]
) -> Fit:
    return Fit(
        path.fit.predictor(batch, batch.sets[k], kernel, path.interval),
        path.route,
        parameters={"lambda": float(grid[path.chosen])},
        tuning={
            "lambda": grid,
            "score": path.scores,
            "chosen": np.arange(len(grid)) == path.chosen,
        },
        notes=notes,
    )
