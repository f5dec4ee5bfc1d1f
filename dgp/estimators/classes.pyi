# Written by scripts/write_stubs.py from the methods' fields. Do not edit.

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from .regressors import Estimator

class GBLUP(Estimator):
    """Genomic BLUP, with variances by REML: rrBLUP's model."""

    def __init__(
        self,
        *,
        kernel: Literal['relationship', 'additive', 'standardized', 'squared', 'epistatic', 'gaussian', 'cosine'] = 'relationship',
        bandwidth: float | Sequence[float] | np.ndarray = 1.0,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GDBLUP(Estimator):
    """GBLUP with a dominance term."""

    def __init__(
        self,
        *,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class GEBLUP(Estimator):
    """GBLUP with an additive × additive epistatic term."""

    def __init__(
        self,
        *,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Ridge(Estimator):
    """Ridge regression, with the penalty chosen by inner cross-validation."""

    def __init__(
        self,
        *,
        predictors: Literal['standardized', 'centered', 'relationship'] = 'standardized',
        grid: Literal['heritability', 'glmnet'] | Sequence[float] | np.ndarray = 'heritability',
        grid_size: int = 100,
        inner_folds: int = 10,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Lasso(Estimator):
    """The lasso: few markers, with the penalty chosen by inner cross-validation."""

    def __init__(
        self,
        *,
        grid: Literal['glmnet', 'heritability'] | Sequence[float] | np.ndarray = 'glmnet',
        grid_size: int = 100,
        inner_folds: int = 10,
        whole_path: bool = False,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class ElasticNet(Estimator):
    """The elastic net: a lasso that shares an effect among linked markers."""

    def __init__(
        self,
        *,
        grid: Literal['glmnet', 'heritability'] | Sequence[float] | np.ndarray = 'glmnet',
        grid_size: int = 100,
        inner_folds: int = 10,
        whole_path: bool = False,
        l1_ratio: float = 0.5,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class OLS(Estimator):
    """Ordinary least squares: the minimum-norm solution where markers outnumber records."""

    def __init__(
        self,
        *,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class KPRR(Estimator):
    """Ridge regression on a polynomial kernel, tuned by exact leave-one-out."""

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        grid: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 30,
        inner_folds: int = 10,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class KernelRidge(Estimator):
    """Ridge regression on any kernel, tuned by exact leave-one-out."""

    def __init__(
        self,
        *,
        degree: int | Sequence[int] | np.ndarray = ...,
        gamma: float | Sequence[float] | np.ndarray = ...,
        offset: float = 1.0,
        grid: Literal['relative'] | float | Sequence[float] | np.ndarray = 'relative',
        grid_size: int = 30,
        inner_folds: int = 10,
        kernel: Literal['additive', 'standardized', 'dominance', 'epistatic', 'polynomial', 'gaussian', 'cosine', 'sigmoid', 'relationship', 'squared'] = 'gaussian',
        bandwidth: float | Sequence[float] | np.ndarray = ...,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class SPVR(Estimator):
    """Support vector regression on a polynomial kernel, tuned by inner cross-validation."""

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
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesA(Estimator):
    """Every marker has an effect, with a variance of its own."""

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
        shape: float = 1.1,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesB(Estimator):
    """A marker has no effect, or one with a variance of its own."""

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
        shape: float = 1.1,
        pi_prior: Sequence[float] | np.ndarray = ...,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesC(Estimator):
    """A marker has no effect, or one with a variance that all share."""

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
        pi_prior: Sequence[float] | np.ndarray = ...,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesianLasso(Estimator):
    """Park and Casella's prior: Laplace effects, whose rate λ is estimated."""

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        shape: float = 1.1,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class SpikeSlab(Estimator):
    """Ishwaran and Rao's prior: a marker's own variance, or a small fraction of it."""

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
        shape: float = 1.1,
        pi_prior: Sequence[float] | np.ndarray | None = None,
        spike: float | None = None,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BSLMM(Estimator):
    """The Bayesian sparse linear mixed model: a few large effects on a polygenic background."""

    def __init__(
        self,
        *,
        chains: int = 3,
        iterations: int = 8000,
        burn_in: int = 3000,
        draws: int = 500,
        explained: float | None = None,
        residual_df: float = 5.0,
        pi_min: float | None = None,
        pi_max: float = 1.0,
        h_prior: Sequence[float] | np.ndarray = ...,
        rho_prior: Sequence[float] | np.ndarray = ...,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class BayesianGBLUP(Estimator):
    """GBLUP with priors on its two variances: BGLR's RKHS model on the relationship matrix."""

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
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class DeepGS(Estimator):
    """DeepGS: the mean of a few convolutional networks. Needs PyTorch."""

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
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Ensemble(Estimator):
    """The mean of several methods. By default, of five mixed models with different kernels."""

    def __init__(
        self,
        *,
        members: Sequence[Any] | np.ndarray = ...,
        weights: Sequence[float] | np.ndarray | None = None,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...

class Sklearn(Estimator):
    """Any scikit-learn regressor, with an optional grid tuned by inner cross-validation."""

    def __init__(
        self,
        *,
        estimator: Any = 'sklearn.ensemble.RandomForestRegressor',
        parameters: Mapping[str, Any] | None = None,
        grid: Mapping[str, Sequence[Any] | np.ndarray] | None = None,
        inner_folds: int | None = None,
        ploidy: int | None = None,
        outliers: Literal['refuse', 'drop', 'keep'] = 'refuse',
        random_state: int | np.random.RandomState | None = 0,
    ) -> None: ...
