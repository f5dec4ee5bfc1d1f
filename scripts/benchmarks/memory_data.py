"""Simulated data sets for the memory benchmark. Each gives its keys in a sweep file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from .harness import Bench
from .linear import dataset

Keys = dict[str, Any]
CHECKS = ["CheckA", "CheckB"]


def _written(path: Path, table: Callable[[], pd.DataFrame]) -> str:
    if not path.exists():
        table().to_csv(partial := path.with_suffix(".partial"), index=False, float_format="%.4f")
        partial.rename(path)
    return str(path)


@dataclass(frozen=True)
class Lines:
    """One record of each trait for each line, and whole calls in a PLINK file."""

    lines: int
    markers: int
    traits: int = 1
    heritability: float = 0.5

    def folder(self, bench: Bench) -> Path:
        options = {"traits": self.traits, "heritability": self.heritability}
        return bench.simulated(self.lines, self.markers, **options)

    def keys(self, bench: Bench) -> Keys:
        return dataset(self.folder(bench), self.traits)

    def values(self, bench: Bench) -> pd.Series:
        return pd.read_csv(self.folder(bench) / "phenotypes.csv", index_col="id")["trait1"]

    def centred(self, bench: Bench) -> np.ndarray:
        import dgp

        genotypes = dgp.open_genotypes(self.folder(bench) / "genotypes.bed")
        return genotypes.varying_markers().centred().T

    def by_id(self, bench: Bench, matrix: np.ndarray, columns: Any) -> pd.DataFrame:
        return pd.DataFrame(matrix, self.values(bench).index, columns).reset_index()


class Classes(Lines):
    """A binary trait, of which three lines in ten are cases."""

    def keys(self, bench: Bench) -> Keys:
        def table() -> pd.DataFrame:
            values = self.values(bench)
            return (values > values.quantile(0.7)).astype(int).reset_index()

        path = _written(self.folder(bench) / "classes.csv", table)
        return super().keys(bench) | {"phenotypes": path}


class Dosages(Lines):
    """Imputed dosages, as text."""

    def keys(self, bench: Bench) -> Keys:
        def table() -> pd.DataFrame:
            centred = self.centred(bench)
            noise = np.random.default_rng(0).uniform(0, 0.2, centred.shape)
            dosages = 0.9 * (centred - centred.min(axis=0)) + noise
            return self.by_id(bench, dosages, [f"m{j}" for j in range(dosages.shape[1])])

        path = _written(self.folder(bench) / "dosages.csv", table)
        return super().keys(bench) | {"genotypes": path}


class Matrix(Lines):
    """A relationship matrix as text, and no markers."""

    def keys(self, bench: Bench) -> Keys:
        def table() -> pd.DataFrame:
            centred = self.centred(bench)
            matrix = centred @ centred.T / centred.var(axis=0).sum() + 0.01 * np.eye(self.lines)
            return self.by_id(bench, matrix, self.values(bench).index.tolist())

        keys = {key: value for key, value in super().keys(bench).items() if key != "genotypes"}
        return keys | {"relationship": _written(self.folder(bench) / "matrix.csv", table)}


@dataclass(frozen=True, kw_only=True)
class Repeated(Lines):
    """Records of random lines at random levels of fixed factors, which are therefore crossed."""

    records: int
    levels: tuple[int, ...]

    def keys(self, bench: Bench) -> Keys:
        factors = {f"factor{k}": count for k, count in enumerate(self.levels, 1)}

        def table() -> pd.DataFrame:
            rng = np.random.default_rng(0)
            plots = self.values(bench).sample(self.records, replace=True, random_state=rng)
            plots = (plots + rng.normal(size=self.records)).reset_index()
            for name, count in factors.items():
                level = rng.integers(count, size=self.records)
                plots[name] = np.char.add("L", level.astype(str))
                plots["trait1"] += rng.normal(size=count)[level]
            return plots

        path = self.folder(bench) / f"repeated-{self.records}-{self.levels}.csv"
        records = {"phenotypes": _written(path, table), "traits": ["trait1"]}
        return super().keys(bench) | records | {"covariates": list(factors)}


@dataclass(frozen=True, kw_only=True)
class Fields(Lines):
    """Trials on an AR1 × AR1 trend. Each block is two rows of a field, and holds both checks."""

    trials: int
    rows: int
    columns: int

    def _trial(self, values: pd.Series, number: int) -> pd.DataFrame:
        rng, blocks = np.random.default_rng(number), self.rows // 2
        ids = np.resize(rng.permutation(values.index), (blocks, 2 * self.columns)).astype(object)
        ids[:, : len(CHECKS)] = CHECKS
        row, column = np.indices((self.rows, self.columns)).reshape(2, -1)
        plots = pd.DataFrame({"id": rng.permuted(ids, axis=1).ravel(), "env": f"E{number}"})
        trend = rng.normal(size=(self.rows, self.columns))
        for axis, rho in enumerate([0.7, 0.5]):
            trend = lfilter([np.sqrt(1 - rho**2)], [1, -rho], trend, axis)
        noise = trend.ravel() + rng.normal(size=blocks)[row // 2] + rng.normal(size=len(row))
        response = values.reindex(plots["id"], fill_value=12).to_numpy() + number + noise
        return plots.assign(block=row // 2 + 1, row=row + 1, column=column + 1, trait1=response)

    def keys(self, bench: Bench) -> Keys:
        def table() -> pd.DataFrame:
            values = self.values(bench)
            return pd.concat([self._trial(values, k) for k in range(self.trials)])

        path = self.folder(bench) / f"fields-{self.trials}-{self.rows}-{self.columns}.csv"
        records = {"phenotypes": _written(path, table), "traits": ["trait1"]}
        design = {"environment": "env", "random": ["env:block"], "spatial": ["row", "column"]}
        return super().keys(bench) | records | design
