"""Many training sets and penalties from one Lanczos run, given only products with the kernel.

One product advances all sets by a step. A set's operator A is one of those in `sides`, and its
Krylov space serves A + λI for every λ. A set stops on its own residual, whatever else is there.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .operators import Operator, Problem
from .sides import AmongIndividuals, AmongMarkers, Regressions

QUICK = 50  # steps
MOST_STEPS = 20_000  # of a solution, which keeps nothing from step to step
KEPT_ENTRIES = 2**24  # of one basis; a solution that needs more takes a run of its own
CONVERGED = 1e-3  # a relative residual at which a mean squared error is right to about 0.1%
SOLVED = 1e-4  # and one at which predictions are right to about 0.01% of their spread


@dataclass(frozen=True)
class Step:
    active: np.ndarray  # the problems that have not stopped
    direction: Any  # the coefficients that the Lanczos vectors stand for; on the device
    values: Any  # their genetic values; on the device
    coordinates: np.ndarray  # of those values' fit on the design, in `Regressions.basis`
    multiplier: np.ndarray  # this row's entries of L and D, in tridiagonal + shift = L D L'
    pivot: np.ndarray


class Lanczos:
    """Iterate over `steps`, then ask for solutions in the basis that they spanned.

    The problems that are `kept` keep that basis, and so have `coefficients` at any penalty.
    """

    def __init__(
        self, operator: Operator, n: int, problems: Sequence[Problem], kept: Collection[int] = ()
    ) -> None:
        self.operator, self.n, self.problems = operator, n, problems
        self.side = self._side(Regressions(problems, n))
        self._diagonal: list[np.ndarray] = []
        self._off_diagonal: list[np.ndarray] = []
        self._directions: dict[int, list[np.ndarray]] = {k: [] for k in kept}
        self._kept_steps = KEPT_ENTRIES // self.side.start.shape[1]
        self.length = np.zeros(len(problems), int)
        self.stopped = np.zeros(len(problems), bool)  # the caller may set it between steps

    def _side(self, regressions: Regressions) -> AmongIndividuals | AmongMarkers:
        if not self.operator.markers:
            return AmongIndividuals(regressions, self.operator)
        held = [problem.individual[problem.weight == 0] for problem in self.problems]
        return AmongMarkers(regressions, self.operator, np.unique(np.concatenate(held)))

    def steps(
        self, shift: np.ndarray, tolerance: float | np.ndarray, limit: int, enough: Any = 0
    ) -> Iterator[Step]:
        """Step until each problem's relative residual at its `shift` is below `tolerance`.

        A problem that takes more than `QUICK` steps stops at a residual of `enough`.
        """
        side, device, active = self.side, self.operator.device, np.flatnonzero(self.side.norm > 0)
        xp, put, get = device.namespace, device.put, device.get
        side.narrow(active)
        vector = side.start[active] / put(side.norm[active, None])
        previous, beta, pivot = xp.zeros_like(vector), np.zeros(len(active)), np.ones(len(active))
        residual = pivot * side.magnification(active, shift[active])
        tolerance, enough = (np.broadcast_to(t, shift.shape) for t in (tolerance, enough))
        earlier = _Earlier(self.operator) if self.operator.is_steep and device.is_numpy else None
        while len(active) and len(self._diagonal) < limit:
            direction, values, following = side.times(vector)
            alpha = get(xp.linalg.vecdot(following, vector))
            following -= put(alpha[:, None]) * vector
            following -= put(beta[:, None]) * previous
            if earlier and len(self._diagonal) < self._kept_steps:
                earlier.take_out(active, vector, following)
            coordinates = get(side.project(vector, following))
            multiplier = beta / pivot
            pivot = alpha + shift[active] - beta * multiplier
            yield Step(active, direction, values, coordinates, multiplier, pivot)
            beta = np.sqrt(get(xp.linalg.vecdot(following, following)))
            residual *= beta / np.abs(pivot)
            self._record(active, alpha, beta, direction)
            wanted = np.maximum(tolerance, enough * (len(self._diagonal) > QUICK))[active]
            going = np.flatnonzero((residual > wanted) & ~self.stopped[active])
            if len(going) < len(active):
                side.narrow(going)
                vector, following = vector[going], following[going]
                active, beta = active[going], beta[going]
                pivot, residual = pivot[going], residual[going]
            following /= put(beta[:, None])
            previous, vector = vector, following

    def _record(
        self, active: np.ndarray, alpha: np.ndarray, beta: np.ndarray, direction: Any
    ) -> None:
        for history, values in (self._diagonal, alpha), (self._off_diagonal, beta):
            history.append(np.zeros(len(self.length)))
            history[-1][active] = values
        self.length[active] += 1
        for row, k in enumerate(active.tolist() if len(self._diagonal) <= self._kept_steps else ()):
            if k in self._directions:
                vector = self.operator.device.get(direction[row])
                self._directions[k].append(vector.astype(self.operator.precision))

    def solutions(
        self, penalties: np.ndarray, which: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """For (problems, penalties): the weights of the steps, and the relative residuals."""
        length = self.length[which]
        count = length.max()
        alpha, beta = (
            np.reshape(history[:count], (count, len(self.length), 1))[:, which]
            for history in (self._diagonal, self._off_diagonal)
        )
        onward = beta * (length[:, None] > np.arange(1, count + 1)[:, None, None])
        weights, ratios = np.empty((2, count, *penalties.shape))
        carried, lost = np.ones(penalties.shape), np.zeros(penalties.shape)
        for k in range(count):
            inverse = 1 / (alpha[k] + penalties - lost)
            np.multiply(carried, inverse, out=weights[k])
            np.multiply(-onward[k], inverse, out=ratios[k])
            lost = -onward[k] * ratios[k]
            carried *= ratios[k]
        residuals, (moved,) = np.zeros(penalties.shape), length.nonzero()
        last = length[moved] - 1, moved
        residuals[moved] = np.abs(weights[last]) * beta[last]
        for k in range(count - 2, -1, -1):
            weights[k] += ratios[k] * weights[k + 1]
        rows = np.arange(len(self.length))[which, None]
        weights *= self.side.norm[rows]
        return weights.transpose(1, 2, 0), residuals * self.side.magnification(rows, penalties)

    def has_solved(self, problem: int, penalty: float, typical: float, slack: float = 1) -> bool:
        """Whether the problem has converged at this penalty. `typical` is the mean eigenvalue."""
        residual = self.solutions(np.array([[penalty]]), np.array([problem]))[1].item()
        return residual <= slack * _enough(penalty, typical)

    def coefficients(
        self, which: Sequence[int], penalties: np.ndarray, typical: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `solve` would give, for problems that were kept. Any that need it are run again."""
        found, solved = np.zeros((len(which), self.side.start.shape[1])), np.ones(len(which), bool)
        again = []
        for row, k in enumerate(which):
            # The run may have been stopped for a penalty that was a little larger.
            is_near = self.has_solved(k, penalties[row], typical[row], slack=3)
            if self.length[k] > self._kept_steps or not is_near:
                again.append(row)
                continue
            [[weights]], _ = self.solutions(penalties[[row], None], np.array([k]))
            for weight, direction in zip(weights, self._directions[k], strict=True):
                found[row] += weight * direction
        if again:
            problems, at = [self.problems[which[row]] for row in again], penalties[again]
            enough = _enough(at, typical[again])
            found[again], solved[again] = solve(self.operator, self.n, problems, at, enough)
        return found, solved

    def quadrature(self, problem: int) -> "Quadrature":
        from scipy.linalg import eigh_tridiagonal

        length = self.length[problem]
        diagonal = [alpha[problem] for alpha in self._diagonal[:length]]
        off_diagonal = np.array([beta[problem] for beta in self._off_diagonal[:length]])
        nodes, vectors = eigh_tridiagonal(diagonal or [0], off_diagonal[:-1])

        def residuals(shifts: np.ndarray) -> np.ndarray:
            with np.errstate(divide="ignore", over="ignore"):
                below = np.log(np.abs(nodes + shifts[:, None])).sum(axis=1)
                plain = np.exp(np.log(off_diagonal).sum() - below)
            return plain * self.side.magnification(problem, shifts)

        weights = (vectors[0] * self.side.norm[problem]) ** 2
        nodes_among_individuals, weights = self.side.measure(problem, nodes, weights)
        return Quadrature(nodes_among_individuals, weights, residuals)


class _Earlier:
    """Each problem's Lanczos vectors so far, for reorthogonalising new ones.

    Without that, rounding brings a large eigenvalue back again and again. It halves the steps on a
    steep spectrum, and saves a twentieth on an additive kernel's.
    """

    BLOCK = 32

    def __init__(self, operator: Operator) -> None:
        self._dtype, self._count = operator.precision, 0
        self._blocks: dict[int, list[np.ndarray]] = {}

    def take_out(self, active: np.ndarray, vectors: np.ndarray, following: np.ndarray) -> None:
        for k, vector, onward in zip(active.tolist(), vectors, following, strict=True):
            blocks, row = self._blocks.setdefault(k, []), self._count % self.BLOCK
            if not row:
                blocks.append(np.zeros((self.BLOCK, len(vector)), self._dtype))
            blocks[-1][row], cast = vector, onward.astype(self._dtype)
            for block in blocks:
                onward -= block @ cast @ block
        self._count += 1


def _enough(penalty: Any, typical: Any) -> Any:
    """The relative residual to reach. It is lower for a small penalty, which magnifies errors."""
    return SOLVED * np.sqrt(penalty / (penalty + typical))


@dataclass(frozen=True)
class Quadrature:
    """y' f(BB') y ≈ sum(weights * f(nodes)), for the response y of a Lanczos run."""

    nodes: np.ndarray
    weights: np.ndarray
    residuals: Callable[[np.ndarray], np.ndarray]  # of that run's solutions at some shifts


class HeldOut(Lanczos):
    """A run that keeps what the errors on each problem's records of weight 0 need."""

    def _side(self, regressions: Regressions) -> AmongIndividuals | AmongMarkers:
        held = [problem.individual[problem.weight == 0] for problem in self.problems]
        widest, side = max(map(len, held)), super()._side(regressions)
        columns = np.array([np.resize(rows, widest) for rows in held])
        self._remainders = [regressions.remainder[k, rows] for k, rows in enumerate(held)]
        self._basis = np.take_along_axis(regressions.basis, columns[:, None], axis=2)
        self._columns = side.places(columns)
        self._values: list[list[np.ndarray]] = [[] for _ in held]
        return side

    def advance(self, least: np.ndarray, limit: int) -> Iterator[int]:
        """Yield each step's number, until every problem has converged at its `least` penalty."""
        columns, operator = self._columns, self.operator
        holds = np.array([len(held) > 0 for held in self._remainders])
        steps = self.steps(least, np.where(holds, 1e-5, 1e-6), limit, enough=CONVERGED * holds)
        for count, step in enumerate(steps):
            at_held = step.values[np.arange(len(step.active))[:, None], columns[step.active]]
            fitted = np.einsum("se,sen->sn", step.coordinates, self._basis[step.active])
            values = (operator.device.get(at_held) - fitted).astype(operator.precision)
            for k, row in zip(step.active.tolist(), values, strict=True):
                self._values[k].append(row[: len(self._remainders[k])].copy())
            yield count

    def errors(
        self, which: np.ndarray, penalties: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """These problems' (penalties, records) errors so far, and which penalties converged."""
        weights, residuals = self.solutions(penalties, which)
        errors = []
        for k, of_steps in zip(which.tolist(), weights, strict=True):
            remainder, length = self._remainders[k], self.length[k]
            path = np.reshape(self._values[k][:length], (length, len(remainder)))
            errors.append(remainder - of_steps[:, :length] @ path)
        return errors, residuals <= CONVERGED


def solve(
    operator: Operator,
    n: int,
    problems: Sequence[Problem],
    penalty: np.ndarray,
    enough: float | np.ndarray = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's coefficients, for `Operator.values`, and whether they converged.

    A problem goes on to the operator's precision, or to a relative residual of `enough`.
    """
    run = Lanczos(operator, n, problems)
    tolerance = np.maximum(enough, 1e-8 if operator.precision == np.float64 else 5e-6)
    put, size = operator.device.put, run.side.norm.copy()
    dual, search = (put(np.zeros(run.side.start.shape)) for _ in range(2))
    # With one penalty the steps can be summed as they come, as in conjugate gradients.
    for count, step in enumerate(run.steps(penalty, tolerance, MOST_STEPS)):
        active = step.active
        size[active] *= -step.multiplier if count else 1
        search[active] = onward = step.direction - put(step.multiplier[:, None]) * search[active]
        dual[active] += put((size[active] / step.pivot)[:, None]) * onward
    residuals = run.solutions(penalty[:, None])[1][:, 0]
    return operator.device.get(dual), residuals < np.maximum(2 * tolerance, 1e-5)
