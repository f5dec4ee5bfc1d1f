"""`auto` by products and on Z'Z, against the same by a factorisation among the individuals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.methods.auto import method
from dgp.methods.auto.background import Background, backgrounds_by_set
from dgp.methods.auto.method import Auto
from dgp.planning.resources import Limits
from dgp.planning.routes import batch_in_memory
from dgp.relationships.genomic import marker_space
from dgp.relationships.genomic.kinds import Kernel
from tests.routes import run_within
from tests.support import random_population, random_set

ADDITIVE = Kernel("additive")


@pytest.fixture(scope="module", params=["individuals", "sums"])
def backgrounds(request):
    """By products, and exact."""
    population = random_population(1, 400, 120)
    training = random_set(population, 1)
    exact = batch_in_memory(Auto(), population, [training])
    batch = batch_in_memory(Auto(), population, [training], limits=Limits(most_for_exact_errors=0))
    if request.param == "sums":
        stream = replace(population.marker_space(ADDITIVE), summed=True)
        population = replace(population, bases={}, streams={"additive": stream})
        route = replace(batch.route, holding="patterns", side="sums")
        batch = replace(batch, population=population, route=route)
    return next(backgrounds_by_set(batch, [ADDITIVE]))[1][0], Background(exact, training, ADDITIVE)


@pytest.mark.parametrize("ratio", [0.003, 1, 1000])
def test_factors_by_products_equal_the_dense_one(backgrounds, ratio):
    problem = backgrounds[1].problem
    at = replace(backgrounds[1].variances(problem.response[None]), ratio=ratio)
    found, exact = (background.factor(at) for background in backgrounds)
    calls = backgrounds[1].batch.population.markers.centred()[:70]
    rows = backgrounds[1].batch.sets[0].records.individual
    vectors = np.column_stack([calls[:, rows].T, problem.response])
    gram, dual = exact.gram(vectors), exact.project(problem.response)
    sizes = np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    assert_allclose(found.gram(vectors) / sizes, gram / sizes, atol=2e-3)
    assert_allclose(found.project(problem.response), dual, atol=2e-3 * np.std(dual))
    assert_allclose(found.fixed(problem.response), exact.fixed(problem.response), atol=1e-3)


def test_a_factor_gives_the_likelihood_of_other_responses_near_its_ratio(backgrounds):
    found, exact = backgrounds
    y = exact.problem.response
    responses = np.array([y, y + np.random.default_rng(0).normal(size=len(y)) * np.std(y) / 2])
    expected = exact.variances(responses)
    found.factor(expected)
    likelihood = found.variances(responses).likelihood
    for step in 1 / 4, 1, 4:
        ratio = step * expected.ratio
        assert likelihood.quadratic(ratio) == pytest.approx(
            expected.likelihood.quadratic(ratio), rel=4e-3
        )


@pytest.mark.parametrize(("markers", "place"), [(150, "Z'Z"), (900, "markers")])
def test_a_sweep_beyond_memory_predicts_as_one_within_it(tmp_path, monkeypatch, markers, place):
    monkeypatch.setattr(method, "BACKGROUNDS", {ADDITIVE: 1})
    made, real = [], marker_space.Summed
    monkeypatch.setattr(marker_space, "Summed", lambda *given: made.append(1) or real(*given))
    dgp.simulate(tmp_path / "data", samples=600, markers=markers, qtl=4)
    files = {
        "genotypes": tmp_path / "data/genotypes.bed",
        "phenotypes": tmp_path / "data/phenotypes.csv",
    }
    sweep = {
        "datasets": [files | {"traits": "trait1"}],
        "methods": ["auto"],
        "validation": {"folds": 3},
    }
    dense, streamed = (
        run_within(limits, sweep, tmp_path / name, workers=1)
        for name, limits in {"dense": Limits(), "streamed": Limits(most_in_memory=0)}.items()
    )
    assert set(streamed.read("metrics").route) == {f"lanczos on {place}"}
    assert len(made) == (place == "Z'Z")  # the folds share one pass
    both = dense.read("predictions").merge(streamed.read("predictions"), on="id")
    assert both.predicted_x.corr(both.predicted_y) > 0.99
    assert abs(streamed.read("metrics").coverage.mean() - 0.9) < 0.04


@pytest.mark.parametrize("markers", [100, 500], ids=["sums", "passes"])
def test_no_signal_no_noise_and_classes_beyond_memory(tmp_path, markers):
    rng = np.random.default_rng(markers)
    calls = pd.DataFrame(rng.binomial(2, 0.4, (450, markers)), [f"L{k}" for k in range(450)])
    calls.add_prefix("m").to_csv(genotypes := tmp_path / "calls.csv", index_label="id")
    genetic, noise = calls[3] + calls[7] - calls[11], rng.normal(size=450)
    traits = {"null": noise, "exact": genetic + 0.03 * noise, "ill": 1 * (genetic + noise > 1)}
    pd.DataFrame(traits).to_csv(phenotypes := tmp_path / "y.csv", index_label="id")
    dataset = {"genotypes": genotypes, "phenotypes": phenotypes, "types": {"ill": "binary"}}
    sweep = {"datasets": [dataset], "methods": ["auto"], "validation": {"folds": 2}}
    results = run_within(Limits(most_in_memory=0), sweep, tmp_path / "out", workers=1)
    assert results.read("failures").reason.tolist() == []
    found = results.read("metrics").groupby("trait")[["rmse", "auc", "coverage"]].mean()
    assert found.rmse["null"] < 1.03 * noise.std() and found.rmse["exact"] < 0.04
    assert found.auc["ill"] > 0.8 and found.coverage[["null", "exact"]].between(0.84, 0.96).all()
