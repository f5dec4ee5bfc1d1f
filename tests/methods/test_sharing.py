"""Sets that are parts of the same records share a decomposition, and fit as they would alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dgp.methods.registry import make_method
from dgp.models.batch import Batch, Records
from dgp.models.method import FannedMethod
from dgp.models.route import Route
from dgp.solvers.linear.downdate import without_one
from dgp.solvers.linear.spectral import Spectrum
from dgp.solvers.linear.subsets import Subset
from tests.support import Study, random_population, random_set

BY_KERNEL = Route("least_squares_by_kernel", bases=("additive",))
SHORT = {"iterations": 300, "burn_in": 100, "chains": 1}


@pytest.fixture
def decompositions(monkeypatch):
    """The size of each."""
    sizes, decompose = [], Spectrum.of

    def counted(kernel, *rest):
        sizes.append(len(kernel))
        return decompose(kernel, *rest)

    monkeypatch.setattr(Spectrum, "of", counted)
    return sizes


def kernel_of(kind, rng, n):
    Z = rng.normal(size=(n, 8 if kind == "low rank" else 2 * n))
    Z[1:3] = Z[0] + (kind == "near clones") * 1e-6 * rng.normal(size=Z[1:3].shape)
    blocks = np.kron(np.eye(n // 4), np.eye(4) + 1)  # two values, each many times over
    return {"families": blocks, "identity": np.eye(n), "zero": np.zeros((n, n))}.get(kind, Z @ Z.T)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "kind", ["clones", "near clones", "low rank", "families", "identity", "zero"]
)
def test_a_spectrum_without_one_record_is_that_of_the_others(kind, weighted):
    rng, n = np.random.default_rng(0), 60
    kernel = kernel_of(kind, rng, n)
    weight = np.exp(rng.normal(0, 2, n)) if weighted else np.ones(n)
    design = np.column_stack([np.ones(n), rng.normal(size=(n, 2 * weighted))])
    whole = Spectrum.of(kernel, design, weight)
    for record in 0, 17, n - 1:
        rows = rng.permutation(np.delete(np.arange(n), record))
        found = without_one(whole, rows)
        own = Spectrum.of(kernel[np.ix_(rows, rows)], design[rows], weight[rows])
        scale = own.values[-1] + 1e-3
        assert_allclose(found.values, own.values, atol=1e-11 * scale)
        for penalty in np.array([[1e-3], [10]]) * scale:
            inverses = [each.dual(np.eye(n - 1), penalty) for each in (found, own)]
            assert_allclose(*inverses, atol=1e-9 * np.abs(inverses[1]).max())


@pytest.mark.parametrize("absent", [0, 1, 15])
@pytest.mark.parametrize("kind", ["clones", "low rank"])
def test_a_subset_solves_as_its_own_spectrum(kind, absent):
    rng, n = np.random.default_rng(absent), 60
    kernel, weight, rows = kernel_of(kind, rng, n), rng.uniform(0.1, 9, n), rng.permutation(n)
    level = np.isin(np.arange(n), rows[[0, -1]])  # of which one record is left, if any is absent
    design, rows = np.column_stack([np.ones(n), rng.normal(size=n), level]), rows[absent:]
    subset = Subset(Spectrum.of(kernel, design, weight), rows)
    own = Spectrum.of(kernel[np.ix_(rows, rows)], design[rows], weight[rows])
    y, penalties = 1e3 + rng.normal(size=(2, len(rows))), np.geomspace(1e-2, 1e5, 40)
    assert subset.mean_value() == pytest.approx(own.values.mean())
    assert_allclose(subset.dual(y, penalties), own.dual(y, penalties), rtol=1e-6, atol=1e-8)
    errors = own.leave_one_out(y, penalties)
    assert np.isnan(errors).any() == (absent > 0)
    assert_allclose(subset.leave_one_out(y, penalties), errors, rtol=1e-6, atol=1e-6)


def fits(method, population, sets, route):
    """Together, as in a sweep. A method that fans out has one part here."""
    batch = Batch(population, sets, route=route)
    if not isinstance(method, FannedMethod):
        return [fit for _, fit in sorted(method.fit(batch))]
    parts = sorted(method.fit_parts(batch))
    return [method.combine(replace(batch, sets=[sets[k]]), [part]) for k, part in parts]


def assert_same_fit(found, expected, population, records):
    assert found.parameters == pytest.approx(expected.parameters, rel=1e-5)
    assert found.notes == expected.notes
    ours, theirs = (fit.predictor.predict(population, records) for fit in (found, expected))
    for name in "predicted", "lower", "upper", "genetic":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-4, atol=1e-4)
    if expected.tuning:
        assert_allclose(found.tuning["score"], expected.tuning["score"], rtol=1e-5)


@pytest.mark.parametrize("p", [25, 150])
@pytest.mark.parametrize(
    ("name", "settings", "route", "own_route"),
    [
        ("ridge", {"inner_folds": 59}, Route("path_left_out"), Route("path_eigen")),
        ("ols", {}, BY_KERNEL, BY_KERNEL),
        ("kernel_ridge", {"bandwidth": 1}, Route(), Route()),
        ("kprr", {"degree": 1}, Route(), Route()),
        ("bayesian_gblup", SHORT, Route(), Route()),
    ],
)
def test_leaving_one_out_takes_one_decomposition(
    name, settings, route, own_route, p, decompositions
):
    population, method = random_population(3, 74, p), make_method({"method": name, **settings})
    drawn = random_set(population, 3)
    clones = np.append([0, 1], np.setdiff1d(drawn.records.individual, [0, 1]))[:60]
    records = replace(drawn.records, individual=clones)
    sets = [
        replace(drawn, records=records[~one], response=drawn.response[~one], held_out=records[one])
        for one in np.eye(60, dtype=bool)[::12]
    ]
    together = fits(method, population, sets, route)
    assert decompositions == [60]
    for training, found in zip(sets, together, strict=True):
        own = replace(training, held_out=drawn.held_out)
        assert_same_fit(found, *fits(method, population, [own], own_route), population, records)


def with_gaps(population, share):
    rng, drawn = np.random.default_rng(1), random_set(population, 4)
    kept = rng.random((4, len(drawn.records))) > share
    kept[:, drawn.records.individual < 2] = True
    return [
        replace(drawn, records=drawn.records[has], response=(k + drawn.response**k)[has])
        for k, has in enumerate(kept, 1)
    ]


@pytest.mark.parametrize(
    ("name", "settings", "route", "p", "count"),
    [
        ("kernel_ridge", {"bandwidth": 1}, Route(), 200, 1),
        ("ols", {}, BY_KERNEL, 200, 1),
        ("ols", {}, BY_KERNEL, 60, 5),  # the union is singular
        ("kernel_ridge", {"kernel": "sigmoid", "gamma": 3}, Route(), 20, 5),  # or indefinite
    ],
)
def test_traits_with_gaps_share_their_union(name, settings, route, p, count, decompositions):
    population, method = random_population(4, 120, p), make_method({"method": name, **settings})
    population.markers.calls[:, 1] = population.markers.calls[::-1, 0]  # no longer a clone
    sets = with_gaps(population, 0.05)
    together = fits(method, population, sets, route)
    assert len(decompositions) == count
    for training, found in zip(sets, together, strict=True):
        [alone] = fits(method, population, [training], route)
        assert_same_fit(found, alone, population, training.held_out)


def test_traits_with_their_own_weights_share_nothing(decompositions):
    population, sets = random_population(4, 120, 200), []
    for k, training in enumerate(with_gaps(population, 0.05), 1):
        individual, design, weight = training.records.arrays
        sets.append(replace(training, records=Records(individual, design, weight**k)))
    fits(make_method({"method": "kernel_ridge", "bandwidth": 1}), population, sets, Route())
    assert decompositions == [len(training.records) for training in sets]


def test_a_sweep_that_leaves_one_out_shares_work_and_leaks_nothing(tmp_path, decompositions):
    study = Study(tmp_path, n=30, p=60)
    methods = ["ridge", "ols", {"method": "kprr", "degree": 2, "gamma": 1}]
    methods.append({"method": "bayesian_gblup", **SHORT})

    def predictions(output):
        results = study.run(output, methods, {"folds": 30}, traits=["height"])
        assert results.read("failures").empty
        table = results.read("predictions").set_index(["id", "method"]).sort_index()
        return table[["predicted", "lower", "upper"]]

    before = predictions("before")
    assert set(decompositions) == {30} and len(decompositions) < 30
    study.phenotypes.loc["L5", "height"] += 4
    study.save()
    after = predictions("after")
    pd.testing.assert_frame_equal(after.loc["L5"], before.loc["L5"], rtol=1e-10)
    assert not np.isclose(after.loc["L6"].predicted, before.loc["L6"].predicted).any()
