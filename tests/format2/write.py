"""Writes `written.tar.xz`: a store, a run and models of every kind, with what they gave.

From the project's root, with PyTorch installed: python -m tests.format2.write
"""

import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dgp
from dgp.methods.registry import ESTIMATORS, method_class
from dgp.planning.resources import Limits
from tests.fields import FieldTrials
from tests.methods.quick import quick_parameters
from tests.pedigrees.herd import Herd, fit_within
from tests.trials.made_up import Factorial, Lines, compound

ARCHIVE = Path(__file__).parent / "written.tar.xz"
N_TRAINING, N_MARKERS = 30, 24
LINES = Lines(compound(3, 0.6), compound(3, 0.2), lines=26, markers=N_MARKERS)
HERD = Herd(n=48, p=N_MARKERS)
FIELDS = FieldTrials(0, lines=N_TRAINING, shape=(6, 6), markers=N_MARKERS)
HYBRIDS = Factorial(sizes=(6, 5), tested=0.7, markers=N_MARKERS)
BY_PRODUCTS = Limits(most_for_exact_errors=0, error_draws=16)
METHODS = {
    "continuous": [name for name in ESTIMATORS.values() if name != "sklearn"],
    "binary": ["auto", "gblup", "ridge", "bayesc", "kprr", "ensemble"],
    "ordinal": ["gblup", "lasso", "bayesian_gblup", "kernel_ridge"],
    "count": ["gblup", "ridge", "bayesa"],
}


def quick(name):
    parameters = quick_parameters(name)
    smaller = {"draws": 10, "networks": 1, "members": ["gblup", "ridge"]}
    fields = method_class(name).model_fields
    return {"method": name} | parameters | {k: v for k, v in smaller.items() if k in fields}


def plain(kind="continuous"):
    """Outbred individuals with one record each. The rest of the herd are candidates."""
    calls, noise = HERD.calls[:N_TRAINING], np.random.default_rng(0).normal(size=N_TRAINING)
    y = (10 + calls.iloc[:, :6] @ [1, -1, 1, 1, -1, 1] + noise).to_frame("y")
    if kind != "continuous":
        y = y.rank(pct=True).mul({"binary": 2, "ordinal": 3, "count": 8}[kind]).map(np.ceil) - 1
    return {"genotypes": calls, "phenotypes": y, "types": {"y": kind}}


def cases():
    """By name: the keywords of `dgp.fit`, the planner's limits, and the candidates."""
    usual, herd, lines = Limits(), HERD.calls[-12:], LINES.genotypes[-9:]
    for kind, names in METHODS.items():
        for name in names:
            yield f"{name}-{kind}", plain(kind) | {"method": quick(name)}, usual, herd
    places = pd.DataFrame({"marker": HERD.calls.columns, "chromosome": 1, "cM": range(N_MARKERS)})
    extras = {"transform": "ordered_quantile", "components": 2, "map": places}
    yield "transform", plain() | extras, usual, herd
    yield "products", plain(), BY_PRODUCTS, herd
    yield "matrix", FIELDS.keys(genotypes=None, relationship=FIELDS.G), usual, None
    for name in "gblup", "ridge":
        yield f"fields-{name}", FIELDS.keys(method=name), usual, FIELDS.genotypes[:6]
    streamed, keys = Limits(most_in_memory=0), FIELDS.keys(spatial=None, reliabilities=False)
    yield "fields-streamed", keys, streamed, FIELDS.genotypes[:6]
    yield "pedigree", HERD.keys(genotypes=None), usual, None
    yield "single-step", HERD.keys(), usual, herd
    yield "single-step-products", HERD.keys(), Limits(most_in_pedigree=0), herd
    yield "hybrids", HYBRIDS.keys(method="gca_sca"), usual, None
    trials = LINES.keys(genotypes=LINES.genotypes[:20], method="gxe")
    yield "gxe", trials, usual, lines
    yield "gxe-approximate", trials, Limits(most_cells_for_errors=0), lines
    traits = {"genotypes": trials["genotypes"], "phenotypes": LINES.wide, "method": "multitrait"}
    yield "multitrait", traits, usual, lines


def lists_of(folder):
    """The model's own list, its candidates' and any further one, each under a name."""
    model, candidates = dgp.load_model(folder), folder.with_suffix(".csv")
    lists = {"own": model.predict()}
    if candidates.exists():
        lists["candidates"] = model.predict(candidates, ambiguous="keep")
    if folder.name.startswith("gxe"):
        lists["environments"] = model.predict(by_environment=True)
    if folder.name == "hybrids":
        lists["crosses"] = model.predict(crosses="all")
    return pd.concat(lists, names=["list"]).reset_index("list")


def write_models(folder):
    folder.mkdir()
    for name, keys, limits, candidates in cases():
        fit_within(limits, **keys, output=folder / name)
        if candidates is not None:
            candidates.to_csv(folder / f"{name}.csv")
        ranked = lists_of(folder / name)
        ranked.to_csv(folder / f"{name}.ranked.csv", index=False, float_format="%.7g")


def write_store(folder):
    calls = HERD.calls[:12].astype(float).mask(np.eye(12, N_MARKERS, dtype=bool))
    calls.to_csv(folder / "calls.csv")
    dgp.import_genotypes(calls, folder / "store.zarr")


def write_run(folder):
    datasets = [
        {"name": "trials", **LINES.keys()},
        {"name": "hybrids", **HYBRIDS.keys()},
        {"name": "classes", **plain("binary")},
    ]
    methods = ["gblup", "gxe", "gca_sca", quick("ridge"), quick("bayesc")]
    sweep = {"datasets": datasets, "methods": methods, "validation": {"folds": 2}}
    dgp.run(sweep, folder / "run", workers=1, report=False)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_store(Path(scratch))
        write_models(Path(scratch) / "models")
        write_run(Path(scratch))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add(scratch, ".", filter=without_owner)
