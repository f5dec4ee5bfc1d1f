"""A small data set with a pedigree, in which some have records and some have genotypes."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

import dgp
from dgp.selection.fitting import fit_model
from tests.pedigrees.textbook import as_frame, random_parents, single_step, tabular


class Herd:
    """The youngest and every seventh are genotyped. The oldest and the youngest have no records."""

    def __init__(self, n=160, p=300, seed=3):
        rng, (sire, dam) = np.random.default_rng(seed), random_parents(seed, n, selfing=0.02)
        self.pedigree, self.A = as_frame(sire, dam), tabular(sire, dam)
        self.ids, frequency = pd.Index(self.pedigree["id"]), rng.uniform(0.2, 0.8, p)
        calls = np.zeros((n, p), int)
        for i, parents in enumerate(zip(sire, dam, strict=True)):
            calls[i] = sum(rng.random(p) < (calls[k] / 2 if k >= 0 else frequency) for k in parents)
        self.calls = pd.DataFrame(calls, self.ids, [f"m{j}" for j in range(p)])
        self.genotyped = np.flatnonzero((np.arange(n) > 0.6 * n) | (np.arange(n) % 7 == 0))
        self.genotypes = self.calls.iloc[self.genotyped]
        self.recorded = np.arange(10, n - 15)
        genetic, herd = calls @ rng.normal(size=p) / np.sqrt(p / 2), rng.integers(4, size=n)
        columns = {"y": 10 + genetic + herd + rng.normal(size=n), "year": 2020 + np.arange(n) // 40}
        table = pd.DataFrame(columns | {"herd": [f"H{k}" for k in herd]}, self.ids)
        self.phenotypes = table.iloc[self.recorded]

    def H(self, **options):
        frequency = self.genotypes.mean().to_numpy() / 2
        Z = self.genotypes.to_numpy() - 2 * frequency
        G = Z @ Z.T / (2 * frequency @ (1 - frequency))
        return single_step(self.A, self.genotyped, G, **options)

    def keys(self, **changes):
        tables = {name: getattr(self, name) for name in ("genotypes", "phenotypes", "pedigree")}
        keys = tables | {"traits": "y", "covariates": ["herd"]} | changes
        return {key: value for key, value in keys.items() if value is not None}

    def blup(self, K, var_g, var_e, rows=None):
        """Everyone's breeding values and their error variances, from the records at `rows`."""
        rows = self.recorded if rows is None else rows
        table = self.phenotypes.loc[self.ids[rows]]
        X = pd.get_dummies(table["herd"]).to_numpy(float)
        inverse = np.linalg.inv(var_g * K[np.ix_(rows, rows)] + var_e * np.eye(len(rows)))
        P = inverse - inverse @ X @ np.linalg.solve(X.T @ inverse @ X, X.T @ inverse)
        C = var_g * K[:, rows]
        return C @ P @ table["y"].to_numpy(), var_g * K.diagonal() - np.sum(C @ P * C, axis=1)


def fit_within(limits, **keys):
    """`dgp.fit`, on the route that these limits choose."""
    with patch("dgp.api.selection.fit_model", partial(fit_model, limits=limits)):
        return dgp.fit(**keys)
