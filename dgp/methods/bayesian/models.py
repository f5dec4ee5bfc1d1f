"""The marker models: each is a prior, and the names of its hyper-parameters."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from dgp.models.batch import Arrays
from dgp.solvers.gibbs.priors import CLASSES, LAPLACE, NORMAL, POLYGENIC, STUDENT, Prior

from .base import Proportion
from .regression import MarkerRegression, Mixture

BetaShapes = tuple[PositiveFloat, PositiveFloat]
DegreesOfFreedom = Annotated[float, Field(ge=2)]
ClassShapes = Annotated[tuple[PositiveFloat, ...], Field(min_length=4, max_length=4)]
GammaShape = Annotated[float, Field(gt=1)]
LARGEST_CLASS = 0.01  # BayesR's, as a share of the genetic variance


class StudentRegression(MarkerRegression):
    """A prior under which each marker has its own variance, so that effects are t-distributed.

    Attributes
    ----------
    scale_ : float
        S, the scale of the markers' variances.
    """

    df: DegreesOfFreedom = 5.0
    """Degrees of freedom of the prior on each marker's variance. Fewer give heavier tails."""
    shape: GammaShape = 1.1
    """The shape of BGLR's gamma prior on those variances' scale. Larger is more certain."""

    variance_parameters: ClassVar[tuple[str, ...]] = ("residual_df", "shape")

    def _student(
        self, explained: float, inclusion: BetaShapes | None = None, spike: float = 0.0
    ) -> Prior:
        settings = explained, self.residual_df, self.df, self.shape, spike
        return Prior(STUDENT, 2 if inclusion else 1, *settings, inclusion or (1.0, 1.0))

    def hyper_parameters(self, drawn: Mixture) -> Arrays:
        return {"scale": drawn.slab * (self.df + 2)}


class BayesA(StudentRegression):
    """Every marker has an effect, with a variance of its own.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j),   v_j ~ S / χ²(df)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> model = dgp.BayesA().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        return self._student(explained)


class BayesB(StudentRegression):
    """A marker has no effect, or one with a variance of its own.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j) with probability π, and else 0,   v_j ~ S / χ²(df),   π ~ Beta(pi_prior)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    Attributes
    ----------
    pi_ : float
        π, the probability that a marker has an effect.
    n_included_ : float
        The number of such markers.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> model = dgp.BayesB().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    pi_prior: BetaShapes = (6.0, 6.0)
    """The shapes of the beta prior on the share of markers that have an effect."""

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        return self._student(explained, self.pi_prior)


class SpikeSlab(StudentRegression):
    """Ishwaran and Rao's prior: a marker's own variance, or a small fraction of it.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j) with probability π (the slab), and else N(0, spike × v_j)
        v_j ~ S / χ²(df),   π ~ Beta(pi_prior)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    Attributes
    ----------
    pi_ : float
        π, the probability that a marker is in the slab.
    n_included_ : float
        The number of such markers.

    References
    ----------
    "Bayesian variable selection for genome-wide association study of grain traits in rice"
    compares it with other methods.

    Examples
    --------
    >>> model = dgp.SpikeSlab().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    pi_prior: BetaShapes | None = None
    """The shapes of the beta prior on the slab's share. By default about 10 markers are in it."""
    spike: Proportion | None = None
    """The spike's variance over the slab's. By default 5 / markers, and at most 0.005."""

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        shapes = self.pi_prior or (1.0, max(n_markers / 10, 1.0))
        return self._student(explained, shapes, self.spike or min(5 / n_markers, 0.005))


class BayesC(MarkerRegression):
    """A marker has no effect, or one with a variance that all share.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, var_slab) with probability π, and else 0,   π ~ Beta(pi_prior)

    β_j is the effect of marker j.

    Attributes
    ----------
    var_slab_ : float
        The variance of the effects that are not 0.
    pi_ : float
        π, the probability that a marker has an effect.
    n_included_ : float
        The number of such markers.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> model = dgp.BayesC().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    df: PositiveFloat = 5.0
    """Degrees of freedom of BGLR's prior on that variance."""
    pi_prior: BetaShapes = (6.0, 6.0)
    """The shapes of the beta prior on the share of markers that have an effect."""

    variance_parameters: ClassVar[tuple[str, ...]] = ("residual_df", "df")

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        return Prior(NORMAL, 2, explained, self.residual_df, self.df, inclusion=self.pi_prior)

    def hyper_parameters(self, drawn: Mixture) -> Arrays:
        return {"var_slab": drawn.slab}


class BayesR(MarkerRegression):
    """A marker has no effect, or a small, a medium or a large one (Erbe et al. 2012).

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, γ_k var_scale / m) with probability π_k,   γ = 0, 0.0001, 0.001, 0.01
        π ~ Dirichlet(pi_prior)

    β_j is the effect of marker j, and m is the markers' mean variance. So a typical marker of class
    k explains γ_k of `var_scale`, which has the prior of a genetic variance and is estimated.

    Attributes
    ----------
    var_scale_ : float
        The variance of which the classes are shares. It can lie far from `var_g_`.
    pi_ : float
        The probability that a marker has an effect: the sum of the next three.
    pi_small_ : float
        The probability of the class with γ = 0.0001.
    pi_medium_ : float
        That of γ = 0.001.
    pi_large_ : float
        That of γ = 0.01.
    n_included_ : float
        The number of markers with an effect.

    Examples
    --------
    >>> model = dgp.BayesR().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    df: PositiveFloat = 5.0
    """Degrees of freedom of the prior on `var_scale`. It goes with `explained`."""
    pi_prior: ClassShapes = (1.0, 1.0, 1.0, 1.0)
    """The Dirichlet prior's shapes for no effect, and for a small, a medium and a large one."""

    variance_parameters: ClassVar[tuple[str, ...]] = ("residual_df", "df")

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        none, small, medium, large = self.pi_prior
        return Prior(
            CLASSES,
            4,
            explained,
            self.residual_df,
            self.df,
            inclusion=(small + medium + large, none),
            sparse_share=(large, small + medium),
            middle_share=(medium, small),
            slab_ratio=LARGEST_CLASS * n_markers,
        )

    def hyper_parameters(self, drawn: Mixture) -> Arrays:
        scale = drawn.slab * drawn.marker_variance / (LARGEST_CLASS * drawn.n_markers)
        shares = zip(("pi_small", "pi_medium", "pi_large"), drawn.class_shares, strict=True)
        return {"var_scale": scale} | {name: drawn.pi * share for name, share in shares}


class BayesianLasso(MarkerRegression):
    """Park and Casella's prior: Laplace effects, whose rate λ is estimated.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, var_e τ_j²),   τ_j² ~ Exponential(λ² / 2)

    β_j is the effect of marker j, and τ_j² its variance over the residual's. Effects are shrunk
    towards 0, but unlike those of `Lasso` none is exactly 0.

    Attributes
    ----------
    lambda_ : float
        λ. A larger one shrinks more.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> model = dgp.BayesianLasso().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    shape: GammaShape = 1.1
    """The shape of BGLR's gamma prior on λ². Larger is more certain."""

    variance_parameters: ClassVar[tuple[str, ...]] = ("residual_df", "shape")

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        return Prior(LAPLACE, 1, explained, self.residual_df, shape=self.shape)

    def hyper_parameters(self, drawn: Mixture) -> Arrays:
        return {"lambda": np.sqrt(2 * drawn.var_e / drawn.slab)}

    def model_size(self, inclusion: np.ndarray, positive: np.ndarray) -> float:
        """The number of effects whose 95% interval excludes 0."""
        return float(np.count_nonzero(np.abs(positive - 0.5) > 0.475))


class BSLMM(MarkerRegression):
    """The Bayesian sparse linear mixed model: a few large effects on a polygenic background.

        y = F b + Z γ + u + e,   e ~ N(0, var_e / w),   u ~ N(0, (1 − ρ) T Z Z' / M)
        γ_j ~ N(0, ρ T / (π M)) with probability π, and else 0,   T = var_e h / (1 − h)

    γ are the large effects, u is the background, and M is the sum of the markers' variances. The
    reported effects β hold both: Z β = Z γ + u.

    Attributes
    ----------
    h_ : float
        h, the genetic share of the variance that the prior's parameters imply.
    rho_ : float
        ρ, the large effects' share of the genetic variance.
    pi_ : float
        π, the probability that a marker has a large effect.
    n_included_ : float
        The number of such markers.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the program GEMMA.

    "Bayesian variable selection for genome-wide association study of grain traits in rice"
    compares it with other methods.

    Examples
    --------
    >>> model = dgp.BSLMM().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    pi_min: Proportion | None = None
    """The least share of markers with a large effect. By default, that of one marker."""
    pi_max: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The greatest such share. Its logarithm is uniform between the two a priori."""
    h_prior: BetaShapes = (1.0, 1.0)
    """The shapes of GEMMA's beta prior on h, roughly the heritability. It goes with `explained`."""
    rho_prior: BetaShapes = (1.0, 1.0)
    """The shapes of the beta prior on ρ, the large effects' share of the genetic variance."""

    variance_parameters: ClassVar[tuple[str, ...]] = ("residual_df", "h_prior")

    @model_validator(mode="after")
    def _bounds_in_order(self) -> Self:
        if self.pi_min is not None and self.pi_min >= self.pi_max:
            raise ValueError(f"pi_min ({self.pi_min}) must be below pi_max ({self.pi_max}).")
        return self

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        bounds = self.pi_min or min(1 / n_markers, self.pi_max / 2), self.pi_max
        return Prior(
            POLYGENIC,
            3,
            explained,
            self.residual_df,
            inclusion=bounds,
            heritability=self.h_prior,
            sparse_share=self.rho_prior,
        )

    def hyper_parameters(self, drawn: Mixture) -> Arrays:
        sparse = drawn.pi * (drawn.slab - drawn.spike)
        total = (sparse + drawn.spike) * drawn.marker_variance
        return {"h": total / (total + drawn.var_e), "rho": sparse / (sparse + drawn.spike)}
