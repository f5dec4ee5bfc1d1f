"""Every method on inputs of other shapes than the targets', to show where the time goes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import dgp

from .harness import Bench, without_peer
from .kernel_and_sparse import WHEAT

SHORT = {"iterations": 500, "burn_in": 100}
METHODS = [
    *("gblup", "geblup", "ridge", "lasso", "ols", "kprr", "spvr", "ensemble"),
    *({"method": name, **SHORT} for name in ("bayesb", "bayesian_gblup")),
]


def fractional_mice(bench: Bench) -> dict[str, Any]:
    folder, path = bench.public_data("mice"), bench.scratch(".csv")
    genotypes = dgp.open_genotypes(folder / "mice.bed")
    dosage = genotypes.calls[::3].T
    blurred = np.clip(dosage + np.random.default_rng(0).normal(0, 0.1, dosage.shape), 0, 2)
    pd.DataFrame(blurred.round(2), genotypes.samples).add_prefix("m").to_csv(path)
    return {"genotypes": path, "phenotypes": folder / "phenotypes.csv", "traits": "ALP"}


def patchy_wheat(bench: Bench) -> dict[str, Any]:
    rng, path = np.random.default_rng(0), bench.scratch(".csv")
    four = pd.read_csv(WHEAT / "phenotypes.csv", index_col=0)
    traits = (four @ rng.normal(size=(4, 50))).add_prefix("t")
    traits.mask(rng.random(traits.shape) < 0.2).to_csv(path)
    return {"genotypes": WHEAT / "genotypes.csv.gz", "phenotypes": path}


def inputs(bench: Bench) -> Iterator[tuple[str, dict[str, Any], list[Any], int]]:
    soy, potato, soynam = map(bench.public_data, ("soy", "potato", "soynam"))
    quick = [method for method in METHODS if method not in ("spvr", "kprr", "lasso")]
    files = {"genotypes": potato / "TableS1.csv.gz", "phenotypes": potato / "TableS2.csv"}
    yield "Tetraploid potato, 187 × 3,521", files | {"traits": "total_yield"}, METHODS, 5
    yield "Continuous dosages, 1,814 × 3,449", fractional_mice(bench), METHODS, 5
    files = {"genotypes": soy / "soy.bed", "phenotypes": soy / "phenotypes.csv", "traits": "YLD"}
    yield "Soy, 5,014 × 4,234", files, METHODS, 5
    files = {"genotypes": soynam / "genotypes.csv.gz", "phenotypes": soynam / "records.csv.gz"}
    files |= {"traits": "yield", "covariates": "env"}
    yield "Soynam, 26% missing, repeated records", files, ["gblup", "ridge", METHODS[-2]], 5
    yield "Wheat, 50 traits with their own gaps", patchy_wheat(bench), quick, 5
    linear = ["gblup", "ridge", "ols", "kprr", METHODS[-1]]
    yield "Wheat, leave one out", {"name": "wheat", "traits": "W1"}, linear, 599


def untuned(bench: Bench) -> Iterator[str]:
    for work, dataset, methods, folds in inputs(bench):
        entry = {key: str(value) for key, value in dataset.items()}
        sweep = {"datasets": [entry], "methods": methods, "validation": {"folds": folds}}
        timing, output = bench.sweep(sweep)
        seconds = dgp.load_results(output).summary().groupby("method", sort=False).seconds.sum()
        note = ", ".join(f"`{method}` {own:.2g}" for method, own in seconds.items())
        yield without_peer(work, timing.seconds, f"{timing.gigabytes:.2f} GB. {note}")


BENCHMARKS = [untuned]
