"""REML for one kernel and one record per individual: V = var_g (K + δ W⁻¹).

With the spectrum d of `spectral`, m degrees of freedom and y rotated to it, var_g profiles out:

    deviance(δ) = m log sum(y² / (d + δ)) + sum(log(d + δ)).

Both sums are integrals over the spectrum. An eigendecomposition gives them exactly. A Lanczos run
gives the first closely and the second from random probes, but only down to some δ, which falls as
the run goes on. One factorisation, which the intervals need anyway, removes the probes' error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .lanczos import Lanczos, Quadrature
from .mixed import Factor, NotConverged, Solution
from .operators import Operator, Problem
from .spectral import Spectrum

WIDEST_RATIO = 1e5  # δ stays within this factor of the kernel's mean eigenvalue
QUADRATURE_RESIDUAL = 4e-3  # a quadrature's error is its square
FIRST_LOOK = 16  # steps before a run is first asked whether it has reached the optimum
MOST_FACTORISATIONS = 8
KernelCopy = Callable[[type], np.ndarray]  # a new copy of the training kernel, of a given dtype


@dataclass(frozen=True)
class Likelihood:
    """The restricted likelihood in δ: its log determinant and quadratic form, as weighted sums."""

    values: np.ndarray
    counts: np.ndarray  # sums to m
    response_values: np.ndarray
    response_squares: np.ndarray
    bias: float = 0.0  # of `slope`, in units of a (1 - a) for a = `residual_share`
    least: float = 0.0  # the δ below which the integrals are not known

    @classmethod
    def probed(
        cls, probes: Sequence[Quadrature], response: Quadrature, degrees: int
    ) -> "Likelihood":
        values = np.concatenate([probe.nodes for probe in probes])
        counts = np.concatenate([probe.weights for probe in probes])
        found = cls(values, counts * degrees / counts.sum(), response.nodes, response.weights)
        ratios = np.geomspace(found.grid()[0], found.grid()[-1], 150)
        residuals = np.max([rule.residuals(ratios) for rule in (*probes, response)], axis=0)
        unknown = residuals > QUADRATURE_RESIDUAL * np.sqrt(ratios / (ratios + found.typical))
        return replace(found, least=float(ratios[unknown].max(initial=0)))

    @classmethod
    def exact(cls, spectrum: Spectrum, response: np.ndarray) -> "Likelihood":
        values = spectrum.values
        return cls(values, np.ones(len(values)), values, (response @ spectrum.vectors) ** 2)

    @property
    def typical(self) -> float:
        """The mean eigenvalue, or 1 for a kernel that the fixed effects explain."""
        return float(np.average(np.abs(self.values), weights=self.counts)) or 1.0

    def quadratic(self, ratio: float, power: int = 1) -> float:
        return float(np.sum(self.response_squares / (self.response_values + ratio) ** power))

    def genetic(self, ratio: float) -> float:
        """The var_g that suits δ best."""
        return self.quadratic(ratio) / self.counts.sum()

    def log_determinant(self, ratio: float) -> float:
        return float(self.counts @ np.log(self.values + ratio))

    def deviance(self, ratio: float) -> float:
        return self.counts.sum() * np.log(self.quadratic(ratio)) + self.log_determinant(ratio)

    def residual_share(self, ratio: float) -> float:
        """mean(δ / (d + δ))."""
        return float(self.counts @ (ratio / (self.values + ratio)) / self.counts.sum())

    def slope(self, ratio: float) -> float:
        """The deviance's slope in log δ, per degree of freedom."""
        share = self.residual_share(ratio)
        fitted = ratio * self.quadratic(ratio, 2) / self.quadratic(ratio)
        return share - fitted - self.bias * share * (1 - share)

    def corrected(self, ratio: float, slope: float) -> "Likelihood":
        """A copy whose bias is adjusted so that it has the true `slope` at `ratio`."""
        share = self.residual_share(ratio)
        return replace(self, bias=self.bias + (self.slope(ratio) - slope) / (share * (1 - share)))

    def rise(self, start: float, end: float) -> float:
        """The log determinant's change over a short range of δ, less what `bias` adds to it."""
        share = self.residual_share(np.sqrt(start * end))
        bias = self.counts.sum() * self.bias * share * (1 - share) * np.log(end / start)
        return self.log_determinant(end) - self.log_determinant(start) - bias

    def grid(self) -> np.ndarray:
        lowest = min(self.values.min(), self.response_values.min())  # below 0 by rounding
        least = max(self.typical / WIDEST_RATIO, -2 * lowest)
        return np.geomspace(least, self.typical * WIDEST_RATIO, 25)

    def best_ratio(self, start: float | None = None) -> float:
        """The optimum downhill from `start`, or from the best point of a wide grid."""
        grid = np.unique(np.maximum(self.grid(), self.least))
        near = start or min(grid, key=self.deviance)
        sign = np.sign(self.slope(near))
        for far in grid[grid < near][::-1] if sign > 0 else grid[grid > near]:
            if self.slope(far) * sign <= 0:
                return _root(self.slope, near, far)
            near = far
        return float(near)

    def holds_optimum(self) -> bool:
        """Whether the optimum lies well inside the range of δ that is known."""
        return not self.least or self.least < min(self.best_ratio() / 1.5, self.typical)

    def left_out_variance(self, ratio: float, weight: np.ndarray) -> float:
        """The c for which a record that is left out has an error of variance c + δ / weight.

        Those variances are the inverses of P's diagonal, whose sum is known.
        """
        share = min(self.residual_share(ratio), 1 - 1e-9)
        bracket = ratio * (1 / share - 1) / np.array([2 * weight.max(), weight.min() / 2])
        return _root(lambda c: float(np.mean(ratio / (ratio + weight * c))) - share, *bracket)

    def variance_covariance(self, ratio: float, genetic: float) -> np.ndarray:
        """The inverse of the expected information on (var_g, var_e)."""
        gradient = np.array([self.values / self.typical, np.ones(len(self.values))])
        gradient /= genetic * (self.values + ratio)
        units = np.array([1 / self.typical, 1])
        return np.linalg.pinv(gradient * self.counts @ gradient.T / 2) * np.outer(units, units)


def _root(function: Callable[[float], float], *bracket: float) -> float:
    """A root of `function`, by false position in log δ with the Illinois rule.

    Importing SciPy's root finders would take longer than a small data set's fits.
    """
    (kept, last), (at_kept, at_last) = np.log(bracket), map(function, bracket)
    while abs(last - kept) > 1e-10 and at_last:
        new = last - at_last * (last - kept) / (at_last - at_kept)
        at_new = function(np.exp(new))
        kept, at_kept = (kept, at_kept / 2) if at_new * at_last > 0 else (last, at_last)
        last, at_last = new, at_new
    return float(np.exp(last))


def solve_exact(likelihood: Likelihood, kernel: KernelCopy, problem: Problem) -> Solution:
    ratio = likelihood.best_ratio()
    return _solution(likelihood, Factor(kernel(np.float64), ratio, problem), ratio)


def probe_count(n: int, *, rough: bool = False) -> int:
    """The number of probes. Their error falls with their total length, so a large n needs few."""
    return int(np.clip((32_000 if rough else 60_000) // n, 2, 12))


Group = tuple[Sequence[Problem], int, float]  # problems, the seed of their probes, mean diagonal


class Probed:
    """One Lanczos run for several groups of problems that differ only in their response.

    Each problem's likelihood is taken as soon as it holds its optimum, or else after `limit` steps.
    A run that is `solving` also waits for the solutions there, and gives their `coefficients`.
    """

    def __init__(
        self,
        operator: Operator,
        n: int,
        groups: Sequence[Group],
        limit: int,
        *,
        rough: bool = False,
        solving: bool = False,
    ) -> None:
        problems, self._probes_of, self._units = _with_probes(groups, probe_count(n, rough=rough))
        self._run = Lanczos(operator, n, problems, kept=self._probes_of if solving else ())
        self._found: dict[int, Likelihood] = {}
        self._waiting, self._solving, next_look = set(self._probes_of), solving, FIRST_LOOK
        for done, _ in enumerate(self._run.steps(self._units / WIDEST_RATIO**1.5, 1e-6, limit)):
            if done == next_look:
                self._look()
                next_look += max(done // (16 if solving else 4), 4)
        self._look()
        self.likelihoods = [self._found[k] for k in self._probes_of]

    def _look(self) -> None:
        run, probes_of, waiting = self._run, self._probes_of, self._waiting
        rules = {rows: list(map(run.quadrature, rows)) for rows in {probes_of[k] for k in waiting}}
        for k in sorted(waiting):
            found = Likelihood.probed(
                rules[probes_of[k]], run.quadrature(k), run.problems[k].degrees
            )
            self._found[k] = found
            if found.holds_optimum() and (
                not self._solving or run.has_solved(k, found.best_ratio(), self._units[k])
            ):
                waiting.remove(k)
        run.stopped[:] = True
        run.stopped[[j for k in waiting for j in (k, *probes_of[k])]] = False

    def coefficients(
        self, positions: Sequence[int], ratios: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For positions in `likelihoods`: the solutions at these δ, and whether they converged."""
        which = np.array(list(self._probes_of))[positions].tolist()
        return self._run.coefficients(which, ratios, self._units[which])


def _with_probes(
    groups: Sequence[Group], count: int
) -> tuple[list[Problem], dict[int, range], np.ndarray]:
    """Add each group's probes. Returns the problems, each one's probes, and the mean diagonals."""
    problems: list[Problem] = []
    probes_of, units = dict[int, range](), []
    for members, seed, unit in groups:
        first, probes = members[0], range(len(problems), len(problems) + count)
        signs = np.random.default_rng(seed).choice([-1.0, 1.0], (count, len(first.weight)))
        problems += [replace(first, response=probe / np.sqrt(first.weight)) for probe in signs]
        probes_of |= dict.fromkeys(range(len(problems), len(problems) + len(members)), probes)
        problems += members
        units += [unit] * (count + len(members))
    return problems, probes_of, np.array(units)


def probe_likelihoods(
    operator: Operator, n: int, groups: Sequence[Group], limit: int, *, rough: bool = False
) -> list[Likelihood]:
    return Probed(operator, n, groups, limit, rough=rough).likelihoods


def solve_probed(
    likelihood: Likelihood, kernel: KernelCopy, problem: Problem, precise: bool
) -> Solution:
    """Correct a probed optimum by factorising. Unless `precise`, the factor's δ may be 10% off."""
    ratio = likelihood.best_ratio()
    for _ in range(MOST_FACTORISATIONS):
        if ratio <= likelihood.least:
            break
        # Rounding lets the factorisation come out the same in any batch.
        at = ratio if precise else _rounded(ratio, likelihood.typical)
        single = not precise and at > 0.05 * likelihood.typical
        factor = Factor(kernel(np.float32 if single else np.float64), at, problem)
        likelihood = likelihood.corrected(at, _true_slope(factor))
        ratio = likelihood.best_ratio(ratio)
        if ratio > likelihood.least and abs(np.log(ratio / at)) < (1e-4 if precise else 0.1):
            return _solution(likelihood, factor, ratio)
        del factor
    raise NotConverged("the Lanczos run did not reach REML's optimum")


def _rounded(ratio: float, typical: float) -> float:
    unit = 2.0 ** np.round(np.log2(typical))
    return float(unit * np.exp(np.round(np.log(ratio / unit), 2)))


def _true_slope(factor: Factor) -> float:
    problem = factor.problem
    dual = factor.project(problem.response)
    trace = factor.inverse_diagonal() @ (1 / problem.weight)
    trace -= factor.design_trace(factor.solved_design / problem.weight[:, None])
    residuals = problem.response - problem.design @ factor.fixed(problem.response)
    fitted = dual @ (dual / problem.weight) / (dual @ residuals)
    return float(factor.residual * (trace / problem.degrees - fitted))


def _solution(likelihood: Likelihood, factor: Factor, ratio: float) -> Solution:
    """The solution at δ = `ratio`, from a factorisation at a nearby δ."""
    problem, gap = factor.problem, ratio - factor.residual
    response, dual = problem.response, factor.project(problem.response)
    error = shrink = abs(gap) / factor.residual
    while error > 100 * np.finfo(factor.whitener.dtype).eps:
        response = problem.response - gap * dual / problem.weight
        dual, error = factor.project(response), error * shrink
    fixed = factor.fixed(response)
    genetic = float(dual @ (problem.response - problem.design @ fixed)) / problem.degrees
    # The variance that best suits the factorisation's own δ keeps the total right.
    scale = genetic * (likelihood.quadratic(factor.residual) / likelihood.quadratic(ratio))
    determinant = factor.restricted_determinant + likelihood.rise(factor.residual, ratio)
    solution = solution_at(likelihood, problem, ratio, genetic, fixed, dual)
    deviance = _deviance(problem, genetic, determinant)
    errors, variances = factor.errors(scale), np.array([scale, genetic * ratio])
    return replace(solution, errors=errors, error_variances=variances, deviance=deviance)


def _deviance(problem: Problem, genetic: float, determinant: float) -> float:
    """The deviance at the best var_g, from log |V| + log |X'V⁻¹X| at a var_g of 1."""
    return float(problem.degrees * (np.log(2 * np.pi * genetic) + 1) + determinant)


def solution_at(
    likelihood: Likelihood,
    problem: Problem,
    ratio: float,
    genetic: float,
    fixed: np.ndarray,
    dual: np.ndarray,
) -> Solution:
    """The solution, from δ, var_g and the coefficients of the kernel ridge fit with penalty δ."""
    grid, weight = likelihood.grid(), problem.weight
    triangle = np.linalg.qr(problem.design * np.sqrt(weight)[:, None]).R
    of_design = 2 * np.log(np.abs(triangle.diagonal())).sum() - np.log(weight).sum()
    return Solution(
        variances=genetic * np.array([1, ratio]),
        covariance=likelihood.variance_covariance(ratio, genetic),
        at_bound=np.array([ratio >= grid[-1], ratio <= grid[0]]),
        fixed=fixed,
        dual=dual / genetic,
        errors=None,
        deviance=_deviance(problem, genetic, likelihood.log_determinant(ratio) + of_design),
    )
