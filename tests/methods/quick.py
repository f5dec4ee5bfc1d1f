"""Settings and data with which any method of the registry fits in a moment."""

from importlib.util import find_spec

import numpy as np

from dgp.methods.registry import ESTIMATORS, method_class

METHODS_HERE = [name for name in ESTIMATORS.values() if name != "deepgs" or find_spec("torch")]
SHORT = {"chains": 2, "iterations": 200, "burn_in": 50, "grid_size": 12}
OWN = {
    "deepgs": {"inner_folds": 3, "epochs": 60, "patience": 8, "learning_rate": 0.04},
    "sklearn": {"estimator": "sklearn.linear_model.Ridge", "grid": {"alpha": [1.0, 30.0]}},
    "spvr": {"degree": (1, 2), "gamma": 1.0, "grid_size": 3},
}


def quick_parameters(name):
    fields = method_class(name).model_fields
    return {key: value for key, value in SHORT.items() if key in fields} | OWN.get(name, {})


def small_data(n=80, p=40, seed=0):
    """Diploid dosages, and a trait that five of them mostly explain."""
    rng = np.random.default_rng(seed)
    X = rng.binomial(2, rng.uniform(0.2, 0.8, p), (n, p)).astype(float)
    return X, 10 + X[:, :5] @ [1.0, -1.0, 0.8, 0.6, -0.5] + 0.7 * rng.normal(size=n)
