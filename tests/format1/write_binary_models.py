"""Writes `binary.tar.xz`: models of a 0/1 trait, which dgp 0.1.0 fitted as continuous.

Run it with dgp 0.1.0 installed: python write_binary_models.py
"""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
from write_models import simulate

import dgp

with tempfile.TemporaryDirectory() as name:
    simulate(folder := Path(name))
    table = pd.read_csv(folder / "single.csv", index_col="id")
    (1 * (table > table.median())).to_csv(folder / "single.csv")
    lists = {}
    for method in "gblup", "ridge":
        dgp.fit(folder / "training.csv", folder / "single.csv", "y", method, output=folder / method)
        lists[method] = dgp.predict(folder / method, folder / "candidates.csv", ambiguous="keep")
    pd.concat(lists, names=["model"]).droplevel(1).to_csv(folder / "ranked.csv")
    shutil.make_archive(str(Path(__file__).parent / "binary"), "xztar", folder)
