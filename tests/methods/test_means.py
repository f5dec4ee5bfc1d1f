"""Adjusted means, their errors and heritabilities against dense textbook computations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.planning import means as planning
from dgp.solvers.terms import search
from tests import textbook
from tests.fields import CHECKS, FieldTrials

DESIGN = {"random": "block", "spatial": ["row", "column"]}
PLOTS = FieldTrials(3, lines=45, trials=3).plots


def reference(plots, fixed=(), field=True):
    """Means, standard errors and Cullis's heritability of one trial with random blocks."""
    y, Z = plots.y.to_numpy(), textbook.indicators(plots.id)
    weight = plots.w.to_numpy() if "w" in plots else np.ones(len(y))
    X = textbook.full_rank(np.column_stack([np.ones(len(y)), *fixed]))

    def design(var_block, *trend):
        V = var_block * textbook.same(plots.block)
        if trend:
            V += trend[0] * textbook.field(plots.env, plots.row, plots.column, *trend[1:])
        return V

    def covariance(var_g, var_e, *others):
        return var_g * Z @ Z.T + np.diag(var_e / weight) + design(*others)

    (var_g, var_e, *others), random = textbook.reml(y, X, covariance, 3 + field, 2 * field)
    errors, n = var_g * np.eye(Z.shape[1]) - var_g**2 * Z.T @ random.P @ Z, Z.shape[1]
    differences = np.add.outer(errors.diagonal(), errors.diagonal()) - 2 * errors
    heritability = 1 - differences.sum() / (n * (n - 1)) / (2 * var_g)
    share, U = weight / weight.sum(), design(*others)
    solved = textbook.Solved(y, np.hstack([Z, X[:, 1:]]), U + np.diag(var_e / weight))
    rows = np.hstack([np.eye(n), np.tile(share @ X[:, 1:], (n, 1))])
    values, variances = solved.predict(rows, np.tile(share @ U, (n, 1)), share @ U @ share)
    return values, np.sqrt(variances), heritability


def assert_matches(found, expected, rtol=2e-3):
    values, errors, heritability = expected
    assert_allclose(found.y, values, atol=rtol * values.std())
    assert_allclose(found.SE_y, errors, rtol=rtol)
    assert_allclose(found.H2_y, heritability, atol=rtol)


def test_each_trial_matches_the_textbook_with_blocks_and_a_field():
    found = dgp.means(PLOTS, environment="env", **DESIGN)
    assert list(found) == ["id", "env", "y", "SE_y", "H2_y"]
    for name, plots in PLOTS.groupby("env"):
        assert found[found.env == name].id.tolist() == sorted(set(plots.id))
        assert_matches(found[found.env == name], reference(plots))


def test_weights_slopes_and_fixed_factors_match_the_textbook():
    rng, plots = np.random.default_rng(1), PLOTS[PLOTS.env == "E1"].drop([3, 17, 40])
    plots = plots.assign(w=rng.uniform(0.3, 3, len(plots)), sown=rng.normal(2e4, 3, len(plots)))
    plots = plots.assign(side=np.where(plots.column > 3, "east", "west"), y=plots.y + plots.sown)
    plots["again"] = 2 * plots.sown
    keys = {"covariates": ["sown", "side", "again"], "weights": "w", "random": "block"}
    expected = reference(plots, [plots.sown - 2e4, plots.side == "east"], field=False)
    assert_matches(dgp.means(plots, **keys), expected)


def test_the_iterative_solver_agrees_with_the_direct_one(monkeypatch):
    plots = FieldTrials(2, lines=130, trials=1, shape=(20, 14)).plots
    keys = DESIGN | {"covariates": "column", "weights": "w"}
    plots["w"] = np.random.default_rng(0).uniform(0.5, 2, len(plots))
    exact = dgp.means(plots, **keys)
    monkeypatch.setattr(planning, "MOST_DIRECT_WORK", 0)
    monkeypatch.setattr(planning, "PROBES", len(plots))  # which makes the traces exact
    found = dgp.means(plots, **keys)
    assert_allclose(found.y, exact.y, atol=0.02)
    assert_allclose(found.H2_y, exact.H2_y, atol=0.005)
    errors = found.SE_y / exact.SE_y - 1
    assert abs(errors.mean()) < 0.01
    assert 0.005 < errors.std() < 512**-0.5  # that of a standard deviation from 256 draws


def complete_blocks(genetic, noise):
    ids, blocks = np.indices(noise.shape).reshape(2, -1)
    y = 20 + genetic[ids] + 3.0 * blocks + noise.ravel()
    return pd.DataFrame({"line": [f"L{k:02}" for k in ids], "block": blocks, "y": y})


@pytest.mark.parametrize(
    "keys", [{"random": "block"}, {"covariates": "block", "categorical": "block"}]
)
@pytest.mark.parametrize("sd", [1, 100])
def test_complete_blocks_give_the_analysis_of_variance(keys, sd):
    rng = np.random.default_rng(0)
    plots = complete_blocks(sd * rng.normal(size=30), rng.normal(size=(30, 3)))
    y = plots.y.to_numpy().reshape(30, 3)
    error = np.sum((y - y.mean(0) - y.mean(1)[:, None] + y.mean()) ** 2) / (29 * 2)
    unexplained = error / (3 * y.mean(1).var(ddof=1))
    found = dgp.means(plots, **keys)
    assert_allclose(found.y, y.mean(1), rtol=1e-7)
    assert_allclose(found.SE_y, np.sqrt(error / 3), rtol=1e-3)
    assert_allclose(1 - found.H2_y, unexplained, rtol=2e-3)


def test_entries_that_do_not_differ_have_a_heritability_of_0():
    noise = np.random.default_rng(0).normal(size=(30, 3))
    plots = complete_blocks(np.zeros(30), noise - 0.9 * noise.mean(axis=1, keepdims=True))
    found = dgp.means(plots, random="block")
    assert (found.H2_y == 0).all()
    assert_allclose(found.y, plots.groupby("line").y.mean())


def test_replicates_that_agree_exactly_are_remarked_on(caplog):
    plots = complete_blocks(np.random.default_rng(0).normal(size=30), np.zeros((30, 2)))
    found = dgp.means(plots, covariates="block", categorical="block")
    assert (found.H2_y > 0.9999).all() and found.SE_y.between(1e-9, 0.01).all()
    assert "agree exactly" in caplog.text


def test_unreplicated_plots_are_adjusted_by_the_others(caplog):
    caplog.set_level("INFO", "dgp")
    plots = FieldTrials(4, lines=70, trials=1, field=3).plots
    plots = plots[~plots.id.isin(CHECKS)].sort_values("id")
    y, n = plots.y.to_numpy(), len(plots)

    def covariance(var_e, var_block, var_field, *rho):
        trend = textbook.field(plots.env, plots.row, plots.column, *rho)
        return var_e * np.eye(n) + var_block * textbook.same(plots.block) + var_field * trend

    solved = textbook.reml(y, np.ones((n, 1)), covariance, 3, 2)[1]
    variances = (1 - 1 / n) / solved.P.diagonal()
    expected = y.mean() + variances * solved.dual, np.sqrt(variances), np.nan
    assert_matches(dgp.means(plots, **DESIGN), expected)
    assert "No entry is replicated" in caplog.text
    plain = dgp.means(plots[["id", "y"]])
    assert_allclose(plain.y, y)
    assert_allclose(plain.SE_y, y.std(ddof=1), rtol=1e-3)


def in_second(**changes):
    """The plots, with these columns changed in the trial E2 alone."""
    second = PLOTS[PLOTS.env == "E2"].assign(**changes)
    return pd.concat([PLOTS[PLOTS.env != "E2"], second]).sort_index()


@pytest.mark.parametrize(
    ("changes", "said", "outcome"),
    [
        ({"block": 1}, "no adjustment for block", "means"),
        ({"row": np.nan}, "no trend is fitted", "means"),
        ({"id": lambda t: "U" + t.index.astype(str)}, "No entry is replicated", "means"),
        ({"y": np.nan}, "No plot has a value", "none"),
        ({"y": 61.0}, "every plot has the value 61", "failure"),
        ({"id": "L001"}, "only one entry", "failure"),
        ({"row": 1}, "at the same row and column", "failure"),
        ({"y": lambda t: t.y.where(t.index < 83)}, "3 plots are too few", "failure"),
    ],
)
def test_an_awkward_trial_is_named_and_leaves_the_others_alone(changes, said, outcome, caplog):
    caplog.set_level("INFO", "dgp")
    usual = dgp.means(PLOTS, environment="env", **DESIGN)
    found = dgp.means(in_second(**changes), environment="env", **DESIGN)
    assert any(said in line and "trial 'E2'" in line for line in caplog.messages)
    numbers = ["y", "SE_y", "H2_y"]
    assert_allclose(found[found.env != "E2"][numbers], usual[usual.env != "E2"][numbers])
    assert (found[found.env == "E2"][numbers[:2]].notna() == (outcome == "means")).all(axis=None)
    assert len(found.attrs["failures"]) == (outcome == "failure")


FIXED_BLOCKS = {"environment": "env", "covariates": "block", "categorical": "block", "traits": "y"}


def test_entries_that_are_confounded_with_fixed_blocks_get_no_number():
    found = dgp.means(in_second(id=lambda t: t.id + "_" + t.block.astype(str)), **FIXED_BLOCKS)
    assert (found.y.isna() == (found.env == "E2")).all()
    [failure] = found.attrs["failures"]
    assert "'E2'" in failure and "confounded" in failure and "--random" in failure


def test_a_block_that_is_cut_off_loses_only_its_own_entries(caplog):
    plots = in_second(id=lambda t: t.id.where(t.block != 2, "new" + t.id))
    found, cut_off = dgp.means(plots, **FIXED_BLOCKS), plots.id.str.startswith("new")
    assert (found.y.isna() == found.id.str.startswith("new")).all()
    assert_allclose(found.y.dropna(), dgp.means(plots[~cut_off], **FIXED_BLOCKS).y)
    assert "trial 'E2': There is no mean for 'newCheckA'" in caplog.text


def test_a_covariate_that_one_trial_lacks_is_left_out_there():
    found = dgp.means(in_second(block=np.nan), **FIXED_BLOCKS)
    assert_allclose(found[found.env == "E2"].y, PLOTS[PLOTS.env == "E2"].groupby("id").y.mean())


def test_a_fit_that_does_not_converge_gives_no_means(monkeypatch):
    monkeypatch.setattr(search, "MOST_ITERATIONS", 1)
    with pytest.raises(dgp.InputError, match=r"trials 'E1', 'E2', 'E3'.*did not converge"):
        dgp.means(PLOTS, environment="env", **DESIGN)
