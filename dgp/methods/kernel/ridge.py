"""Kernel ridge regression: minimise e' W e + λ a' K a for y = X b + K a + e.

One eigendecomposition of a kernel gives the exact leave-one-out error of every λ and trait.
An indefinite kernel is used without its negative eigenvalues. Large training sets are tuned on
inner folds instead, which need only products with the kernel.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from dgp.methods.penalised.paths import CUT_SHORT, fit_paths, mean_eigenvalues
from dgp.models.batch import Arrays, Batch, Fit, FitError
from dgp.models.method import Parts
from dgp.models.predictors import KernelPredictor, ResidualInterval
from dgp.models.response import mean_square
from dgp.models.route import Needs
from dgp.relationships.genomic.kinds import Kernel, Kind
from dgp.solvers.linear.spectral import Spectrum, fixed_effects

from .grid import Family, KernelGrid, Numbers

RELATIVE_PENALTIES = (0.01, 100.0)


def _part(
    penalties: np.ndarray,
    scores: np.ndarray,
    dual: np.ndarray,
    fixed: np.ndarray,
    interval: ResidualInterval,
) -> dict[str, np.ndarray]:
    bounds = np.array([interval.below, interval.above])
    return {"penalty": penalties, "score": scores, "dual": dual, "fixed": fixed, "interval": bounds}


class KPRR(KernelGrid):
    """Ridge regression on a polynomial kernel, tuned by exact leave-one-out.

        minimise  Σ w (y − F b − K a)² + λ a' K a,   K = (gamma G + offset) ** degree

    a has a coefficient for each training sample. G is scaled to mean diagonal 1, and the power is
    taken entry by entry, so degree 2 brings in pairs of markers. `fit_.tuning` scores every
    combination of degree, gamma and λ.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`.
    degree_ : float
        The chosen degree.
    gamma_ : float
        The chosen gamma.

    References
    ----------
    "K_PRR: a novel machine learning approach for effectively capturing nonadditive effects in
    genomic prediction".

    Examples
    --------
    >>> model = dgp.KPRR(degree=[1, 2], gamma=1).fit(X[:80], y[:80])
    >>> model.degree_  # this trait is additive
    1.0
    """

    grid: Literal["relative"] | Numbers = "relative"
    """Penalties from 0.01 to 100 times the centred kernel's mean eigenvalue, or a list."""
    grid_size: int = Field(default=30, ge=2, le=10_000)
    """The number of penalties in the relative grid."""
    inner_folds: int = Field(default=10, ge=2)
    """Folds inside each training set, which replace leave-one-out beyond 2,500 individuals."""

    def needs(self) -> Needs:
        definite = self.kernels()[0].kind != "sigmoid"
        return Needs("kernel_ridge", products_suffice=definite, inner_folds=self.inner_folds)

    def _penalties(self, family: Family, unit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each kernel's penalties, the distinct fits that they give, and which fit is whose."""
        relative = np.geomspace(*RELATIVE_PENALTIES, self.grid_size) * (unit or 1.0)
        penalties, effective = family.penalties(self.grid, relative, power=1)
        return penalties, *np.unique(effective, return_inverse=True)

    def fit_parts(self, batch: Batch) -> Parts:
        if batch.route.solver == "direct":
            yield from super().fit_parts(batch)
            return
        for part, family in enumerate(self.families()):
            if not (positions := [k for k, s in enumerate(batch.sets) if s.part == part]):
                continue
            kernel = family.kernels[0]
            of_part = replace(batch, sets=[batch.sets[k] for k in positions])
            grids = [self._penalties(family, unit) for unit in mean_eigenvalues(of_part, kernel)]
            distinct = np.array([fits for _, fits, _ in grids])
            for j, path in fit_paths(of_part, kernel, distinct, self.inner_folds):
                if isinstance(path, FitError):
                    yield positions[j], path
                    continue
                penalties, _, place = grids[j]
                fit = path.fit
                arrays = _part(penalties, path.scores[place], fit.dual, fit.fixed, path.interval)
                yield (
                    positions[j],
                    arrays | {"route": np.array(path.route), "settled": np.array(path.settled)},
                )
            batch.monitor.advance((part + 1) / self.n_parts)

    def fit_family(self, batch: Batch, family: Family, matrix: np.ndarray) -> Iterator[Arrays]:
        records = batch.sets[0].records
        whole = Spectrum.of(matrix, records.design, records.weight)
        spectrum = Spectrum(np.maximum(whole.values, 0), whole.vectors)
        first = int(np.searchsorted(whole.values, 0))
        positive = Spectrum(whole.values[first:], whole.vectors[:, first:])
        penalties, distinct, place = self._penalties(family, spectrum.values.mean())
        responses = np.stack([training.response for training in batch.sets])
        for y, errors in zip(responses, spectrum.leave_one_out(responses, distinct), strict=True):
            scored = ~np.isnan(errors[0])
            scores = mean_square(errors[:, scored], records[scored])
            best = place.flat[scores[place].argmin()]
            [dual] = positive.dual(y, distinct[[best]])
            interval = ResidualInterval.of(errors[best, scored], records.weight[scored])
            fixed = fixed_effects(records.design, records.weight, y - matrix @ dual)
            yield _part(penalties, scores[place], dual, fixed, interval)

    def combine(self, batch: Batch, parts: Sequence[Arrays]) -> Fit:
        choice, rows = self.choose(parts, "lambda"), batch.sets[0].records.individual
        fixed, dual, interval = (choice.part[name] for name in ("fixed", "dual", "interval"))
        return Fit(
            KernelPredictor(fixed, choice.kernel, rows, dual, ResidualInterval(*interval.tolist())),
            route=str(choice.part.get("route", "eigen")),
            parameters=choice.parameters,
            tuning=choice.tuning,
            notes=choice.notes + [CUT_SHORT] * (not choice.part.get("settled", True)),
        )


class KernelRidge(KPRR):
    """Ridge regression on any kernel, tuned by exact leave-one-out.

        minimise  Σ w (y − F b − K a)² + λ a' K a

    a has a coefficient for each training sample, and K is the `kernel`. The gaussian is
    exp(−bandwidth D / mean D), for squared distances D. With G scaled to mean diagonal 1, the
    polynomial is (gamma G + offset) ** degree and the sigmoid tanh(gamma G + offset).

    Attributes
    ----------
    degree_ : float, optional
        The chosen degree of the polynomial kernel.
    gamma_ : float, optional
        The chosen gamma of the polynomial or sigmoid kernel.
    bandwidth_ : float, optional
        The chosen bandwidth of the gaussian kernel.
    coef_ : (markers,) array, optional
        Effects per allele copy. For the additive, relationship, standardized and squared kernels.
    intercept_ : float, optional
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.

    Examples
    --------
    >>> model = dgp.KernelRidge(bandwidth=[0.5, 2]).fit(X[:80], y[:80])
    >>> model.bandwidth_
    0.5
    """

    kernel: Kind = "gaussian"
    """The kind of kernel. Only the polynomial has a degree; it and the sigmoid have a gamma."""
    bandwidth: Numbers = (0.25, 0.5, 1.0, 2.0, 4.0)
    """Bandwidths of the gaussian kernel to try."""

    def kernels(self) -> Sequence[Kernel]:
        match self.kernel:
            case "polynomial":
                return super().kernels()
            case "gaussian":
                return [Kernel("gaussian", bandwidth=h) for h in sorted(set(self.bandwidth))]
            case "sigmoid":
                gammas = sorted(set(self.gamma))
                return [Kernel("sigmoid", gamma=gamma, offset=self.offset) for gamma in gammas]
        return [Kernel(self.kernel)]
