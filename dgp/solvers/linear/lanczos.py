"""Many training sets and penalties from one Lanczos run, given only products with the kernel.

A training set is a vector of root weights that is zero elsewhere, so one `block @ K` advances all
sets by a step. In the notation of `spectral`, a set's operator is A = P W^½ K W^½ P, and its Krylov
space serves A + λI for every λ. A set stops on its own residual, whatever else is in the run.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dgp.devices import CPU, Device

QUICK = 50  # steps
MOST_STEPS = 20_000  # of a solution, which keeps nothing from step to step
CONVERGED = 1e-3  # a relative residual at which a mean squared error is right to about 0.1%


@dataclass(frozen=True)
class Operator:
    """Products `block @ K`, for (vectors, n) blocks."""

    times: Callable[[Any], Any]  # takes and gives arrays of `device`
    device: Device = CPU
    precision: type = np.float64

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Operator":
        """For a symmetric matrix in memory, in its own precision."""
        from dgp.solvers.simd.few_vectors import times

        return cls(partial(times, matrix), precision=matrix.dtype.type)

    def __call__(self, block: np.ndarray) -> np.ndarray:
        return self.device.get(self.times(self.device.put(block)))

    def squared(self) -> "Operator":
        return replace(self, times=lambda block: self.times(self.times(block)))


@dataclass(frozen=True)
class Problem:
    """One weighted regression among the n individuals of a kernel, one record each."""

    individual: np.ndarray
    design: np.ndarray
    weight: np.ndarray  # 0 for a record that is only predicted
    response: np.ndarray

    @property
    def degrees(self) -> int:
        """The residual degrees of freedom, if every record has weight."""
        return len(self.design) - self.design.shape[1]


@dataclass(frozen=True)
class Step:
    active: np.ndarray  # the problems that have not stopped
    direction: Any  # W^½ q, for the Lanczos vectors q; on the device
    image: Any  # K W^½ q; on the device
    coordinates: np.ndarray  # of the image's fit on the design, in `Lanczos.basis`
    multiplier: np.ndarray  # this row's entries of L and D, in tridiagonal + shift = L D L'
    pivot: np.ndarray


class Lanczos:
    """Iterate over `steps`, then ask for solutions in the basis that they spanned."""

    def __init__(self, problems: Sequence[Problem], n: int) -> None:
        width = max(problem.design.shape[1] for problem in problems)
        self.root, response = np.zeros((2, len(problems), n))
        # The design, transformed so that root * basis is orthonormal.
        self.basis = np.zeros((len(problems), width, n))
        for k, problem in enumerate(problems):
            root = np.sqrt(problem.weight)
            triangle = np.linalg.qr(problem.design * root[:, None]).R
            self.root[k, problem.individual] = root
            response[k, problem.individual] = problem.response
            self.basis[k, : len(triangle), problem.individual] = np.linalg.solve(
                triangle.T, problem.design.T
            ).T
        fit = (self.basis @ (self.root**2 * response)[..., None]).mT @ self.basis
        self.remainder = response - fit[:, 0]  # of least squares, also where only predicted
        self.norm = np.linalg.norm(self.root * self.remainder, axis=1)
        self._diagonal: list[np.ndarray] = []
        self._off_diagonal: list[np.ndarray] = []
        self.length = np.zeros(len(problems), int)
        self.stopped = np.zeros(len(problems), bool)  # the caller may set it between steps

    def steps(
        self,
        operator: Operator,
        shift: np.ndarray,
        tolerance: float | np.ndarray,
        limit: int,
        enough: float = 0,
    ) -> Iterator[Step]:
        """Go on until a problem's relative residual at its `shift` is below `tolerance`.

        One that takes more than `QUICK` steps stops at a residual of `enough`.
        """
        device, active = operator.device, np.flatnonzero(self.norm > 0)
        xp, put, get = device.namespace, device.put, device.get
        root, basis = put(self.root[active]), put(self.basis[active] * self.root[active, None])
        vector = root * put(self.remainder[active] / self.norm[active, None])
        previous, beta = xp.zeros_like(vector), np.zeros(len(active))
        pivot, residual = np.ones((2, len(active)))
        tolerance = np.broadcast_to(tolerance, self.norm.shape)
        while len(active) and len(self._diagonal) < limit:
            direction = root * vector
            image = operator.times(direction)
            following = root * image
            alpha = get(xp.linalg.vecdot(following, vector))
            following -= put(alpha[:, None]) * vector
            following -= put(beta[:, None]) * previous
            # Projecting last also removes the drift towards the design that rounding brings.
            coordinates = xp.linalg.vecdot(basis, following[:, None])
            following -= xp.einsum("se,sen->sn", coordinates, basis)
            multiplier = beta / pivot
            pivot = alpha + shift[active] - beta * multiplier
            yield Step(active, direction, image, get(coordinates), multiplier, pivot)
            beta = np.sqrt(get(xp.linalg.vecdot(following, following)))
            residual *= beta / np.abs(pivot)
            self._record(active, alpha, beta)
            wanted = np.maximum(tolerance[active], enough * (len(self._diagonal) > QUICK))
            going = np.flatnonzero((residual > wanted) & ~self.stopped[active])
            if len(going) < len(active):
                root, basis, vector, following = (
                    a[going] for a in (root, basis, vector, following)
                )
                active, beta = active[going], beta[going]
                pivot, residual = pivot[going], residual[going]
            following /= put(beta[:, None])
            previous, vector = vector, following

    def _record(self, active: np.ndarray, alpha: np.ndarray, beta: np.ndarray) -> None:
        for history, values in (self._diagonal, alpha), (self._off_diagonal, beta):
            history.append(np.zeros(len(self.length)))
            history[-1][active] = values
        self.length[active] += 1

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
        weights *= self.norm[which, None]
        return weights.transpose(1, 2, 0), residuals

    def quadrature(self, problem: int) -> "Quadrature":
        from scipy.linalg import eigh_tridiagonal

        length = self.length[problem]
        diagonal = [alpha[problem] for alpha in self._diagonal[:length]]
        off_diagonal = np.array([beta[problem] for beta in self._off_diagonal[:length]])
        nodes, vectors = eigh_tridiagonal(diagonal, off_diagonal[:-1])
        return Quadrature(nodes, (vectors[0] * self.norm[problem]) ** 2, off_diagonal)


@dataclass(frozen=True)
class Quadrature:
    """v' f(A) v ≈ sum(weights * f(nodes)), for the start vector v of a Lanczos run."""

    nodes: np.ndarray
    weights: np.ndarray
    off_diagonal: np.ndarray

    def residuals(self, shifts: np.ndarray) -> np.ndarray:
        """The relative residuals of the same run's solutions of (A + shift) x = v."""
        with np.errstate(divide="ignore", over="ignore"):
            below = np.log(np.abs(self.nodes + shifts[:, None])).sum(axis=1)
            return np.exp(np.log(self.off_diagonal).sum() - below)


class HeldOut(Lanczos):
    """A run that keeps what the errors on each problem's records of weight 0 need."""

    def __init__(self, problems: Sequence[Problem], n: int) -> None:
        super().__init__(problems, n)
        self._held = [problem.individual[problem.weight == 0] for problem in problems]
        widest = max(map(len, self._held))
        self._columns = np.array([np.resize(held, widest) for held in self._held])
        self._images: list[list[np.ndarray]] = [[] for _ in problems]

    def advance(self, operator: Operator, least: np.ndarray, limit: int) -> Iterator[int]:
        """Count the steps, until each problem's `least` penalty has converged."""
        columns = self._columns
        basis = np.take_along_axis(self.basis, columns[:, None], axis=2)
        for count, step in enumerate(self.steps(operator, least, 1e-5, limit, enough=CONVERGED)):
            at_held = step.image[np.arange(len(step.active))[:, None], columns[step.active]]
            fitted = np.einsum("se,sen->sn", step.coordinates, basis[step.active])
            images = (operator.device.get(at_held) - fitted).astype(operator.precision)
            for k, image in zip(step.active.tolist(), images, strict=True):
                self._images[k].append(image)
            yield count

    def errors(
        self, which: np.ndarray, penalties: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """These problems' (penalties, records) errors so far, and which penalties converged."""
        weights, residuals = self.solutions(penalties, which)
        errors = []
        for k, of_steps in zip(which.tolist(), weights, strict=True):
            held, length = self._held[k], self.length[k]
            path = np.reshape(self._images[k][:length], (length, self._columns.shape[1]))
            errors.append(self.remainder[k, held] - of_steps[:, :length] @ path[:, : len(held)])
        return errors, residuals <= CONVERGED


def solve(
    operator: Operator,
    n: int,
    problems: Sequence[Problem],
    penalty: np.ndarray,
    enough: float | np.ndarray = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's dual coefficients over all n individuals, and whether they converged.

    A problem goes on to the operator's precision, or to a relative residual of `enough`.
    """
    run = Lanczos(problems, n)
    tolerance = np.maximum(enough, 1e-8 if operator.precision == np.float64 else 5e-6)
    put, size = operator.device.put, run.norm.copy()
    dual, search = put(np.zeros((len(problems), n))), put(np.zeros((len(problems), n)))
    # With one penalty the steps can be summed as they come, as in conjugate gradients.
    for count, step in enumerate(run.steps(operator, penalty, tolerance, MOST_STEPS)):
        active = step.active
        size[active] *= -step.multiplier if count else 1
        search[active] = onward = step.direction - put(step.multiplier[:, None]) * search[active]
        dual[active] += put((size[active] / step.pivot)[:, None]) * onward
    residuals = run.solutions(penalty[:, None])[1][:, 0]
    return operator.device.get(dual), residuals < np.maximum(2 * tolerance, 1e-5)
