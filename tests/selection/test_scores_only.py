"""Leaving out the errors changes no prediction."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.estimators import regressors
from dgp.methods.registry import ESTIMATORS
from dgp.solvers.linear.mixed import ErrorModel
from tests.methods.quick import quick_parameters, small_data

pytestmark = pytest.mark.filterwarnings("ignore:the chains")


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize("method", ["auto", "geblup", "ensemble", "bayesian_gblup", "bayesc"])
def test_scores_alone_are_those_of_the_whole_list(monkeypatch, method, repeats):
    X, y = small_data(90)
    calls = pd.DataFrame(X, [f"L{k}" for k in range(len(y))]).add_prefix("m")
    noise = np.random.default_rng(0).normal(0, y.std() / 2, 70 * repeats)
    table = pd.DataFrame(
        {"id": [*calls.index[:70]] * repeats, "y": np.tile(y[:70], repeats) + noise}
    )
    model = dgp.fit(calls, table, method={"method": method, **quick_parameters(method)}, workers=1)
    calls.iloc[-5:, ::4] = np.nan
    whole = model.predict(calls)
    monkeypatch.delattr(ErrorModel, "of_effect")
    alone = model.predict(calls, scores_only=True)
    pd.testing.assert_frame_equal(alone, whole[alone.columns], atol=1e-9)


@pytest.mark.parametrize("name", ["Auto", "GEBLUP", "Ensemble", "BayesianGBLUP", "BayesC"])
def test_an_estimator_predicts_without_errors_what_its_fit_does_with_them(monkeypatch, name):
    (X, y), covariate = small_data(90), np.arange(90) % 3
    model = getattr(dgp, name)(**quick_parameters(ESTIMATORS[name]))
    model.fit(X[:70], y[:70], covariates=covariate[:70])
    with monkeypatch.context() as patch:
        patch.setattr(regressors, "without_errors", lambda predictor: predictor)
        expected = model.predict(X, covariate)
    monkeypatch.delattr(ErrorModel, "of_effect")
    np.testing.assert_allclose(model.predict(X, covariate), expected, atol=1e-9)
