"""A mixed model as the solvers take it, and what they share: its equations and its prior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from dgp.solvers.linear.mixed import ErrorModel
from dgp.solvers.linear.operators import Operator

from .cholesky import Cholesky, Pattern
from .deflation import Sketch

IMPLIED = 1e-9  # the share of a fixed effect's column that the others leave, if it is theirs
NUDGE = 1e-5  # of a correlation, for a central difference
LOST = 5e-6
BAND = 64  # rows at a time, which spares temporaries of a kernel's size


@dataclass(frozen=True)
class Covariance:
    """A covariance among the units: a matrix, its diagonal alone, or products with it."""

    values: np.ndarray | Operator
    mean_diagonal: float

    @property
    def is_diagonal(self) -> bool:
        return isinstance(self.values, np.ndarray) and self.values.ndim == 1

    def is_lost_beside(self, ratio: float) -> bool:
        """Whether single precision would lose it beside a variance `ratio` times its own."""
        is_single = isinstance(self.values, Operator) and self.values.precision != np.float64
        return is_single and self.mean_diagonal < LOST * ratio

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """The covariance times (units, vectors)."""
        if isinstance(self.values, Operator):
            return self.values(np.ascontiguousarray(vectors.T)).T
        return self.values[:, None] * vectors if self.is_diagonal else self.values @ vectors


@dataclass(frozen=True)
class Effect:
    """A term whose levels have a sparse precision."""

    design: sparse.csr_array  # (records, levels)
    precision: Callable[..., sparse.csr_array]  # for a variance of 1, from the correlations
    n_correlations: int = 0


@dataclass(frozen=True)
class Model:
    """A mixed model. Parameters are variances of `kernels`, `effects` and e, then correlations."""

    response: np.ndarray
    weight: np.ndarray
    design: np.ndarray  # of a few fixed effects, and of full rank
    levels: sparse.csr_array  # the design of further fixed effects, of any rank
    effects: Sequence[Effect]
    unit: np.ndarray  # of each record, or -1 for one that has none
    kernels: Sequence[Covariance]
    sketch: Sketch | None = None  # of `kernels`, which spares Krylov most of its steps

    def of_records(self, rows: np.ndarray) -> "Model":
        """The model for fewer records, less the units that lose all. `kernels` must be arrays."""
        kept, unit = np.unique(np.append(-1, self.unit[rows]), return_inverse=True)
        kernels = []
        for kernel in self.kernels:
            assert isinstance(kernel.values, np.ndarray)
            index = np.ix_(*[kept[1:]] * kernel.values.ndim)
            kernels.append(replace(kernel, values=kernel.values[index]))
        fixed = sparse.hstack([sparse.csr_array(self.design[rows, 1:]), self.levels[rows]], "csr")
        effects = [replace(effect, design=effect.design[rows]) for effect in self.effects]
        intercept = self.design[rows, :1]
        return Model(
            self.response[rows], self.weight[rows], intercept, fixed, effects, unit[1:] - 1, kernels
        )


class Solved(NamedTuple):
    """The solution for some vectors v in place of y, each a column."""

    effects: np.ndarray  # s
    dual: np.ndarray  # Z'P v, so that g = K dual
    projected: np.ndarray  # P v


class Errors(Protocol):
    """What the variances of predictions' errors need of a system."""

    def of_kernel(self) -> ErrorModel | None:
        """The error model of g, without fixed effects. Only a dense system has one."""

    def of_effects(self, rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """For combinations `rows` s: their errors' covariances with those of s, and their links.

        The error of a value whose covariance with g is k has covariance -links k with theirs.
        """


class System(Errors, Protocol):
    """A model's equations, solved at given parameters."""

    prior: "Prior"

    @property
    def log_determinant(self) -> float:
        """log |V| + log |X'V⁻¹X|, for the fixed columns X of T."""

    def solve(self, vectors: np.ndarray) -> Solved: ...

    def traces(self) -> np.ndarray:
        """tr(P dV), for the derivative dV in each parameter."""


class Equations:
    """What does not depend on the parameters. T omits fixed effects that others imply."""

    def __init__(self, model: Model) -> None:
        self.model, self.weight = model, model.weight
        records, units = np.flatnonzero(model.unit >= 0), model.unit.max(initial=-1) + 1
        self.Z = sparse.csr_array(
            (np.ones(len(records)), (records, model.unit[records])), (len(model.unit), units)
        )
        basis = _well_scaled(model.design)
        to_fixed = sparse.block_diag([basis, sparse.eye_array(model.levels.shape[1])], "csr")
        fixed = sparse.hstack([sparse.csr_array(model.design @ basis), model.levels], "csr")
        gram = sparse.csr_array(fixed.T @ fixed)
        factor = Pattern.of(gram, len(basis)).factorised(gram, IMPLIED)
        self.kept = factor.independent
        scales = basis.diagonal()[self.kept[self.kept < len(basis)]]
        self.log_scale = -2 * np.log(np.abs(scales)).sum()  # what the basis takes from log |X'X|
        self.T = sparse.hstack([fixed[:, self.kept], *(e.design for e in model.effects)], "csr")
        random = sparse.eye_array(self.T.shape[1] - len(self.kept))
        # From s to the coefficients of `design`, `levels` and `effects`.
        self.to_coefficients = sparse.block_diag([to_fixed[:, self.kept], random], "csr")
        self.degrees = len(self.weight) - len(self.kept)
        # Solving for what least squares leaves keeps large means from costing digits.
        least_squares = factor.solve((fixed.T @ model.response)[:, None])[:, 0]
        self.residuals = model.response - fixed @ least_squares
        self.offset = np.append(least_squares[self.kept], np.zeros(random.shape[0]))
        self.WT = sparse.csr_array(self.T.multiply(self.weight[:, None]))
        self.WZ = sparse.csr_array(self.Z.multiply(self.weight[:, None]))
        self.gram, self.cross = (sparse.csr_array(self.T.T @ m) for m in (self.WT, self.WZ))
        self.total_weight = self.Z.T @ self.weight

    @cached_property
    def _weighted_fixed(self) -> Cholesky:
        gram = self.gram[: len(self.kept), : len(self.kept)]
        return Pattern.of(gram).factorised(gram)

    def without_fixed(self, vectors: np.ndarray) -> np.ndarray:
        """The residuals of weighted least squares on the fixed effects."""
        fixed = slice(len(self.kept))
        return vectors - self.T[:, fixed] @ self._weighted_fixed.solve(
            self.WT[:, fixed].T @ vectors
        )

    @property
    def n_variances(self) -> int:
        return len(self.model.kernels) + len(self.model.effects) + 1

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The sparsity pattern of each effect's precision."""
        return [Pattern.of(_usual(effect)) for effect in self.model.effects]

    @cached_property
    def pattern(self) -> Pattern:
        """The sparsity pattern of T'WT + Π."""
        precision = self.among_effects([_usual(effect) for effect in self.model.effects])
        return Pattern.of(sparse.csr_array(abs(self.gram) + abs(precision)))

    def among_effects(self, blocks: Sequence[sparse.csr_array]) -> sparse.csr_array:
        """A matrix among all of s, from one for each random effect."""
        fixed = sparse.csr_array((len(self.kept),) * 2)
        return sparse.block_diag([fixed, *blocks], "csr") if blocks else fixed

    @cached_property
    def within(self) -> np.ndarray:
        """T'WT within units: less the part that lies in the units' means."""
        if self.Z.shape[0] == self.Z.shape[1]:
            return np.zeros(self.gram.shape)
        return (self.gram - self.cross.multiply(1 / self.total_weight) @ self.cross.T).toarray()


def _usual(effect: Effect) -> sparse.csr_array:
    """A precision that has every entry that the effect's can have."""
    return effect.precision(*[0.4] * effect.n_correlations)


def _well_scaled(design: np.ndarray) -> np.ndarray:
    """A triangular basis in which the full columns are orthonormal.

    A covariate such as a date would otherwise look like the intercept. Indicators stay sparse.
    """
    full = np.flatnonzero(2 * np.count_nonzero(design, axis=0) > len(design))
    triangle, basis = np.linalg.qr(design[:, full], mode="r"), np.eye(design.shape[1])
    basis[np.ix_(full, full)] = np.linalg.inv(triangle)
    return basis


class Change(NamedTuple):
    """The derivative of the effects' prior in one parameter."""

    parameter: int
    effect: int
    precision: sparse.csr_array  # dΠ, among all of s


class Prior:
    """The covariances at given parameters."""

    def __init__(self, equations: Equations, parameters: np.ndarray) -> None:
        self.equations, self.parameters, model = equations, parameters, equations.model
        variances, correlations = np.split(parameters, [equations.n_variances])
        self.kernel_variances, self._variances = np.split(variances[:-1], [len(model.kernels)])
        self.var_e = float(variances[-1])
        counts = np.cumsum([effect.n_correlations for effect in model.effects], dtype=int)
        self._correlations = np.split(correlations, counts)[:-1]
        self._blocks = [self._block(j, at) for j, at in enumerate(self._correlations)]
        self.precision = equations.among_effects(self._blocks)
        ends = np.cumsum([len(equations.kept), *(block.shape[0] for block in self._blocks)])
        self._spans = list(map(slice, ends, ends[1:]))

    def _block(self, j: int, correlations: np.ndarray) -> sparse.csr_array:
        return self.equations.model.effects[j].precision(*correlations) / self._variances[j]

    @cached_property
    def _factors(self) -> list[Cholesky]:
        pairs = zip(self.equations.patterns, self._blocks, strict=True)
        return [pattern.factorised(block) for pattern, block in pairs]

    @property
    def log_determinant(self) -> float:
        """The log determinant of the covariances of the random effects and the residuals."""
        weight = self.equations.weight
        residual = len(weight) * np.log(self.var_e) - np.log(weight).sum()
        return float(residual - sum(factor.log_determinant for factor in self._factors))

    @cached_property
    def changes(self) -> list[Change]:
        found, first = [], len(self.kernel_variances)
        following = iter(range(self.equations.n_variances, len(self.parameters)))
        for j, (block, at) in enumerate(zip(self._blocks, self._correlations, strict=True)):
            slopes = {first + j: -block / self._variances[j]}
            for nudge in NUDGE * np.eye(len(at)):
                difference = self._block(j, at + nudge) - self._block(j, at - nudge)
                slopes[next(following)] = difference / (2 * NUDGE)
            for parameter, slope in slopes.items():
                blocks = [sparse.csr_array(other.shape) for other in self._blocks]
                blocks[j] = slope
                found.append(Change(parameter, j, self.equations.among_effects(blocks)))
        return found

    def effect_traces(self, of_errors: np.ndarray) -> np.ndarray:
        """tr(P dV) by parameter, where `changes` have it, from tr(var(errors of s) dΠ) of each."""
        traces = np.zeros(len(self.parameters))
        traces[[change.parameter for change in self.changes]] = of_errors
        for j, (factor, span) in enumerate(zip(self._factors, self._spans, strict=True)):
            changes = [change for change in self.changes if change.effect == j]
            blocks = [change.precision[span, span] for change in changes]
            traces[[change.parameter for change in changes]] -= factor.traces(blocks)
        return traces

    def completed(self, traces: np.ndarray, unknown: int) -> np.ndarray:
        """Fill in the `unknown` trace, as variances times traces sum to the degrees of freedom."""
        count, traces[unknown] = self.equations.n_variances, 0
        known = self.parameters[:count] @ traces[:count]
        traces[unknown] = (self.equations.degrees - known) / self.parameters[unknown]
        return traces

    def _covary(self, j: int, vectors: np.ndarray) -> np.ndarray:
        out = np.zeros(vectors.shape)
        out[self._spans[j]] = self._factors[j].solve(vectors[self._spans[j]])
        return out

    def noise(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(records, count) draws of the random effects and the residuals, summed."""
        equations = self.equations
        sd = np.sqrt(self.var_e / equations.weight)[:, None]
        total = sd * rng.standard_normal((len(sd), count))
        for effect, factor in zip(equations.model.effects, self._factors, strict=True):
            total += effect.design @ factor.draws(rng, count)
        return total

    def slope_times(self, parameter: int, vectors: np.ndarray) -> np.ndarray:
        """dV vectors."""
        equations = self.equations
        if parameter < len(self.kernel_variances):
            return equations.Z @ equations.model.kernels[parameter].times(equations.Z.T @ vectors)
        if parameter == equations.n_variances - 1:
            return vectors / equations.weight[:, None]
        [(_, j, slope)] = (change for change in self.changes if change.parameter == parameter)
        return -(equations.T @ self._covary(j, slope @ self._covary(j, equations.T.T @ vectors)))

    def kernel_times(self, vectors: np.ndarray) -> np.ndarray:
        """K vectors. The product with a negligible term is skipped."""
        pairs = zip(self.kernel_variances, self.equations.model.kernels, strict=True)
        rival = min(
            self.var_e / self.equations.total_weight.max(initial=1),
            self.kernel_variances.max(initial=0),
        )
        terms = (v * k.times(vectors) for v, k in pairs if not k.is_lost_beside(rival / v))
        return sum(terms, np.zeros(vectors.shape))

    def kernel(self, dtype: type = np.float64, *, lower: bool = False) -> np.ndarray:
        """A new K. If `lower`, only its lower triangle can be relied on."""
        n = len(self.equations.total_weight)
        total: np.ndarray = np.zeros((n, n), dtype)
        for variance, kernel in zip(
            self.kernel_variances, self.equations.model.kernels, strict=True
        ):
            assert isinstance(kernel.values, np.ndarray)
            if kernel.is_diagonal:
                np.einsum("ii->i", total)[:] += variance * kernel.values
                continue
            for top in range(0, n, BAND):
                band = np.s_[top : top + BAND, : top + BAND if lower else n]
                total[band] += variance * kernel.values[band]
        return total
