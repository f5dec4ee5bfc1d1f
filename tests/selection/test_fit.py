"""A model's values against rrBLUP and the textbook, and refitting from a run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.methods.penalised.ridge import Ridge
from dgp.study.catalog import catalog
from dgp.study.transforms import OrderedQuantile
from tests.selection.support import Chip, assert_same_list


def assert_matches(found, expected):
    found = found.set_index("id").loc[expected.id]
    assert_allclose(found.gebv, expected.gebv, atol=1e-3 * expected.gebv.std())
    assert_allclose(found.pev, expected.pev, rtol=1e-3)


def test_wheat_matches_rrblup():
    found = dgp.fit(dataset="wheat").predict(catalog()["wheat"].genotypes)
    path = Path(__file__).parents[1] / "reference" / "wheat_gblup_full.csv"
    for trait, expected in pd.read_csv(path, dtype={"id": str}).groupby("trait"):
        assert_matches(found[found.trait == trait], expected)


def test_mice_match_rrblup(shared_data, reference):
    mice = dgp.open_genotypes(shared_data / "mice/mice.bed")
    model = dgp.fit(mice, shared_data / "mice/phenotypes.csv", "BodyWeight", covariates="sex")
    assert_matches(model.predict(mice), pd.read_csv(reference / "mice_gblup_bodyweight_sex.csv"))
    found = [model.traits[0].parameters[name] for name in ("var_g", "var_e", "effect:sex=M")]
    assert_allclose(found, [3.18642, 5.204914, 5.936138], rtol=1e-3)


@pytest.mark.parametrize("repeated", [False, True])
def test_weighted_and_repeated_records_match_the_textbook(training, candidates, repeated):
    from scipy.optimize import minimize

    rng, table = np.random.default_rng(0), training[1].reset_index()
    line = rng.integers(100, size=260) if repeated else np.arange(100)
    table = table.iloc[line].assign(
        w=rng.uniform(0.3, 3, len(line)), age=rng.normal(size=len(line))
    )
    table["y"] += table.age + rng.normal(size=len(line)) / np.sqrt(table.w)
    model = dgp.fit(training[0], table, "y", covariates=["sex", "age"], weights="w")

    calls = Chip.random().calls
    mean = calls.iloc[np.unique(line)].mean()
    Z = (calls - mean).fillna(0).to_numpy()
    G, y = Z @ Z.T / np.sum(mean * (1 - mean / 2)), table.y.to_numpy()
    X = np.column_stack([np.ones(len(line)), table.sex == "M", table.age])
    terms = [G[np.ix_(line, line)], np.diag(1 / table.w), *[line[:, None] == line] * repeated]

    def solved(variances):
        inverse = np.linalg.inv(np.tensordot(variances, terms, 1))
        C = np.linalg.inv(X.T @ inverse @ X)
        return inverse, C, inverse - inverse @ X @ C @ X.T @ inverse

    def deviance(logs):
        inverse, C, P = solved(np.exp(logs))
        return y @ P @ y - np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(C)[1]

    variances = np.exp(minimize(deviance, np.zeros(len(terms))).x)
    inverse, C, P = solved(variances)
    k, own, x = variances[0] * G[100:, line], variances[0] * G.diagonal()[100:], X.mean(axis=0)
    gebv = k @ P @ y
    predicted, fitted = x @ C @ X.T @ inverse @ y + gebv, model.traits[0].predictor.complete
    if fitted.error_variances[0] != fitted.variances[0]:  # the errors rest on cautious variances
        variances = fitted.error_variances[[0, -1, 1][: len(terms)]]
        inverse, C, P = solved(variances)
        k, own = variances[0] * G[100:, line], variances[0] * G.diagonal()[100:]
    gap, doubt = x - k @ inverse @ X, fitted.doubt * G.diagonal()[100:]
    error = own - np.vecdot(k @ inverse, k) + np.vecdot(gap @ C, gap)
    pev, own = own + doubt - np.vecdot(k @ P, k), own + doubt
    reach = 1.644854 * np.sqrt(error + variances[1] / table.w.median() + sum(variances[2:]))
    expected = [gebv, pev, 1 - pev / own, predicted, predicted - reach, predicted + reach]
    found = model.predict(candidates).set_index("id").loc[calls.index[100:]]
    names = ["gebv", "pev", "reliability", "predicted", "lower", "upper"]
    well_called = found.call_rate >= 1 - model.panel.missing_share
    assert_allclose(found[names][well_called].T, np.array(expected)[:, well_called], atol=2e-3)
    assert_allclose(found.gebv, gebv, atol=2e-3)
    assert well_called.sum() > 10 and (found.pev > pev)[~well_called].all()


@pytest.mark.parametrize("method", ["gblup", "ridge", "lasso"])
def test_a_trait_is_fitted_as_it_would_be_alone(training, candidates, method):
    table = training[1].assign(z=training[1].z.mask(np.arange(100) < 15))
    both, alone = (dgp.fit(training[0], table, t, method).predict(candidates) for t in (None, "z"))
    assert_same_list(both[both.trait == "z"], alone, atol=1e-4)


def test_the_breeding_value_leaves_out_dominance(training, candidates):
    model = dgp.fit(*training, "z", "gdblup")
    by_total, by_gebv = model.predict(candidates), model.predict(candidates, rank_by="gebv")
    assert (by_total.genetic - by_total.gebv).std() > 0.1
    assert by_total.predicted.is_monotonic_decreasing and by_gebv.gebv.is_monotonic_decreasing
    assert by_total.id.tolist() != by_gebv.id.tolist()


def test_a_transform_is_undone(training, candidates):
    skewed = np.exp(training[1].z / 4)
    transform = OrderedQuantile.learn(skewed.to_numpy())
    scores = pd.Series(transform.apply(skewed.to_numpy()), skewed.index, name="z")
    plain = dgp.fit(training[0], scores).predict(candidates)
    model = dgp.fit(training[0], skewed, transform="ordered_quantile")
    found, names = model.predict(candidates), ["predicted", "lower", "upper"]
    assert_allclose(found[names], transform.undo(plain[names].to_numpy()), rtol=1e-6)
    assert_allclose(found.predicted - found.gebv, model.predict(training[0]).predicted.mean())
    assert_same_list(found, model.predict(candidates, scores_only=True), atol=1e-3)


def test_principal_components_count_towards_a_candidates_value(tmp_path):
    chip, group = Chip.random(missing=0), np.arange(131) % 2
    chip.calls.iloc[:, 100:] = np.repeat(2.0 * group[:, None], 50, axis=1)
    table, path = chip.phenotypes(), chip.write(tmp_path / "all.bed")
    model = dgp.fit(path, (table.z + 30 * group)[:100], components=1)
    found = model.predict(path)
    new = found.set_index("id").loc[table.index[100:]]
    assert_allclose(new.predicted, (table.z + 30 * group)[100:], atol=8)
    assert_same_list(found, model.predict(path, scores_only=True), atol=1e-4)


def test_a_run_gives_each_trait_its_best_method(study, caplog):
    methods = [{"method": "ridge", "grid": [1e5], "label": "stiff"}, "gblup", "ols"]
    results = study.run(methods=[*methods, {"estimator": "sklearn.linear_model.Ridge"}])
    summary = results.summary().query("method != 'Ridge'")
    best = summary.loc[summary.groupby("trait").cor.idxmax()].set_index("trait").method
    model = dgp.fit(from_run=results.path)
    assert {t.name: t.method["method"] for t in model.traits} == best.replace(
        "stiff", "ridge"
    ).to_dict()
    assert "effect:sex=M" in model.traits[0].parameters and "changed" not in caplog.text
    [chosen] = dgp.fit(from_run=results, trait="yield", method="stiff").traits
    assert (chosen.name, list(chosen.method["grid"])) == ("yield", [1e5])
    with pytest.raises(dgp.InputError, match="that can be saved"):
        dgp.fit(from_run=results, method="Ridge")
    study.phenotypes.iloc[0, 0] += 1
    study.save()
    dgp.fit(from_run=results)
    assert "phenotypes have changed since the run" in caplog.text


@pytest.mark.parametrize("folds", [3, 12, 26])
def test_the_refit_is_of_the_method_that_the_report_names(study, folds):
    methods = [{"method": "ridge", "grid": [10.0**k], "label": f"ridge{k}"} for k in range(5)]
    results = study.run(methods=methods, validation={"folds": folds})
    best = dgp.report.compare_methods(results).query("rank == 1").set_index("trait").method
    for trait in dgp.fit(from_run=results).traits:
        assert list(trait.method["grid"]) == [10.0 ** int(best[trait.name][-1])]


@pytest.mark.parametrize("empty", "abd")
def test_a_level_without_records_is_no_loss_but_a_confounded_one_is(study, empty):
    study.phenotypes["site"] = np.tile(list("abcd"), 20)
    study.phenotypes.loc[study.phenotypes["site"] == empty, "height"] = np.nan
    study.phenotypes["male"] = 1 * (study.phenotypes["sex"] == "M")
    study.save()
    for more, expected in ([], 0), (["male"], 1):
        keys = {"traits": "height", "covariates": ["site", "sex", *more]}
        results = study.run(methods=["gblup"], **keys)
        notes = set(results.read("notes").query("kind == 'design'").message)
        assert len(notes) == expected and all("'male'" in note for note in notes)
        assert {n for n in dgp.fit(from_run=results).traits[0].notes if "left out" in n} == notes


def test_a_fit_is_given_its_device(training, monkeypatch):
    pytest.importorskip("torch")
    seen, original = [], Ridge.fit

    def spy(method, batch):
        seen.append(batch.population.device)
        return original(method, batch)

    monkeypatch.setattr(Ridge, "fit", spy)
    dgp.fit(*training, "y", "ridge", device="torch")
    assert seen == ["torch"]
    with pytest.raises(dgp.InputError, match="Unknown device 'gpu'"):
        dgp.fit(*training, device="gpu")


def test_a_fit_on_processes_gives_the_same_model(training, ranked, candidates):
    model = dgp.fit(*training, covariates="sex", cluster="local", workers=1, memory="2GB")
    assert_same_list(model.predict(candidates), ranked, atol=1e-5)


def test_a_fit_is_refused_what_its_memory_cannot_hold(training):
    with pytest.raises(dgp.InputError, match="geblup cannot be fitted to y"):
        dgp.fit(*training, "y", "geblup", workers=1, memory="50MB")


def test_a_method_that_cannot_apply_is_refused():
    with pytest.raises(dgp.InputError, match="gdblup cannot be fitted to W1: inbred lines"):
        dgp.fit(dataset="wheat", method="gdblup")
