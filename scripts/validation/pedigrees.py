"""Pedigree and single-step evaluation beside other programs, and under selection.

    python scripts/validation/pedigrees.py DATA [STUDY ...]

DATA holds a folder for each public data set, and has the programs' answers beside it in
`reference`. The exit status is 1 if a target is missed.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import Claims, main

import dgp
from dgp.evaluation.stability import legarra_reverter
from dgp.planning.resources import Limits
from dgp.planning.routes import choose_route
from dgp.selection.fitting import fit_model

ROUTES = "dense", "Krylov"
MODELS = {"pedigree": {"genotypes": None}, "single_step": {}, "untuned": {"tune": False}}
REPLICATES = 20


def _exact_traces(method: Any, shape: Any, resources: Any) -> Any:
    route = choose_route(method, shape, resources)
    terms = replace(route.terms, precise=True, probes=shape.records)
    return replace(route, solver="reml_terms", terms=terms)


def fitted(route: str, exact_traces: bool = False, **keys: Any) -> tuple[dict, pd.DataFrame]:
    """Its parameters and its list. Krylov's traces are exact with as many probes as records."""
    limits = Limits() if route == "dense" else Limits(most_in_pedigree=0)
    choose = _exact_traces if exact_traces and route != "dense" else choose_route
    with (
        patch("dgp.api.selection.fit_model", partial(fit_model, limits=limits)),
        patch("dgp.selection.final_fits.choose_route", choose),
    ):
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
    parameters, found = fitted("Krylov", **keys)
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
        parameters, found = fitted(route, exact_traces=True, **keys)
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
            parameters, found = fitted(route, exact_traces=True, **keys)
            name, found = f"{column}, {route}", found.loc[expected.index]
            yield _variances(name, parameters, row)
            for ours, theirs in ("gebv", column), ("pev", f"{column}_pev"):
                if theirs in expected:
                    most = 1e-3 * expected[theirs].std()
                    yield within(f"{name}, {ours}", found[ours], expected[theirs], most)
            if route == "dense":
                _tell_of_defaults(keys, row, found)
            ours = _validation(route, keys, row, folds, seen, found)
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
    """Six generations of 1,500 under selection. The last has no records, and two are genotyped."""
    options = {"samples": 9000, "markers": 3000, "generations": 6, "genotyped": 1 / 3}
    rows = []
    for seed in range(REPLICATES):
        folder = dgp.simulate(
            output / str(seed), **options, heritability=0.3, qtl=500, seed=seed
        ).parent
        records = table(folder / "phenotypes.csv")
        truth = table(folder / "genetic_values.csv").set_index("id")["trait1"][-1500:]
        files = {"genotypes": folder / "genotypes.bed", "pedigree": folder / "pedigree.csv"}
        for name, lacking in (
            ("single-step", ""),
            ("pedigree", "genotypes"),
            ("genotyped", "pedigree"),
        ):
            keys = {key: file for key, file in files.items() if key != lacking}
            model = dgp.fit(**keys, phenotypes=records[:-1500], trait="trait1", workers=1)
            candidates = files["genotypes"] if name == "genotyped" else None
            values = model.predict(candidates).set_index("id")["gebv"][truth.index]
            rows.append((name, values.corr(truth), np.polyfit(values, truth, 1)[0]))
    groups = pd.DataFrame(rows, columns=["model", "accuracy", "slope"]).groupby("model")
    print(groups.agg(["mean", "sem"]).round(3))
    accuracy, slope = (groups[score].mean() for score in ("accuracy", "slope"))
    yield "single-step is the most accurate", accuracy.idxmax() == "single-step"
    yield within("its slope, from 1", slope["single-step"], 1, 0.05)


if __name__ == "__main__":
    sys.exit(main(__doc__, pigs, salmon, selection))
