"""The accuracy of gxe and multitrait: on public trials, in new environments, and on simulations.

python scripts/validation/environments.py DATA [cells] [soynam] [reaction_norm] [secondary] [many]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dgp

DATA = Path(sys.argv[1])
WEATHER = ["Psi_mean", "Tmax_mean", "Tnight_mean", "Rad_mean", "VPDmax_mean", "ET0_mean"]


def read(name):
    return pd.read_csv(DATA / f"{name}.csv.gz", dtype={"id": str})


def run(dataset, methods, **validation):
    sweep = {"datasets": [dataset], "methods": methods, "validation": validation}
    with tempfile.TemporaryDirectory() as folder:
        results = dgp.run(sweep, folder, report=False, workers=1)
        assert results.read("failures").empty, results.read("failures").reason.tolist()
        return results.read("metrics"), results.read("environments")


def trials(name):
    folder = {"wheat": "wheat_met", "soynam": "soynam_met"}.get(name, "drops")
    records = read(f"{folder}/records")
    if name == "drops10":
        records = records[records.env.isin(read("drops/environments").query("core10 == 1").env)]
    trait = "yield_within" if name == "soynam" else records.columns[2]
    genotypes = DATA / folder.removesuffix("_met") / "genotypes.csv.gz"
    return folder, {
        "genotypes": genotypes,
        "phenotypes": records,
        "traits": trait,
        "environment": "env",
    }


def cells():
    """The default, on the published folds."""
    rows = {}
    for name in "wheat", "drops10", "drops25":
        folder, keys = trials(name)
        for scheme in "cv1", "cv2":
            metrics, _ = run(keys | {"folds": DATA / folder / f"folds_{scheme}.csv.gz"}, ["gxe"])
            rows[name, scheme] = metrics[["cor", "coverage", "seconds"]].mean()
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.mean().to_frame("mean").T])


def soynam():
    """Fold 1 alone, where a line's plain mean has 0.274 under CV2."""
    (folder, keys), rows = trials("soynam"), {}
    for scheme in "cv1", "cv2":
        folds = read(f"{folder}/folds_{scheme}")
        metrics, _ = run(
            keys | {"folds": folds.assign(fold=folds.fold.where(folds.fold == 1))}, ["gxe"]
        )
        rows[scheme] = metrics[["cor", "coverage", "seconds"]].mean()
    return pd.DataFrame(rows).T


def reaction_norm():
    """In each of drops' 25 trials in turn, with six indices of the weather and without."""
    keys, weather = trials("drops25")[1], read("drops/environments")[["env", *WEATHER]]
    rows = {}
    for validation in {"scheme": "cv0"}, {"scheme": "cv00", "folds": 2}:
        main, norm = (
            run(keys | covariates, ["gxe"], **validation)[1].groupby("environment").cor.mean()
            for covariates in ({}, {"environment_covariates": weather})
        )
        gain = norm - main
        rows[validation["scheme"]] = (
            main.mean(),
            norm.mean(),
            gain.mean(),
            gain.sem(),
            sum(gain > 0),
        )
    return pd.DataFrame(rows, ["main effect", "reaction norm", "gain", "se", "trials that gain"]).T


def population(rng, lines, genetic, markers=400):
    """Genotypes, their kernel, and genetic values with this covariance."""
    calls = 2.0 * (rng.random((lines, markers)) < rng.uniform(0.1, 0.9, markers))
    genotypes = pd.DataFrame(calls, pd.Index([f"L{k:05}" for k in range(lines)], name="id"))
    scaled = (calls - calls.mean(axis=0)) / np.sqrt(calls.var(axis=0).sum())
    effects = rng.multivariate_normal(np.zeros(len(genetic)), genetic, markers, method="eigh")
    return genotypes.add_prefix("m"), scaled @ scaled.T, scaled @ effects


def secondary(lines=600):
    """A trait of heritability 0.15, beside one of 0.6 whose genetic correlation with it is 0.8."""
    sd, rows = np.sqrt([0.15, 0.6]), []
    genetic, held_out = np.outer(sd, sd) * [[1, 0.8], [0.8, 1]], np.arange(lines) % 5 == 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        genotypes, kernel, values = population(rng, lines, genetic)
        y = values + rng.normal(size=values.shape) * np.sqrt(1 - sd**2)
        table = pd.DataFrame(y, genotypes.index, ["y", "aid"])
        table.loc[held_out, "y"] = np.nan
        known, covariance = table.notna().to_numpy().ravel(), np.kron(kernel, genetic)
        whole = covariance + np.diag(np.tile(1 - sd**2, lines))
        ideal = covariance[::2, known] @ np.linalg.solve(
            whole[np.ix_(known, known)], y.ravel()[known]
        )
        model = dgp.fit(genotypes, table, "y", "multitrait", secondary="aid")
        apart = dgp.fit(genotypes[~held_out], table[~held_out], "y", "multitrait", secondary="aid")
        lists = {
            "multitrait": model.predict(),
            "multitrait, predict --phenotypes": apart.predict(
                genotypes, phenotypes=table[held_out]
            ),
            "gblup": dgp.fit(genotypes, table, "y").predict(),
        }
        found = {name: ranked.set_index("id").gebv[table.index] for name, ranked in lists.items()}
        found["true covariances"] = ideal
        rows.append(
            {k: np.corrcoef(v[held_out], values[held_out, 0])[0, 1] for k, v in found.items()}
        )
    return pd.DataFrame(rows).agg(["mean", "sem"]).T


def many(lines=1000, environments=500):
    """A tenth of the cells, with a main effect and two factors. One fifth of those is held out."""
    rng = np.random.default_rng(0)
    loadings = np.column_stack(
        [np.full(environments, 0.45), 0.3 * rng.normal(size=(environments, 2))]
    )
    genotypes, _, values = population(
        rng, lines, loadings @ loadings.T + 0.1 * np.eye(environments)
    )
    line, place = np.nonzero(rng.random(values.shape) < 0.1)
    y = values[line, place] + 0.7 * rng.normal(size=len(line))
    records = pd.DataFrame({"id": genotypes.index[line], "env": [f"E{k}" for k in place], "y": y})
    folds = records[["id", "env"]].assign(fold=np.where(rng.random(len(y)) < 0.2, 1, np.nan))
    keys = {"genotypes": genotypes, "phenotypes": records, "environment": "env", "folds": folds}
    structures = "shrunk", "compound", "factor"
    methods = [{"method": "gxe", "covariance": name, "label": name} for name in structures]
    return run(keys, methods)[0].set_index("method")[["cor", "coverage", "seconds"]]


if __name__ == "__main__":
    studies = {study.__name__: study for study in (cells, soynam, reaction_norm, secondary, many)}
    for name in sys.argv[2:] or studies:
        print(name, studies[name]().round(4).to_string(), sep="\n", flush=True)
