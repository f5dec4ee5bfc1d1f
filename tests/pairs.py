"""A small study that has any of the features of docs/reference/combinations.md."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

import dgp
from dgp.planning.resources import LIMITS, Limits
from dgp.selection.fitting import fit_model
from tests.methods.quick import quick_parameters
from tests.pedigrees.herd import Herd
from tests.routes import run_within
from tests.trials.made_up import Factorial

# What each feature adds: its methods, and its keys.
FEATURES = {
    "Pedigree": (["gblup"], {}),
    "Environments": (["gblup", "gxe"], {"environment": "env"}),
    "Field": (["gblup"], {"random": ["block"], "spatial": ["row", "column"]}),
    "Hybrids": (["gblup", "gca_sca"], {"parents": ["dent", "flint"]}),
    "Secondary": (["multitrait"], {"secondary": ["early"]}),
    "Classes": (["gblup"], {"types": {"pods": "count", "score": "ordinal", "sick": "binary"}}),
    "auto": (["auto"], {}),
    "Markers": (["lasso", "bayesb", "ridge"], {}),
    "Beyond memory": ([], {}),
    "Cluster": ([], {}),
}
STREAMED = Limits(
    most_in_memory=0, most_in_pedigree=0, most_for_own_errors=0, most_exact_entries=0, tile=48
)


class Pairing:
    """Unless it is `thorough`, it has only each feature's last method, and one trait."""

    def __init__(self, features, thorough=True):
        self.features, self.rng = set(features), np.random.default_rng(0)
        self.thorough, first = thorough, 0 if thorough else -1
        names = [name for feature in features for name in FEATURES[feature][0][first:]]
        self.methods = list(dict.fromkeys(names or ["gblup"]))
        self.keys = {key: v for feature in features for key, v in FEATURES[feature][1].items()}
        if "types" in self.keys:
            self.keys["types"] = dict(list(self.keys["types"].items())[first:])
        self.traits = list(self.keys.get("types", ["y"]))
        self.limits = STREAMED if "Beyond memory" in features else LIMITS
        records = self._records(self._individuals())
        self.keys |= {"phenotypes": records, "traits": self.traits + self.keys.get("secondary", [])}

    def _individuals(self):
        """Those to record. It sets everyone's true `values`, and the `candidates` to predict."""
        herd, crosses = Herd(n=90, p=60), Factorial(sizes=(12, 10), markers=60)
        calls, table = herd.calls, pd.DataFrame(index=herd.ids[:-8])
        self.keys["genotypes"], self.candidates = calls[:-8], {"genotypes": calls[-8:]}
        if "Pedigree" in self.features:
            self.keys |= {"pedigree": herd.pedigree[:-8], "genotypes": calls[20:-8]}
            self.candidates["pedigree"] = herd.pedigree[-8:]
        if "Hybrids" in self.features:
            calls, table = crosses.hybrids, crosses.all.sample(82, random_state=0)
            self.keys["genotypes"], self.candidates = crosses.genotypes, {"crosses": "all"}
        self.new = calls.index.difference(table.index)
        values = calls @ self.rng.normal(size=calls.shape[1])
        self.values = (values - values.mean()) / values.std()
        return table

    def _records(self, table):
        count = 2 if {"Environments", "Field"} & self.features else 1
        table = pd.concat([table.sample(frac=1, random_state=k) for k in range(count)])
        place, noise = np.arange(len(table)), partial(self.rng.normal, size=len(table))
        row, env = place // 10, place * count // len(table) * ("Environments" in self.features)
        genetic = self.values[table.index].to_numpy()
        y = genetic + env + noise() / 2 + np.sin(row) * ("Field" in self.features) / 2
        columns = {
            "env": [f"E{k}" for k in env],
            "block": [f"B{k}" for k in place // 21],
            "row": row,
            "column": place % 10,
            "y": y,
            "early": genetic + noise() / 2,
            "sick": np.where(y > np.median(y), "yes", "no"),
            "score": np.digitize(y, np.quantile(y, [0.3, 0.7])),
            "pods": self.rng.poisson(np.exp(1.5 + y / 2)),
        }
        table = table.assign(**columns).rename_axis("id")
        unused = {"env": "Environments", **dict.fromkeys(["block", "row", "column"], "Field")}
        table = table.drop(columns=[k for k, of in unused.items() if of not in self.features])
        return table.reset_index(drop="Hybrids" in self.features)

    def run(self, folder, client=None):
        sweep = {
            "datasets": [{"name": "pair", **self.keys}],
            "methods": list(map(_quick, self.methods)),
            "validation": {"scheme": "holdout"},
        }
        return run_within(self.limits, sweep, folder, **self._where(client))

    def fit(self, method, folder, client=None):
        with patch("dgp.api.selection.fit_model", partial(fit_model, limits=self.limits)):
            dgp.fit(**self.keys, method=_quick(method), output=folder, **self._where(client))

    def predict(self, method, folder, client=None):
        """The model's own list, and that of new candidates."""
        where, given = self._where(client), dict(self.candidates)
        if method == "multitrait" and not {"Pedigree", "Hybrids"} & self.features:
            early = self.values[self.new].rename("early").rename_axis("id").to_frame()
            given["phenotypes"] = early.assign(env="E0") if "environment" in self.keys else early
        if self.thorough:
            given |= {"output": folder.with_suffix(".csv"), "report": True}
        given["by_environment"] = method in ("gxe", "multitrait") and "environment" in self.keys
        return dgp.predict(folder, **where), dgp.predict(folder, **given, **where)

    def _where(self, client):
        return {"client": client} if "Cluster" in self.features else {"workers": 1}


def _quick(method):
    return {"method": method, **quick_parameters(method)}
