"""Writes `models.tar.xz`: a model of every method, saved by dgp 0.1.0, and what it predicted.

Run it with dgp 0.1.0 and PyTorch installed: python write_models.py
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dgp
from dgp.methods.registry import METHODS, method_class

N_TRAINING, N_CANDIDATES, N_MARKERS = 30, 6, 32
SHORT = {"chains": 1, "iterations": 60, "burn_in": 30, "grid_size": 4}
FURTHER = {
    "deepgs": {"inner_folds": 3, "networks": 1, "epochs": 30, "learning_rate": 0.04},
    "spvr": {"degree": (1, 2), "gamma": 1.0},
}
SAVEABLE = [name for name in METHODS if name != "sklearn"]
FEW = ["gblup", "gdblup", "ridge", "kernel_ridge", "bayesc", "ensemble"]
# The phenotypes, the data set's keys and the methods.
CASES = {
    "plain": ("single.csv", {}, SAVEABLE),
    "repeated": ("repeated.csv", {"covariates": ["site", "age"], "weights": "w"}, SAVEABLE),
    "transform": ("single.csv", {"transform": "ordered_quantile"}, FEW),
    "components": ("single.csv", {"components": 2}, FEW),
}


def simulate(folder):
    rng, n = np.random.default_rng(1), N_TRAINING + N_CANDIDATES
    calls = rng.binomial(2, rng.uniform(0.25, 0.75, N_MARKERS), (n, N_MARKERS)).astype(float)
    genetic = calls[:, :4] @ [2.0, -2.0, 1.5, 1.0] + 1.5 * np.sum(calls[:, :3] == 1, axis=1)
    calls[rng.random(calls.shape) < 0.03] = np.nan
    ids = pd.Index([f"L{k}" for k in range(n)], name="id")
    table = pd.DataFrame(calls, ids).add_prefix("m")
    table[:N_TRAINING].to_csv(folder / "training.csv", float_format="%g")
    table[N_TRAINING - 3 :].to_csv(folder / "candidates.csv", float_format="%g")  # 3 are tested
    lines = pd.DataFrame({"y": 20 + genetic + rng.normal(size=n)}, ids)[:N_TRAINING]
    lines.to_csv(folder / "single.csv")
    records = lines.iloc[np.r_[:N_TRAINING, rng.integers(N_TRAINING, size=40)]].copy()
    records["site"] = rng.choice(["north", "south"], len(records))
    records["age"], records["w"] = rng.uniform(0.5, 2, (2, len(records)))
    records["y"] += 2 * (records.site == "south") + records.age + rng.normal(size=len(records))
    records.to_csv(folder / "repeated.csv")


def quick(name):
    fields = method_class(name).model_fields
    short = {key: value for key, value in SHORT.items() if key in fields}
    return {"method": name} | short | FURTHER.get(name, {})


def write_models(folder):
    lists = {}
    for case, (phenotypes, keys, methods) in CASES.items():
        for method in methods:
            path, files = (
                folder / f"{case}-{method}",
                (folder / "training.csv", folder / phenotypes),
            )
            dgp.fit(*files, "y", quick(method), output=path, **keys)
            lists[path.name] = dgp.predict(path, folder / "candidates.csv", ambiguous="keep")
    pd.concat(lists, names=["model"]).droplevel(1).to_csv(folder / "ranked.csv")


if __name__ == "__main__":
    assert dgp.__version__ == "0.1.0"
    with tempfile.TemporaryDirectory() as scratch:
        simulate(Path(scratch))
        write_models(Path(scratch))
        shutil.make_archive(str(Path(__file__).parent / "models"), "xztar", scratch)
