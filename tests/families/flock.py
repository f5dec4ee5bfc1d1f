"""A small data set with a trait of each family."""

import numpy as np
import pandas as pd

import dgp

CLASSES = ["none", "mild", "severe"]
TYPES = {"sick": "binary", "score": CLASSES, "lice": "count"}


class Flock:
    """Each of `n` animals has `records`, in herds, and the rams score higher."""

    def __init__(self, n=120, records=1, seed=0):
        rng, ids = np.random.default_rng(seed), [f"A{k:03}" for k in range(n)]
        calls = rng.binomial(2, rng.uniform(0.2, 0.8, 30), (n, 30))
        self.genotypes = pd.DataFrame(calls, pd.Index(ids, name="id")).add_prefix("m")
        self.genetic = (calls - calls.mean(axis=0))[:, :5] @ [1.0, -1.0, 0.8, 0.6, -0.5]
        sex, herd = rng.integers(2, size=n).repeat(records), rng.integers(4, size=n * records)
        mean = self.genetic.repeat(records) + sex / 2 + (herd - 1.5) / 4
        sick, score, lice = mean + rng.normal(size=(3, len(mean)))
        self.phenotypes = pd.DataFrame(
            {
                "id": np.repeat(ids, records),
                "sex": np.array(["ewe", "ram"])[sex],
                "herd": [f"H{k}" for k in herd],
                "sick": np.where(sick > 0.8, "yes", "no"),
                "score": np.array(CLASSES)[np.searchsorted([-0.5, 1], score)],
                "lice": rng.poisson(np.exp(1 + lice / 2)),
            }
        )

    def keys(self, **more):
        tables = {"genotypes": self.genotypes, "phenotypes": self.phenotypes.copy()}
        return tables | {"types": TYPES, "covariates": ["sex"]} | more

    def sweep(self, methods=("gblup",), validation=None, **more):
        datasets = [{"name": "flock", **self.keys(**more)}]
        return {
            "datasets": datasets,
            "methods": list(methods),
            "validation": validation or {"folds": 3},
        }

    def run(self, folder, *arguments, **more):
        return dgp.run(self.sweep(*arguments, **more), folder, report=False)

    def fit(self, method="gblup", **more):
        return dgp.fit(method=method, **self.keys(**more))
