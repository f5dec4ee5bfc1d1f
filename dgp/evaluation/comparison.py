"""Ranking the methods, and testing which of them differ.

Training sets overlap, so the J differences are not independent. With s their standard deviation,
the standard error of their mean is s √(1/J + n_test/n_train) (Nadeau and Bengio's correction),
and t has J − 1 degrees of freedom. Holm's adjustment is over the comparisons within a trait.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dgp.errors import first_few

from .likelihoods import LOSSES
from .summary import KEYS, TRAIT, is_tiny, with_constants_at_zero

FOLD = [*TRAIT, "repeat", "fold"]
LEVEL = 0.05
WITH_RELIABILITIES = (
    *("auto", "gblup", "gdblup", "geblup", "gxe", "multitrait", "gca_sca", "bayesian_gblup"),
    *("bayesa", "bayesb", "bayesc", "bayesr", "bayesian_lasso", "spike_slab", "bslmm"),
)
BETTER = {"cor": 1, "spearman": 1, "top_overlap": 1, "cor_tested": 1, "cor_untested": 1}
BETTER |= {"cor_genotyped": 1, "cor_ungenotyped": 1, "cor_t2": 1, "cor_t1": 1, "cor_t0": 1}
BETTER |= {"cor_means": 1, "rmse": -1, "mae": -1, "nrmse": -1}
BETTER |= {"log_loss": -1, "deviance": -1, "brier": -1, "auc": 1}


def ranked(metrics: pd.DataFrame, summary: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
    """Each trait's methods, best first: the one rule for the terminal, the report and a refit.

    Without a `metric`, classes go by log-loss, counts by deviance, and other traits by `cor`.
    Where folds are tiny, the least squared error wins, and `mean` is the pooled correlation.
    A method that lacks some folds' scores comes last: it may have kept only the easy ones.
    """
    folds = _scores(metrics, metric)
    groups = folds.groupby(KEYS, sort=False)
    table = groups.agg(metric=("metric", "first"), sign=("sign", "first"))
    table = table.join(_corrected(folds, "value"))
    table["loss"] = -table["sign"] * table["mean"]
    table["seconds"], pooled = groups["seconds"].sum(), table["metric"] == "mse"
    table["mean"] = table["mean"].mask(pooled, summary.set_index(KEYS)["cor_pooled"])
    table["se"] = table["se"].mask(pooled)
    table["metric"] = table["metric"].mask(pooled, "cor_pooled")
    table = table.reset_index()
    traits = table.groupby(TRAIT, sort=False)
    complete = table["mean"].notna() & (table["folds"] == traits["folds"].transform("max"))
    order = table.assign(
        place=traits.ngroup(), unscored=table["mean"].isna(), lacking=~complete, then=-table["mean"]
    ).sort_values(["place", "unscored", "lacking", "loss", "then"])
    table = table.assign(complete=complete).loc[order.index].reset_index(drop=True)
    rank = table.groupby(TRAIT, sort=False).cumcount() + 1
    return table.drop(columns="loss").assign(rank=rank.where(table["mean"].notna()))


def compare(
    metrics: pd.DataFrame,
    summary: pd.DataFrame,
    metric: str | None = None,
    against: str | None = None,
) -> pd.DataFrame:
    """The table of `compare_methods`, for the data sets in `metrics`."""
    table, folds = ranked(metrics, summary, metric), _scores(metrics, metric)
    is_reference = table["method"] == against if against else table["rank"] == 1
    reference = table.loc[is_reference, KEYS]
    table = table.merge(reference.rename(columns={"method": "against"}), "left", TRAIT)
    table = table.join(_differences(folds, reference), KEYS)
    table["p_holm"] = holm(table["p"], table.groupby(TRAIT, sort=False).ngroup())
    table["verdict"] = _verdicts(table, "reference" if against else "best")
    return table.drop(columns=["sign", "complete"])


def reliability_advice(comparison: pd.DataFrame, methods: Sequence[Mapping[str, Any]]) -> str:
    """A sentence that suggests GBLUP, if it ties with a best method that has no reliabilities.

    `methods` are the entries of the sweep.
    """
    kind = comparison["method"].map({entry["label"]: entry["method"] for entry in methods})
    lacking = comparison.loc[(comparison["rank"] == 1) & ~kind.isin(WITH_RELIABILITIES), TRAIT]
    tied = comparison[(kind == "gblup") & (comparison["verdict"] == "tied")].merge(lacking)
    if tied.empty:
        return ""
    label = tied["method"].iloc[0]
    traits = first_few(tied.loc[tied["method"] == label, "trait"].unique())
    return f"{label} is tied with the best on {traits}, and also gives reliabilities."


def _scores(metrics: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """Each fold's `value`. For correlations on tiny folds, it is the squared error instead."""
    metrics = with_constants_at_zero(metrics)
    names, values = pd.Series(metric or "cor", metrics.index), metrics[metric or "cor"]
    for loss in () if metric else filter(metrics.__contains__, LOSSES):
        has = metrics[loss].notna()
        names, values = names.mask(has, loss), values.mask(has, metrics[loss])
    tiny = is_tiny(metrics) & (names == "cor")
    squares = metrics["rmse"].fillna(metrics.get("rmse_within", np.nan)) ** 2
    return metrics[[*FOLD, "method", "seconds"]].assign(
        value=values.mask(tiny, squares),
        metric=names.mask(tiny, "mse"),
        sign=np.where(tiny, -1, names.map(BETTER)),
        overlap=metrics["n_test"] / metrics["n_train"],
    )


def _corrected(folds: pd.DataFrame, column: str) -> pd.DataFrame:
    groups = folds.assign(overlap=folds["overlap"].where(folds[column].notna())).groupby(
        KEYS, sort=False
    )
    count = groups[column].count()
    se = groups[column].std() * np.sqrt(1 / count + groups["overlap"].mean())
    return pd.DataFrame({"mean": groups[column].mean(), "se": se, "folds": count})


def _differences(folds: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    from scipy.special import stdtr

    base = folds.merge(reference, on=KEYS)[[*FOLD, "method", "value"]]
    pairs = folds.merge(base, on=FOLD, suffixes=("", "_base"))
    pairs = pairs[pairs["method"] != pairs["method_base"]]
    gap = pairs["value"] - pairs["value_base"]
    # Two routes to one model differ by rounding, which must not count as evidence.
    gaps = _corrected(pairs.assign(gap=gap.mask(gap.abs() < 1e-9 * pairs["value"].abs(), 0)), "gap")
    t = (gaps["mean"].abs() / gaps["se"]).mask((gaps["mean"] == 0) & gaps["se"].notna(), 0)
    p = 2 * stdtr(gaps["folds"].to_numpy(float) - 1, -t.to_numpy(float))
    return pd.DataFrame({"difference": gaps["mean"], "difference_se": gaps["se"], "p": p})


def holm(p: pd.Series, family: pd.Series) -> pd.Series:
    """Holm's step-down adjustment within each family. A missing p does not count as a test."""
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
