"""Bayesian GBLUP: y = Xb + g + e, with g ~ N(0, var_g K)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from dgp.methods.mixed.gblup import GBLUP
from dgp.methods.products import UNSOLVED
from dgp.models.batch import Arrays, Batch, Fit, FitError, Note, Prediction, Records
from dgp.models.heritability import heritability_draws
from dgp.models.method import Parts, succeeded
from dgp.models.predictors import effects_of_dual
from dgp.models.route import Needs
from dgp.models.wholes import wholes
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population, Targets
from dgp.solvers.gibbs.diagnostics import from_draws
from dgp.solvers.gibbs.eigenbasis import EigenSampler, Rotated
from dgp.solvers.gibbs.priors import NORMAL, WEAK_RESIDUAL_SCALE, Prior
from dgp.solvers.linear.downdate import without_one
from dgp.solvers.linear.reml_single import Likelihood
from dgp.solvers.linear.spectral import Spectrum

from . import factored
from .base import KERNEL, Bayesian, SamplerSet, sampler_sets, watched, without_rounding
from .probed import ProbedCells, fit_of_part
from .summary import certainty, predictive_interval, summarise

UNSAMPLED = "the individuals are too many to sample their liabilities, so the fit is that of gblup"


@dataclass(frozen=True)
class SpectralPredictor:
    """The normal law of a prediction given each draw of the variances, mixed over the draws.

    With V and d from `Spectrum`, z = V'y, F = 1 / (d + δ) and H the least-squares operator of the
    fixed effects, a record with design x and kernel row k has a = H'x, c = V'(k - Ka), and

        mean      a'y + c'Fz
        variance  var_g (k₀ - 2a'k + a'Ka - c'Fc) + var_e x'(X'WX)⁻¹x
    """

    individuals: np.ndarray
    values: np.ndarray  # d
    vectors: np.ndarray  # V
    rotated: np.ndarray  # z
    filters: np.ndarray  # the mean of F over all iterations
    var_g: np.ndarray  # (draws,)
    var_e: np.ndarray  # at the mean weight
    mean_weight: float
    least_squares: np.ndarray  # Hy
    operator: np.ndarray  # H
    leak: np.ndarray  # HKV
    fixed_kernel: np.ndarray  # HKH'
    fixed_error: np.ndarray  # (X'WX)⁻¹
    certainty: float = 1.0

    @property
    def fixed(self) -> np.ndarray:
        return self.least_squares - self.leak @ (self.filters * self.rotated)

    @property
    def dual(self) -> np.ndarray:
        return self.vectors @ (self.filters * self.rotated)

    def moments(self, targets: Targets, records: Records) -> tuple[np.ndarray, ...]:
        """Each draw's means and variances of the records, then the genetic values and their PEV."""
        x, var_g, var_e = records.design, self.var_g[:, None], self.var_e[:, None]
        between = targets.between(KERNEL, records.individual, self.individuals)
        diagonal, rotated = targets.diagonal(KERNEL, records.individual), between @ self.vectors
        contrast, filters = rotated - x @ self.leak, 1 / (self.values + var_e / var_g)
        means = x @ self.least_squares + (filters * self.rotated) @ contrast.T
        prior = diagonal + np.sum(
            (x @ self.fixed_kernel - 2 * between @ self.operator.T) * x, axis=1
        )
        variances = var_g * np.maximum(prior - filters @ contrast.T**2, 0)
        variances += var_e * (
            np.sum(x @ self.fixed_error * x, axis=1) + self.mean_weight / records.weight
        )
        pev = var_g.mean() * diagonal - rotated**2 @ np.mean(var_g * filters, axis=0)
        pev += np.var((filters * self.rotated) @ rotated.T, axis=0)
        return means, variances, rotated @ (self.filters * self.rotated), np.maximum(pev, 0)

    def predict(self, targets: Targets, records: Records) -> Prediction:
        means, variances, genetic, pev = self.moments(targets, records)
        prior = self.var_g.mean() * targets.diagonal(KERNEL, records.individual)
        lower, upper = predictive_interval(means, variances)
        predicted = records.design @ self.fixed + genetic
        return Prediction(predicted, lower, upper, genetic, genetic, pev, prior, self.certainty)

    def marker_effects(self, population: Population) -> np.ndarray | None:
        return effects_of_dual(population, KERNEL, self.individuals, self.dual)


class BayesianGBLUP(Bayesian):
    """GBLUP with priors on its two variances: BGLR's RKHS model on the relationship matrix.

        y = F b + g + e,   g ~ N(0, var_g G),   e ~ N(0, var_e / w)

    g are the genetic values. Unlike those of `GBLUP`, the predictions and intervals are averaged
    over the posterior of the variances.

    Attributes
    ----------
    var_g_ : float
        The variance of the genetic values, per unit of G.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> model = dgp.BayesianGBLUP().fit(X[:80], y[:80])
    >>> 0.5 < model.heritability_ < 1
    True
    """

    df: PositiveFloat = 5.0
    """Degrees of freedom of BGLR's prior on the genetic variance."""

    variance_parameters: ClassVar[tuple[str, ...]] = ("residual_df", "df")

    def kernels(self) -> Sequence[Kernel]:
        return [KERNEL]

    def needs(self) -> Needs:
        return Needs("eigenbasis", products_suffice=True)

    def fit_parts(self, batch: Batch) -> Parts:
        usable, failed = sampler_sets(batch)
        yield from failed.items()
        classes = {k: usable.pop(k) for k in list(usable) if usable[k].n_cuts}
        if not batch.route.may_factorise:
            yield from ((k, {}) for k in classes)  # no chains: `combine` fits them
            yield from self._fit_by_products(batch, usable) if usable else ()
            return
        yield from factored.sample(self, self._liability_prior(), batch, classes)
        positions, before = list(usable), len(classes)
        for layout, spectrum in _spectra(replace(batch, sets=[batch.sets[k] for k in positions])):
            scaled = {positions[k]: usable[positions[k]] for k in layout}
            yield from self._fit_alike(batch, spectrum, scaled, before)
            before += len(layout)

    def _liability_prior(self) -> Prior:
        prior = Prior(NORMAL, 1, self.prior_share or 0.5, self.residual_df, self.df)
        return (prior if self.prior_share else prior.weakened()).for_liabilities()

    def _fit_alike(
        self, batch: Batch, spectrum: Spectrum, scaled: dict[int, SamplerSet], before: int
    ) -> Parts:
        """Fit sets that differ only in response and chain, with one eigendecomposition."""
        positions = list(scaled)
        diagonal = batch.population.diagonal(KERNEL, batch.sets[positions[0]].records.individual)
        try:
            spectrum = Spectrum(without_rounding(spectrum.values, diagonal), spectrum.vectors)
        except FitError as error:
            yield from dict.fromkeys(positions, error).items()
            return
        squares = [(scaled[k].response @ spectrum.vectors) ** 2 for k in positions]
        typical = float(spectrum.values[spectrum.values > 0].mean())
        models = [self._rotated(spectrum.values, each, typical) for each in squares]
        keys = [(batch.sets[k].seed, batch.sets[k].part) for k in positions]
        for k, part in self.run(
            EigenSampler(models, keys, self.schedule()), batch, positions, before
        ):
            # The first chain carries the decomposition, which is far cheaper to store than to redo.
            if batch.sets[k].part == 0 and not isinstance(part, FitError):
                part = {**part, **vars(spectrum)}
            yield k, part

    def _fit_by_products(self, batch: Batch, scaled: dict[int, SamplerSet]) -> Parts:
        """Run the chains on a probed likelihood, and solve each set at its mean of 1 / δ."""
        cells = ProbedCells(batch, KERNEL, scaled)
        known = {k: found for k in scaled if (found := cells.likelihood(k)).holds_optimum()}
        yield from dict.fromkeys(set(scaled) - set(known), FitError(UNSOLVED)).items()
        keys = [(batch.sets[k].seed, batch.sets[k].part) for k in known]
        sampler = EigenSampler(list(map(self._probed, known.values())), keys, self.schedule())
        yield from cells.with_fits(dict(self.run(sampler, batch, list(known)))).items()

    def _probed(self, likelihood: Likelihood) -> Rotated:
        values, nodes = (np.maximum(v, 0) for v in (likelihood.response_values, likelihood.values))
        model = self._rotated(values, likelihood.response_squares.copy(), likelihood.typical)
        return model._replace(nodes=nodes, counts=likelihood.counts, least=likelihood.least)

    def _rotated(self, values: np.ndarray, squares: np.ndarray, typical: float) -> Rotated:
        if not (share := self.prior_share):
            return Rotated(values, squares, 0.0, 0.0, 0.0, WEAK_RESIDUAL_SCALE, typical, weak=True)
        scales = (self.df + 2) * share / typical, (self.residual_df + 2) * (1 - share)
        level = scales[1] / scales[0]
        return Rotated(values, squares, self.df, scales[0], self.residual_df, scales[1], level)

    def combine(self, batch: Batch, parts: Sequence[Arrays]) -> Fit:
        population, training = batch.population, batch.sets[0]
        if training.family.classes:
            return factored.combine(self, batch, parts) if parts[0] else _as_gblup(batch)
        scaled, individuals = SamplerSet.of(training), training.records.individual
        var_e = np.stack([part["residual_variance"] for part in parts]) * scaled.sd**2
        var_g = var_e / np.stack([part["ratio"] for part in parts])
        if "vectors" in parts[0]:
            predictor = _predictor(batch, scaled, parts, var_g, var_e)
            means = predictor.moments(population, watched(training))[0]
            checked = from_draws(means.T.reshape(-1, *var_e.shape))
            fit, spread = Fit(predictor, "eigenbasis"), population.variance(KERNEL, individuals)
        else:  # its predictions are a function of δ alone
            checked, spread = from_draws((var_g / var_e)[None]), float(parts[0]["spread"])
            fit = fit_of_part(batch, KERNEL, parts[0], var_g, var_e * scaled.mean_weight)
        estimates = heritability_draws(
            var_g * spread,
            var_e * scaled.mean_weight,
            training.records.weight,
            training.replication,
        )
        scalars = {"var_g": var_g, **estimates}
        return replace(fit, traces=scalars, **summarise(scalars, {"predictions": checked}))


def _as_gblup(batch: Batch) -> Fit:
    """Fit plain GBLUP. With so many records the posterior is narrow, so its mode will do."""
    [(_, outcome)] = GBLUP().fit(batch)
    fit = succeeded(outcome)
    return replace(fit, notes=[*fit.notes, Note("design", UNSAMPLED)])


def _predictor(
    batch: Batch, scaled: SamplerSet, parts: Sequence[Arrays], var_g: np.ndarray, var_e: np.ndarray
) -> SpectralPredictor:
    individuals = batch.sets[0].records.individual
    operator, vectors = scaled.to_fixed @ (scaled.basis.T * scaled.weight), parts[0]["vectors"]
    image = operator @ batch.population.between(KERNEL, individuals, individuals)
    return SpectralPredictor(
        individuals,
        parts[0]["values"],
        vectors,
        rotated=scaled.sd * scaled.response @ vectors,
        filters=np.mean([part["filters"] for part in parts], axis=0),
        var_g=var_g.ravel(),
        var_e=var_e.ravel(),
        mean_weight=scaled.mean_weight,
        least_squares=scaled.least_squares,
        operator=operator,
        leak=image @ vectors,
        fixed_kernel=image @ operator.T,
        fixed_error=scaled.to_fixed @ scaled.to_fixed.T,
        certainty=certainty(var_g),
    )


def _spectra(batch: Batch) -> Iterator[tuple[list[int], Spectrum]]:
    """Each layout's spectrum, with its weights scaled to mean 1."""
    for whole in wholes(batch):
        rows, design, weight = whole.records.arrays
        shared = Spectrum.of(batch.population.among(KERNEL, rows), design, weight / weight.mean())
        for layout in whole.layouts:
            training, own = batch.sets[layout[0]], shared
            if whole.is_shared(batch):
                own = without_one(shared, whole.rows_of(training))
                unit = weight.mean() / training.records.weight.mean()
                own = Spectrum(own.values * unit, own.vectors * unit**0.5)
            yield layout, own
