# Written by scripts/write_stubs.py from the methods' fields and docstrings. Do not edit.

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from .classifiers import Classifier
from .regressors import Regressor

class Auto(Regressor):
    """Large loci on a background that may be additive or not, with nothing to set.

        y = F b + Σ_l Z β_l + g + e,   g ~ N(0, var_g K)

    Each of up to 60 loci β_l is one normal effect at one marker, and their number and sizes are
    learnt. The model is fitted with K the additive kernel and with Gaussian ones, which allow
    for epistasis and dominance. The prediction averages them by their likelihoods. Breeding
    values and reliabilities are those of the additive one, loci included.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    heritability_ : float
        The additive model's genetic share of a typical training record's variance.
    var_g_ : float
        The variance of that model's background, per unit of the additive kernel.
    var_e_ : float
        Its residual variance, for a record of weight 1.
    large_loci_ : float
        The number of 95% credible sets, which `fit_.regions` lists.
    non_additive_ : float
        The share of the genetic variance that the averaged model finds not to be additive.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.Auto().fit(X[:80], y[:80])
    >>> model.large_loci_ > 0 and model.score(X[80:], y[80:]) > 0.5
    True
    """

    heritability_: float
    var_g_: float
    var_e_: float
    large_loci_: float
    non_additive_: float
    dispersion_: float

    def __init__(
        self,
        *,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GBLUP(Regressor):
    """Genomic BLUP, with variances by REML: rrBLUP's model.

        y = F b + g + e,   g ~ N(0, var_g K),   e ~ N(0, var_e / w)

    g are the genetic values, and K is the `kernel`: by default G.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    kernel : default='relationship'
        The genetic kernel. By default the supplied matrix, a pedigree's H or A, or additive.
    bandwidth : default=1.0
        The gaussian kernel's bandwidth: a number, or a list to choose from by REML.
    variances : default=None
        Variances to use in place of REML's, such as {g: 1, e: 2}, with one for each random term.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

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
    bandwidth_ : float, optional
        The one that REML chose, if the gaussian kernel was given several.
    coef_ : (markers,) array, optional
        Effects per allele copy. Not for the epistatic, gaussian and cosine kernels.
    intercept_ : float, optional
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.standard_errors` has those of the variances and of the heritability.

    References
    ----------
    The model is that of `mixed.solve` in the R package rrBLUP, and G is its `A.mat`.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.GBLUP().fit(X[:80], y[:80])
    >>> 0.5 < model.heritability_ < 1
    True
    >>> model.breeding_values(X[80:]).shape, model.reliability(X[80:]).shape
    ((20,), (20,))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    log_likelihood_: float
    information_: float
    bandwidth_: float
    dispersion_: float

    def __init__(
        self,
        *,
        kernel: Literal['relationship', 'additive', 'standardized', 'squared', 'epistatic', 'gaussian', 'cosine', 'pedigree', 'single_step'] = 'relationship',
        bandwidth: float | Sequence[float] | np.ndarray = 1.0,
        variances: Mapping[str, float] | None = None,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GDBLUP(Regressor):
    """GBLUP with a dominance term.

        y = F b + g + d + e,   g ~ N(0, var_g G),   d ~ N(0, var_dominance D),   e ~ N(0, var_e / w)

    g are the breeding values and d the dominance deviations. D = W W' / Σ (2pq)², where W is −2p²,
    2pq or −2q² for a dosage of 0, 1 or 2 (Vitezica's coding), p is the counted allele's frequency
    and q = 1 − p. Variances are by REML. It needs diploid calls of lines that are not inbred.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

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
    var_dominance_ : float
        The variance of the dominance term, per unit of D.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.standard_errors` has those of the variances and of the heritability.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = y + 2 * (X[:, :3] == 1).sum(axis=1)  # heterozygotes gain
    >>> model = dgp.GDBLUP().fit(X[:80], y[:80])
    >>> model.var_dominance_ > 0
    True
    """

    var_g_: float
    var_e_: float
    heritability_: float
    log_likelihood_: float
    information_: float
    var_dominance_: float
    dispersion_: float

    def __init__(
        self,
        *,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GEBLUP(Regressor):
    """GBLUP with an additive × additive epistatic term.

        y = F b + g + i + e,   g ~ N(0, var_g G),   i ~ N(0, var_epistatic E),   e ~ N(0, var_e / w)

    g are the breeding values and i the epistatic values. E is G squared entry by entry, and scaled
    to mean diagonal 1. Variances are by REML.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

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
    var_epistatic_ : float
        The variance of the epistatic term, per unit of E.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.standard_errors` has those of the variances and of the heritability.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.GEBLUP().fit(X[:80], y[:80])
    >>> model.var_epistatic_ < model.var_g_  # this trait is additive
    True
    """

    var_g_: float
    var_e_: float
    heritability_: float
    log_likelihood_: float
    information_: float
    var_epistatic_: float
    dispersion_: float

    def __init__(
        self,
        *,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Ridge(Regressor):
    """Ridge regression, with the penalty chosen by inner cross-validation.

        minimise  Σ w (y − F b − P β)² + λ ‖β‖²

    P are the `predictors`, by default Z with each column scaled to variance 1, and β their effects.
    The heritability grid is λ = (1 − R²) / R² × the mean of a sample's ‖P‖², for R² log-spaced from
    0.00001 to 0.9999. For a class or a count, the deviance takes the place of the sum of squares.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    predictors : default='standardized'
        Scaled markers, centred markers, or U·D of the relationship matrix, whose kernel is G².
    grid : default='heritability'
        The penalties to try: those that heritabilities imply, glmnet's path, or a list.
    grid_size : default=100
        The number of penalties in a named grid.
    inner_folds : default=10
        Folds inside each training set.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`. `fit_.tuning` scores the whole grid.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    "Refining penalized Ridge regression: a novel method for optimizing the regularization
    parameter in genomic prediction", whose glmnet-M is the heritability grid.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.Ridge().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    lambda_: float
    dispersion_: float

    def __init__(
        self,
        *,
        predictors: Literal['standardized', 'centered', 'relationship'] = 'standardized',
        grid: Literal['heritability', 'glmnet'] | Sequence[float] | np.ndarray = 'heritability',
        grid_size: int = 100,
        inner_folds: int = 10,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Lasso(Regressor):
    """The lasso: few markers, with the penalty chosen by inner cross-validation.

        minimise  mean of w (y − F b − S β)² / 2 + λ ‖β‖₁

    S is Z with each column scaled to variance 1, and β are its effects. For a class or a count, the
    mean deviance takes the place of the mean square.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    grid : default='glmnet'
        glmnet's path, penalties that follow from heritabilities, or a list on glmnet's scale.
    grid_size : default=100
        Number of penalties in a named grid.
    inner_folds : default=10
        Folds of the training set that choose the penalty.
    whole_path : default=False
        Score every penalty, even when the inner error has clearly passed its minimum.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on glmnet's scale. `fit_.tuning` scores the whole path.
    coef_ : (markers,) array
        Effects per allele copy: 0 for the markers that were not selected.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    The objective and the default path are those of the R package glmnet.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.Lasso().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    lambda_: float
    dispersion_: float

    def __init__(
        self,
        *,
        grid: Literal['glmnet', 'heritability'] | Sequence[float] | np.ndarray = 'glmnet',
        grid_size: int = 100,
        inner_folds: int = 10,
        whole_path: bool = False,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class ElasticNet(Regressor):
    """The elastic net: a lasso that shares an effect among linked markers.

        minimise  mean of w (y − F b − S β)² / 2 + λ (a ‖β‖₁ + (1 − a) ‖β‖² / (2 s))

    S is Z with each column scaled to variance 1, β are its effects, a is `l1_ratio`, and s is the
    standard deviation of y about F b. λ is chosen by inner cross-validation. For a class or a
    count, the mean deviance takes the place of the mean square, and s is 1.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    grid : default='glmnet'
        glmnet's path, penalties that follow from heritabilities, or a list on glmnet's scale.
    grid_size : default=100
        Number of penalties in a named grid.
    inner_folds : default=10
        Folds of the training set that choose the penalty.
    whole_path : default=False
        Score every penalty, even when the inner error has clearly passed its minimum.
    l1_ratio : default=0.5
        The lasso's share of the penalty: glmnet's alpha. For 0, use ridge.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on glmnet's scale. `fit_.tuning` scores the whole path.
    coef_ : (markers,) array
        Effects per allele copy: 0 for the markers that were not selected.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    The objective and the default path are those of the R package glmnet.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.ElasticNet(l1_ratio=0.2).fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    lambda_: float
    dispersion_: float

    def __init__(
        self,
        *,
        grid: Literal['glmnet', 'heritability'] | Sequence[float] | np.ndarray = 'glmnet',
        grid_size: int = 100,
        inner_folds: int = 10,
        whole_path: bool = False,
        l1_ratio: float = 0.5,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class OLS(Regressor):
    """Ordinary least squares: the minimum-norm solution where markers outnumber records.

        minimise  Σ w (y − F b − Z β)²,   and among the solutions ‖β‖²

    β are the markers' effects. With more markers than samples it fits the noise too, so it serves
    as a baseline.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    rank_ : float
        The rank of Z after F is taken out of it. NaN beyond memory.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.OLS().fit(X[:80], y[:80])
    >>> model.rank_
    30.0
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    rank_: float
    dispersion_: float

    def __init__(
        self,
        *,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class KPRR(Regressor):
    """Ridge regression on a polynomial kernel, tuned by exact leave-one-out.

        minimise  Σ w (y − F b − K a)² + λ a' K a,   K = (gamma G + offset) ** degree

    a has a coefficient for each training sample. G is scaled to mean diagonal 1, and the power is
    taken entry by entry, so degree 2 brings in pairs of markers. `fit_.tuning` scores every
    combination of degree, gamma and λ.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    degree : default=(1, 2, 3)
        Degrees of the polynomial kernel (gamma G + offset) ** degree to try.
    gamma : default=(0.3, 1.0, 3.0)
        Values of gamma to try. G is the additive kernel, scaled to mean diagonal 1.
    offset : default=1.0
        The kernel's constant.
    grid : default='relative'
        Penalties from 0.01 to 100 times the centred kernel's mean eigenvalue, or a list.
    grid_size : default=30
        The number of penalties in the relative grid.
    inner_folds : default=10
        Folds inside each training set, which replace leave-one-out beyond 2,500 individuals.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`.
    degree_ : float
        The chosen degree.
    gamma_ : float
        The chosen gamma.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    "K_PRR: a novel machine learning approach for effectively capturing nonadditive effects in
    genomic prediction".

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.KPRR(degree=[1, 2], gamma=1).fit(X[:80], y[:80])
    >>> model.degree_  # this trait is additive
    1.0
    """

    lambda_: float
    degree_: float
    gamma_: float
    dispersion_: float

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        grid: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 30,
        inner_folds: int = 10,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class KernelRidge(Regressor):
    """Ridge regression on any kernel, tuned by exact leave-one-out.

        minimise  Σ w (y − F b − K a)² + λ a' K a

    a has a coefficient for each training sample, and K is the `kernel`. The gaussian is
    exp(−bandwidth D / mean D), for squared distances D. With G scaled to mean diagonal 1, the
    polynomial is (gamma G + offset) ** degree and the sigmoid tanh(gamma G + offset).

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    degree : default=(1, 2, 3)
        Degrees of the polynomial kernel (gamma G + offset) ** degree to try.
    gamma : default=(0.3, 1.0, 3.0)
        Values of gamma to try. G is the additive kernel, scaled to mean diagonal 1.
    offset : default=1.0
        The kernel's constant.
    grid : default='relative'
        Penalties from 0.01 to 100 times the centred kernel's mean eigenvalue, or a list.
    grid_size : default=30
        The number of penalties in the relative grid.
    inner_folds : default=10
        Folds inside each training set, which replace leave-one-out beyond 2,500 individuals.
    kernel : default='gaussian'
        The kind of kernel. Only the polynomial has a degree; it and the sigmoid have a gamma.
    bandwidth : default=(0.25, 0.5, 1.0, 2.0, 4.0)
        Bandwidths of the gaussian kernel to try.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`.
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
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.KernelRidge(bandwidth=[0.5, 2]).fit(X[:80], y[:80])
    >>> model.bandwidth_
    0.5
    """

    lambda_: float
    degree_: float
    gamma_: float
    bandwidth_: float
    dispersion_: float

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        grid: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 30,
        inner_folds: int = 10,
        kernel: Literal['additive', 'standardized', 'dominance', 'epistatic', 'polynomial', 'gaussian', 'cosine', 'sigmoid', 'pedigree', 'single_step', 'relationship', 'squared'] = 'gaussian',
        bandwidth: float | Sequence[float] | np.ndarray = ...,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class SPVR(Regressor):
    """Support vector regression on a polynomial kernel, tuned by inner cross-validation.

        minimise  C Σ w max(|y − F b − K a| − epsilon, 0) + a' K a / 2

    y is scaled to variance 1 about F b, and a has a coefficient for each training sample.
    K = (gamma G + offset) ** degree, entry by entry, with G scaled to mean diagonal 1.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    degree : default=(1, 2, 3)
        Degrees of the polynomial kernel (gamma G + offset) ** degree to try.
    gamma : default=(0.3, 1.0, 3.0)
        Values of gamma to try. G is the additive kernel, scaled to mean diagonal 1.
    offset : default=1.0
        The kernel's constant.
    C : default='relative'
        Costs from 0.1 to 10 over the centred kernel's mean diagonal, or a list.
    grid_size : default=7
        The number of costs in the relative grid.
    epsilon : default=0.1
        Errors below this many standard deviations of the response cost nothing.
    inner_folds : default=5
        Folds inside each training set.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    C_ : float
        The chosen cost, on the scale of scikit-learn's `SVR`. `fit_.tuning` scores the whole grid.
    degree_ : float
        The chosen degree.
    gamma_ : float
        The chosen gamma.
    support_vectors_ : float
        The number of training samples whose coefficient is not 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.SPVR(degree=[1, 2], gamma=1).fit(X[:80], y[:80])
    >>> print(np.corrcoef(model.predict(X[80:]), y[80:])[0, 1] > 0.5)
    True
    """

    degree_: float
    gamma_: float
    support_vectors_: float
    dispersion_: float

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        C: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 7,
        epsilon: float = 0.1,
        inner_folds: int = 5,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesA(Regressor):
    """Every marker has an effect, with a variance of its own.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j),   v_j ~ S / χ²(df)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on each marker's variance. Fewer give heavier tails.
    shape : default=1.1
        The shape of BGLR's gamma prior on those variances' scale. Larger is more certain.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    scale_ : float
        S, the scale of the markers' variances.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.BayesA().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    var_g_: float
    var_e_: float
    heritability_: float
    scale_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        shape: float = 1.1,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesB(Regressor):
    """A marker has no effect, or one with a variance of its own.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j) with probability π, and else 0,   v_j ~ S / χ²(df),   π ~ Beta(pi_prior)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on each marker's variance. Fewer give heavier tails.
    shape : default=1.1
        The shape of BGLR's gamma prior on those variances' scale. Larger is more certain.
    pi_prior : default=(6.0, 6.0)
        The shapes of the beta prior on the share of markers that have an effect.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    scale_ : float
        S, the scale of the markers' variances.
    pi_ : float
        π, the probability that a marker has an effect.
    n_included_ : float
        The number of such markers.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.BayesB().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    var_g_: float
    var_e_: float
    heritability_: float
    scale_: float
    pi_: float
    n_included_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        shape: float = 1.1,
        pi_prior: Sequence[float] | np.ndarray = ...,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesC(Regressor):
    """A marker has no effect, or one with a variance that all share.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, var_slab) with probability π, and else 0,   π ~ Beta(pi_prior)

    β_j is the effect of marker j.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of BGLR's prior on that variance.
    pi_prior : default=(6.0, 6.0)
        The shapes of the beta prior on the share of markers that have an effect.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    var_slab_ : float
        The variance of the effects that are not 0.
    pi_ : float
        π, the probability that a marker has an effect.
    n_included_ : float
        The number of such markers.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.BayesC().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    var_g_: float
    var_e_: float
    heritability_: float
    var_slab_: float
    pi_: float
    n_included_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        pi_prior: Sequence[float] | np.ndarray = ...,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesR(Regressor):
    """A marker has no effect, or a small, a medium or a large one (Erbe et al. 2012).

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, γ_k var_scale / m) with probability π_k,   γ = 0, 0.0001, 0.001, 0.01
        π ~ Dirichlet(pi_prior)

    β_j is the effect of marker j, and m is the markers' mean variance. So a typical marker of class
    k explains γ_k of `var_scale`, which has the prior of a genetic variance and is estimated.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on `var_scale`. It goes with `explained`.
    pi_prior : default=(1.0, 1.0, 1.0, 1.0)
        The Dirichlet prior's shapes for no effect, and for a small, a medium and a large one.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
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
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.BayesR().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    var_g_: float
    var_e_: float
    heritability_: float
    var_scale_: float
    pi_: float
    pi_small_: float
    pi_medium_: float
    pi_large_: float
    n_included_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        pi_prior: Sequence[float] | np.ndarray = ...,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesianLasso(Regressor):
    """Park and Casella's prior: Laplace effects, whose rate λ is estimated.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, var_e τ_j²),   τ_j² ~ Exponential(λ² / 2)

    β_j is the effect of marker j, and τ_j² its variance over the residual's. Effects are shrunk
    towards 0, but unlike those of `Lasso` none is exactly 0.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    shape : default=1.1
        The shape of BGLR's gamma prior on λ². Larger is more certain.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    lambda_ : float
        λ. A larger one shrinks more.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.BayesianLasso().fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    var_g_: float
    var_e_: float
    heritability_: float
    lambda_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        shape: float = 1.1,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class SpikeSlab(Regressor):
    """Ishwaran and Rao's prior: a marker's own variance, or a small fraction of it.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j) with probability π (the slab), and else N(0, spike × v_j)
        v_j ~ S / χ²(df),   π ~ Beta(pi_prior)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on each marker's variance. Fewer give heavier tails.
    shape : default=1.1
        The shape of BGLR's gamma prior on those variances' scale. Larger is more certain.
    pi_prior : default=None
        The shapes of the beta prior on the slab's share. By default about 10 markers are in it.
    spike : default=None
        The spike's variance over the slab's. By default 5 / markers, and at most 0.005.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    scale_ : float
        S, the scale of the markers' variances.
    pi_ : float
        π, the probability that a marker is in the slab.
    n_included_ : float
        The number of such markers.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    "Bayesian variable selection for genome-wide association study of grain traits in rice"
    compares it with other methods.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.SpikeSlab().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    var_g_: float
    var_e_: float
    heritability_: float
    scale_: float
    pi_: float
    n_included_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        shape: float = 1.1,
        pi_prior: Sequence[float] | np.ndarray | None = None,
        spike: float | None = None,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BSLMM(Regressor):
    """The Bayesian sparse linear mixed model: a few large effects on a polygenic background.

        y = F b + Z γ + u + e,   e ~ N(0, var_e / w),   u ~ N(0, (1 − ρ) T Z Z' / M)
        γ_j ~ N(0, ρ T / (π M)) with probability π, and else 0,   T = var_e h / (1 − h)

    γ are the large effects, u is the background, and M is the sum of the markers' variances. The
    reported effects β hold both: Z β = Z γ + u.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    pi_min : default=None
        The least share of markers with a large effect. By default, that of one marker.
    pi_max : default=1.0
        The greatest such share. Its logarithm is uniform between the two a priori.
    h_prior : default=(1.0, 1.0)
        The shapes of GEMMA's beta prior on h, roughly the heritability. It goes with `explained`.
    rho_prior : default=(1.0, 1.0)
        The shapes of the beta prior on ρ, the large effects' share of the genetic variance.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    h_ : float
        h, the genetic share of the variance that the prior's parameters imply.
    rho_ : float
        ρ, the large effects' share of the genetic variance.
    pi_ : float
        π, the probability that a marker has a large effect.
    n_included_ : float
        The number of such markers.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the program GEMMA.

    "Bayesian variable selection for genome-wide association study of grain traits in rice"
    compares it with other methods.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.BSLMM().fit(X[:80], y[:80])
    >>> model.fit_.effects["inclusion"][:3].round(1).tolist()
    [1.0, 1.0, 1.0]
    """

    var_g_: float
    var_e_: float
    heritability_: float
    h_: float
    rho_: float
    pi_: float
    n_included_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        pi_min: float | None = None,
        pi_max: float = 1.0,
        h_prior: Sequence[float] | np.ndarray = ...,
        rho_prior: Sequence[float] | np.ndarray = ...,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesianGBLUP(Regressor):
    """GBLUP with priors on its two variances: BGLR's RKHS model on the relationship matrix.

        y = F b + g + e,   g ~ N(0, var_g G),   e ~ N(0, var_e / w)

    g are the genetic values. Unlike those of `GBLUP`, the predictions and intervals are averaged
    over the posterior of the variances.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    df : default=5.0
        Degrees of freedom of BGLR's prior on the genetic variance.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of the genetic values, per unit of G.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.BayesianGBLUP().fit(X[:80], y[:80])
    >>> 0.5 < model.heritability_ < 1
    True
    """

    var_g_: float
    var_e_: float
    heritability_: float
    dispersion_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        df: float = 5.0,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class DeepGS(Regressor):
    """DeepGS: the mean of a few convolutional networks. Needs PyTorch.

        y = F b + f(X) + e

    b is fitted by least squares, and each network f then minimises Σ w e² by gradient descent. Its
    layers are a convolution (8 filters of width 18), ReLU, max-pooling by 4, dropout, 32 sigmoid
    units, dropout and a linear output. The convolution reads neighbours, so sort the columns of X
    by position. A fitted model predicts without PyTorch.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    inner_folds : default=5
        Each network leaves out one of these folds of the training set, to know when to stop.
    networks : default=None
        Networks to average: by default, and at most, one for each inner fold.
    epochs : default=500
        The most passes through the training records.
    patience : default=15
        Stop after this many epochs without a lower validation error, and keep the best epoch.
    validation_error : default='squared'
        The mean error that stopping watches.
    batch_size : default=32
        Records in each step of gradient descent.
    learning_rate : default=0.01
        The step size.
    dense_learning_rate : default=None
        The dense layer's step size. By default `learning_rate` × min(1, 2000 / markers).
    momentum : default=0.9
        The share of each step that carries over to the next.
    weight_decay : default=1e-05
        The L2 penalty on the weights.
    initial_range : default=None
        Weights start uniform within ± this. By default 1 / sqrt(the inputs of a unit).
    scale_markers : default=True
        Divide all dosages by one number, so that the markers' mean variance is 1.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    best_epoch_ : float
        The epoch whose weights were kept, averaged over the networks.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    Ma et al. (2018) describe the network.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> model = dgp.DeepGS(networks=2, epochs=200).fit(X[:80], y[:80])
    >>> model.predict(X[80:]).shape
    (20,)
    """

    best_epoch_: float
    dispersion_: float

    def __init__(
        self,
        *,
        inner_folds: int = 5,
        networks: int | None = None,
        epochs: int = 500,
        patience: int = 15,
        validation_error: Literal['squared', 'absolute'] = 'squared',
        batch_size: int = 32,
        learning_rate: float = 0.01,
        dense_learning_rate: float | None = None,
        momentum: float = 0.9,
        weight_decay: float = 1e-05,
        initial_range: float | None = None,
        scale_markers: bool = True,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Ensemble(Regressor):
    """The mean of several methods. By default, of five mixed models with different kernels.

        prediction = Σ weight_k × prediction_k / Σ weight_k

    Each member k is fitted to all the training samples, and the weights are fixed in advance. The
    bounds of the interval are the same mean of the members' bounds. The default members are `GBLUP`
    with the additive, standardized and squared kernels, the gaussian of bandwidth 2, and the
    gaussian whose bandwidth REML chooses.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    members : default=({'method': 'gblup', 'kernel': 'additive'}, {'method': 'gblup', 'kernel': 'standardized'}, {'method': 'gblup', 'kernel': 'squared'}, {'method': 'gblup', 'kernel': 'gaussian', 'bandwidth': 2.0}, {'method': 'gblup', 'kernel': 'gaussian', 'bandwidth': (0.25, 0.5, 1.0, 2.0, 4.0)})
        The methods, each written as in a sweep's `methods`, or in Python as an estimator.
    weights : default=None
        One weight for each member. By default they are equal.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    coef_ : (markers,) array, optional
        Effects per allele copy. Only if every member has them, unlike the default ones.
    intercept_ : float, optional
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> members = [dgp.GBLUP(), dgp.Lasso()]
    >>> model = dgp.Ensemble(members=members, weights=[2, 1]).fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    dispersion_: float

    def __init__(
        self,
        *,
        members: Sequence[Any] | np.ndarray = ...,
        weights: Sequence[float] | np.ndarray | None = None,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Sklearn(Regressor):
    """Any scikit-learn regressor, with an optional grid tuned by inner cross-validation.

        y = F b + s f(Z) + e

    b is fitted by least squares, and s is the standard deviation of y about F b. So the regressor f
    sees a response of variance 1: set its penalties for that scale. The grid point with the least
    weighted squared error on the inner folds is chosen.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    estimator : default='sklearn.ensemble.RandomForestRegressor'
        The import path of a regressor class, or in Python a regressor or pipeline.
    parameters : default=None
        The regressor's parameters.
    grid : default=None
        A list of values for each parameter to tune. Every combination is tried.
    inner_folds : default=None
        Folds inside each training set: 5 with a grid, and 3 where they only give the interval.
    family : default='continuous'
        Or "count", for whole numbers from 0.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    outliers : default='refuse'
        Or "drop" or "keep": for values of y that stand far from the rest.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    param_NAME_ : float, optional
        The chosen value, for each parameter NAME of `grid` whose values are numbers.
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> grid = {"alpha": [0.1, 10, 10_000]}
    >>> model = dgp.Sklearn(estimator="sklearn.linear_model.Ridge", grid=grid).fit(X[:80], y[:80])
    >>> model.param_alpha_ < 10_000
    True
    """

    dispersion_: float

    def __init__(
        self,
        *,
        estimator: Any = 'sklearn.ensemble.RandomForestRegressor',
        parameters: Mapping[str, Any] | None = None,
        grid: Mapping[str, Sequence[Any] | np.ndarray] | None = None,
        inner_folds: int | None = None,
        family: Literal['continuous', 'count'] = 'continuous',
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class AutoClassifier(Classifier):
    """Large loci on a background that may be additive or not, with nothing to set.

        y = F b + Σ_l Z β_l + g + e,   g ~ N(0, var_g K)

    Each of up to 60 loci β_l is one normal effect at one marker, and their number and sizes are
    learnt. The model is fitted with K the additive kernel and with Gaussian ones, which allow
    for epistasis and dominance. The prediction averages them by their likelihoods. Breeding
    values and reliabilities are those of the additive one, loci included.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    heritability_ : float
        The additive model's genetic share of a typical training record's variance.
    var_g_ : float
        The variance of that model's background, per unit of the additive kernel.
    var_e_ : float
        Its residual variance, for a record of weight 1.
    large_loci_ : float
        The number of 95% credible sets, which `fit_.regions` lists.
    non_additive_ : float
        The share of the genetic variance that the averaged model finds not to be additive.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.AutoClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    heritability_: float
    var_g_: float
    var_e_: float
    large_loci_: float
    non_additive_: float

    def __init__(
        self,
        *,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GBLUPClassifier(Classifier):
    """Genomic BLUP, with variances by REML: rrBLUP's model.

        y = F b + g + e,   g ~ N(0, var_g K),   e ~ N(0, var_e / w)

    g are the genetic values, and K is the `kernel`: by default G.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    kernel : default='relationship'
        The genetic kernel. By default the supplied matrix, a pedigree's H or A, or additive.
    bandwidth : default=1.0
        The gaussian kernel's bandwidth: a number, or a list to choose from by REML.
    variances : default=None
        Variances to use in place of REML's, such as {g: 1, e: 2}, with one for each random term.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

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
    bandwidth_ : float, optional
        The one that REML chose, if the gaussian kernel was given several.
    coef_ : (markers,) array, optional
        Effects per allele copy. Not for the epistatic, gaussian and cosine kernels.
    intercept_ : float, optional
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.standard_errors` has those of the variances and of the heritability.

    References
    ----------
    The model is that of `mixed.solve` in the R package rrBLUP, and G is its `A.mat`.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.GBLUPClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    log_likelihood_: float
    information_: float
    bandwidth_: float

    def __init__(
        self,
        *,
        kernel: Literal['relationship', 'additive', 'standardized', 'squared', 'epistatic', 'gaussian', 'cosine', 'pedigree', 'single_step'] = 'relationship',
        bandwidth: float | Sequence[float] | np.ndarray = 1.0,
        variances: Mapping[str, float] | None = None,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GDBLUPClassifier(Classifier):
    """GBLUP with a dominance term.

        y = F b + g + d + e,   g ~ N(0, var_g G),   d ~ N(0, var_dominance D),   e ~ N(0, var_e / w)

    g are the breeding values and d the dominance deviations. D = W W' / Σ (2pq)², where W is −2p²,
    2pq or −2q² for a dosage of 0, 1 or 2 (Vitezica's coding), p is the counted allele's frequency
    and q = 1 − p. Variances are by REML. It needs diploid calls of lines that are not inbred.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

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
    var_dominance_ : float
        The variance of the dominance term, per unit of D.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.standard_errors` has those of the variances and of the heritability.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = y + 2 * (X[:, :3] == 1).sum(axis=1)  # heterozygotes gain
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.GDBLUPClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    log_likelihood_: float
    information_: float
    var_dominance_: float

    def __init__(
        self,
        *,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GEBLUPClassifier(Classifier):
    """GBLUP with an additive × additive epistatic term.

        y = F b + g + i + e,   g ~ N(0, var_g G),   i ~ N(0, var_epistatic E),   e ~ N(0, var_e / w)

    g are the breeding values and i the epistatic values. E is G squared entry by entry, and scaled
    to mean diagonal 1. Variances are by REML.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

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
    var_epistatic_ : float
        The variance of the epistatic term, per unit of E.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.standard_errors` has those of the variances and of the heritability.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.GEBLUPClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    log_likelihood_: float
    information_: float
    var_epistatic_: float

    def __init__(
        self,
        *,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class RidgeClassifier(Classifier):
    """Ridge regression, with the penalty chosen by inner cross-validation.

        minimise  Σ w (y − F b − P β)² + λ ‖β‖²

    P are the `predictors`, by default Z with each column scaled to variance 1, and β their effects.
    The heritability grid is λ = (1 − R²) / R² × the mean of a sample's ‖P‖², for R² log-spaced from
    0.00001 to 0.9999. For a class or a count, the deviance takes the place of the sum of squares.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    predictors : default='standardized'
        Scaled markers, centred markers, or U·D of the relationship matrix, whose kernel is G².
    grid : default='heritability'
        The penalties to try: those that heritabilities imply, glmnet's path, or a list.
    grid_size : default=100
        The number of penalties in a named grid.
    inner_folds : default=10
        Folds inside each training set.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`. `fit_.tuning` scores the whole grid.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    "Refining penalized Ridge regression: a novel method for optimizing the regularization
    parameter in genomic prediction", whose glmnet-M is the heritability grid.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.RidgeClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    lambda_: float

    def __init__(
        self,
        *,
        predictors: Literal['standardized', 'centered', 'relationship'] = 'standardized',
        grid: Literal['heritability', 'glmnet'] | Sequence[float] | np.ndarray = 'heritability',
        grid_size: int = 100,
        inner_folds: int = 10,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class LassoClassifier(Classifier):
    """The lasso: few markers, with the penalty chosen by inner cross-validation.

        minimise  mean of w (y − F b − S β)² / 2 + λ ‖β‖₁

    S is Z with each column scaled to variance 1, and β are its effects. For a class or a count, the
    mean deviance takes the place of the mean square.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    grid : default='glmnet'
        glmnet's path, penalties that follow from heritabilities, or a list on glmnet's scale.
    grid_size : default=100
        Number of penalties in a named grid.
    inner_folds : default=10
        Folds of the training set that choose the penalty.
    whole_path : default=False
        Score every penalty, even when the inner error has clearly passed its minimum.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on glmnet's scale. `fit_.tuning` scores the whole path.
    coef_ : (markers,) array
        Effects per allele copy: 0 for the markers that were not selected.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    The objective and the default path are those of the R package glmnet.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.LassoClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    lambda_: float

    def __init__(
        self,
        *,
        grid: Literal['glmnet', 'heritability'] | Sequence[float] | np.ndarray = 'glmnet',
        grid_size: int = 100,
        inner_folds: int = 10,
        whole_path: bool = False,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class ElasticNetClassifier(Classifier):
    """The elastic net: a lasso that shares an effect among linked markers.

        minimise  mean of w (y − F b − S β)² / 2 + λ (a ‖β‖₁ + (1 − a) ‖β‖² / (2 s))

    S is Z with each column scaled to variance 1, β are its effects, a is `l1_ratio`, and s is the
    standard deviation of y about F b. λ is chosen by inner cross-validation. For a class or a
    count, the mean deviance takes the place of the mean square, and s is 1.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    grid : default='glmnet'
        glmnet's path, penalties that follow from heritabilities, or a list on glmnet's scale.
    grid_size : default=100
        Number of penalties in a named grid.
    inner_folds : default=10
        Folds of the training set that choose the penalty.
    whole_path : default=False
        Score every penalty, even when the inner error has clearly passed its minimum.
    l1_ratio : default=0.5
        The lasso's share of the penalty: glmnet's alpha. For 0, use ridge.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on glmnet's scale. `fit_.tuning` scores the whole path.
    coef_ : (markers,) array
        Effects per allele copy: 0 for the markers that were not selected.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    The objective and the default path are those of the R package glmnet.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.ElasticNetClassifier(l1_ratio=0.2).fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    lambda_: float

    def __init__(
        self,
        *,
        grid: Literal['glmnet', 'heritability'] | Sequence[float] | np.ndarray = 'glmnet',
        grid_size: int = 100,
        inner_folds: int = 10,
        whole_path: bool = False,
        l1_ratio: float = 0.5,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class OLSClassifier(Classifier):
    """Ordinary least squares: the minimum-norm solution where markers outnumber records.

        minimise  Σ w (y − F b − Z β)²,   and among the solutions ‖β‖²

    β are the markers' effects. With more markers than samples it fits the noise too, so it serves
    as a baseline.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    rank_ : float
        The rank of Z after F is taken out of it. NaN beyond memory.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.OLSClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    rank_: float

    def __init__(
        self,
        *,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class KPRRClassifier(Classifier):
    """Ridge regression on a polynomial kernel, tuned by exact leave-one-out.

        minimise  Σ w (y − F b − K a)² + λ a' K a,   K = (gamma G + offset) ** degree

    a has a coefficient for each training sample. G is scaled to mean diagonal 1, and the power is
    taken entry by entry, so degree 2 brings in pairs of markers. `fit_.tuning` scores every
    combination of degree, gamma and λ.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    degree : default=(1, 2, 3)
        Degrees of the polynomial kernel (gamma G + offset) ** degree to try.
    gamma : default=(0.3, 1.0, 3.0)
        Values of gamma to try. G is the additive kernel, scaled to mean diagonal 1.
    offset : default=1.0
        The kernel's constant.
    grid : default='relative'
        Penalties from 0.01 to 100 times the centred kernel's mean eigenvalue, or a list.
    grid_size : default=30
        The number of penalties in the relative grid.
    inner_folds : default=10
        Folds inside each training set, which replace leave-one-out beyond 2,500 individuals.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`.
    degree_ : float
        The chosen degree.
    gamma_ : float
        The chosen gamma.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    "K_PRR: a novel machine learning approach for effectively capturing nonadditive effects in
    genomic prediction".

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.KPRRClassifier(degree=[1, 2], gamma=1).fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    lambda_: float
    degree_: float
    gamma_: float

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        grid: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 30,
        inner_folds: int = 10,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class KernelRidgeClassifier(Classifier):
    """Ridge regression on any kernel, tuned by exact leave-one-out.

        minimise  Σ w (y − F b − K a)² + λ a' K a

    a has a coefficient for each training sample, and K is the `kernel`. The gaussian is
    exp(−bandwidth D / mean D), for squared distances D. With G scaled to mean diagonal 1, the
    polynomial is (gamma G + offset) ** degree and the sigmoid tanh(gamma G + offset).

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    degree : default=(1, 2, 3)
        Degrees of the polynomial kernel (gamma G + offset) ** degree to try.
    gamma : default=(0.3, 1.0, 3.0)
        Values of gamma to try. G is the additive kernel, scaled to mean diagonal 1.
    offset : default=1.0
        The kernel's constant.
    grid : default='relative'
        Penalties from 0.01 to 100 times the centred kernel's mean eigenvalue, or a list.
    grid_size : default=30
        The number of penalties in the relative grid.
    inner_folds : default=10
        Folds inside each training set, which replace leave-one-out beyond 2,500 individuals.
    kernel : default='gaussian'
        The kind of kernel. Only the polynomial has a degree; it and the sigmoid have a gamma.
    bandwidth : default=(0.25, 0.5, 1.0, 2.0, 4.0)
        Bandwidths of the gaussian kernel to try.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    lambda_ : float
        The chosen λ, on the scale of scikit-learn's `alpha`.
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
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.KernelRidgeClassifier(bandwidth=[0.5, 2]).fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    lambda_: float
    degree_: float
    gamma_: float
    bandwidth_: float

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        grid: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 30,
        inner_folds: int = 10,
        kernel: Literal['additive', 'standardized', 'dominance', 'epistatic', 'polynomial', 'gaussian', 'cosine', 'sigmoid', 'pedigree', 'single_step', 'relationship', 'squared'] = 'gaussian',
        bandwidth: float | Sequence[float] | np.ndarray = ...,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class SPVRClassifier(Classifier):
    """Support vector regression on a polynomial kernel, tuned by inner cross-validation.

        minimise  C Σ w max(|y − F b − K a| − epsilon, 0) + a' K a / 2

    y is scaled to variance 1 about F b, and a has a coefficient for each training sample.
    K = (gamma G + offset) ** degree, entry by entry, with G scaled to mean diagonal 1.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    degree : default=(1, 2, 3)
        Degrees of the polynomial kernel (gamma G + offset) ** degree to try.
    gamma : default=(0.3, 1.0, 3.0)
        Values of gamma to try. G is the additive kernel, scaled to mean diagonal 1.
    offset : default=1.0
        The kernel's constant.
    C : default='relative'
        Costs from 0.1 to 10 over the centred kernel's mean diagonal, or a list.
    grid_size : default=7
        The number of costs in the relative grid.
    epsilon : default=0.1
        Errors below this many standard deviations of the response cost nothing.
    inner_folds : default=5
        Folds inside each training set.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    C_ : float
        The chosen cost, on the scale of scikit-learn's `SVR`. `fit_.tuning` scores the whole grid.
    degree_ : float
        The chosen degree.
    gamma_ : float
        The chosen gamma.
    support_vectors_ : float
        The number of training samples whose coefficient is not 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.SPVRClassifier(degree=[1, 2], gamma=1).fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    degree_: float
    gamma_: float
    support_vectors_: float

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        C: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 7,
        epsilon: float = 0.1,
        inner_folds: int = 5,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesAClassifier(Classifier):
    """Every marker has an effect, with a variance of its own.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j),   v_j ~ S / χ²(df)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on each marker's variance. Fewer give heavier tails.
    shape : default=1.1
        The shape of BGLR's gamma prior on those variances' scale. Larger is more certain.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    scale_ : float
        S, the scale of the markers' variances.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.BayesAClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    scale_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        shape: float = 1.1,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesBClassifier(Classifier):
    """A marker has no effect, or one with a variance of its own.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j) with probability π, and else 0,   v_j ~ S / χ²(df),   π ~ Beta(pi_prior)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on each marker's variance. Fewer give heavier tails.
    shape : default=1.1
        The shape of BGLR's gamma prior on those variances' scale. Larger is more certain.
    pi_prior : default=(6.0, 6.0)
        The shapes of the beta prior on the share of markers that have an effect.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    scale_ : float
        S, the scale of the markers' variances.
    pi_ : float
        π, the probability that a marker has an effect.
    n_included_ : float
        The number of such markers.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.BayesBClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    scale_: float
    pi_: float
    n_included_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        shape: float = 1.1,
        pi_prior: Sequence[float] | np.ndarray = ...,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesCClassifier(Classifier):
    """A marker has no effect, or one with a variance that all share.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, var_slab) with probability π, and else 0,   π ~ Beta(pi_prior)

    β_j is the effect of marker j.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of BGLR's prior on that variance.
    pi_prior : default=(6.0, 6.0)
        The shapes of the beta prior on the share of markers that have an effect.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    var_slab_ : float
        The variance of the effects that are not 0.
    pi_ : float
        π, the probability that a marker has an effect.
    n_included_ : float
        The number of such markers.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.BayesCClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    var_slab_: float
    pi_: float
    n_included_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        pi_prior: Sequence[float] | np.ndarray = ...,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesRClassifier(Classifier):
    """A marker has no effect, or a small, a medium or a large one (Erbe et al. 2012).

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, γ_k var_scale / m) with probability π_k,   γ = 0, 0.0001, 0.001, 0.01
        π ~ Dirichlet(pi_prior)

    β_j is the effect of marker j, and m is the markers' mean variance. So a typical marker of class
    k explains γ_k of `var_scale`, which has the prior of a genetic variance and is estimated.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on `var_scale`. It goes with `explained`.
    pi_prior : default=(1.0, 1.0, 1.0, 1.0)
        The Dirichlet prior's shapes for no effect, and for a small, a medium and a large one.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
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
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.BayesRClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    var_scale_: float
    pi_: float
    pi_small_: float
    pi_medium_: float
    pi_large_: float
    n_included_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        pi_prior: Sequence[float] | np.ndarray = ...,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesianLassoClassifier(Classifier):
    """Park and Casella's prior: Laplace effects, whose rate λ is estimated.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, var_e τ_j²),   τ_j² ~ Exponential(λ² / 2)

    β_j is the effect of marker j, and τ_j² its variance over the residual's. Effects are shrunk
    towards 0, but unlike those of `Lasso` none is exactly 0.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    shape : default=1.1
        The shape of BGLR's gamma prior on λ². Larger is more certain.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    lambda_ : float
        λ. A larger one shrinks more.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.BayesianLassoClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    lambda_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        shape: float = 1.1,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class SpikeSlabClassifier(Classifier):
    """Ishwaran and Rao's prior: a marker's own variance, or a small fraction of it.

        y = F b + Z β + e,   e ~ N(0, var_e / w)
        β_j ~ N(0, v_j) with probability π (the slab), and else N(0, spike × v_j)
        v_j ~ S / χ²(df),   π ~ Beta(pi_prior)

    β_j is the effect of marker j and v_j its variance. Their scale S is estimated.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    df : default=5.0
        Degrees of freedom of the prior on each marker's variance. Fewer give heavier tails.
    shape : default=1.1
        The shape of BGLR's gamma prior on those variances' scale. Larger is more certain.
    pi_prior : default=None
        The shapes of the beta prior on the slab's share. By default about 10 markers are in it.
    spike : default=None
        The spike's variance over the slab's. By default 5 / markers, and at most 0.005.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    scale_ : float
        S, the scale of the markers' variances.
    pi_ : float
        π, the probability that a marker is in the slab.
    n_included_ : float
        The number of such markers.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    "Bayesian variable selection for genome-wide association study of grain traits in rice"
    compares it with other methods.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.SpikeSlabClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    scale_: float
    pi_: float
    n_included_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        df: float = 5.0,
        shape: float = 1.1,
        pi_prior: Sequence[float] | np.ndarray | None = None,
        spike: float | None = None,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BSLMMClassifier(Classifier):
    """The Bayesian sparse linear mixed model: a few large effects on a polygenic background.

        y = F b + Z γ + u + e,   e ~ N(0, var_e / w),   u ~ N(0, (1 − ρ) T Z Z' / M)
        γ_j ~ N(0, ρ T / (π M)) with probability π, and else 0,   T = var_e h / (1 − h)

    γ are the large effects, u is the background, and M is the sum of the markers' variances. The
    reported effects β hold both: Z β = Z γ + u.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    window_markers : default=20
        The neighbouring markers in each window of the regions. None crosses a chromosome's end.
    window_bp : default=None
        The length of a window in base pairs instead, for the markers that have positions.
    pi_min : default=None
        The least share of markers with a large effect. By default, that of one marker.
    pi_max : default=1.0
        The greatest such share. Its logarithm is uniform between the two a priori.
    h_prior : default=(1.0, 1.0)
        The shapes of GEMMA's beta prior on h, roughly the heritability. It goes with `explained`.
    rho_prior : default=(1.0, 1.0)
        The shapes of the beta prior on ρ, the large effects' share of the genetic variance.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    h_ : float
        h, the genetic share of the variance that the prior's parameters imply.
    rho_ : float
        ρ, the large effects' share of the genetic variance.
    pi_ : float
        π, the probability that a marker has a large effect.
    n_included_ : float
        The number of such markers.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.

    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the program GEMMA.

    "Bayesian variable selection for genome-wide association study of grain traits in rice"
    compares it with other methods.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.BSLMMClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float
    h_: float
    rho_: float
    pi_: float
    n_included_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        window_markers: int = 20,
        window_bp: int | None = None,
        pi_min: float | None = None,
        pi_max: float = 1.0,
        h_prior: Sequence[float] | np.ndarray = ...,
        rho_prior: Sequence[float] | np.ndarray = ...,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesianGBLUPClassifier(Classifier):
    """GBLUP with priors on its two variances: BGLR's RKHS model on the relationship matrix.

        y = F b + g + e,   g ~ N(0, var_g G),   e ~ N(0, var_e / w)

    g are the genetic values. Unlike those of `GBLUP`, the predictions and intervals are averaged
    over the posterior of the variances.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    chains : default=3
        Independent chains, from starts that lie far apart.
    iterations : default=8000
        The length of each chain, burn-in included.
    burn_in : default=3000
        The iterations at the start of each chain that are discarded.
    draws : default=500
        The evenly spaced draws that each chain keeps for intervals, diagnostics and traces.
    explained : default=None
        BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
        those priors' other parameters as they are, the data alone decide how much is genetic.
    residual_df : default=5.0
        Degrees of freedom of BGLR's prior on the residual variance.
    df : default=5.0
        Degrees of freedom of BGLR's prior on the genetic variance.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    var_g_ : float
        The variance of the genetic values, per unit of G.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Notes
    -----
    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.

    References
    ----------
    With `explained=0.5`, the priors are the defaults of the R package BGLR.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.BayesianGBLUPClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    var_g_: float
    var_e_: float
    heritability_: float

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        df: float = 5.0,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class DeepGSClassifier(Classifier):
    """DeepGS: the mean of a few convolutional networks. Needs PyTorch.

        y = F b + f(X) + e

    b is fitted by least squares, and each network f then minimises Σ w e² by gradient descent. Its
    layers are a convolution (8 filters of width 18), ReLU, max-pooling by 4, dropout, 32 sigmoid
    units, dropout and a linear output. The convolution reads neighbours, so sort the columns of X
    by position. A fitted model predicts without PyTorch.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    inner_folds : default=5
        Each network leaves out one of these folds of the training set, to know when to stop.
    networks : default=None
        Networks to average: by default, and at most, one for each inner fold.
    epochs : default=500
        The most passes through the training records.
    patience : default=15
        Stop after this many epochs without a lower validation error, and keep the best epoch.
    validation_error : default='squared'
        The mean error that stopping watches.
    batch_size : default=32
        Records in each step of gradient descent.
    learning_rate : default=0.01
        The step size.
    dense_learning_rate : default=None
        The dense layer's step size. By default `learning_rate` × min(1, 2000 / markers).
    momentum : default=0.9
        The share of each step that carries over to the next.
    weight_decay : default=1e-05
        The L2 penalty on the weights.
    initial_range : default=None
        Weights start uniform within ± this. By default 1 / sqrt(the inputs of a unit).
    scale_markers : default=True
        Divide all dosages by one number, so that the markers' mean variance is 1.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    best_epoch_ : float
        The epoch whose weights were kept, averaged over the networks.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    References
    ----------
    Ma et al. (2018) describe the network.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.DeepGSClassifier(networks=2, epochs=200).fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    best_epoch_: float

    def __init__(
        self,
        *,
        inner_folds: int = 5,
        networks: int | None = None,
        epochs: int = 500,
        patience: int = 15,
        validation_error: Literal['squared', 'absolute'] = 'squared',
        batch_size: int = 32,
        learning_rate: float = 0.01,
        dense_learning_rate: float | None = None,
        momentum: float = 0.9,
        weight_decay: float = 1e-05,
        initial_range: float | None = None,
        scale_markers: bool = True,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class EnsembleClassifier(Classifier):
    """The mean of several methods. By default, of five mixed models with different kernels.

        prediction = Σ weight_k × prediction_k / Σ weight_k

    Each member k is fitted to all the training samples, and the weights are fixed in advance. The
    bounds of the interval are the same mean of the members' bounds. The default members are `GBLUP`
    with the additive, standardized and squared kernels, the gaussian of bandwidth 2, and the
    gaussian whose bandwidth REML chooses.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    members : default=({'method': 'gblup', 'kernel': 'additive'}, {'method': 'gblup', 'kernel': 'standardized'}, {'method': 'gblup', 'kernel': 'squared'}, {'method': 'gblup', 'kernel': 'gaussian', 'bandwidth': 2.0}, {'method': 'gblup', 'kernel': 'gaussian', 'bandwidth': (0.25, 0.5, 1.0, 2.0, 4.0)})
        The methods, each written as in a sweep's `methods`, or in Python as an estimator.
    weights : default=None
        One weight for each member. By default they are equal.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    coef_ : (markers,) array, optional
        Effects per allele copy. Only if every member has them, unlike the default ones.
    intercept_ : float, optional
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> members = [dgp.GBLUP(), dgp.Lasso()]
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.EnsembleClassifier(members=members, weights=[2, 1]).fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    def __init__(
        self,
        *,
        members: Sequence[Any] | np.ndarray = ...,
        weights: Sequence[float] | np.ndarray | None = None,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class SklearnClassifier(Classifier):
    """Any scikit-learn regressor, with an optional grid tuned by inner cross-validation.

        y = F b + s f(Z) + e

    b is fitted by least squares, and s is the standard deviation of y about F b. So the regressor f
    sees a response of variance 1: set its penalties for that scale. The grid point with the least
    weighted squared error on the inner folds is chosen.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Parameters
    ----------
    estimator : default='sklearn.ensemble.RandomForestRegressor'
        The import path of a regressor class, or in Python a regressor or pipeline.
    parameters : default=None
        The regressor's parameters.
    grid : default=None
        A list of values for each parameter to tune. Every combination is tried.
    inner_folds : default=None
        Folds inside each training set: 5 with a grid, and 3 where they only give the interval.
    order : default=None
        For ordered classes: their labels, lowest first, or "sorted" for scores.
    ploidy : default=None
        Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data.
    random_state : default=0
        Seeds inner folds and random draws.

    Attributes
    ----------
    param_NAME_ : float, optional
        The chosen value, for each parameter NAME of `grid` whose values are numbers.
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)
    >>> grid = {"alpha": [0.1, 10, 10_000]}
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.SklearnClassifier(estimator="sklearn.linear_model.Ridge", grid=grid).fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    def __init__(
        self,
        *,
        estimator: Any = 'sklearn.ensemble.RandomForestRegressor',
        parameters: Mapping[str, Any] | None = None,
        grid: Mapping[str, Sequence[Any] | np.ndarray] | None = None,
        inner_folds: int | None = None,
        order: Literal['sorted'] | Sequence[Any] | np.ndarray | None = None,
        ploidy: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...
