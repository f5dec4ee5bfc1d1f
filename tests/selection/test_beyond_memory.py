"""Final models on the routes for large data, against the exact ones."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.cluster import open_executor
from dgp.methods.registry import make_method
from dgp.planning.resources import LIMITS, Limits
from dgp.selection.fitting import fit_model
from dgp.study.catalog import make_dataset

IN_MEMORY = Limits(most_for_exact_errors=0)
STREAMED = Limits(most_in_memory=0, most_calls_held=0, tile=250)
BY_PASSES = replace(STREAMED, costs=replace(LIMITS.costs, summed_entry=1))
ON_SUMS = replace(STREAMED, costs=replace(LIMITS.costs, pattern_call=1))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """600 individuals with missing calls, of which the first 500 have two records."""
    folder = tmp_path_factory.mktemp("large") / "population"
    dgp.simulate(folder, samples=600, markers=300, missing=0.02, dominance=0.15, epistasis=0.15)
    rng, truth = np.random.default_rng(0), pd.read_csv(folder / "genetic_values.csv")[:500]
    records = pd.concat([truth, truth], ignore_index=True)
    records["w"], records["block"] = rng.uniform(0.5, 2, 1000), rng.integers(40, size=1000)
    records["y"] = records.trait1 + rng.normal(size=1000) / np.sqrt(2 * records.w)
    records[:500].to_csv(folder / "once.csv", index=False)
    records.assign(y=records.y + np.sin(records.block)).to_csv(folder / "twice.csv", index=False)
    return folder


def fitted(folder, method, limits=LIMITS, table="once.csv", reliabilities=True, **keys):
    files = {"genotypes": "genotypes.bed", "phenotypes": table, "traits": ["y"], "weights": "w"}
    with open_executor(workers=2) as executor:
        dataset, chosen = make_dataset(files | keys, folder), make_method(method)
        return fit_model(dataset, chosen, 1, executor, reliabilities=reliabilities, limits=limits)


def ranked(model, *candidates):
    return model.predict(*candidates).set_index("id").sort_index()


@cache
def exact_list(folder, method, **keys):
    return ranked(fitted(folder, method, **keys), folder / "genotypes.bed")


@pytest.mark.parametrize(
    ("method", "limits", "keys"),
    [
        ("gblup", BY_PASSES, {}),
        ("gblup", ON_SUMS, {}),
        ("gblup", STREAMED, {"table": "twice.csv", "random": ("block",)}),
        ("gdblup", STREAMED, {}),
        ("geblup", STREAMED, {}),
        ("geblup", IN_MEMORY, {}),
        ("bayesian_gblup", STREAMED, {}),
        ("auto", STREAMED, {}),
        ("auto", IN_MEMORY, {}),
        ("ensemble", STREAMED, {}),
        ("ensemble", IN_MEMORY, {}),
        ("ridge", STREAMED, {}),
        ("ols", STREAMED, {}),
    ],
)
@pytest.mark.slow
def test_a_saved_model_ranks_as_the_exact_one_does(folder, tmp_path, method, limits, keys):
    candidates = folder / "genotypes.bed"
    exact = exact_list(folder, method, **keys)
    fitted(folder, method, limits, **keys).save(tmp_path / "model")
    found = ranked(model := dgp.load_model(tmp_path / "model"), candidates)
    assert found.gebv.corr(exact.gebv) > (0.98 if method == "auto" else 0.998)
    own = ranked(model)
    assert_allclose(own.gebv, found.gebv[own.index], atol=1e-4)
    assert_allclose(
        (found.upper - found.lower).mean(), (exact.upper - exact.lower).mean(), rtol=0.2
    )
    assert exact.reliability.notna().all() == found.reliability.notna().all()
    if exact.reliability.notna().all():
        assert np.sqrt(np.mean((found.reliability - exact.reliability) ** 2)) < 0.04


@pytest.mark.parametrize("ratio", [0.001, 1, 30])
@pytest.mark.slow
def test_sampled_reliabilities_are_right_at_given_variances(folder, ratio):
    method = {"method": "gblup", "variances": {"g": 1, "e": ratio}}
    exact, found = (
        ranked(fitted(folder, method, limits), folder / "genotypes.bed").reliability
        for limits in (LIMITS, STREAMED)
    )
    assert np.sqrt(np.mean((found - exact) ** 2)) < 0.03 and abs(np.mean(found - exact)) < 0.01


def test_a_fit_can_do_without_reliabilities(folder):
    plain, full = (
        ranked(fitted(folder, "gblup", STREAMED, reliabilities=wanted)) for wanted in (False, True)
    )
    assert plain.reliability.isna().all() and full.reliability.notna().all()
    assert_allclose(plain.gebv, full.gebv, atol=1e-6)


def test_calls_that_stay_in_the_store_give_the_same_model(folder):
    model = fitted(folder, "geblup", replace(LIMITS, most_calls_held=0))
    held, stored = exact_list(folder, "geblup"), ranked(model, folder / "genotypes.bed")
    pd.testing.assert_frame_equal(held, stored, atol=1e-5)
