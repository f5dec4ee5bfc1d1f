"""`auto` beside the other methods, and the calibration of its credible sets.

    python scripts/validation/auto.py DATA [STUDY ...]

DATA holds a folder for each public data set. The exit status is 1 if a target is missed.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy import Claims, correlations, main, public

import dgp

GAUSSIAN = {"method": "gblup", "kernel": "gaussian", "label": "gaussian"}
FAST = ["gblup", "ridge", "geblup", "ensemble", GAUSSIAN]


def chains(*names: str, iterations: int, burn_in: int) -> list[dict[str, Any]]:
    settings = {"chains": 1, "iterations": iterations, "burn_in": burn_in}
    return [{"method": name, "label": name, **settings} for name in names]


def compared(output: Path, datasets: list[Any], methods: list[Any]) -> pd.DataFrame:
    sweep = {"datasets": datasets, "methods": ["auto", *methods], "seed": 7}
    results = dgp.run(sweep, output, workers=1, report=False)
    assert results.read("failures").empty, results.read("failures")
    return correlations(results)


def _against_the_best(table: pd.DataFrame) -> Claims:
    gaps = table["auto"] - table.drop(columns="auto").max(axis=1)
    print(f"Behind the best of each trait by {-gaps.mean():.4f} on average")
    yield f"at most 0.015 behind ({-gaps.min():.3f} on {gaps.idxmin()})", gaps.min() >= -0.015


def tuned(data: Path, output: Path) -> Claims:
    """The 21 traits on which its settings were chosen."""
    datasets = [public(data, name) for name in ("wheat", "rice_imf2", "indica", "groundnut")]
    traits = ["BMI", "BodyLength", "BodyWeight", "HDL", "ALP"]
    datasets.append(public(data, "mice", traits=traits, covariates=["sex"]))
    samplers = chains("bslmm", "spike_slab", iterations=6000, burn_in=1500)
    table = compared(output, datasets, FAST + samplers)
    yield "it averages 0.545", table["auto"].mean() >= 0.545
    yield from _against_the_best(table)


def untuned(data: Path, output: Path) -> Claims:
    """Data sets that played no part in choosing its settings."""
    traits = {
        "salmon": ["gill_score", "amoebic_load"],
        "barley": ["FHB", "DON", "Yield", "Height"],
        "rice_zhao": ["awn", "pubescence", "pericarp", "blast"],
    }
    datasets = [
        public(
            data, name, phenotypes=data / name / "phenotypes.csv.gz", traits=names, outliers="keep"
        )
        for name, names in traits.items()
    ]
    potato = {
        "genotypes": data / "potato/TableS1.csv.gz",
        "phenotypes": data / "potato/TableS2.csv",
    }
    datasets.append(
        {"name": "potato", **potato, "ignore": [f"Grp{k}" for k in range(1, 5)], "outliers": "keep"}
    )
    samplers = chains("bslmm", iterations=3000, burn_in=1000)
    yield from _against_the_best(compared(output / "small", datasets, FAST + samplers))
    soy = public(data, "soy", traits=["YLD"])
    yield from _against_the_best(compared(output / "soy", [soy], ["gblup", GAUSSIAN]))


def _simulated(samples: int, loci: int, traits: int) -> dict[str, Any]:
    keys = {"samples": samples, "markers": 3000, "qtl": loci, "traits": traits, "seed": 100 + loci}
    return {"name": f"{samples} lines, {loci} loci", "simulated": keys}


def architectures(data: Path, output: Path) -> Claims:
    """Simulated families with a heritability of 0.5, from other seeds than those tuned on."""
    sparse = ["lasso", *chains("bayesb", "bayesc", "bslmm", iterations=3000, burn_in=1000)]
    datasets = [_simulated(n, q, t) for n, t in ((150, 12), (1000, 3)) for q in (3, 30, 300)]
    table = compared(output / "sparse", datasets, sparse).groupby("dataset", sort=False).mean()
    for name, gap in (table.drop(columns="auto").max(axis=1) - table["auto"]).items():
        yield f"{name}: within 0.01 of the best sparse method ({gap:.4f})", gap < 0.01
    datasets = [_simulated(150, 3000, 24), _simulated(3000, 3000, 2)]
    table = compared(output / "polygenic", datasets, ["gblup"]).groupby("dataset").mean()
    for name, gap in (table["gblup"] - table["auto"]).items():
        yield f"{name}: within 0.005 of gblup ({gap:.4f})", gap < 0.005


def _populations(data: Path) -> dict[str, np.ndarray]:
    files = {"wheat": data / "wheat/genotypes.csv.gz", "mice": data / "mice/mice.bed"}
    calls = {
        name: np.asarray(dgp.open_genotypes(file).dosage[:900]) for name, file in files.items()
    }
    return {name: X[:, X.std(axis=0) > 0] for name, X in calls.items()}


def _scaled(values: np.ndarray, variance: float) -> np.ndarray:
    return (values - values.mean()) / values.std() * np.sqrt(variance)


def mapping(data: Path, output: Path) -> Claims:
    """Real genotypes, with three loci of 5% each, with none beside a polygenic 35%, or noise."""
    for name, X in _populations(data).items():
        rng, held, found = np.random.default_rng(0), [], {"polygenic": [], "noise": []}
        common = np.flatnonzero(X.std(axis=0) > np.median(X.std(axis=0)))
        for _ in range(40):
            loci, noise = rng.choice(common, 3, replace=False), rng.normal(size=len(X))
            polygenic = _scaled(X @ rng.normal(size=X.shape[1]), 0.35) + _scaled(noise, 0.5)
            y = polygenic + sum(_scaled(X[:, locus], 0.05) for locus in loci)
            sets = (dgp.Auto().fit(X, y).fit_.regions or {}).get("members", [])
            held += [np.isin(members, loci).any() for members in sets]
            for kind, null in ("polygenic", polygenic), ("noise", noise):
                found[kind].append(dgp.Auto().fit(X, null).large_loci_ > 0)
        share = np.mean(held)
        yield f"{name}: sets hold a true locus ({share:.1%} of {len(held)})", share >= 0.9
        for kind, shares in found.items():
            yield (
                f"{name}: a {kind} trait gives a set ({np.mean(shares):.1%})",
                np.mean(shares) < 0.05,
            )


def heavy_tails(data: Path, output: Path) -> Claims:
    """Wheat's genotypes, a polygenic trait, and residuals from t with 3 degrees of freedom."""
    X, rng, rows = _populations(data)["wheat"], np.random.default_rng(0), []
    for _ in range(30):
        order, genetic = rng.permutation(len(X)), _scaled(X @ rng.normal(size=X.shape[1]), 1)
        y, (test, train) = genetic + rng.standard_t(3, len(X)) / np.sqrt(3), np.split(order, [150])
        row = {}
        for model in dgp.Auto(outliers="keep"), dgp.GBLUP(outliers="keep"):
            lower, upper = model.fit(X[train], y[train]).predict_interval(X[test]).T
            row[type(model).__name__] = np.corrcoef(model.predict(X[test]), genetic[test])[0, 1]
            row[f"{type(model).__name__} covers"] = np.mean((lower < y[test]) & (y[test] < upper))
        rows.append(row)
    print(means := pd.DataFrame(rows).mean().round(4))
    yield "it is as accurate as gblup", means["Auto"] > means["GBLUP"] - 0.005
    yield "its intervals cover 88–92%", 0.88 <= means["Auto covers"] <= 0.92


if __name__ == "__main__":
    raise SystemExit(main(__doc__, tuned, untuned, architectures, mapping, heavy_tails))
