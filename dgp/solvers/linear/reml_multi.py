"""REML for any list of random terms, by average information (Gilmour et al. 1995).

V = sum_k θ_k M_k, where M_k is a kernel, the identity on individuals, or W⁻¹ for the residual.
The deviance has slope tr(P M_k) - y'P M_k P y, and average information y'P M_k P M_l P y.
"""

from collections.abc import Sequence

import numpy as np

from .lanczos import Operator, Problem
from .lapack import lower_gram
from .mixed import ErrorModel, Factor, Means, NotConverged, Solution
from .reml_single import probe_likelihoods

FLOOR = 1e-6  # of the phenotypic variance; it stands for zero and keeps V invertible
MOST_ITERATIONS = 100
START_STEPS = 60  # of the Lanczos run that gives a start
BAND = 64  # rows at a time, which spares temporaries of a kernel's size
Point = tuple[np.ndarray, np.ndarray, np.ndarray]  # shares, with the slope and curvature there


class _Model:
    """Terms are square kernels or diagonals, scaled so that each θ is a share of the variance."""

    def __init__(
        self, kernels: Sequence[np.ndarray], means: Means, precise: bool, pilots: int = 0
    ) -> None:
        self.means, self.n, self.pilots = means, len(means.individual), pilots
        self.terms, self.precise = [*kernels, 1 / means.weight], precise or not pilots
        self.residuals = means.response - means.design @ means.fixed()
        self.typical = np.array(
            [np.mean(t.diagonal() if t.ndim == 2 else t) or 1 for t in self.terms]
        )
        self.units = np.mean(self.residuals[: self.n] ** 2) / self.typical
        if means.n_within:
            self.units[-1] = means.mean_square(self.residuals)

    def start(self) -> np.ndarray:
        """Equal shares, or for many individuals a cheap estimate."""
        if not self.pilots:
            return np.append(np.full(len(self.terms) - 1, 0.5 / (len(self.terms) - 1)), 0.5)
        lone = self.means.n_within and len(self.terms) == 3
        return np.maximum((self._by_probes() if lone else self._by_pilot()) / self.units, 0.01)

    def _by_probes(self) -> np.ndarray:
        """For one kernel and repeated records: REML on the means, with b and var_e by moments."""
        means, n = self.means, self.n
        var_t, var_e = means.variances(varying=means.design.shape[1] - 1)
        response = (means.response - means.design @ means.fixed(var_t, var_e))[:n]
        noise, kernel = var_t / 2 + var_e / means.weight, self.terms[0].astype(np.float32)
        problem = Problem(np.arange(n), np.ones((n, 1)), 1 / noise, response)
        operator = Operator.of(kernel)
        unit = self.typical[0] / noise.mean()
        [likelihood] = probe_likelihoods(
            operator, n, [([problem], 0, unit)], START_STEPS, rough=True
        )
        ratio = likelihood.best_ratio()
        var_g = likelihood.genetic(ratio)
        return np.array([var_g, np.median(var_g * ratio * noise - var_e / means.weight), var_e])

    def _by_pilot(self) -> np.ndarray:
        """From a third of the individuals."""
        means, rows = self.means, np.r_[0 : self.n : 3, self.n : len(self.residuals)]
        basis, sizes, _ = np.linalg.svd(np.linalg.qr(means.design)[0][rows], full_matrices=False)
        design = basis[:, sizes > 1e-8]  # the third may lack a rare level
        pilot = Means(
            means.individual[::3], means.weight[::3], design, self.residuals[rows], means.n_within
        )
        kernels = [t[::3, ::3].copy() if t.ndim == 2 else t[::3] for t in self.terms[:-1]]
        return solve_multi(kernels, pilot, precise=False, pilots=self.pilots - 1).variances

    def factor(self, shares: np.ndarray) -> Factor:
        variances, dense = shares * self.units, np.array([term.ndim == 2 for term in self.terms])
        sizes = variances * self.typical
        single = not self.precise and sizes[~dense].sum() > 0.05 * sizes[dense].sum()
        covariance: np.ndarray = np.zeros((self.n, self.n), np.float32 if single else np.float64)
        for variance, term in zip(variances, self.terms[:-1], strict=False):
            if term.ndim == 1:
                np.einsum("ii->i", covariance)[:] += variance * term
                continue
            for top in range(0, self.n, BAND):  # only the lower triangle is read
                band = np.s_[top : top + BAND, : top + BAND]
                covariance[band] += variance * term[band]
        return Factor(covariance, variances[-1], self.means)

    def deviance(self, factor: Factor) -> float:
        residuals = self.residuals - self.means.design @ factor.fixed(self.residuals)
        design_term = np.linalg.slogdet(factor.fixed_covariance)[1]
        return float(factor.log_determinant - design_term + residuals @ factor.solve(residuals))

    def _times(self, k: int, vectors: np.ndarray) -> np.ndarray:
        term, between, within = self.terms[k], vectors[: self.n], vectors[self.n :]
        image = term @ between if term.ndim == 2 else term[:, None] * between
        return np.concatenate([image, within * (k == len(self.terms) - 1)])

    def information(self, factor: Factor) -> tuple[np.ndarray, np.ndarray]:
        """y'P M_k P y, and the average curvature of the deviance in the shares."""
        dual = factor.project(self.residuals)
        working = np.hstack([self._times(k, dual[:, None]) for k in range(len(self.terms))])
        curvature = working.T @ factor.project(working)
        return dual @ working, curvature * np.outer(self.units, self.units)

    def derivatives(self, factor: Factor, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope of the deviance in the shares, and its average curvature."""
        images = [self._times(k, factor.solved_design) for k in range(len(self.terms))]
        traces = self._traces(factor, shares) - list(map(factor.design_trace, images))
        squares, curvature = self.information(factor)
        return (traces - squares) * self.units, curvature

    def covariance(self, curvature: np.ndarray) -> np.ndarray:
        """Of the variances' estimates. Scaling keeps a tiny variance from hiding the others."""
        scale = 1 / np.sqrt(np.where(curvature.diagonal() > 0, curvature.diagonal(), np.inf))
        inverse = np.linalg.pinv(curvature * np.outer(scale, scale), rtol=1e-10, hermitian=True)
        return 2 * inverse * np.outer(scale * self.units, scale * self.units)

    def _traces(self, factor: Factor, shares: np.ndarray) -> np.ndarray:
        """tr(V⁻¹ M_k)."""
        own = factor.inverse_diagonal()
        traces = np.array([own @ term if term.ndim == 1 else 0.0 for term in self.terms])
        dense, variances = [k for k, t in enumerate(self.terms) if t.ndim == 2], shares * self.units
        if len(dense) == 1 and shares[dense[0]] > 0.01:
            # The traces, weighted by their variances, sum to n: a lone kernel's needs no inverse.
            traces[dense] = (self.n - variances @ traces) / variances[dense]
        else:
            lower = lower_gram(factor.whitener)
            for k in dense:
                traces[k] = (
                    2 * np.einsum("ij,ij->", lower, self.terms[k]) - own @ self.terms[k].diagonal()
                )
        traces[-1] += self.means.n_within / factor.residual
        return traces


def solve_multi(
    kernels: Sequence[np.ndarray],
    means: Means,
    precise: bool = True,
    start: np.ndarray | None = None,
    pilots: int = 0,
) -> Solution:
    """`kernels` are among `means.individual`; a vector stands for a diagonal matrix.

    With `pilots`, it starts from a cheap estimate, and may use single precision unless `precise`.
    """
    model = _Model(kernels, means, precise, pilots)
    # The deviance that a step promises to gain, and the rounding in what it does gain.
    negligible, rounding = (1e-6, 1e-7) if model.precise else (1e-2, 5e-2)
    shares = model.start() if start is None else np.maximum(start / model.units, FLOOR)
    factor = model.factor(shares)
    deviance, last = model.deviance(factor), None
    for _ in range(MOST_ITERATIONS):
        slope, curvature = model.derivatives(factor, shares)
        here = shares, slope, curvature
        step = _bounded_step(shares, slope, _corrected(here, last) if last else curvature)
        last = here
        converged = -slope @ step < negligible
        # The deviance is closer to quadratic in log θ, so a variance that grows may go further.
        further = shares * np.expm1(np.minimum(step / shares, 1.2))
        step = np.where(step > 0, np.maximum(step, further), step)
        for length in 0.5 ** np.arange(12):
            del factor
            factor = model.factor(shares + length * step)
            if (reached := model.deviance(factor)) <= deviance + rounding:
                break
        shares, deviance = shares + length * step, reached
        if converged:
            return Solution(
                variances=shares * model.units,
                covariance=model.covariance(curvature),
                at_bound=shares < 2 * FLOOR,
                fixed=factor.fixed(means.response),
                dual=factor.project(model.residuals)[: model.n],
                errors=factor.errors(),
                deviance=deviance,
            )
    raise NotConverged(f"REML did not converge in {MOST_ITERATIONS} iterations")


def cautious_errors(
    kernels: Sequence[np.ndarray], means: Means, solution: Solution
) -> tuple[np.ndarray, ErrorModel]:
    """Variances for the errors of predictions, and the error model that goes with them.

    A residual variance near 0 would make the records look exact, however poorly it is known. So
    each variance that is no kernel's is raised to its standard error, at the kernels' expense.
    """
    model, variances = _Model(kernels, means, precise=True), solution.variances
    is_noise = np.array([term.ndim == 1 for term in model.terms])
    genetic = solution.variances * ~is_noise
    covariance, floor = solution.covariance, np.zeros(len(variances))
    for _ in range(6):  # a standard error grows with its variance
        wanted = np.sqrt(covariance.diagonal()) * is_noise
        if (wanted <= 1.2 * floor).all():
            break
        floor = np.maximum(floor, wanted)
        raised = np.maximum(floor - solution.variances, 0)
        share = raised @ model.typical / (genetic @ model.typical)
        taken = min(share, 0.5)  # where the data cannot tell them apart, they go halves
        variances = solution.variances + raised * taken / (share or 1) - taken * genetic
        factor = model.factor(variances / model.units)
        covariance = model.covariance(model.information(factor)[1])
    return variances, factor.errors()


def _corrected(here: Point, last: Point) -> np.ndarray:
    """The average information, scaled along the last step to the curvature that was met there.

    The two differ where the model fits badly, and the iteration would then only creep.
    """
    (_, slope, curvature), step = here, here[0] - last[0]
    image = curvature @ step
    if not step @ image > 0:
        return curvature
    met = 2 * step @ (slope - last[1]) / (step @ (curvature + last[2]) @ step)
    return curvature + (np.clip(met, 0.3, 3) - 1) * np.outer(image, image) / (step @ image)


def _bounded_step(shares: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The minimum of the quadratic model where no share is below the floor."""
    from scipy.optimize import nnls

    # A little damping settles terms that the data cannot tell apart.
    damped = curvature + np.diag(1e-9 * curvature.diagonal() + 1e-12)
    root = np.linalg.cholesky(damped)
    target = root.T @ (shares - FLOOR) - np.linalg.solve(root, slope)
    return nnls(root.T, target)[0] + FLOOR - shares
