"""A kernel's whole path of penalties, scored on inner folds, on the batch's route."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dgp.methods.products import UNSOLVED, RidgeFit, operator_of, ridge_fits
from dgp.models.batch import Batch, FitError, Note, TrainingSet
from dgp.models.predictors import ResidualInterval
from dgp.models.wholes import wholes
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population
from dgp.solvers.linear import lanczos
from dgp.solvers.linear.mixed import Factor
from dgp.solvers.linear.operators import Operator
from dgp.solvers.linear.sides import Regressions
from dgp.solvers.linear.spectral import Spectrum, estimable_folds, fixed_effects
from dgp.solvers.linear.subsets import Subset

MOST_TO_FACTORISE = 6  # stalled penalties; for more, one eigendecomposition is cheaper
LOOK_STEPS = 10  # between looks at whether a path is past its best
ENOUGH_RECORDS = 8000  # left-out errors that rank the penalties as well as more would
LINKED_AT_ONCE = 8  # sets of classes or counts that share each product
CUT_SHORT = Note("grid_end", "the smallest λ that the solver reached was chosen; try more memory")


@dataclass(frozen=True)
class TunedPath:
    """The inner folds' scores, and the fit to the whole training set at the chosen penalty."""

    scores: np.ndarray  # by penalty: the weighted mean squared error, or NaN where Lanczos ended
    chosen: int
    interval: ResidualInterval
    fit: RidgeFit
    route: str
    settled: bool = True  # or else a better penalty may lie below those that were reached


@dataclass(frozen=True)
class _Inner:
    """A set's inner cross-validation."""

    training: TrainingSet
    penalties: np.ndarray
    folds: np.ndarray  # -1 for a record that is never left out
    errors: np.ndarray  # (penalties, records that are left out), filled in by the solvers
    solved: np.ndarray  # by penalty

    def scores(self) -> np.ndarray:
        weight = self.training.records.weight[self.folds >= 0]
        scores = self.errors**2 @ weight / weight.sum()
        return np.where(self.solved | ~self.solved.any(), scores, np.nan)

    def chosen(self) -> int:
        return int(np.nanargmin(self.scores()))

    def is_settled(self) -> bool:
        """Whether the next penalty below the best is solved, or there is none."""
        below = np.flatnonzero(self.penalties < self.best())
        neighbour = below[self.penalties[below].argmax()] if len(below) else self.chosen()
        return bool(self.solved[neighbour])

    def best(self) -> float:
        return float(self.penalties[self.chosen()])

    def is_past_its_best(self, typical: float) -> bool:
        """Whether to stop.

        Errors can rise before they fall, so it must have gained, past `typical`.
        """
        reached, scores = self.penalties[self.solved].min(initial=np.inf), self.scores()
        gained = scores[self.chosen()] < 0.99 * scores[self.penalties.argmax()]
        past = gained and reached <= min(typical, self.best() / 2)
        return (past or reached <= self.within_reach()) and self.is_settled()

    def within_reach(self) -> float:
        """The smallest penalty to wait for. One far below the rest would take too many steps."""
        least, *others = np.unique(self.penalties).tolist()
        return others[0] if others and others[0] > 30 * least else least

    def path(self, fit: RidgeFit, route: str) -> TunedPath:
        records, scored = self.training.records, self.folds >= 0
        interval = ResidualInterval.of(self.errors[self.chosen()], records.weight[scored])
        return TunedPath(self.scores(), self.chosen(), interval, fit, route, self.is_settled())


def mean_eigenvalues(batch: Batch, kernel: Kernel) -> list[float]:
    """Each set's mean eigenvalue, from the trace: one product instead of a decomposition."""
    return _mean_eigenvalues(batch, kernel, batch.population.operator(kernel), batch.sets)


def _mean_eigenvalues(
    batch: Batch, kernel: Kernel, operator: Operator, sets: Sequence[TrainingSet]
) -> list[float]:
    if not sets:
        return []
    population = batch.population
    if operator.markers:  # their means are taken out already, which is near enough
        return [training.mean_diagonal(population, kernel) for training in sets]
    rows = Regressions([training.problem() for training in sets], population.size)
    directions = rows.basis * rows.root[:, None] ** 2
    images = operator(directions.reshape(-1, population.size))
    of_design = np.sum(images.reshape(directions.shape) * directions, axis=(1, 2))
    return [
        (len(training.records) * training.mean_diagonal(population, kernel) - trace)
        / np.subtract(*training.records.design.shape)
        for training, trace in zip(sets, of_design, strict=True)
    ]


def fit_paths(
    batch: Batch,
    kernel: Kernel,
    penalties: np.ndarray,
    n_folds: int,
    *,
    whole: bool = False,
) -> Iterator[tuple[int, TunedPath | FitError]]:
    """Tune each set over its row of `penalties`.

    A path by Lanczos ends once it is past its best, unless `whole` is set and the route can
    factorise.
    """
    if batch.route.solver == "path_left_out":
        yield from _by_leaving_out(batch, kernel, penalties)
        return
    left = {k: _inner(s, penalties[k], n_folds) for k, s in enumerate(batch.sets)}
    if batch.route.solver == "path_lanczos":
        for k, path in _by_lanczos(batch, kernel, dict(left), whole):
            yield k, path
            del left[k]
    for done, sharing in enumerate(groups := _sharing(left), 1):
        yield from _by_eigen(batch.population, kernel, sharing)
        batch.monitor.advance(done / len(groups))


def enough_folds(folds: np.ndarray, n_folds: int) -> np.ndarray:
    """`folds`, with -1 for surplus records once there are enough to rank the penalties."""
    folds = np.where(folds * len(folds) / n_folds < ENOUGH_RECORDS, folds, -1)
    if len(first := np.flatnonzero(folds == 0)) >= 2 * ENOUGH_RECORDS:
        folds[np.delete(first, np.s_[:: len(first) // ENOUGH_RECORDS])] = -1
    return folds


def _inner(training: TrainingSet, penalties: np.ndarray, n_folds: int) -> _Inner:
    folds = estimable_folds(training.records.design, training.inner_folds(n_folds))
    folds = enough_folds(folds, n_folds)
    errors = np.zeros((len(penalties), np.count_nonzero(folds >= 0)))
    return _Inner(training, penalties, folds, errors, np.zeros(len(penalties), bool))


def _sharing(inners: dict[int, _Inner]) -> list[dict[int, _Inner]]:
    groups: dict[str, dict[int, _Inner]] = {}
    for k, inner in inners.items():
        groups.setdefault(inner.training.layout, {})[k] = inner
    return list(groups.values())


def _by_eigen(
    population: Population, kernel: Kernel, sharing: dict[int, _Inner]
) -> Iterator[tuple[int, TunedPath]]:
    first = next(iter(sharing.values()))
    records = first.training.records
    matrix = population.among(kernel, records.individual)
    spectrum = Spectrum.of(matrix, records.design, records.weight)
    for grid in np.unique([inner.penalties for inner in sharing.values()], axis=0):
        alike = {k: inner for k, inner in sharing.items() if np.array_equal(inner.penalties, grid)}
        responses = np.array([inner.training.response for inner in alike.values()])
        found = spectrum.leave_out(responses, grid, first.folds)
        for (k, inner), errors in zip(alike.items(), found, strict=True):
            inner.errors[:], inner.solved[:] = errors[:, inner.folds >= 0], True
            [dual] = spectrum.dual(inner.training.response, grid[[inner.chosen()]])
            left = inner.training.response - matrix @ dual
            fit = RidgeFit(fixed_effects(records.design, records.weight, left), dual)
            yield k, inner.path(fit, "eigen")


def _by_leaving_out(
    batch: Batch, kernel: Kernel, penalties: np.ndarray
) -> Iterator[tuple[int, TunedPath]]:
    """Tune by leave-one-out, so that sets that each lack one record can share all the work."""
    done = 0
    for whole in wholes(batch):
        matrix = batch.population.among(kernel, whole.records.individual)
        spectrum = Spectrum.of(matrix, whole.records.design, whole.records.weight)
        for k in chain.from_iterable(whole.layouts):
            training, grid = batch.sets[k], penalties[k]
            subset, y = Subset(spectrum, whole.rows_of(training)), training.response
            [errors] = subset.leave_one_out(y[None], grid)
            scored = ~np.isnan(errors[0])
            folds = np.where(scored, np.arange(len(y)), -1)
            inner = _Inner(training, grid, folds, errors[:, scored], np.ones(len(grid), bool))
            [[dual]] = subset.dual(y[None], grid[[inner.chosen()]])
            genetic = (matrix @ subset.padded(dual))[subset.rows]
            fixed = fixed_effects(training.records.design, training.records.weight, y - genetic)
            yield k, inner.path(RidgeFit(fixed, dual), "eigen")
            batch.monitor.advance((done := done + 1) / len(batch.sets))
        del matrix, spectrum, subset


def _by_lanczos(
    batch: Batch, kernel: Kernel, inners: dict[int, _Inner], whole: bool
) -> Iterator[tuple[int, TunedPath | FitError]]:
    """Tune by Lanczos. If the route can factorise, sets that stall are left to the caller.

    Otherwise products are expensive, so the run that tunes the penalty also fits the whole sets.
    """
    population, direct = batch.population, batch.route.may_factorise
    tuning = _Tuning(batch, kernel, list(inners.values()), whole and direct)
    if direct:
        del tuning
        for sharing in _sharing({k: i for k, i in inners.items() if whole or not i.is_settled()}):
            _factorise_stalled(population, kernel, list(sharing.values()))
            batch.monitor.advance(0)
        if not (inners := {k: inner for k, inner in inners.items() if inner.is_settled()}):
            return
    sets, best = (
        [i.training for i in inners.values()],
        np.array([i.best() for i in inners.values()]),
    )
    if direct:
        operator = operator_of(batch, kernel, np.float64)
        problems = [training.problem() for training in sets]
        found, solved = lanczos.solve(operator, population.size, problems, best)
    else:
        operator = tuning.run.operator
        found, solved = tuning.run.coefficients(tuning.wholes, best, tuning.typical)
    fits = ridge_fits(batch, kernel, operator, sets, found, best)
    for (k, inner), fit, converged in zip(inners.items(), fits, solved.tolist(), strict=True):
        if converged and inner.solved.any():
            yield k, inner.path(fit, f"lanczos{batch.route.place}")
        elif not direct:
            yield k, FitError(UNSOLVED)


def _held(inners: Sequence[_Inner]) -> list[tuple[int, np.ndarray]]:
    """Every inner fold, as its set's position and the records that it leaves out."""
    return [
        (j, inner.folds == fold)
        for j, inner in enumerate(inners)
        for fold in np.unique(inner.folds[inner.folds >= 0])
    ]


class _Tuning:
    """One Lanczos run, which fills in the inner errors of the penalties that it reaches."""

    def __init__(self, batch: Batch, kernel: Kernel, inners: Sequence[_Inner], whole: bool) -> None:
        self._inners, self._held = inners, _held(inners)
        self._owner, sets = np.array([j for j, _ in self._held]), [i.training for i in inners]
        problems = [sets[j].problem(mask) for j, mask in self._held]
        fitted = [] if batch.route.may_factorise else list(range(len(sets)))
        self.wholes = [len(problems) + j for j in fitted]
        problems += [sets[j].problem() for j in fitted]
        operator = operator_of(batch, kernel)
        self.typical = np.array([] if whole else _mean_eigenvalues(batch, kernel, operator, sets))
        self.run = run = lanczos.HeldOut(operator, batch.population.size, problems, self.wholes)
        least = np.array([i.within_reach() if whole else i.penalties.min() for i in inners])
        for count in run.advance(least[[*self._owner, *fitted]], batch.route.steps):
            if count and not (whole or count % LOOK_STEPS):
                self._look(count)
        unscored = np.unique(self._owner[~run.stopped[: len(self._owner)]])
        for some in [unscored] if whole else unscored[:, None]:
            self._score(some.tolist())

    def _look(self, count: int) -> None:
        """Stop the inner folds of a path that is past its best, and then its whole set."""
        run = self.run
        for j, inner in enumerate(self._inners):
            folds = np.flatnonzero(self._owner == j)
            if not run.stopped[folds].all():
                self._score([j])
                has_ended = run.length[folds].max() < count
                run.stopped[folds] = has_ended or inner.is_past_its_best(self.typical[j])
            if self.wholes and run.stopped[folds].all():
                k = self.wholes[j]
                run.stopped[k] = run.has_solved(k, inner.best(), self.typical[j])

    def _score(self, sets: Sequence[int]) -> None:
        inners, owner = self._inners, self._owner
        which = np.flatnonzero(np.isin(owner, sets))
        found, solved = self.run.errors(
            which, np.array([inners[j].penalties for j in owner[which]])
        )
        for k, errors in zip(which, found, strict=True):
            inner = inners[owner[k]]
            inner.errors[:, self._held[k][1][inner.folds >= 0]] = errors
        for j in sets:
            inners[j].solved[:] = solved[owner[which] == j].all(axis=0)


def _factorise_stalled(population: Population, kernel: Kernel, sharing: list[_Inner]) -> None:
    """Solve the stalled penalties exactly if they are few. Otherwise mark all as unsolved."""
    order = np.argsort(sharing[0].folds, kind="stable")
    records, folds = sharing[0].training.records[order], sharing[0].folds[order]
    stalled = np.unique(np.concatenate([inner.penalties[~inner.solved] for inner in sharing]))
    problem = lanczos.Problem(*records.arrays, sharing[0].training.response[order])
    for inner in sharing:
        inner.solved[:] &= np.sum(~inner.solved) <= MOST_TO_FACTORISE
    for penalty in stalled:
        wanting = [i for i in sharing if i.solved.any() and penalty in i.penalties[~i.solved]]
        if not wanting:
            continue
        with suppress(np.linalg.LinAlgError):  # rounding can outweigh a tiny penalty
            factor = Factor(population.among(kernel, records.individual), penalty, problem)
            responses = np.column_stack([inner.training.response[order] for inner in wanting])
            for inner, errors in zip(wanting, factor.leave_out(responses, folds).T, strict=True):
                inner.errors[inner.penalties == penalty] = errors[order.argsort()][inner.folds >= 0]
                inner.solved[inner.penalties == penalty] = True
