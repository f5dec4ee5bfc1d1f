"""Small random problems and data sets for the tests."""

import numpy as np
import pandas as pd

import dgp
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.models.batch import Records, TrainingSet
from dgp.relationships.population import Population


def random_population(seed, n, p):
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(0.1, 0.9, (p, 1)), (p, n)).astype(np.int8)
    calls[:, 1] = calls[:, 0]  # a clone makes every kernel singular
    return Population(Markers.varying(calls, MarkerStatistics.of(calls), 2), np.arange(n))


def random_set(population, seed, repeated=False):
    """Weighted records with two covariates, a fifth of them held out."""
    rng, n = np.random.default_rng(seed + 100), population.size
    individual = rng.integers(n, size=2 * n) if repeated else rng.permutation(n)
    count = len(individual)
    design = np.column_stack([np.ones(count), rng.normal(size=count), rng.random(count) < 0.4])
    records = Records(individual, design, rng.uniform(0.5, 2, count))
    genetic = population.markers.scores(rng.normal(size=population.markers.n_markers))
    genetic = genetic / genetic.std() + repeated * rng.normal(size=n) / 2
    noise = rng.normal(size=count) / np.sqrt(records.weight)
    response = design @ [10, 1, -2] + genetic[individual] + noise
    cut = count // 5
    return TrainingSet(records[cut:], response[cut:], records[:cut], seed, split_seed=seed)


KEYS = ["dataset", "trait", "method", "repeat", "fold"]


class Study:
    """80 lines, 120 markers with a few missing calls, two traits, a covariate and weights."""

    def __init__(self, folder, n=80, p=120):
        rng, self.folder = np.random.default_rng(7), folder
        ids = pd.Index([f"L{k}" for k in range(n)], name="id")
        calls = rng.binomial(2, rng.uniform(0.1, 0.9, p), (n, p))
        genetic = (calls - calls.mean(axis=0)) @ rng.normal(size=(p, 2)) / np.sqrt(p / 3)
        self.genotypes = pd.DataFrame(calls, ids, [f"m{j}" for j in range(p)], dtype="Int8")
        self.genotypes = self.genotypes.mask(rng.random((n, p)) < 0.02)
        sex = rng.choice(["F", "M"], n)
        traits = 20 + genetic + rng.normal(size=(n, 2)) / 2 + 3 * (sex == "M")[:, None]
        self.phenotypes = pd.DataFrame(traits, ids, ["height", "yield"])
        self.phenotypes.iloc[:8, 1] = np.nan
        self.phenotypes["sex"], self.phenotypes["w"] = sex, rng.uniform(0.5, 2, n)
        self.save()

    def save(self):
        self.genotypes.to_csv(self.folder / "genotypes.csv", na_rep="NA")
        self.phenotypes.to_csv(self.folder / "phenotypes.csv")

    def dataset(self, **keys):
        files = {key: str(self.folder / f"{key}.csv") for key in ("genotypes", "phenotypes")}
        return {"name": "study", **files, "covariates": ["sex"], "weights": "w"} | keys

    def sweep(self, methods=("gblup", "ridge"), validation=None, **keys):
        validation = validation or {"folds": 3, "repeats": 2}
        return {
            "datasets": [self.dataset(**keys)],
            "methods": list(methods),
            "validation": validation,
        }

    def run(self, output="out", methods=("gblup", "ridge"), validation=None, **keys):
        return dgp.run(self.sweep(methods, validation, **keys), self.folder / output, report=False)


def assert_same_results(left, right, tables=("metrics", "predictions", "tuning", "parameters")):
    for name in tables:
        frames = [r.read(name).drop(columns="seconds", errors="ignore") for r in (left, right)]
        ordered = [frame.sort_values(KEYS, kind="stable", ignore_index=True) for frame in frames]
        pd.testing.assert_frame_equal(*ordered, rtol=1e-5, atol=1e-5)
