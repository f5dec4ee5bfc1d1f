"""GBLUP and its extensions: y = X b + (the design's terms) + g_1 + … + e, by REML."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from dgp.models.batch import Batch, Fit, FitError, TrainingSet
from dgp.models.method import Fits, Method
from dgp.models.predictors import grid_end_notes
from dgp.models.route import Needs
from dgp.models.terms import INDIVIDUAL, OWN_EFFECT, LevelTerm, Term
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.relations import Genomic
from dgp.solvers.linear.mixed import INDEFINITE, NotConverged
from dgp.study.families import LINKED, Kind

from .fitted import Fitted
from .single import Pending, genetic_term, pending_fits

KernelName = Literal[
    "relationship",
    "additive",
    "standardized",
    "squared",
    "epistatic",
    "gaussian",
    "cosine",
    "pedigree",
    "single_step",
]


class Mixed(Method):
    """A model that is a list of terms.

    Attributes
    ----------
    var_g_ : float
        The variance of the first genetic term, per unit of its kernel.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The first genetic term's share of a typical training record's variance.
    log_likelihood_ : float
        The restricted log-likelihood. It compares models with the same records and covariates.
    information_ : float, optional
        For a class or a count, the mean precision with which a record tells its latent mean.

    Notes
    -----
    `fit_.standard_errors` has those of the variances and of the heritability.
    """

    repeated_records: ClassVar[bool] = True
    families: ClassVar[tuple[Kind, ...]] = LINKED

    def terms(self, training: TrainingSet) -> list[Term | LevelTerm]:
        """A term for each kernel, then the individual's own if records repeat, then the design's.

        The first gives the breeding value.
        """
        first, *others = self.kernels()
        further = [Term(kernel.kind, {INDIVIDUAL: Genomic(kernel)}) for kernel in others]
        own_effect = [OWN_EFFECT] * training.records.are_replicated
        return [genetic_term(first), *further, *own_effect, *training.terms]

    def needs(self) -> Needs:
        return Needs("reml", products_suffice=True, terms=len(self.kernels()))

    def fit(self, batch: Batch) -> Fits:
        for done, (k, pending) in enumerate(self._pending(batch), 1):
            yield k, _as_fit(batch, k, _finished(pending))
            batch.monitor.advance(done / len(batch.sets))

    def _pending(self, batch: Batch) -> Iterator[tuple[int, Pending]]:
        terms, kernel = list(map(self.terms, batch.sets)), self.kernels()[0]
        plain = all(training.family.is_continuous for training in batch.sets)
        plain &= all(each == [genetic_term(kernel)] for each in terms)
        if plain and batch.route.solver != "reml_terms":
            return pending_fits(batch, kernel)
        finishes = map(partial(partial, fit_terms, batch), batch.sets, terms)
        return enumerate(map(Pending, finishes))


def fit_terms(
    batch: Batch,
    training: TrainingSet,
    terms: list[Term | LevelTerm],
    given: dict[str, float] | None = None,
) -> Fitted:
    from .general import TermsFit
    from .linked import LinkedFit

    fit = (TermsFit if training.family.is_continuous else LinkedFit)(batch, training, terms)
    return fit.at_given(given) if given else fit.fitted()


def _finished(pending: Pending) -> Fitted | FitError:
    try:
        return pending.finish()
    except np.linalg.LinAlgError:
        return FitError(INDEFINITE)
    except NotConverged as error:
        return FitError(str(error))


def _as_fit(batch: Batch, k: int, fitted: Fitted | FitError) -> Fit | FitError:
    return (
        fitted if isinstance(fitted, FitError) else fitted.as_fit(batch.population, batch.sets[k])
    )


def _likeliest(batch: Batch, rivals: Sequence[Pending]) -> tuple[Fitted | FitError, np.ndarray]:
    """The likeliest of one set's models, and every model's deviance (NaN if it failed)."""
    likelihoods = [rival.likelihood for rival in rivals]
    if all(likelihoods) or (any(likelihoods) and not batch.route.may_factorise):
        deviances = np.array([at.deviance(at.best_ratio()) if at else np.nan for at in likelihoods])
        return _finished(rivals[int(np.nanargmin(deviances))]), deviances
    best: Fitted | FitError = FitError()
    deviances = np.full(len(rivals), np.nan)
    for k, fitted in enumerate(map(_finished, rivals)):
        if isinstance(fitted, Fitted):
            deviances[k] = fitted.deviance
        if isinstance(best, FitError) or deviances[k] < best.deviance:
            best = fitted
    return best, deviances


class GBLUP(Mixed):
    """Genomic BLUP, with variances by REML: rrBLUP's model.

        y = F b + g + e,   g ~ N(0, var_g K),   e ~ N(0, var_e / w)

    g are the genetic values, and K is the `kernel`: by default G.

    Attributes
    ----------
    bandwidth_ : float, optional
        The one that REML chose, if the gaussian kernel was given several.
    coef_ : (markers,) array, optional
        Effects per allele copy. Not for the epistatic, gaussian and cosine kernels.
    intercept_ : float, optional
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.

    References
    ----------
    The model is that of `mixed.solve` in the R package rrBLUP, and G is its `A.mat`.

    Examples
    --------
    >>> model = dgp.GBLUP().fit(X[:80], y[:80])
    >>> 0.5 < model.heritability_ < 1
    True
    >>> model.breeding_values(X[80:]).shape, model.reliability(X[80:]).shape
    ((20,), (20,))
    """

    kernel: KernelName = "relationship"
    """The genetic kernel. By default the supplied matrix, a pedigree's H or A, or additive."""
    bandwidth: PositiveFloat | Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = 1.0
    """The gaussian kernel's bandwidth: a number, or a list to choose from by REML."""
    variances: dict[str, PositiveFloat] | None = None
    """Variances to use in place of REML's, such as {g: 1, e: 2}, with one for each random term."""

    @model_validator(mode="after")
    def _can_choose(self) -> Self:
        if self.variances and len(self.kernels()) > 1:
            raise ValueError("REML chooses among bandwidths, so give one with `variances`")
        return self

    def _pending(self, batch: Batch) -> Iterator[tuple[int, Pending]]:
        if not self.variances:
            return super()._pending(batch)
        fits = (partial(fit_terms, batch, s, self.terms(s), self.variances) for s in batch.sets)
        return enumerate(map(Pending, fits))

    def kernels(self) -> Sequence[Kernel]:
        if self.kernel != "gaussian":
            return [Kernel(self.kernel)]
        return [Kernel("gaussian", bandwidth=h) for h in np.atleast_1d(self.bandwidth).tolist()]

    def needs(self) -> Needs:
        return Needs("reml", products_suffice=True)

    def fit(self, batch: Batch) -> Fits:
        if len(self.kernels()) == 1:
            yield from super().fit(batch)
            return
        grid = np.array(self.bandwidth)
        rivals = [dict(self.model_copy(update={"bandwidth": h})._pending(batch)) for h in grid]
        for k in range(len(batch.sets)):
            fitted, deviances = _likeliest(batch, [rival[k] for rival in rivals])
            if isinstance(fit := _as_fit(batch, k, fitted), Fit):
                best = int(np.nanargmin(deviances))
                chosen, score = np.arange(len(grid)) == best, deviances - deviances[best]
                fit = replace(
                    fit,
                    parameters={**fit.parameters, "bandwidth": float(grid[best])},
                    tuning={"bandwidth": grid, "score": score, "chosen": chosen},
                    notes=[*fit.notes, *grid_end_notes("bandwidth", grid, grid[best])],
                )
            yield k, fit
            batch.monitor.advance((k + 1) / len(batch.sets))


class GDBLUP(Mixed):
    """GBLUP with a dominance term.

        y = F b + g + d + e,   g ~ N(0, var_g G),   d ~ N(0, var_dominance D),   e ~ N(0, var_e / w)

    g are the breeding values and d the dominance deviations. D = W W' / Σ (2pq)², where W is −2p²,
    2pq or −2q² for a dosage of 0, 1 or 2 (Vitezica's coding), p is the counted allele's frequency
    and q = 1 − p. Variances are by REML. It needs diploid calls of lines that are not inbred.

    Attributes
    ----------
    var_dominance_ : float
        The variance of the dominance term, per unit of D.

    Examples
    --------
    >>> y = y + 2 * (X[:, :3] == 1).sum(axis=1)  # heterozygotes gain
    >>> model = dgp.GDBLUP().fit(X[:80], y[:80])
    >>> model.var_dominance_ > 0
    True
    """

    def kernels(self) -> Sequence[Kernel]:
        return [Kernel("additive"), Kernel("dominance")]


class GEBLUP(Mixed):
    """GBLUP with an additive × additive epistatic term.

        y = F b + g + i + e,   g ~ N(0, var_g G),   i ~ N(0, var_epistatic E),   e ~ N(0, var_e / w)

    g are the breeding values and i the epistatic values. E is G squared entry by entry, and scaled
    to mean diagonal 1. Variances are by REML.

    Attributes
    ----------
    var_epistatic_ : float
        The variance of the epistatic term, per unit of E.

    Examples
    --------
    >>> model = dgp.GEBLUP().fit(X[:80], y[:80])
    >>> model.var_epistatic_ < model.var_g_  # this trait is additive
    True
    """

    def kernels(self) -> Sequence[Kernel]:
        return [Kernel("additive"), Kernel("epistatic")]
