"""One row per data set, trait and method."""

import numpy as np
import pandas as pd

KEYS = ["dataset", "trait", "method"]
TINY_FOLD = 5  # held-out records, below which one fold's correlation says little
AVERAGED = ["cor", "rmse", "mae", "nrmse", "coverage", "model_size"]
COLUMNS = [
    *KEYS,
    *(name + ending for name in AVERAGED for ending in ("", "_sd")),
    "cor_pooled",
    "folds",
    "seconds",
]


def summarise(metrics: pd.DataFrame, moments: pd.DataFrame) -> pd.DataFrame:
    groups = metrics.groupby(KEYS, sort=False)
    summary = groups[AVERAGED].mean().join(groups[AVERAGED].std().add_suffix("_sd"))
    summary["cor_pooled"] = _pooled_correlation(moments).groupby(KEYS).mean()
    summary["folds"], summary["seconds"] = groups.size(), groups["seconds"].sum()
    return summary.reset_index()[COLUMNS]


def ranked(summary: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    """Each trait's methods, best first, with the correlation that ranks them as `r`.

    A method that lacks some folds' scores comes last: it may have kept only the easy ones.
    """
    trait = KEYS[:2]
    tiny = (metrics.groupby(trait)["n_test"].median() < TINY_FOLD).rename("tiny")
    table = summary.join(tiny, trait).join(metrics.groupby(KEYS)["cor"].count().rename("n"), KEYS)
    table["n"] = table["n"].mask(table["tiny"], table["folds"])
    table["r"] = table["cor"].mask(table["tiny"], table["cor_pooled"])
    traits = table.groupby(trait, sort=False)
    table["complete"] = table["r"].notna() & (table["n"] == traits["n"].transform("max"))
    table["place"] = -traits.ngroup()
    order = table.sort_values(["place", "complete", "r"], ascending=False, kind="stable")
    return order[[*summary, "r", "complete"]]


def _pooled_correlation(moments: pd.DataFrame) -> pd.Series:
    """Over all records of a repeat, from each fold's count, means and covariances."""
    folds = moments.set_index([*KEYS, "repeat"])

    def total(values: pd.Series) -> pd.Series:
        return (values * folds["n"]).groupby(folds.index.names, sort=False).transform("sum")

    count = total(folds["n"] ** 0)
    o, p = (folds[side] - total(folds[side]) / count for side in "op")
    oo, op, pp = (total(folds[k] + a * b) for k, a, b in (("oo", o, o), ("op", o, p), ("pp", p, p)))
    pooled = (op / np.sqrt(oo) / np.sqrt(pp)).where((oo > 0) & (pp > 0))
    return pooled[~pooled.index.duplicated()]
