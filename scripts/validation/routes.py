"""Compare each route for large data with the dense one, on 5,000 individuals.

    python -m scripts.validation.routes [CASE …]

The data have missing calls and weights, and traits of heritability 0.1 and 0.99. Each case is a
hold-out of a tenth. `reliabilities` compares final fits instead.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import dgp
from dgp.cluster import open_executor
from dgp.methods.registry import make_method
from dgp.planning.resources import LIMITS, Limits
from dgp.selection.fitting import fit_model
from dgp.study.catalog import make_dataset
from tests.routes import run_within

N, TRAITS = 5000, {"low": 0.1, "high": 0.99}
STREAMED = Limits(most_in_memory=0)
BY_PASSES = replace(STREAMED, costs=replace(LIMITS.costs, summed_entry=1))
ON_SUMS = replace(STREAMED, costs=replace(LIMITS.costs, pattern_call=1))
PRODUCTS = Limits(most_for_exact_errors=0)
LINEAR = ["gblup", "ridge", "ols", "bayesian_gblup"]
# Markers, the table, the methods, and the limits that steer them to each route.
CASES = {
    "wide": (8000, "weighted", LINEAR, [STREAMED]),
    "tall": (1000, "weighted", LINEAR, [BY_PASSES, ON_SUMS]),
    "counted": (1000, "even", ["gblup", "ridge"], [ON_SUMS]),
    "terms": (2000, "weighted", ["gdblup", "geblup"], [STREAMED]),
    "repeated": (2000, "repeated", ["gblup"], [STREAMED]),
    "ensemble": (2000, "weighted", ["ensemble"], [STREAMED]),
    "auto": (2000, "weighted", ["auto"], [PRODUCTS, STREAMED]),
}


def dataset(scratch, markers, table):
    if not (folder := scratch / str(markers)).exists():
        dgp.simulate(folder, samples=N, markers=markers, missing=0.02, heritability=1)
    rng, truth = np.random.default_rng(0), pd.read_csv(folder / "genetic_values.csv")
    records = pd.concat([truth] * (1 + (table == "repeated")), ignore_index=True)
    records["w"] = 1 if table == "even" else rng.uniform(0.3, 3, len(records))
    for name, share in TRAITS.items():
        noise = rng.normal(size=len(records)) * np.sqrt((1 / share - 1) / records.w)
        records[name] = 10 + records.trait1 + noise
    records.to_csv(path := folder / f"{table}.csv", index=False)
    files = {"genotypes": str(folder / "genotypes.bed"), "phenotypes": str(path)}
    return files | {"traits": list(TRAITS), "weights": "w"}


def compare(scratch, name):
    markers, table, methods, routes = CASES[name]
    validation = {"scheme": "holdout", "share": 0.1, "repeats": 1}
    sweep = {"datasets": [dataset(scratch, markers, table)], "methods": methods}
    dense, *others = (
        run_within(limits, sweep | {"validation": validation}, scratch / f"{name}{k}", workers=1)
        for k, limits in enumerate([LIMITS, *routes])
    )
    for found in others:
        assert found.read("failures").empty, found.read("failures").reason.tolist()
        keys, metrics = ["method", "trait"], found.read("metrics").set_index(["method", "trait"])
        both = dense.read("predictions").merge(
            found.read("predictions"), on=[*keys, "id", "record"]
        )
        shares = [r.read("parameters").query("name == 'heritability'") for r in (dense, found)]
        gaps = np.subtract(*(each.set_index(keys).value for each in shares))
        for key, own in both.groupby(keys):
            r, gap = own.predicted_x.corr(own.predicted_y), gaps.get(key, np.nan)
            width = (own.upper_y - own.lower_y).mean() / (own.upper_x - own.lower_x).mean()
            print(
                name,
                *key,
                metrics.route[key],
                f"r {r:.6f} h² {gap:+.4f} width {width:.3f}",
                sep=" | ",
            )


def reliabilities(scratch):
    """Of the training individuals, and of 500 candidates from other families."""
    for method, table in ("gblup", "weighted"), ("gblup", "repeated"), ("geblup", "weighted"):
        keys = dataset(scratch, 2000, table)
        records = pd.read_csv(keys["phenotypes"])
        records[records.id <= f"ind{N - 500}"].to_csv(keys["phenotypes"], index=False)
        with open_executor(workers=1) as executor:
            arguments = make_dataset(keys, scratch), make_method(method), 1, executor
            models = [fit_model(*arguments, limits=limits) for limits in (LIMITS, STREAMED)]
        exact, found = (model.predict(keys["genotypes"]) for model in models)
        both = exact.merge(found, on=["trait", "id"])
        for (trait, new), own in both.groupby(["trait", both.id > f"ind{N - 500}"]):
            error = np.sqrt(np.mean((own.reliability_x - own.reliability_y) ** 2))
            who, mean = "candidates" if new else "trained", own.reliability_x.mean()
            print(method, table, trait, who, f"mean {mean:.3f} RMS {error:.4f}", sep=" | ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for case in sys.argv[1:] or [*CASES, "reliabilities"]:
            if case == "reliabilities":
                reliabilities(Path(temporary))
            else:
                compare(Path(temporary), case)
