"""Which methods can be told apart: paired differences over the folds that they share.

Training sets overlap, so the J differences are not independent. With s their standard deviation,
the standard error of their mean is s √(1/J + n_test/n_train) (Nadeau and Bengio's correction),
and t has J − 1 degrees of freedom. Holm's adjustment is over the comparisons within a trait.
"""

import numpy as np
import pandas as pd

from dgp.sweep.summary import KEYS, TINY_FOLD

TRAIT = ["dataset", "trait"]
FOLD = [*TRAIT, "repeat", "fold"]
LEVEL = 0.05
BETTER = {"cor": 1, "spearman": 1, "top_overlap": 1, "cor_tested": 1, "cor_untested": 1}
BETTER |= {"rmse": -1, "mae": -1, "nrmse": -1}


def compare(
    metrics: pd.DataFrame, summary: pd.DataFrame, metric: str = "cor", against: str | None = None
) -> pd.DataFrame:
    """The table of `compare_methods`, for the data sets in `metrics`."""
    folds = _scores(metrics, metric)
    groups = folds.groupby(KEYS, sort=False)
    table = groups.agg(metric=("metric", "first"), sign=("sign", "first"))
    table = table.join(_corrected(folds, "value"))
    table["seconds"], pooled = groups["seconds"].sum(), table["metric"] != metric
    table["mean"] = table["mean"].mask(pooled, summary.set_index(KEYS)["cor_pooled"])
    table["se"] = table["se"].mask(pooled)
    table["metric"] = table["metric"].mask(pooled, "cor_pooled")
    table = _ranked(table.reset_index(), BETTER[metric])
    is_reference = table["method"] == against if against else table["rank"] == 1
    reference = table.loc[is_reference, KEYS]
    table = table.merge(reference.rename(columns={"method": "against"}), "left", TRAIT)
    table = table.join(_differences(folds, reference), KEYS)
    table["p_holm"] = holm(table["p"], table.groupby(TRAIT, sort=False).ngroup())
    table["verdict"] = _verdicts(table, "reference" if against else "best")
    return table.drop(columns="sign")


def _scores(metrics: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each fold's `value`. For correlations on tiny folds, it is the squared error instead."""
    sizes = metrics.groupby(TRAIT, sort=False)["n_test"].transform("median")
    tiny = (sizes < TINY_FOLD) & (metric == "cor")
    return metrics[[*FOLD, "method", "seconds"]].assign(
        value=metrics[metric].mask(tiny, metrics["rmse"] ** 2),
        metric=np.where(tiny, "mse", metric),
        sign=np.where(tiny, -1, BETTER[metric]),
        overlap=metrics["n_test"] / metrics["n_train"],
    )


def _corrected(folds: pd.DataFrame, column: str) -> pd.DataFrame:
    groups = folds.assign(overlap=folds["overlap"].where(folds[column].notna())).groupby(
        KEYS, sort=False
    )
    count = groups[column].count()
    se = groups[column].std() * np.sqrt(1 / count + groups["overlap"].mean())
    return pd.DataFrame({"mean": groups[column].mean(), "se": se, "folds": count})


def _ranked(table: pd.DataFrame, sign: int) -> pd.DataFrame:
    """A method that lacks some folds' scores ranks last: it may have kept only the easy ones."""
    traits = table.groupby(TRAIT, sort=False)
    order = table.assign(
        place=traits.ngroup(),
        unscored=table["mean"].isna(),
        lacking=table["folds"] < traits["folds"].transform("max"),
        loss=-sign * table["mean"],
    ).sort_values(["place", "unscored", "lacking", "loss"])
    table = table.loc[order.index].reset_index(drop=True)
    rank = table.groupby(TRAIT, sort=False).cumcount() + 1
    return table.assign(rank=rank.where(table["mean"].notna()))


def _differences(folds: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    from scipy.special import stdtr

    base = folds.merge(reference, on=KEYS)[[*FOLD, "method", "value"]]
    pairs = folds.merge(base, on=FOLD, suffixes=("", "_base"))
    pairs = pairs[pairs["method"] != pairs["method_base"]]
    gap = pairs["value"] - pairs["value_base"]
    # Two routes to one model differ by rounding, which must not count as evidence.
    own = _corrected(pairs.assign(gap=gap.mask(gap.abs() < 1e-9 * pairs["value"].abs(), 0)), "gap")
    t = (own["mean"].abs() / own["se"]).mask((own["mean"] == 0) & own["se"].notna(), 0)
    p = 2 * stdtr(own["folds"].to_numpy(float) - 1, -t.to_numpy(float))
    return pd.DataFrame({"difference": own["mean"], "difference_se": own["se"], "p": p})


def holm(p: pd.Series, family: pd.Series) -> pd.Series:
    """Holm's step-down adjustment within each family. Missing values are no tests."""
    ordered = p.dropna().sort_values()
    owner = family[ordered.index]
    remaining = ordered.groupby(owner).cumcount(ascending=False) + 1
    return (ordered * remaining).groupby(owner).cummax().clip(upper=1).reindex(p.index)


def _verdicts(table: pd.DataFrame, of_reference: str) -> np.ndarray:
    conditions = {
        "unscored": table["mean"].isna(),
        of_reference: table["method"] == table["against"],
        "untested": table["p_holm"].isna(),
        "tied": table["p_holm"] >= LEVEL,
        "worse": table["sign"] * table["difference"] < 0,
    }
    return np.select(list(conditions.values()), list(conditions), "better")
