"""Kernel ridge regression: minimise e' W e + λ a' K a for y = X b + K a + e.

One eigendecomposition of a kernel gives the exact leave-one-out error of every λ and trait.
An indefinite kernel is used without its negative eigenvalues. Large training sets are tuned on
inner folds instead, which need only products with the kernel.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from dgp.methods.penalised.paths import CUT_SHORT, fit_paths, mean_eigenvalues
from dgp.models.batch import Arrays, Batch, Fit, FitError
from dgp.models.method import Parts
from dgp.models.predictors import KernelPredictor, ResidualInterval
from dgp.models.response import NOTHING_LEFT, mean_square
from dgp.models.route import Needs
from dgp.models.wholes import Whole, wholes
from dgp.relationships.genomic.kinds import Kernel, Kind
from dgp.solvers.linear.spectral import Spectrum, fixed_effects
from dgp.solvers.linear.subsets import Subset

from .grid import KernelFamily, KernelGrid, Numbers

RELATIVE_PENALTIES = (0.01, 100.0)
ROUNDING = 1e-5  # eigenvalues that are negative by less than this share of the mean count as 0
# A shared spectrum is faster while penalties × the share of absent records is below this.
ABSENT_PENALTIES = 3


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

    def _penalties(
        self, family: KernelFamily, unit: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each kernel's penalties, the distinct equivalent ones, and their places among those."""
        relative = np.geomspace(*RELATIVE_PENALTIES, self.grid_size) * (unit or 1.0)
        penalties, effective = family.penalties(self.grid, relative, power=1)
        return penalties, *np.unique(effective, return_inverse=True)

    def fit_parts(self, batch: Batch) -> Parts:
        fit = self._by_spectra if batch.route.solver == "direct" else self._by_paths
        for part, family in enumerate(self.kernel_families()):
            if positions := [k for k, s in enumerate(batch.sets) if s.part == part]:
                of_part = replace(batch, sets=[batch.sets[k] for k in positions])
                yield from ((positions[j], outcome) for j, outcome in fit(of_part, family))
                batch.monitor.advance((part + 1) / self.n_parts)

    def _by_paths(self, batch: Batch, family: KernelFamily) -> Parts:
        kernel = family.kernels[0]
        grids = [self._penalties(family, unit) for unit in mean_eigenvalues(batch, kernel)]
        distinct = np.array([fits for _, fits, _ in grids])
        for k, path in fit_paths(batch, kernel, distinct, self.inner_folds):
            if isinstance(path, FitError):
                yield k, path
                continue
            (penalties, _, place), fit = grids[k], path.fit
            arrays = _part(penalties, path.scores[place], fit.dual, fit.fixed, path.interval)
            yield k, arrays | {"route": np.array(path.route), "settled": np.array(path.settled)}

    def _by_spectra(self, batch: Batch, family: KernelFamily) -> Parts:
        most_absent = ABSENT_PENALTIES / len(self._penalties(family, 1.0)[1])
        for whole in wholes(batch, most_absent):
            yield from self._fit_whole(batch, family, whole)

    def _fit_whole(self, batch: Batch, family: KernelFamily, whole: Whole) -> Parts:
        matrix = batch.population.among(family.kernels[0], whole.records.individual)
        signed = Spectrum.of(matrix, whole.records.design, whole.records.weight)
        least = -ROUNDING * np.abs(signed.values).sum() / max(len(signed.values), 1)
        negative = int(np.searchsorted(signed.values, least))
        if negative and whole.is_shared(batch):  # each set would lose other directions
            del matrix, signed
            for own in whole.apart(batch):
                yield from self._fit_whole(batch, family, own)
            return
        spectrum = Spectrum(np.maximum(signed.values, 0), signed.vectors)
        positive = Spectrum(spectrum.values[negative:], spectrum.vectors[:, negative:])
        for layout in whole.layouts:
            records, rows = batch.sets[layout[0]].records, whole.rows_of(batch.sets[layout[0]])
            if len(records) <= records.design.shape[1]:
                yield from ((k, FitError(NOTHING_LEFT)) for k in layout)
                continue
            subset, responses = (
                Subset(spectrum, rows),
                np.stack([batch.sets[k].response for k in layout]),
            )
            penalties, distinct, place = self._penalties(family, subset.mean_value())
            found = subset.leave_one_out(responses, distinct)
            for k, y, errors in zip(layout, responses, found, strict=True):
                scored = ~np.isnan(errors[0])
                scores = mean_square(errors[:, scored], records[scored])
                best = place.flat[scores[place].argmin()]
                [[dual]] = Subset(positive, rows).dual(y[None], distinct[[best]])
                interval = ResidualInterval.of(errors[best, scored], records.weight[scored])
                genetic = (matrix @ subset.padded(dual))[rows]
                fixed = fixed_effects(records.design, records.weight, y - genetic)
                yield k, _part(penalties, scores[place], dual, fixed, interval)
            batch.monitor.advance(0)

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
