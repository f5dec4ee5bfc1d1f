"""Simulated field trials: genotyped lines and ungenotyped checks, in blocks, on a trend."""

import numpy as np
import pandas as pd

from tests import textbook

CHECKS = ["CheckA", "CheckB"]


class FieldTrials:
    """Each block is two rows of a field, and holds both checks. `own` is a non-genomic effect."""

    def __init__(self, seed, lines=60, trials=2, shape=(10, 8), markers=80, **variances):
        v = {"g": 1.0, "own": 0.3, "block": 0.6, "field": 1.0, "e": 0.4} | variances
        rng, ids = np.random.default_rng(seed), [f"L{k:03}" for k in range(lines)]
        calls = rng.binomial(2, rng.uniform(0.2, 0.8, markers), (lines, markers))
        self.genotypes = pd.DataFrame(calls, pd.Index(ids, name="id")).add_prefix("m")
        centred, frequency = calls - calls.mean(axis=0), calls.mean(axis=0) / 2
        scale = 2 * frequency @ (1 - frequency)
        self.G = pd.DataFrame(centred @ centred.T / scale, ids, ids)
        self.gebv = pd.Series(centred @ rng.normal(size=markers) * np.sqrt(v["g"] / scale), ids)
        self.genetic = self.gebv + np.sqrt(v["own"]) * rng.normal(size=lines)
        value = pd.concat([self.genetic, pd.Series([4.0, -3.0], CHECKS)])
        row, column = np.indices(shape).reshape(2, -1) + 1
        root = np.linalg.cholesky(textbook.field(0 * row, row, column, 0.7, 0.5))
        tables, size = [], 2 * shape[1] - 2
        entries = np.resize(rng.permutation(ids), (trials, shape[0] // 2 * size))
        for trial, own in enumerate(entries):
            blocks = [
                rng.permutation([*part, *CHECKS]) for part in rng.permutation(own).reshape(-1, size)
            ]
            table = pd.DataFrame({"id": np.concatenate(blocks), "env": f"E{trial + 1}"})
            table = table.assign(block=(row + 1) // 2, row=row, column=column)
            noise = np.sqrt(v["block"]) * rng.normal(size=len(blocks))[table.block - 1]
            noise += np.sqrt(v["field"]) * root @ rng.normal(size=len(row))
            noise += np.sqrt(v["e"]) * rng.normal(size=len(row))
            tables.append(table.assign(y=50 + 10 * trial + value[table.id].to_numpy() + noise))
        self.plots = pd.concat(tables, ignore_index=True)

    def keys(self, **keys):
        files = {"genotypes": self.genotypes, "phenotypes": self.plots, "traits": ["y"]}
        design = {"environment": "env", "random": ["env:block"], "spatial": ["row", "column"]}
        return files | design | keys

    def terms(self, rho_row, rho_column):
        """Among all plots: g, the own effect, blocks, the trend and the residual."""
        plots, genotyped = self.plots, self.plots.id.isin(self.G.index).to_numpy()
        return [
            self.G.reindex(index=plots.id, columns=plots.id).fillna(0).to_numpy(),
            textbook.same(plots.id) * genotyped,
            textbook.same(plots.env + plots.block.astype(str)),
            textbook.field(plots.env, plots.row, plots.column, rho_row, rho_column),
            np.eye(len(plots)),
        ]

    def design(self):
        checks = self.plots.id.to_numpy()[:, None] == np.array(CHECKS)
        return np.hstack([textbook.indicators(self.plots.env), checks])
