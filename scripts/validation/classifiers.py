"""scikit-learn's checks of every classifier, and the penalised methods on classes and counts.

    python scripts/validation/classifiers.py DATA [STUDY ...]

DATA holds the folder `mice`, whose genotypes are the only thing that is not simulated. Each study
prints its figures. The exit status is 1 if a target is missed.
"""

import sys
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from accuracy import Claims, main
from calibration import genotypes_of
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

import dgp
from dgp.methods.registry import ESTIMATORS, method_class

METHODS = ["Ridge", "Lasso", "ElasticNet"]
REPLICATES, TRAINING, LOCI = 10, 800, 50
SHORT = {
    "chains": 2,
    "iterations": 200,
    "burn_in": 50,
    "grid_size": 12,
    "epochs": 60,
    "learning_rate": 0.04,
    "estimator": "sklearn.linear_model.Ridge",
}


def contract(data: Path, output: Path) -> Claims:
    """Each classifier passes `check_estimator`. Dominance cannot: the checks' X is not dosages."""
    for name in sorted(set(ESTIMATORS) - {"GDBLUP"}):
        fields = method_class(ESTIMATORS[name]).model_fields
        model = getattr(dgp, f"{name}Classifier")(**{k: SHORT[k] for k in SHORT if k in fields})
        with warnings.catch_warnings(action="ignore"):
            results = check_estimator(model, on_skip=None, on_fail=None)
        failed = [result["check_name"] for result in results if result["status"] == "failed"]
        yield f"{name}: {len(results)} checks, failed: {', '.join(failed) or 'none'}", not failed


def traits(data: Path, heritability: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The mice in a new order each time, at every tenth marker, and a liability of variance 1."""
    X = genotypes_of(data / "mice/mice.bed").to_numpy()[:, ::10]
    for seed in range(REPLICATES):
        rng = np.random.default_rng(seed)
        X = rng.permutation(X)
        loci = np.nan_to_num(X[:, rng.choice(X.shape[1], LOCI, replace=False)], nan=1)
        genetic, residual = stats.zscore(loci @ rng.normal(size=LOCI)), rng.normal(size=len(X))
        yield X, np.sqrt(heritability) * genetic + np.sqrt(1 - heritability) * residual


def probabilities(data: Path, output: Path) -> Claims:
    """In each fifth of the predictions, cases are as common as was predicted."""
    for name, prevalence, heritability in product(METHODS, (0.05, 0.3), (0, 0.5)):
        pairs = []
        for X, liability in traits(data, heritability):
            y = liability > stats.norm.isf(prevalence)
            model = getattr(dgp, f"{name}Classifier")().fit(X[:TRAINING], y[:TRAINING])
            pairs.append([model.predict_proba(X[TRAINING:])[:, 1], y[TRAINING:]])
        predicted, observed = np.hstack(pairs)
        fifths = np.array_split(predicted.argsort(), 5)
        gap = max(abs(predicted[rows].mean() - observed[rows].mean()) for rows in fifths)
        shares = f"mean {predicted.mean():.3f} for {observed.mean():.3f}, largest gap {gap:.3f}"
        yield f"{name}, {prevalence:.0%}, heritability {heritability}: {shares}", gap < 0.04


def counts(data: Path, output: Path) -> Claims:
    """The 90% intervals of overdispersed counts cover. Whole bounds add a little to that."""
    for name, rate in product(METHODS, (2, 50)):
        found, rng = [], np.random.default_rng(0)
        for X, liability in traits(data, 0.5):
            y = rng.poisson(rate * np.exp(0.7 * liability))
            model = getattr(dgp, name)(family="count").fit(X[:TRAINING], y[:TRAINING])
            X, y = X[TRAINING:], y[TRAINING:]
            lower, upper = model.predict_interval(X).T
            found.append([np.mean((lower <= y) & (y <= upper)), model.predict(X).mean() / y.mean()])
        covered, ratio = np.mean(found, axis=0)
        figures = f"coverage {covered:.1%}, predicted / observed {ratio:.3f}"
        yield f"{name}, median rate {rate}: {figures}", covered > 0.88 and abs(ratio - 1) < 0.03


if __name__ == "__main__":
    sys.exit(main(__doc__, contract, probabilities, counts))
