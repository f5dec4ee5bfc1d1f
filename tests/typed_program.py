"""What a user's type checker must accept and refuse. `mypy` checks this file, and nothing runs it.

An `ignore` that silences no error is itself an error, so each one asserts a refusal.
"""

from pathlib import Path
from typing import assert_type

import numpy as np
from matplotlib.figure import Figure

import dgp


def accepted(X: np.ndarray, y: np.ndarray) -> None:
    model = dgp.GBLUP(kernel="gaussian").fit(X, y)
    assert_type(model, dgp.GBLUP)
    assert_type(model.predict(X), np.ndarray)
    assert_type(model.breeding_values(X), np.ndarray)
    assert_type(model.reliability(X), np.ndarray)
    assert_type(model.heritability_, float)
    assert_type(dgp.Lasso().fit(X, y).lambda_, float)
    assert_type(model.coef_, np.ndarray)
    dgp.KPRR(degree=2, gamma=[0.5, 1], grid=np.logspace(-1, 1, 3))
    dgp.Ensemble(members=["gblup", dgp.Lasso()], random_state=None)
    results = dgp.run(dgp.Sweep(datasets=["wheat"], methods=[model]), output="comparison")
    assert_type(results, dgp.Results)
    assert_type(dgp.report.fold_scores(results), Figure)
    assert_type(dgp.write_report("comparison"), Path)
    assert_type(dgp.open_genotypes("mice.bed").n_samples, int)


def refused() -> None:
    dgp.GBLUP(kernal="gaussian")  # type: ignore[call-arg]
    dgp.GBLUP(kernel="gauss")  # type: ignore[arg-type]
    dgp.BayesB(chains="3")  # type: ignore[arg-type]
    dgp.GBLUPP()  # type: ignore[attr-defined]
    dgp.report.fold_scores("comparison")  # type: ignore[arg-type]
