"""REML by average information (Gilmour et al. 1995).

In each parameter, the deviance has slope tr(P dV) - y'P dV P y, and the average of its observed
and expected curvature is y'P dV P dV P y. The search works on shares of the phenotypic variance.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.linear.operators import Operator, Problem
from dgp.solvers.linear.reml_single import probe_likelihoods

from .choice import Solver
from .effects_first import EffectsFirst
from .krylov import Krylov, Probes
from .model import Effect, Equations, Model, Prior, Solved, System
from .units_first import UnitsFirst

FLOOR = 1e-6  # of the phenotypic variance; it stands for zero and keeps V invertible
RESIDUAL_FLOOR = 1e-5  # beside random effects, whose equations lose twice its digits
MOST_CORRELATION = 0.995
CORRELATION_STEP = 0.25
MOST_ITERATIONS = 100
START_STEPS = 60  # of the Lanczos run that gives a start
PILOT_PROBES = 64  # random ones, which bring the search near before it pays for exact traces
# A step that promises less is within 0.03 standard errors of the optimum. On a ridge, as between a
# rough trend and the residual, that ends a search which gains nothing or has long crept.
FLAT, PATIENCE = 1e-3, 25
Slopes = tuple[np.ndarray, np.ndarray, np.ndarray]  # shares, with the slope and curvature there


def _systems(solver: Solver, equations: Equations, seed: int) -> Callable[[Prior], System]:
    if solver.name == "krylov":
        return partial(Krylov, probes=Probes.of(equations, solver, seed))
    if solver.name == "units first":
        return partial(UnitsFirst, precise=solver.precise)
    return EffectsFirst


class Point:
    """The likelihood at some shares."""

    def __init__(self, search: "Search", shares: np.ndarray) -> None:
        self.shares, self.units, self.equations = shares, search.units, search.equations
        self.parameters = shares * search.units
        self.system = search.system_at(Prior(self.equations, self.parameters))

    @cached_property
    def solved(self) -> Solved:
        return self.system.solve(self.equations.residuals[:, None])

    def with_response(self, response: np.ndarray) -> "Point":
        """It shares this point's factorisation."""
        other, old = copy(self), self.equations
        other.equations = copy(old)
        other.equations.model = replace(old.model, response=response)
        other.equations.residuals = old.residuals + response - old.model.response
        for cached in "solved", "working", "curvature", "slope":
            vars(other).pop(cached, None)
        return other

    @property
    def deviance(self) -> float:
        """-2 times the restricted log-likelihood."""
        equations = self.equations
        square = equations.residuals @ self.solved.projected[:, 0]
        constant = equations.log_scale + equations.degrees * np.log(2 * np.pi)
        return float(self.system.log_determinant + square + constant)

    @cached_property
    def working(self) -> np.ndarray:
        """dV P y, for each share."""
        prior, projected = self.system.prior, self.solved.projected
        slopes = [prior.slope_times(k, projected) for k in range(len(self.shares))]
        return np.hstack(slopes) * self.units

    @cached_property
    def curvature(self) -> np.ndarray:
        return self.information(self.working)

    def information(self, working: np.ndarray) -> np.ndarray:
        """working' P working."""
        if isinstance(self.system, Krylov):
            curvature = working.T @ self.system.projected(working, "curvature")
        else:
            curvature = working.T @ self.system.solve(working).projected
        return (curvature + curvature.T) / 2

    @cached_property
    def traces(self) -> np.ndarray:
        return self.system.traces()

    @cached_property
    def slope(self) -> np.ndarray:
        return self.traces * self.units - self.solved.projected[:, 0] @ self.working

    @property
    def coefficients(self) -> np.ndarray:
        """The coefficients of the model's `design`, `levels` and `effects`."""
        return self.equations.to_coefficients @ (self.solved.effects[:, 0] + self.equations.offset)


@dataclass(frozen=True)
class Optimum:
    point: Point
    covariance: np.ndarray  # of the parameters
    at_bound: np.ndarray


class Search:
    def __init__(self, model: Model, solver: Solver, seed: int = 0) -> None:
        self.model, self.solver, self.equations = model, solver, Equations(model)
        self.system_at = _systems(solver, self.equations, seed)
        correlations = sum(effect.n_correlations for effect in model.effects)
        self.is_variance = np.repeat([True, False], [self.equations.n_variances, correlations])
        # What a variance of 1 adds to a typical record's.
        usual_weight = float(np.median(model.weight))
        diagonals = [kernel.mean_diagonal or 1 for kernel in model.kernels]
        self.typical = np.concatenate([diagonals, np.ones(len(model.effects)), [1 / usual_weight]])
        square = np.average(
            self.equations.residuals**2, weights=np.minimum(model.weight, usual_weight)
        )
        variance = square * len(model.weight) / max(self.equations.degrees, 1)
        self.units = np.append(variance / self.typical, np.ones(correlations))

        floors = np.full(len(self.units), FLOOR)
        floors[len(self.typical) - 1] = RESIDUAL_FLOOR if model.effects else FLOOR
        floors *= _share_within(self.equations.residuals, model.effects)
        self.floors = np.where(self.is_variance, floors, -MOST_CORRELATION)
        self.ceilings = np.where(self.is_variance, np.inf, MOST_CORRELATION)
        for k, effect in enumerate(model.effects, len(model.kernels)):
            if _is_implied(effect, self.equations):  # any variance would fit as well as none
                self.ceilings[k] = 1.5 * self.floors[k]

    @property
    def _has_unit_probes(self) -> bool:
        return self.solver.name == "krylov" and self.solver.probes >= len(self.model.weight)

    def reweighted(self, response: np.ndarray, weight: np.ndarray) -> "Search":
        """For another response and weights, with the same units, bounds and probes."""
        other = copy(self)
        other.model = replace(self.model, response=response, weight=weight)
        other.equations = Equations(other.model)
        return other

    def _start(self) -> np.ndarray:
        if self._has_unit_probes and not self.solver.precise:
            rough = replace(self.solver, probes=min(PILOT_PROBES, len(self.model.weight) - 1))
            return Search(self.model, rough).optimum().point.parameters / self.units
        if self.solver.pilots:
            is_lone = [kernel.is_diagonal for kernel in self.model.kernels] == [False, True]
            by_probes = is_lone and self.solver.name == "units first"
            shares = (self._by_probes() if by_probes else self._by_pilot()) / self.units
            return np.where(self.is_variance, np.maximum(shares, 0.01), shares)
        count = self.equations.n_variances - 1
        return np.where(np.arange(len(self.units)) < count, 0.5 / max(count, 1), 0.5)

    def _by_pilot(self) -> np.ndarray:
        third = self.model.of_records((self.model.unit < 0) | (self.model.unit % 3 == 0))
        rough = Solver(self.solver.name, precise=False, pilots=self.solver.pilots - 1)
        return Search(third, rough).optimum().point.parameters

    def _by_probes(self) -> np.ndarray:
        """A start for a kernel and an own effect: fit without the kernel, then probe means."""
        kernel, own_effect = self.model.kernels
        rough = Solver(self.solver.name, precise=False)
        point = Search(replace(self.model, kernels=[own_effect]), rough).optimum().point
        var_t, of_means = (
            point.parameters[0],
            point.system.prior.var_e / self.equations.total_weight,
        )
        noise, n = var_t / 2 + of_means, len(of_means)
        means = (var_t + of_means) * point.solved.dual[:, 0]
        problem = Problem(np.arange(n), np.ones((n, 1)), 1 / noise, means)
        assert isinstance(kernel.values, np.ndarray)
        operator = Operator.of(kernel.values.astype(np.float32))
        group = [problem], 0, kernel.mean_diagonal / noise.mean()
        [likelihood] = probe_likelihoods(operator, n, [group], START_STEPS, rough=True)
        var_g = likelihood.genetic(ratio := likelihood.best_ratio())
        return np.append([var_g, np.median(var_g * ratio * noise - of_means)], point.parameters[1:])

    def optimum(
        self, start: np.ndarray | None = None, tick: Callable[[], None] = lambda: None
    ) -> Optimum:
        """Search from `start`, if given, calling `tick` at each step. May raise `NotConverged`."""
        # The deviance that a step promises to gain, and the rounding in what it does gain.
        negligible, rounding = (1e-6, 1e-7) if self.solver.precise else (1e-2, 5e-2)
        negligible = min(negligible, 1e-4) if self._has_unit_probes else negligible
        shares = self._start() if start is None else start / self.units
        shares = np.clip(shares, self.floors, self.ceilings)
        point: Point | None = Point(self, shares)
        last, by_slopes = None, self.solver.name == "krylov"
        if by_slopes:  # a search that accepts a rise above `negligible` can circle for ever
            rounding = negligible / 10
        for count in range(MOST_ITERATIONS):
            tick()
            assert point
            here = shares, slope, curvature = point.shares, point.slope, point.curvature
            bend, last = corrected(here, last) if last else curvature, here
            step = self.step(shares, slope, bend)
            promised, deviance = -slope @ step, 0 if by_slopes else point.deviance
            if by_slopes and promised > negligible:  # a variance near 0 is slow to try
                step = self.step(shares, slope, bend, least=shares / 10)
            # A stretched step may point uphill, so the shorter tries are of the plain one.
            tries = [self._stretched(shares, step), *(step / 2**k for k in range(1, 12)), 0 * step]
            for step in tries:
                point = None  # or two factorisations would be in memory
                with suppress(*[np.linalg.LinAlgError] * bool(step.any())):
                    point = Point(self, shares + step)
                    if by_slopes:  # the probes' deviance is too rough to compare
                        rise = promised > negligible and (slope + point.slope) @ step / 2
                    else:
                        rise = point.deviance - deviance
                    if rise <= rounding:
                        break
            if promised < negligible or (
                promised < FLAT and (-rise < negligible or count > PATIENCE)
            ):
                assert point
                return Optimum(point, self.covariance(curvature), self.at_bound(point.shares))
        raise NotConverged(f"REML did not converge in {MOST_ITERATIONS} iterations")

    def at_bound(self, shares: np.ndarray) -> np.ndarray:
        at_limit = np.abs(shares) > MOST_CORRELATION - 1e-6
        return np.where(self.is_variance, shares < 2 * self.floors, at_limit)

    def step(
        self,
        shares: np.ndarray,
        slope: np.ndarray,
        curvature: np.ndarray,
        least: np.ndarray | float = 0,
    ) -> np.ndarray:
        """To the minimum of the quadratic model, within the bounds."""
        lower = np.maximum(
            np.where(self.is_variance, least, shares - CORRELATION_STEP), self.floors
        )
        upper = np.minimum(
            np.where(self.is_variance, np.inf, shares + CORRELATION_STEP), self.ceilings
        )
        # A little damping settles terms that the data cannot tell apart. The average information
        # understates the curvature in the correlations of a term that has little variance.
        damping = np.where(self.is_variance, 0, np.abs(slope) / CORRELATION_STEP)
        damped = curvature + np.diag(damping + 1e-9 * curvature.diagonal() + 1e-12)
        return _least_within(slope, damped, lower - shares, upper - shares)

    def _stretched(self, shares: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Lengthen the step of a growing variance, as the deviance is nearer quadratic in log θ."""
        grows = self.is_variance & (step > 0)
        further = shares * np.expm1(np.minimum(step / np.where(grows, shares, 1), 1.2))
        return np.where(grows, np.clip(further, step, self.ceilings - shares), step)

    def covariance(self, curvature: np.ndarray) -> np.ndarray:
        """The estimates' covariance. Scaling keeps a tiny variance from hiding the others."""
        scale = 1 / np.sqrt(np.where(curvature.diagonal() > 0, curvature.diagonal(), np.inf))
        inverse = np.linalg.pinv(curvature * np.outer(scale, scale) / 2, rtol=1e-10, hermitian=True)
        return inverse * np.outer(scale * self.units, scale * self.units)

    def cautious(self, parameters: np.ndarray, covariance: np.ndarray) -> Point | None:
        """A safer point for computing the errors of predictions, or None to use the estimates.

        A residual variance near 0 would make the records look exact, however poorly it is known.
        So each variance of independent noise is raised to its standard error, at the expense of
        the kernels and of any trend, which can pass for noise.
        """
        point, count = None, len(self.typical)
        estimates, correlations = np.split(parameters, [count])
        pays, is_noise = np.zeros((2, count), bool)
        for k, kernel in enumerate(self.model.kernels):
            pays[k], is_noise[k] = not kernel.is_diagonal, kernel.is_diagonal
        for k, effect in enumerate(self.model.effects, len(self.model.kernels)):
            pays[k] = effect.n_correlations > 0
        is_noise[-1], purse, floor = True, estimates * pays, np.zeros(count)
        for _ in range(6):  # a standard error grows with its variance
            wanted = np.sqrt(covariance.diagonal()[:count]) * is_noise
            if (wanted <= np.maximum(1.2 * floor, estimates)).all():
                break
            floor = np.maximum(floor, wanted)
            raised = np.maximum(floor - estimates, 0)
            share = raised @ self.typical / (purse @ self.typical)
            taken = min(share, 0.5)  # where the data cannot tell them apart, they go halves
            variances = estimates + raised * taken / share - taken * purse
            del point
            point = Point(self, np.append(variances, correlations) / self.units)
            covariance = self.covariance(point.curvature)
        return point


def _is_implied(effect: Effect, equations: Equations) -> bool:
    """Whether the fixed effects span it, as trials span their years."""
    values = effect.design @ np.random.default_rng(0).normal(size=(effect.design.shape[1], 1))
    return bool(np.abs(equations.without_fixed(values)).max() < 1e-6)


def _share_within(residuals: np.ndarray, effects: Sequence[Effect]) -> float:
    """The share of the residuals' variance within blocks, so huge blocks do not raise floors."""
    left = residuals
    for design in (effect.design for effect in effects):
        if 4 * design.shape[1] < len(left):
            left = left - design @ (left @ design / np.maximum(design.sum(axis=0), 1))
    return max(float(left @ left / (residuals @ residuals)), 1e-4)


def corrected(here: Slopes, last: Slopes, least: float = 0.3) -> np.ndarray:
    """The average information, scaled along the last step to the curvature that was met there.

    The two differ where the model fits badly, and the iteration would then only creep.
    """
    (_, slope, curvature), step = here, here[0] - last[0]
    image = curvature @ step
    if not step @ image > 0:
        return curvature
    met = 2 * step @ (slope - last[1]) / (step @ (curvature + last[2]) @ step)
    return curvature + (np.clip(met, least, 3) - 1) * np.outer(image, image) / (step @ image)


def _least_within(
    slope: np.ndarray, curvature: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """The minimum of a quadratic in a box."""
    scale = np.sqrt(np.abs(curvature.diagonal()))
    values, vectors = np.linalg.eigh(curvature / np.outer(scale, scale))
    root = np.sqrt(np.maximum(values, 1e-12))
    matrix, target = root[:, None] * vectors.T, -(slope / scale) @ vectors / root
    if np.all((lower <= (free := vectors @ (target / root) / scale)) & (free <= upper)):
        return free
    from scipy.optimize import lsq_linear  # takes longer to load than a small fit takes

    found = lsq_linear(matrix, target, (lower * scale, upper * scale), "bvls", tol=1e-14)
    return np.clip(found.x / scale, lower, upper)
