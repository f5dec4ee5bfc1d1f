"""One row per data set, trait and method."""

import pandas as pd

from .likelihoods import SCORES

KEYS = ["dataset", "trait", "method"]
TRAIT = KEYS[:2]
TINY_FOLD = 5  # held-out records, below which one fold's scores say little
AVERAGED = ["cor", "rmse", "mae", "nrmse", "coverage", "model_size"]
COLUMNS = [
    *KEYS,
    *(name + ending for name in AVERAGED for ending in ("", "_sd")),
    "cor_pooled",
    "folds",
    "seconds",
    "cor_means",
    *SCORES,
]


def is_tiny(metrics: pd.DataFrame, least: int = TINY_FOLD) -> pd.Series:
    """Which rows belong to traits whose folds are too small to be scored one by one."""
    return metrics.groupby(TRAIT, sort=False)["n_test"].transform("median") < least


def with_constants_at_zero(metrics: pd.DataFrame) -> pd.DataFrame:
    """Score a constant prediction's correlation as 0. Skipping it would flatter the method."""
    constant = metrics.get("constant", False)
    names = [name for name in ("cor", "spearman", "cor_means") if name in metrics]
    return metrics.assign(**{n: metrics[n].mask(metrics[n].isna() & constant, 0) for n in names})


def summarise(metrics: pd.DataFrame, moments: pd.DataFrame) -> pd.DataFrame:
    """Average the folds' scores. `metrics` and `moments` both have one row for each fold."""
    metrics = with_constants_at_zero(metrics)
    groups, tiny = metrics.groupby(KEYS, sort=False), is_tiny(metrics)
    summary = groups[AVERAGED].mean().join(groups[AVERAGED].std().add_suffix("_sd"))
    summary["cor_pooled"] = _pooled_correlation(moments, is_tiny(metrics, 3))
    summary["folds"], summary["seconds"] = groups.size(), groups["seconds"].sum()
    for name in filter(metrics.__contains__, ("cor_means", *SCORES)):
        summary[name] = groups[name].mean()
    if tiny.any():
        summary.update(_pooled_errors(metrics[tiny], moments[tiny]))
    return summary.reset_index().reindex(columns=COLUMNS)


def _pooled_correlation(moments: pd.DataFrame, tiny: pd.Series) -> pd.Series:
    """The correlation over all records of a repeat, averaged over the repeats.

    Folds differ in their means and in how far their models shrink, and no method should gain or
    lose by that. So each fold is centred and its predictions are scaled. A `tiny` fold is too small
    for that, and is measured from its training set's mean instead.
    """
    sd = (moments["pp"] ** 0.5).mask(tiny | (moments["pp"] == 0), 1)
    moments = moments.assign(op=moments["op"] / sd, pp=moments["pp"].where(tiny, 1))
    repeats = [moments[key] for key in (*KEYS, "repeat")]

    def total(values: pd.Series) -> pd.Series:
        return (values * moments["n"]).groupby(repeats, sort=False).transform("sum")

    count = total(moments["n"] ** 0)
    o, p = ((moments[side] - total(moments[side]) / count) * tiny for side in "op")
    oo, op, pp = (
        total(moments[k] + a * b) for k, a, b in (("oo", o, o), ("op", o, p), ("pp", p, p))
    )
    pooled = (op / oo**0.5 / pp**0.5).where(pp > 0, 0).where(oo > 0)
    return pooled.groupby(repeats).first().groupby(KEYS).mean()


def _pooled_errors(metrics: pd.DataFrame, moments: pd.DataFrame) -> pd.DataFrame:
    """The RMSE over all folds together, since that of a single record is its absolute error."""
    n = metrics["n_test"].where(metrics["rmse"].notna())
    level = (moments["o"] + moments.get("mean", 0)).where(metrics["nrmse"].notna())
    sums = metrics[KEYS].assign(n=n, squares=n * metrics["rmse"] ** 2, level=n * level)
    sums = sums.groupby(KEYS).sum(min_count=1)
    rmse = (sums["squares"] / sums["n"]) ** 0.5
    return pd.DataFrame({"rmse": rmse, "nrmse": rmse / (sums["level"] / sums["n"]).abs()})
