"""The calibration and heritability of classes and counts, on simulated traits.

    python scripts/validation/classes.py DATA [STUDY ...]

DATA holds a folder for each public data set. The traits are simulated on the genotypes of 1,000
salmon. The exit status is 1 if a target is missed.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import Claims, main
from scipy import special

import dgp
from dgp.solvers.links import Probit, regress

TRAITS, FISH, LOCI = 60, 1000, 500
METHODS = ["gblup", "auto", "ridge", "kprr"]


def _latent_values(data: Path, heritability: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Genotypes at every fifth marker, and traits of variance 1."""
    rng = np.random.default_rng(seed)
    calls = pd.read_csv(data / "salmon/genotypes.csv.gz", index_col=0, nrows=FISH).iloc[:, ::5]
    centred = (calls - calls.mean()).fillna(0).to_numpy()
    genetic = centred @ (
        rng.normal(size=(centred.shape[1], TRAITS))
        * (rng.random((centred.shape[1], TRAITS)) < LOCI / centred.shape[1])
    )
    values = genetic * np.sqrt(heritability) / genetic.std(axis=0)
    values += np.sqrt(1 - heritability) * rng.normal(size=values.shape)
    return calls, pd.DataFrame(values, calls.index).add_prefix("trait")


def _run(calls: pd.DataFrame, traits: pd.DataFrame, output: Path, **keys: object) -> dgp.Results:
    """Each trait is fitted once, to 800 of the fish."""
    dataset = {"name": "fish", "genotypes": calls, "phenotypes": traits, **keys}
    methods = [*METHODS[:-1], {"method": METHODS[-1], "degree": 1, "gamma": 1}]
    sweep = {"datasets": [dataset], "methods": methods, "validation": {"scheme": "holdout"}}
    return dgp.run(sweep, output, report=False, workers=1)


def _heritabilities(results: dgp.Results) -> pd.DataFrame:
    rows = results.read("parameters").query("name == 'heritability'")
    return rows.groupby("method")["value"].agg(["mean", "sem"])


def binary(data: Path, output: Path) -> Claims:
    """Binary traits: the mean liability heritability, and the held-out records' calibration.

    The gap is the largest between the cases' share and the mean probability, in fifths of that.
    """
    for seed, (prevalence, heritability) in enumerate([(0.05, 0.4), (0.3, 0.4), (0.3, 0)]):
        calls, values = _latent_values(data, heritability, seed)
        results = _run(calls, 1 * (values > special.ndtri(1 - prevalence)), output / str(seed))
        case = f"prevalence {prevalence:.0%}, heritability {heritability}"
        yield f"{case}: no fit failed", results.read("failures").empty
        for method, (mean, sem) in _heritabilities(results).iterrows():
            yield f"{case}, {method}: {mean:.3f} ± {sem:.3f}", abs(mean - heritability) < 0.05
        for method, rows in results.read("predictions").groupby("method"):
            y, p = rows["observed"].to_numpy(), rows["predicted"].to_numpy()
            slope = regress(Probit.start(y)[0], y, special.ndtri(p), 1)[2]
            fifths = rows.groupby(pd.qcut(p, 5), observed=True)[["observed", "predicted"]].mean()
            gap = (fifths["observed"] - fifths["predicted"]).abs().max()
            found = f"mean {p.mean():.3f} for {y.mean():.3f}, slope {slope:.2f}, gap {gap:.3f}"
            yield f"{case}, {method}: {found}", abs(p.mean() - y.mean()) < 0.015 and gap < 0.05


def counts(data: Path, output: Path) -> Claims:
    """Counts whose log rate has variance 0.5 and heritability 0.4."""
    calls, values = _latent_values(data, 0.4, 3)
    for seed, mean in enumerate([1, 30]):
        rates = mean * np.exp(values * np.sqrt(0.5) - 0.25)
        traits = rates * 0 + np.random.default_rng(seed).poisson(rates)
        types = dict.fromkeys(traits, "count")
        results = _run(calls, traits, output / str(seed), types=types, outliers="keep")
        yield f"mean {mean}: no fit failed", results.read("failures").empty
        for method, (found, sem) in _heritabilities(results).iterrows():
            yield f"mean {mean}, {method}: {found:.3f} ± {sem:.3f}", abs(found - 0.4) < 0.05
        for method, rows in results.read("predictions").groupby("method"):
            ratio = rows["predicted"].mean() / rows["observed"].mean()
            inside = rows["observed"].between(rows["lower"], rows["upper"]).mean()
            claim = f"mean {mean}, {method}: {ratio:.3f} of the mean, {inside:.0%} covered"
            yield claim, abs(ratio - 1) < 0.05 and inside > 0.88


if __name__ == "__main__":
    sys.exit(main(__doc__, binary, counts))
