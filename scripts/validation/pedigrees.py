"""Pedigree and single-step evaluation beside other programs, and under selection.

    python scripts/validation/pedigrees.py DATA [STUDY ...]

DATA holds a folder for each public data set, and has the programs' answers beside it in
`reference`. The exit status is 1 if a target is missed.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import Claims, main
from bed_reader import open_bed

import dgp
from dgp.evaluation.stability import legarra_reverter
from dgp.planning.resources import Limits
from dgp.selection.fitting import fit_model

ROUTES = "dense", "Krylov"
LIMITS = {
    "dense": Limits(),
    "Krylov": Limits(most_in_pedigree=0),
    "probed": Limits(most_in_pedigree=0, most_exact_entries=0),  # as on large data
}
MODELS = {"pedigree": {"genotypes": None}, "single_step": {}, "untuned": {"tune": False}}
REPLICATES = 30


def fitted(route: str, **keys: Any) -> tuple[dict, pd.DataFrame]:
    """Its parameters and its list."""
    with patch("dgp.api.selection.fit_model", partial(fit_model, limits=LIMITS[route])):
        model = dgp.fit(**keys, outliers="keep", workers=1)
    return model.traits[0].parameters, model.predict().set_index("id")


def table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=dict.fromkeys(["id", "sire", "dam"], str))


def within(what: str, found: Any, expected: Any, most: float) -> tuple[str, bool]:
    gap = np.max(np.abs(np.asarray(found) - np.asarray(expected)))
    return f"{what}: {gap:.2g}, of {most:.2g} allowed", gap <= most


def _variances(what: str, parameters: dict, expected: Any) -> tuple[str, bool]:
    ratios = parameters["var_g"] / expected.va, parameters["var_e"] / expected.ve
    return within(f"{what}, variances", ratios, 1, 1e-3)


def _tell_of_defaults(keys: dict, expected: Any, dense: pd.DataFrame) -> None:
    """What the few probes and the approximate reliabilities of large data cost."""
    parameters, found = fitted("probed", **keys)
    gaps = (found[["gebv", "reliability"]] - dense[["gebv", "reliability"]]).abs()
    print(
        f"With few probes: var_g is off by {parameters['var_g'] / expected.va - 1:.2%}, values by "
        f"up to {gaps['gebv'].max() / dense['gebv'].std():.3f} SD, and reliabilities by "
        f"{gaps['reliability'].mean():.3f} on average and {gaps['reliability'].max():.3f} at most"
    )


def pigs(data: Path, output: Path) -> Claims:
    """6,473 pigs, beside nadiv, rrBLUP and BLUPF90."""
    answers, folder = data.parent / "reference/pedigrees", data / "pig_pedigree"
    expected, variances = (
        table(answers / "pig_pedigree.csv.gz"),
        table(answers / "pig_variances.csv"),
    )
    published, records = table(answers / "pig_blupf90.csv.gz"), table(folder / "phenotypes.csv.gz")
    keys = {"phenotypes": records, "pedigree": folder / "pedigree.csv.gz", "trait": "t3"}
    known = {
        "phenotypes": records.assign(level=[f"L{value}" for value in records["t5"]]),
        "pedigree": published[["id", "sire", "dam"]],
        "method": {"method": "gblup", "variances": {"g": 1, "level": 0.05, "e": 1}},
    }
    for route in ROUTES:
        parameters, found = fitted(route, **keys)
        found = found.loc[expected["id"]]
        yield within(f"{route}, inbreeding", found["inbreeding"], expected["F"], 1e-7)
        yield _variances(route, parameters, variances.iloc[0])
        yield within(f"{route}, breeding values", found["gebv"], expected["ebv_t3"], 1e-4)
        if route == "dense":
            _tell_of_defaults(keys, variances.iloc[0], found)
        found = fitted(route, **known, trait="t1", random="level")[1].loc[published["id"]]
        yield within(f"{route}, BLUPF90's inbreeding", found["inbreeding"], published["F"], 1e-6)
        yield within(f"{route}, BLUPF90's values", found["gebv"], published["ebv"], 1e-3)


def salmon(data: Path, output: Path) -> Claims:
    """1,481 salmon of which 600 are genotyped, beside AGHmatrix and rrBLUP."""
    answers, folder = data.parent / "reference/pedigrees", data / "salmon"
    calls = pd.read_csv(folder / "genotypes.csv.gz", index_col=0)
    store = dgp.import_genotypes(
        calls.drop(table(folder / "hidden.csv.gz")["id"]), output / "calls"
    )
    files = {"genotypes": store.path, "pedigree": folder / "pedigree.csv.gz"}
    expected = table(answers / "salmon_single_step.csv.gz").set_index("id")
    dgp.write_kernel(store.path, output / "H.csv", pedigree=files["pedigree"], workers=1)
    H = pd.read_csv(output / "H.csv", index_col=0).loc[expected.index, expected.index]
    yield within("the diagonal of H", np.diag(H), expected["h_diagonal"], 1e-6)
    records, folds = table(folder / "phenotypes.csv.gz"), table(folder / "folds.csv.gz")["fold"]
    seen = records["id"].isin(store.sample_id)
    scores = table(answers / "salmon_validation.csv").set_index(["trait", "model"])
    for row in table(answers / "salmon_variances.csv").itertuples():
        keys = files | MODELS[row.model] | {"phenotypes": records, "trait": row.trait}
        column = f"{row.trait}_{row.model}"
        for route in ROUTES:
            parameters, found = fitted(route, **keys)
            name, found = f"{column}, {route}", found.loc[expected.index]
            yield _variances(name, parameters, row)
            for ours, theirs in ("gebv", column), ("pev", f"{column}_pev"):
                if theirs in expected:
                    most = 1e-3 * expected[theirs].std()
                    yield within(f"{name}, {ours}", found[ours], expected[theirs], most)
            if route == "dense":
                _tell_of_defaults(keys, row, found)
            ours = _validation(route.replace("Krylov", "probed"), keys, row, folds, seen, found)
            yield within(f"{name}, scores", ours, scores.loc[row.trait, row.model], 1e-3)


def _validation(
    route: str, keys: dict, row: Any, folds: pd.Series, seen: pd.Series, whole: pd.DataFrame
) -> list:
    """Pooled over the folds, at the whole data's variances."""
    records, partial_values = keys["phenotypes"], np.empty(len(folds))
    method = {"method": "gblup", "variances": {"g": row.va, "e": row.ve}}
    for fold in folds.unique():
        found = fitted(route, **keys | {"phenotypes": records[folds != fold]}, method=method)[1]
        partial_values[folds == fold] = found["gebv"][records["id"][folds == fold]]
    observed, everyone = records[row.trait], folds > 0
    r = [np.corrcoef(partial_values[s], observed[s])[0, 1] for s in (everyone, seen, ~seen)]
    return [*r, *legarra_reverter(partial_values, whole["gebv"][records["id"]].to_numpy()).values()]


def selection(data: Path, output: Path) -> Claims:
    """Six generations of 500 under selection. The last has genotypes and no records."""
    rows = [row for seed in range(REPLICATES) for row in _replicate(output / str(seed), seed)]
    scores = pd.DataFrame(rows, columns=["genotyped", "model", "accuracy", "slope"])
    for design, of_design in scores.groupby("genotyped"):
        groups = of_design.groupby("model")[["accuracy", "slope"]]
        print(f"Genotyped: {design}\n{groups.agg(['mean', 'sem']).round(3)}")
        means = groups.mean()
        yield "single-step is the most accurate", means["accuracy"].idxmax() == "single-step"
        yield within("its slope, from 1", means.loc["single-step", "slope"], 1, 0.05)


def _replicate(folder: Path, seed: int) -> Iterator[tuple[str, str, float, float]]:
    options = {"samples": 3000, "markers": 1000, "generations": 6, "heritability": 0.3, "qtl": 500}
    dgp.simulate(folder, **options, seed=seed)
    records, truth = (table(folder / f"{name}.csv") for name in ("phenotypes", "genetic_values"))
    with open_bed(folder / "genotypes.bed") as bed:
        calls = pd.DataFrame(bed.read(dtype="int8"), bed.iid, bed.sid)
    young, drawn = records["year"] == 6, np.random.default_rng(seed).random(len(records)) < 0.3
    designs = {"30% of each generation": young | drawn, "the last two": records["year"] > 4}
    truth = truth[young].set_index("id")["trait1"]
    fit = partial(fitted, "probed", phenotypes=records[~young], trait="trait1")
    found = {"pedigree": fit(pedigree=folder / "pedigree.csv")[1]}
    for design, chosen in designs.items():
        genotypes = calls[chosen.to_numpy()]
        found["single-step"] = fit(pedigree=folder / "pedigree.csv", genotypes=genotypes)[1]
        alone = dgp.fit(genotypes, records[chosen & ~young], "trait1", workers=1)
        listed = alone.predict(calls.loc[truth.index], scores_only=True, ambiguous="keep")
        for model, ranked in (found | {"genotyped": listed.set_index("id")}).items():
            values = ranked["gebv"][truth.index]
            yield design, model, values.corr(truth), np.polyfit(values, truth, 1)[0]


if __name__ == "__main__":
    sys.exit(main(__doc__, pigs, salmon, selection))
