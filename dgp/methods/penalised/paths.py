"""A kernel's whole path of penalties, scored on inner folds, on the batch's route."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dgp.models.batch import Batch, FitError, Note, TrainingSet
from dgp.models.predictors import ResidualInterval
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population
from dgp.solvers.linear import lanczos
from dgp.solvers.linear.mixed import Factor
from dgp.solvers.linear.spectral import Spectrum, estimable_folds, fixed_effects

MOST_TO_FACTORISE = 6  # stalled penalties; for more, one eigendecomposition is cheaper
LOOK_STEPS = 10  # between looks at whether a path is past its best
ENOUGH_RECORDS = 10_000  # left-out errors that rank the penalties as well as more would
CUT_SHORT = Note("grid_end", "the smallest λ that the solver reached was chosen; try more memory")
UNSOLVED = "the iterative solver did not converge; with more memory, dgp solves directly"


@dataclass(frozen=True)
class TunedPath:
    """The inner folds' verdict, and the fit to the whole training set at the chosen penalty."""

    scores: np.ndarray  # by penalty: the weighted mean squared error, or NaN where Lanczos ended
    chosen: int
    interval: ResidualInterval
    dual: np.ndarray
    fixed: np.ndarray
    route: str
    settled: bool = True  # or else a better penalty may lie below those that were reached


@dataclass(frozen=True)
class _Inner:
    """A set's inner cross-validation."""

    training: TrainingSet
    penalties: np.ndarray
    folds: np.ndarray  # -1 for a record that is never left out
    errors: np.ndarray  # (penalties, records), filled in by the solvers
    solved: np.ndarray  # by penalty

    def scores(self) -> np.ndarray:
        weight = self.training.records.weight * (self.folds >= 0)
        scores = self.errors**2 @ weight / weight.sum()
        return np.where(self.solved | ~self.solved.any(), scores, np.nan)

    def chosen(self) -> int:
        return int(np.nanargmin(self.scores()))

    def is_settled(self) -> bool:
        """Whether the best penalty's neighbour below is solved, if it has one."""
        below = np.flatnonzero(self.penalties < self.best())
        neighbour = below[self.penalties[below].argmax()] if len(below) else self.chosen()
        return bool(self.solved[neighbour])

    def best(self) -> float:
        return float(self.penalties[self.chosen()])

    def is_past_its_best(self, typical: float) -> bool:
        """Errors can rise and then fall, so a path must have gained, and passed a `typical` λ."""
        reached, scores = self.penalties[self.solved].min(initial=np.inf), self.scores()
        gained = scores[self.chosen()] < 0.99 * scores[self.penalties.argmax()]
        past = gained and reached <= min(typical, self.best() / 2)
        return (past or reached <= self.within_reach()) and self.is_settled()

    def within_reach(self) -> float:
        """The least penalty that is always waited for. One far below the rest takes many steps."""
        least, *others = np.unique(self.penalties).tolist()
        return others[0] if others and others[0] > 30 * least else least

    def path(self, dual: np.ndarray, genetic: np.ndarray, route: str) -> TunedPath:
        records, scored = self.training.records, self.folds >= 0
        interval = ResidualInterval.of(self.errors[self.chosen(), scored], records.weight[scored])
        fixed = fixed_effects(records.design, records.weight, self.training.response - genetic)
        return TunedPath(self.scores(), self.chosen(), interval, dual, fixed, route)


def mean_eigenvalues(batch: Batch, kernel: Kernel) -> list[float]:
    """Each set's mean eigenvalue, from the trace: one product instead of a decomposition."""
    return _mean_eigenvalues(batch, kernel, batch.population.operator(kernel), batch.sets)


def _mean_eigenvalues(
    batch: Batch, kernel: Kernel, operator: lanczos.Operator, sets: Sequence[TrainingSet]
) -> list[float]:
    if not sets:
        return []
    population = batch.population
    run = lanczos.Lanczos([training.problem() for training in sets], population.size)
    directions = run.basis * run.root[:, None] ** 2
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
    """Each set's path over its row of `penalties`.

    A path by Lanczos ends once it is past its best, unless it is wanted `whole` and can be had so.
    """
    left = {k: _inner(s, penalties[k], n_folds, ENOUGH_RECORDS) for k, s in enumerate(batch.sets)}
    if batch.route.solver == "path_lanczos":
        for k, path in _by_lanczos(batch, kernel, dict(left), whole):
            yield k, path
            del left[k]
    for done, sharing in enumerate(groups := _sharing(left), 1):
        yield from _by_eigen(batch.population, kernel, sharing)
        batch.monitor.advance(done / len(groups))


def _inner(training: TrainingSet, penalties: np.ndarray, n_folds: int, enough: float) -> _Inner:
    folds = estimable_folds(training.records.design, training.inner_folds(n_folds))
    folds = np.where(folds * len(folds) / n_folds < enough, folds, -1)
    errors = np.zeros((len(penalties), len(folds)))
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
            inner.errors[:], inner.solved[:] = errors, True
            [dual] = spectrum.dual(inner.training.response, grid[[inner.chosen()]])
            yield k, inner.path(dual, matrix @ dual, "eigen")


def _by_lanczos(
    batch: Batch, kernel: Kernel, inners: dict[int, _Inner], whole: bool
) -> Iterator[tuple[int, TunedPath | FitError]]:
    """Where the route may factorise, sets that stall are left for an eigendecomposition."""
    population, direct = batch.population, batch.route.may_factorise
    whole = whole and direct
    _tune(batch, kernel, list(inners.values()), whole)
    if direct:
        for sharing in _sharing({k: i for k, i in inners.items() if whole or not i.is_settled()}):
            _factorise_stalled(population, kernel, list(sharing.values()))
            batch.monitor.advance(0)
        if not (inners := {k: inner for k, inner in inners.items() if inner.is_settled()}):
            return
    operator = batch.monitor.watching(population.operator(kernel))
    problems = [inner.training.problem() for inner in inners.values()]
    best = np.array([inner.best() for inner in inners.values()])
    duals, solved = lanczos.solve(operator, population.size, problems, best)
    outcomes = zip(inners.items(), duals, operator(duals), solved.tolist(), strict=True)
    for (k, inner), dual, genetic, converged in outcomes:
        if converged and inner.solved.any():
            rows = inner.training.records.individual
            path = inner.path(dual[rows], genetic[rows], f"lanczos{batch.route.place}")
            yield k, replace(path, settled=inner.is_settled())
        elif not direct:
            yield k, FitError(UNSOLVED)


def fit_at(
    batch: Batch, kernel: Kernel, penalties: np.ndarray, n_folds: int, enough: int
) -> Iterator[tuple[int, TunedPath | FitError]]:
    """Each set at one penalty, by products alone, with as many folds as give `enough` errors."""
    population = batch.population
    inners = [_inner(s, penalties[[k]], n_folds, enough) for k, s in enumerate(batch.sets)]
    held = [(k, np.zeros(len(inner.folds), bool)) for k, inner in enumerate(inners)] + _held(inners)
    owner = np.array([k for k, _ in held])
    problems = [inners[k].training.problem(mask) for k, mask in held]
    # A small penalty magnifies what is left of a residual.
    share = penalties / (penalties + [s.mean_diagonal(population, kernel) for s in batch.sets])
    rough = lanczos.CONVERGED * np.sqrt(share[owner]) * [mask.any() for _, mask in held]
    operator = batch.monitor.watching(population.operator(kernel))
    duals, solved = lanczos.solve(operator, population.size, problems, penalties[owner], rough)
    images = operator(duals)
    for (k, mask), problem, image in zip(held, problems, images, strict=True):
        left = problem.response - image[problem.individual]
        left -= problem.design @ fixed_effects(problem.design, problem.weight, left)
        inners[k].errors[0, mask] = left[mask]
    for k, inner in enumerate(inners):
        rows, inner.solved[:] = inner.training.records.individual, solved[owner == k].all()
        path = inner.path(duals[k, rows], images[k, rows], f"lanczos{batch.route.place}")
        yield k, path if inner.solved.all() else FitError(UNSOLVED)


def _held(inners: Sequence[_Inner]) -> list[tuple[int, np.ndarray]]:
    """Every inner fold, as its set's position and the records that it leaves out."""
    return [
        (j, inner.folds == fold)
        for j, inner in enumerate(inners)
        for fold in np.unique(inner.folds[inner.folds >= 0])
    ]


def _tune(batch: Batch, kernel: Kernel, inners: Sequence[_Inner], whole: bool) -> None:
    """Fill in the inner errors of the penalties that one Lanczos run reaches."""
    held = _held(inners)
    owner = np.array([j for j, _ in held])
    problems = [inners[j].training.problem(mask) for j, mask in held]
    run = lanczos.HeldOut(problems, batch.population.size)

    def score(sets: Sequence[int]) -> None:
        which = np.flatnonzero(np.isin(owner, sets))
        found, converged = run.errors(which, np.array([inners[j].penalties for j in owner[which]]))
        for k, errors in zip(which, found, strict=True):
            inners[owner[k]].errors[:, held[k][1]] = errors
        for j in sets:
            inners[j].solved[:] = converged[owner[which] == j].all(axis=0)

    operator = batch.monitor.watching(batch.population.operator(kernel, np.float32))
    going = [] if whole else [j for j, inner in enumerate(inners) if len(inner.penalties) > 1]
    typical = _mean_eigenvalues(batch, kernel, operator, [inners[j].training for j in going])
    least = np.array([inner.within_reach() if whole else inner.penalties.min() for inner in inners])
    for count in run.advance(operator, least[owner], batch.route.steps):
        if not count or count % LOOK_STEPS:
            continue
        for j, usual in zip(going, typical, strict=True):
            if run.length[owner == j].max() == count:  # it is still running
                score([j])
                run.stopped[owner == j] = inners[j].is_past_its_best(usual)
    unscored = np.unique(owner[~run.stopped])
    for sets in [unscored] if whole else unscored[:, None]:
        score(sets.tolist())


def _factorise_stalled(population: Population, kernel: Kernel, sharing: list[_Inner]) -> None:
    """Solve the few smallest penalties exactly. Where they are many, leave all unsolved."""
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
                inner.errors[np.ix_(inner.penalties == penalty, order)] = errors
                inner.solved[inner.penalties == penalty] = True
