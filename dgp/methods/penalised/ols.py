"""Least squares on the markers. Of all solutions, it takes the one with the smallest effects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.models.batch import Batch, Fit, FitError, Note, Records
from dgp.models.method import Fits, Method
from dgp.models.predictors import MarkerPredictor, ResidualInterval, effects_of_dual
from dgp.models.response import NOTHING_LEFT
from dgp.models.route import Needs
from dgp.models.wholes import MOST_ABSENT, Whole, wholes
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.product import marker_kernel
from dgp.solvers.linear.spectral import Spectrum, fixed_effects
from dgp.solvers.linear.subsets import Subset

from .paths import fit_paths

ADDITIVE = Kernel("additive")
# Eigenvalues below this share of their mean are rounding: a kernel may be summed in float32.
ROUNDING = 1e-5
INNER_FOLDS = 10  # which give the interval where only products are to be had
INTERPOLATES = Note(
    "design", "the markers fit the training records exactly, noise included; try ridge or gblup"
)


class Solutions(NamedTuple):
    """Least-squares solutions, with a row for each response."""

    effects: np.ndarray
    genetic: np.ndarray
    errors: np.ndarray  # of leaving one out; NaN for a record that alone determines an effect
    rank: int


Solved = Iterator[tuple[list[int], Solutions | None]]  # by layout


class OLS(Method):
    """Ordinary least squares: the minimum-norm solution where markers outnumber records.

        minimise  Σ w (y − F b − Z β)²,   and among the solutions ‖β‖²

    β are the markers' effects. With more markers than samples it fits the noise too, so it serves
    as a baseline.

    Attributes
    ----------
    rank_ : float
        The rank of Z after F is taken out of it. NaN beyond memory.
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
        few, done = batch.route.solver == "least_squares_by_markers", 0
        for layout, solutions in _each_by_markers(batch) if few else _each_by_kernel(batch):
            if solutions is None:
                yield from ((k, FitError(NOTHING_LEFT)) for k in layout)
            else:
                yield from zip(layout, _fits(batch, layout, solutions), strict=True)
            batch.monitor.advance((done := done + len(layout)) / len(batch.sets))


def _responses(batch: Batch, layout: list[int]) -> np.ndarray | None:
    """The layout's responses, or None if the fixed effects leave no degrees of freedom."""
    is_left = batch.sets[layout[0]].problem().degrees > 0
    return np.stack([batch.sets[k].response for k in layout]) if is_left else None


def _fits(batch: Batch, layout: list[int], solutions: Solutions) -> Iterator[Fit]:
    *by_response, rank = solutions
    for k, effects, genetic, errors in zip(layout, *by_response, strict=True):
        training, scored = batch.sets[k], ~np.isnan(errors)
        _, design, weight = training.records.arrays
        fixed = fixed_effects(design, weight, training.response - genetic)
        yield Fit(
            MarkerPredictor(fixed, effects, ResidualInterval.of(errors[scored], weight[scored])),
            route="eigen",
            parameters={"rank": float(rank)},
            effects={"marker": np.arange(len(effects)), "effect": effects},
            model_size=len(effects),
            notes=[INTERPOLATES] * (rank == training.problem().degrees),
        )


def _each_by_markers(batch: Batch) -> Solved:
    assert batch.population.markers is not None
    for layout in batch.by_layout():
        records, responses = batch.sets[layout[0]].records, _responses(batch, layout)
        markers = batch.population.markers.select(records.individual)
        yield layout, None if responses is None else _by_markers(markers, records, responses)


def _each_by_kernel(batch: Batch) -> Solved:
    for whole in wholes(batch, MOST_ABSENT):
        yield from _by_kernel(batch, whole)


def _by_kernel(batch: Batch, whole: Whole) -> Solved:
    population, (rows, design, weight) = batch.population, whole.records.arrays
    assert population.markers is not None
    if batch.route.bases:
        matrix = population.among(ADDITIVE, rows)
    else:
        matrix = marker_kernel(population.markers.select(rows), "additive")
    limit = _Limit.of(Spectrum.of(matrix, design, weight))
    fewest = min(len(batch.sets[layout[0]].records) for layout in whole.layouts)
    if limit.nullity and fewest < len(rows) - 1:  # the sets' own ranks are then unknown
        del matrix, limit
        for own in whole.apart(batch):
            yield from _by_kernel(batch, own)
        return
    for layout in whole.layouts:
        if (responses := _responses(batch, layout)) is None:
            yield layout, None
            continue
        own_rows = whole.rows_of(batch.sets[layout[0]])
        duals, errors, rank = limit.solve(own_rows, responses)
        effects = effects_of_dual(population, ADDITIVE, rows, duals)
        assert effects is not None
        yield layout, Solutions(effects, (duals @ matrix)[:, own_rows], errors, rank)


def _by_products(batch: Batch) -> Fits:
    """Approximate least squares by ridge with a tiny penalty."""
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
            parameters={"rank": np.nan},
            effects={"marker": np.arange(len(effects)), "effect": effects},
            model_size=len(effects),
            notes=[INTERPOLATES] * (len(effects) >= training.problem().degrees),
        )
        yield k, fit


class _Limit(NamedTuple):
    """Ridge's limit as λ falls to 0."""

    spectrum: Spectrum  # whose first values are exactly 0
    nullity: int
    penalty: np.ndarray  # one that stands for 0

    @classmethod
    def of(cls, spectrum: Spectrum) -> "_Limit":
        """Find the null space. `spectrum` is changed in place."""
        values, vectors = spectrum.values, spectrum.vectors
        floor = ROUNDING * np.abs(values).sum() / max(len(values), 1) or 1.0
        nullity = int(np.searchsorted(values, floor))
        null, spanned = vectors[:, :nullity], vectors[:, nullity:]
        # A part in the null space that is this small is rounding, which 1 / λ would magnify.
        null[np.vecdot(null, null) < 1e-3 * floor * (spanned**2 @ (1 / values[nullity:]))] = 0
        values[:nullity] = 0
        return cls(spectrum, nullity, np.array([1e-6 * floor]))

    def solve(self, rows: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Duals on all the records, and the leave-one-out errors and the rank of these `rows`."""
        values, vectors, first = self.spectrum.values, self.spectrum.vectors, self.nullity
        subset = Subset(self.spectrum, rows)
        rotated = subset.rotated(responses, self.penalty)[:, 0, first:]
        lost = int(np.count_nonzero(~vectors[subset.absent, :first].any(axis=1)))
        errors = subset.leave_one_out(responses, self.penalty)[:, 0]
        return rotated / values[first:] @ vectors[:, first:].T, errors, len(values) - first - lost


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
