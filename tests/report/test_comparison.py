"""The corrected paired test, against a plain loop."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import dgp
from dgp.evaluation.comparison import KEYS, compare, holm
from dgp.report import compare_methods


def tables_of(scores, n_test=20, trait="y"):
    """`scores` are each method's correlations by fold."""
    metrics = pd.DataFrame(
        {"method": method, "fold": fold, "cor": cor, "rmse": 2 - cor}
        for method, values in scores.items()
        for fold, cor in enumerate(values)
    ).assign(dataset="d", trait=trait, repeat=1, n_test=n_test, n_train=80, seconds=1.0)
    return metrics, metrics.groupby(KEYS, as_index=False).agg(cor_pooled=("cor", "mean"))


def plain_holm(p):
    adjusted, largest = {}, 0
    for k, name in enumerate(sorted(p, key=p.get)):
        adjusted[name] = largest = max(largest, min(1, (len(p) - k) * p[name]))
    return adjusted


@pytest.mark.parametrize("seed", range(4))
def test_it_equals_the_formula_within_each_trait(seed):
    rng = np.random.default_rng(seed)
    scores = {t: {m: rng.normal(k / 20, 0.05, 10) for k, m in enumerate("abcd")} for t in "xy"}
    tables = zip(*(tables_of(own, trait=trait) for trait, own in scores.items()), strict=True)
    table = compare(*(pd.concat(own, ignore_index=True) for own in tables)).set_index(KEYS[1:])
    for trait, own in scores.items():
        best, p = max(own, key=lambda method: own[method].mean()), {}
        assert table.loc[trait].index[0] == best
        for method in set(own) - {best}:
            gaps = own[method] - own[best]
            se = gaps.std(ddof=1) * np.sqrt(1 / 10 + 20 / 80)
            p[method] = 2 * stats.t.sf(abs(gaps.mean()) / se, 9)
            found = table.loc[(trait, method), ["difference", "difference_se", "p"]]
            assert_allclose(found.astype(float), [gaps.mean(), se, p[method]])
        for method, adjusted in plain_holm(p).items():
            row = table.loc[trait, method]
            assert row["p_holm"] == pytest.approx(adjusted)
            assert row["verdict"] == ("tied" if adjusted >= 0.05 else "worse")


def test_holm_by_hand():
    p = pd.Series([0.01, 0.04, 0.03, np.nan, 0.005, 0.6])
    adjusted = holm(p, pd.Series([0, 0, 0, 0, 0, 1]))
    assert_allclose(adjusted, [0.03, 0.06, 0.06, np.nan, 0.02, 0.6])


def verdicts(scores, **keys):
    return compare(*tables_of(scores, **keys)).set_index("method")["verdict"].to_dict()


def test_a_method_cannot_win_on_its_lucky_folds_alone():
    nan = np.nan
    scores = {"lucky": [0.8, nan, nan], "whole": [0.9, 0.3, 0.2], "constant": [nan] * 3}
    assert verdicts(scores) == {"whole": "best", "lucky": "untested", "constant": "unscored"}


def test_rounding_is_no_difference_and_a_steady_gap_is_one():
    base = np.array([0.5, 0.25, 0.75])
    scores = {"a": base, "twin": base - 1e-13, "poor": base - 0.125}
    assert verdicts(scores) == {"a": "best", "twin": "tied", "poor": "worse"}


def test_tiny_folds_rank_by_the_pooled_correlation_and_test_the_errors():
    metrics, summary = tables_of({"a": [0.5, 0.4, 0.6], "b": [0.1, 0.0, 0.2]}, n_test=1)
    table = compare(metrics.assign(cor=np.nan), summary)
    assert list(table["metric"]) == ["cor_pooled"] * 2
    assert_allclose(table["mean"], [0.5, 0.1])
    assert list(table["verdict"]) == ["best", "worse"]


def test_on_a_run(awkward):
    table = compare_methods(awkward, "rmse", against="gblup").merge(awkward.summary(), on=KEYS)
    assert_allclose(table["mean"], table["rmse"])
    for _, own in table.groupby("trait"):
        assert own["mean"].is_monotonic_increasing
        own = own.set_index("method")
        assert own.loc["gblup", "verdict"] == "reference"
        gaps = (own["rmse"] - own.loc["gblup", "rmse"]).drop("gblup")
        assert_allclose(own["difference"].drop("gblup"), gaps)
    with pytest.raises(dgp.InputError, match="Did you mean 'gblup'"):
        compare_methods(awkward, against="gblub")
    with pytest.raises(dgp.InputError, match="give no cor_tested"):
        compare_methods(awkward, "cor_tested")
