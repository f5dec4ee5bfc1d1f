"""Trials and hybrids whose genetic values are known."""

import numpy as np
import pandas as pd

import dgp


def compound(size, correlation):
    return (1 - correlation) * np.eye(size) + correlation


def genotypes_of(rng, names, markers):
    calls = 2 * (rng.random((len(names), markers)) < rng.uniform(0.2, 0.8, markers))
    return pd.DataFrame(calls, pd.Index(names, name="id")).add_prefix("m")


def kernel_of(genotypes):
    centred = genotypes - genotypes.mean()
    return centred @ centred.T / (genotypes.mean() * (1 - genotypes.mean() / 2)).sum()


def normal(rng, count, covariance):
    values, vectors = np.linalg.eigh(covariance)
    return rng.normal(size=(count, len(values))) @ (vectors * np.sqrt(values.clip(0))).T


class Lines:
    """Inbred lines in columns, which are environments in `long` and traits in `wide`."""

    def __init__(self, genetic, residual, seed=0, lines=120, markers=60, filled=1.0):
        self.rng = rng = np.random.default_rng(seed)
        self.genotypes = genotypes_of(rng, [f"L{k:04}" for k in range(lines)], markers)
        self.G, names = kernel_of(self.genotypes), [f"E{k}" for k in range(len(genetic))]
        centred = self.genotypes - self.genotypes.mean()
        effects = normal(rng, markers, genetic) / np.sqrt(centred.var().sum())
        self.values = (centred @ effects).set_axis(names, axis=1)
        wide = self.values + normal(rng, lines, residual) + 10 + 3 * np.arange(len(names))
        self.wide = wide.where(rng.random(wide.shape) < filled)
        long = self.wide.reset_index().melt("id", var_name="env", value_name="y")
        self.long = long.dropna().reset_index(drop=True)

    def keys(self, **keys):
        return {"genotypes": self.genotypes, "phenotypes": self.long, "environment": "env"} | keys


class Factorial:
    """Some of the crosses of two pools, or of one."""

    def __init__(self, seed=0, sizes=(14, 11), tested=0.6, markers=80, pools=2):
        rng = np.random.default_rng(seed)
        dent, flint = ([f"{p}{k:02}" for k in range(n)] for p, n in zip("DF", sizes, strict=True))
        self.genotypes = pd.concat([genotypes_of(rng, names, markers) for names in (dent, flint)])
        if pools == 1:
            dent = flint = dent + flint
        crosses = pd.DataFrame([(a, b) for a in dent for b in flint if a < b])
        crosses.index = pd.Index(crosses[0] + "x" + crosses[1], name="id")
        self.all = crosses.set_axis(["dent", "flint"], axis=1)
        first, second = (self.genotypes.loc[self.all[side]].to_numpy() for side in self.all)
        self.hybrids = pd.DataFrame((first + second) // 2, crosses.index, self.genotypes.columns)
        effects = rng.normal(size=(2, markers)) / np.sqrt(markers / 3)
        self.values = self.hybrids @ effects[0] + (self.hybrids == 1) @ effects[1] / 2
        records = self.all.assign(y=self.values + 20 + rng.normal(size=len(crosses)) / 2)
        self.records = records[rng.random(len(records)) < tested].reset_index(drop=True)

    def keys(self, **keys):
        files = {"genotypes": self.genotypes, "phenotypes": self.records}
        return files | {"parents": ["dent", "flint"]} | keys


def run(folder, keys, methods, **validation):
    sweep = {"datasets": [keys], "methods": methods, "validation": validation}
    results = dgp.run(sweep, folder, report=False, workers=1)
    assert results.read("failures").to_dict("records") == []
    return results
