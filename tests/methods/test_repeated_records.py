"""Several records per individual, for the methods that take only one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.models.batch import Records, TrainingSet
from dgp.models.null import NullFit
from dgp.models.training import UNMARKED
from dgp.models.training import averaged as averaged_by
from dgp.solvers.terms.search import FLOOR
from tests import textbook
from tests.methods.quick import METHODS_HERE, quick_parameters, small_data

ENVIRONMENTS = np.array([0.0, 30.0, -20.0, 10.0])


def long_table(n, seed=0):
    """One to five records a line, in any environments. Sex is constant within a line."""
    rng = np.random.default_rng(seed)
    X, own = small_data(n)
    line = np.repeat(np.arange(n), rng.integers(1, 6, n))
    env = rng.integers(4, size=len(line))
    weight, sex = rng.uniform(0.5, 2, len(line)), line % 2
    y = own[line] + ENVIRONMENTS[env] + 5 * sex + 2 * rng.normal(size=len(line)) / np.sqrt(weight)
    return X, pd.DataFrame({"line": line, "env": env, "sex": sex, "w": weight, "y": y})


def as_set(table, design):
    records = Records(table.line.to_numpy(), np.asarray(design, float), table.w.to_numpy())
    return TrainingSet(records, table.y.to_numpy(), records[:0], 1, 1)


def averaged(training):
    return averaged_by(training, NullFit.of(training))


def test_means_and_weights_are_those_of_the_dense_model():
    table = long_table(150)[1]
    X = np.column_stack([np.ones(len(table)), table.sex, np.eye(4)[table.env][:, 1:]])
    training, averaging = averaged(as_set(table, X))
    Z, w, y = np.eye(150)[table.line], table.w.to_numpy(), table.y.to_numpy()
    (var_t, var_e), _ = textbook.reml(y, X, lambda t, e: t * Z @ Z.T + np.diag(e / w), 2)
    assert averaging.var_e == pytest.approx(var_e, rel=1e-4)
    total = Z.T @ w
    slope, constant = np.polyfit(averaging.var_e / total, 1 / training.records.weight, 1)
    assert constant / slope / UNMARKED == pytest.approx(var_t, rel=1e-3)
    V = constant / slope / UNMARKED * Z @ Z.T + np.diag(averaging.var_e / w)
    b = np.linalg.solve(X.T @ np.linalg.solve(V, X), X.T @ np.linalg.solve(V, y))
    assert_allclose(averaging.removed, b)
    assert_allclose(b[2:], ENVIRONMENTS[1:], atol=0.85)
    assert_allclose(training.response, Z.T @ (w * (y - X @ b)) / total, atol=1e-9)
    assert_allclose(training.records.design, np.column_stack([np.ones(150), np.arange(150) % 2]))


def test_trials_that_share_no_line_keep_their_contrast_in_the_design():
    table = long_table(60)[1]
    table["env"] = table.env % 2 + 2 * table.sex
    X = np.column_stack([np.ones(len(table)), np.eye(4)[table.env][:, 1:]])
    training, _ = averaged(as_set(table, X))
    assert_allclose(training.records.design[:, 1], np.arange(60) % 2, atol=1e-12)
    assert training.records.design.shape == (60, 2)


def test_individuals_keep_their_order_and_exact_copies_add_nothing():
    y = np.random.default_rng(0).normal(size=20)
    table = pd.DataFrame({"line": np.arange(20)[::-1], "w": 1.0, "y": y})
    single = as_set(table, np.ones((20, 1)))
    assert averaged(single) == (single, None)
    rows = np.sort(np.append(np.arange(20), [3, 3, 7]))
    training, _ = averaged(replace(single, records=single.records[rows], response=y[rows]))
    assert training.records.individual.tolist() == table.line.tolist()
    assert_allclose(training.records.weight, 1, atol=2 * FLOOR)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, (X, table) = tmp_path_factory.mktemp("repeated"), long_table(320)
    pd.DataFrame(X.astype(int)).add_prefix("m").rename_axis("id").to_csv(folder / "genotypes.csv")
    pd.DataFrame({"id": range(320), "fold": np.arange(320) // 2 % 2 + 1}).to_csv(
        folder / "folds.csv", index=False
    )
    changed = table.assign(y=table.y.where(table.line // 2 % 2 == 1, -table.y))
    shared = {"traits": "y", "covariates": ["env", "sex"], "categorical": "env", "weights": "w"}
    shared |= {key: folder / f"{key}.csv" for key in ("genotypes", "folds")}
    datasets = []
    for name, own in ("plain", table), ("changed", changed):
        own.to_csv(folder / f"{name}.csv", index=False)
        datasets.append({"name": name, "phenotypes": folder / f"{name}.csv", **shared})
    methods = [{"method": m, "label": m, **quick_parameters(m)} for m in METHODS_HERE]
    methods.append({"method": "ensemble", "label": "mixture", "members": ["gblup", "ridge"]})
    sweep = {"datasets": datasets, "methods": methods}
    return dgp.run(sweep, folder / "out", workers=1, report=False)


@pytest.mark.parametrize("method", [*METHODS_HERE, "mixture"])
@pytest.mark.slow
def test_every_method_predicts_and_covers_single_records(results, method):
    summary = results.summary().query("dataset == 'plain'").set_index("method")
    assert summary.cor["gblup"] > 0.3
    assert summary.cor[method] > (0.15 if method == "deepgs" else 0.91 * summary.cor["gblup"])
    assert summary.rmse[method] < 1.2 * summary.rmse["gblup"]
    assert 0.86 < summary.coverage[method] < 0.94
    rows = results.read("predictions").query("method == @method and fold == 1")
    plain, changed = (rows[rows.dataset == name].predicted for name in ("plain", "changed"))
    assert_allclose(plain, changed, rtol=1e-9)


def test_the_removed_effects_are_reported(results):
    rows = results.read("parameters").query("dataset == 'plain' and method == 'ridge'")
    effects = rows.groupby("name").value.mean()
    assert_allclose(effects[["effect:env=1", "effect:env=2", "effect:sex"]], [30, -20, 5], atol=0.7)
