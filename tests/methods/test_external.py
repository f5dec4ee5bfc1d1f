import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dgp
from dgp.methods.registry import make_method
from dgp.models.batch import Batch, FitError
from tests.methods.quick import small_data
from tests.support import random_population, random_set

FOREST = "sklearn.ensemble.RandomForestRegressor"


def fitted(entry, population, training):
    [(_, fit)] = make_method(entry).fit(Batch(population, [training]))
    return fit


def test_a_grid_is_tuned_as_scikit_learn_tunes_it():
    population = random_population(1, 75, 40)
    training, grid = random_set(population, 1), {"alpha": [0.1, 30.0, 1e4]}
    records = training.records
    records.weight[:] = 1
    fit = fitted({"estimator": "sklearn.linear_model.Ridge", "grid": grid}, population, training)

    fixed = np.linalg.lstsq(records.design, training.response)[0]
    X, folds = population.markers.centred().T, PredefinedSplit(training.inner_folds(5))
    search = GridSearchCV(Ridge(), grid, cv=folds, scoring="neg_mean_squared_error")
    search.fit(X[records.individual], training.response - records.design @ fixed)
    assert_allclose(fit.tuning["score"], -search.cv_results_["mean_test_score"], rtol=1e-6)
    assert fit.tuning["param_alpha"][fit.tuning["chosen"]] == search.best_params_["alpha"]
    held_out = training.held_out
    expected = held_out.design @ fixed + search.predict(X[held_out.individual])
    assert_allclose(fit.predictor.predict(population, held_out).predicted, expected, rtol=1e-6)


def test_a_forest_is_seeded_and_ignores_units_and_the_counted_allele():
    X, y = small_data()
    forest = dgp.Sklearn(estimator=RandomForestRegressor(n_estimators=5))
    expected = forest.fit(X[:60], y[:60]).predict(X[60:])
    assert_allclose(forest.fit(2 - X[:60], 1000 * y[:60]).predict(2 - X[60:]), 1000 * expected)
    assert forest.estimator.random_state is None
    assert not hasattr(forest.estimator, "estimators_")


def test_text_in_a_grid_stays_text_and_unused_weights_are_reported():
    population = random_population(2, 50, 20)
    entry = {"estimator": "sklearn.neighbors.KNeighborsRegressor"}
    entry["grid"] = {"weights": ["uniform", "distance"], "n_neighbors": [3, 9]}
    fit = fitted(entry, population, random_set(population, 2))
    assert list(fit.tuning["param_weights"]) == ["uniform", "distance"] * 2
    assert list(fit.tuning["param_n_neighbors"]) == [3, 3, 9, 9]
    assert any("takes no weights" in note.message for note in fit.notes)


def test_a_regressor_that_fails_fails_only_its_cell():
    population = random_population(3, 30, 20)
    entry = {"estimator": FOREST, "parameters": {"max_depth": -1}}
    outcome = fitted(entry, population, random_set(population, 3))
    assert isinstance(outcome, FitError)
    assert "max_depth" in str(outcome)


def test_identity_follows_every_parameter_and_is_the_same_in_another_process():
    def identity(alpha):
        return json.dumps(make_method(make_pipeline(StandardScaler(), Ridge(alpha))).identity())

    assert identity(1) == identity(1) != identity(2)
    code = (
        "import json, dgp.methods.registry as r, sklearn.linear_model as m;"
        "print(json.dumps(r.make_method(m.Ridge()).identity()))"
    )
    elsewhere = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert elsewhere == make_method(Ridge()).identity()


def test_a_named_regressor_can_be_written_out_and_read_back():
    entry = {"estimator": FOREST, "parameters": {"max_depth": 3}, "grid": {"n_estimators": [5, 9]}}
    assert make_method(make_method(entry).identity()) == make_method(entry)
    assert make_method(entry).default_label == "RandomForestRegressor"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"estimator": "pathlib.Path"}, "not a scikit-learn regressor"),
        ({"estimator": "sklearn.base.clone"}, "not a scikit-learn regressor"),
        ({"estimator": "sklearn.svm.SVC"}, "not a scikit-learn regressor"),
        ({"estimator": "sklearn.svm._classes.SVR"}, "not a scikit-learn regressor"),
        ({"estimator": "SVR"}, "such as sklearn.ensemble"),
        ({"estimator": LogisticRegression()}, "not a scikit-learn regressor"),
        ({"estimator": FOREST[:-2]}, "Did you mean 'RandomForestRegressor'"),
        ({"estimator": "sklearn.forests.Forest"}, "Cannot import"),
        ({"estimator": "sklearn.ensemble.VotingRegressor"}, "Build it in Python"),
        ({"estimator": FOREST, "parameters": {"n_estimator": 5}}, "Did you mean 'n_estimators'"),
        ({"estimator": FOREST, "grid": {"depth": [5]}}, "Did you mean 'max_depth'"),
        ({"estimator": FOREST, "grid": {"max_depth": []}}, "grid"),
    ],
)
def test_bad_entries_are_refused_before_any_work(entry, message):
    with pytest.raises(dgp.InputError, match=message):
        make_method(entry)
