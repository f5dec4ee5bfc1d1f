"""Least squares on the markers. Of all solutions, it takes the one with the smallest effects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.models.batch import Batch, Fit, FitError, Note, Records
from dgp.models.method import Fits, Method
from dgp.models.predictors import MarkerPredictor, ResidualInterval, effects_of_dual
from dgp.models.response import NOTHING_LEFT
from dgp.models.route import Needs
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.product import marker_kernel
from dgp.solvers.linear.spectral import Spectrum, fixed_effects

from .paths import fit_paths

ADDITIVE = Kernel("additive")
# Eigenvalues below this share of their mean are rounding: a kernel may be summed in float32.
ROUNDING = 1e-5
INNER_FOLDS = 10  # which give the interval where only products are to be had
INTERPOLATES = Note(
    "design", "the markers fit the training records exactly, noise included; try ridge or gblup"
)


class Solutions(NamedTuple):
    """A row for each response."""

    effects: np.ndarray
    genetic: np.ndarray
    errors: np.ndarray  # of leaving one out; NaN for a record that alone determines an effect
    rank: int


class OLS(Method):
    """Ordinary least squares: the minimum-norm solution where markers outnumber records.

        minimise  Σ w (y − F b − Z β)²,   and among the solutions ‖β‖²

    β are the markers' effects. With more markers than samples it fits the noise too, so it serves
    as a baseline.

    Attributes
    ----------
    rank_ : float, optional
        The rank of Z after F is taken out of it. Not beyond memory.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.

    Examples
    --------
    >>> model = dgp.OLS().fit(X[:80], y[:80])
    >>> model.rank_
    30.0
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    needs_markers: ClassVar[bool] = True

    def kernels(self) -> Sequence[Kernel]:
        return [ADDITIVE]

    def needs(self) -> Needs:
        return Needs("least_squares", products_suffice=True, inner_folds=INNER_FOLDS)

    def fit(self, batch: Batch) -> Fits:
        if not batch.route.may_factorise:
            yield from _by_products(batch)
            return
        groups = batch.by_layout()
        for done, group in enumerate(groups, 1):
            records = batch.sets[group[0]].records
            degrees = len(records) - records.design.shape[1]
            if degrees <= 0:
                yield from ((k, FitError(NOTHING_LEFT)) for k in group)
                continue
            responses = np.stack([batch.sets[k].response for k in group])
            effects, genetic, errors, rank = self._solve(batch, records, responses)
            fixed = fixed_effects(records.design, records.weight, (responses - genetic).T).T
            scored = ~np.isnan(errors[0])
            for j, position in enumerate(group):
                interval = ResidualInterval.of(errors[j, scored], records.weight[scored])
                fit = Fit(
                    MarkerPredictor(fixed[j], effects[j], interval),
                    route="eigen",
                    parameters={"rank": float(rank)},
                    effects={"marker": np.arange(len(effects[j])), "effect": effects[j]},
                    model_size=len(effects[j]),
                    notes=[INTERPOLATES] * (rank == degrees),
                )
                yield position, fit
            batch.monitor.advance(done / len(groups))

    def _solve(self, batch: Batch, records: Records, responses: np.ndarray) -> Solutions:
        population = batch.population
        assert population.markers is not None
        rows = records.individual
        markers = population.markers.select(rows)
        if batch.route.solver == "least_squares_by_markers":
            return _by_markers(markers, records, responses)
        shared = batch.route.bases
        matrix = population.among(ADDITIVE, rows) if shared else marker_kernel(markers, "additive")
        spectrum = Spectrum.of(matrix, records.design, records.weight)
        duals, errors, rank = _minimum_norm(spectrum, responses)
        effects = effects_of_dual(population, ADDITIVE, rows, duals)
        assert effects is not None
        return Solutions(effects, duals @ matrix, errors, rank)


def _by_products(batch: Batch) -> Fits:
    """Ridge with a penalty that is all but 0."""
    population = batch.population
    penalties = [[ROUNDING / 10 * s.mean_diagonal(population, ADDITIVE)] for s in batch.sets]
    for k, path in fit_paths(batch, ADDITIVE, np.array(penalties), INNER_FOLDS):
        if isinstance(path, FitError):
            yield k, path
            continue
        training, effects = batch.sets[k], path.fit.effects
        if effects is None:
            effects = effects_of_dual(
                population, ADDITIVE, training.records.individual, path.fit.dual
            )
        assert effects is not None
        fit = Fit(
            replace(path.fit, effects=effects).predictor(batch, training, ADDITIVE, path.interval),
            path.route,
            effects={"marker": np.arange(len(effects)), "effect": effects},
            model_size=len(effects),
            notes=[INTERPOLATES] * (len(effects) >= training.problem().degrees),
        )
        yield k, fit


def _minimum_norm(spectrum: Spectrum, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Ridge's limit as λ falls to 0: duals, leave-one-out errors, and the kernel's rank."""
    floor = ROUNDING * np.abs(spectrum.values).mean() or 1.0
    nullity = int(np.searchsorted(spectrum.values, floor))
    spanned = Spectrum(spectrum.values[nullity:], spectrum.vectors[:, nullity:])
    exact = Spectrum(np.where(spectrum.values < floor, 0, spectrum.values), spectrum.vectors)
    errors = exact.leave_one_out(responses, np.array([1e-6 * floor]))
    return spanned.dual(responses, np.zeros(1))[:, 0], errors[:, 0], len(spanned.values)


def _by_markers(markers: Markers, records: Records, responses: np.ndarray) -> Solutions:
    """The minimum-norm solutions from Z'Z, which has the kernel's nonzero eigenvalues."""
    root, centred = np.sqrt(records.weight), markers.centred()
    basis = np.linalg.qr(records.design * root[:, None]).Q
    left, y = (rows - rows @ basis @ basis.T for rows in (centred * root, responses * root))
    values, axes = np.linalg.eigh(left @ left.T)
    spanned = values > ROUNDING * (values.sum() or 1.0) / np.subtract(*basis.shape)
    axes = axes[:, spanned] / np.sqrt(values[spanned])
    directions = axes.T @ left  # orthonormal
    effects = y @ directions.T @ axes.T
    room = 1 - np.vecdot(basis, basis) - np.vecdot(directions.T, directions.T)
    errors = (y - effects @ left) / root / np.where(room > 1e-8, room, np.nan)
    return Solutions(effects, effects @ centred, errors, len(directions))
