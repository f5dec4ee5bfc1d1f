"""Estimators take a Dask array block by block, and answer as they do for the array in memory."""

import gc
import pickle
import tempfile
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import dgp
from dgp.estimators import fitting
from dgp.planning.resources import Limits
from dgp.relationships import population

RNG = np.random.default_rng(0)
CALLS = RNG.binomial(2, RNG.uniform(0.2, 0.8, 60), (90, 60))
Y = CALLS[:, :10].sum(axis=1) + RNG.normal(size=90)
GAPS = RNG.random(CALLS.shape) < 0.05
GAPS[:25, :15] = True  # a whole block

CODINGS = {
    "int8": CALLS.astype(np.int8),
    "bool": CALLS > 0,
    "nan": np.where(GAPS, np.nan, CALLS).astype(np.float32),
    "minus nine": np.where(GAPS, -9, CALLS),
    "minus one": np.where(GAPS, -1, CALLS),
    "centred": np.where(GAPS, -9, CALLS - 1),
    "dosages": np.where(GAPS, np.nan, CALLS * 0.97),
    "measurements": RNG.normal(size=CALLS.shape) + CALLS,
}


def never(*_, **__):
    raise AssertionError("Something was computed.")


def answers(model, X, covariate):
    weight = np.linspace(1, 2, len(covariate))
    return (
        model.predict(X, covariate),
        model.predict_interval(X, covariate, weight),
        model.breeding_values(X),
        model.reliability(X),
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("coding", CODINGS)
def test_every_coding_gives_the_answers_of_the_array_in_memory(coding):
    X, covariate, weight = CODINGS[coding], np.arange(90) % 2, np.arange(90) % 7
    lazy = da.from_array(X, (25, 15))
    model = dgp.GBLUP().fit(lazy, Y, weight, covariate)
    with dask.config.set(scheduler=never):
        found = answers(model, lazy, covariate)
    expected = answers(dgp.GBLUP().fit(X, Y, weight, covariate), X, covariate)
    for one, computed, other in zip(found, dask.compute(*found), expected, strict=True):
        assert isinstance(one, da.Array) and one.shape == other.shape
        assert_allclose(computed, other, atol=1e-9)


def test_the_coding_of_candidates_is_judged_on_all_their_blocks():
    lines = (CALLS > 0).astype(int)
    model, doubled = dgp.GBLUP().fit(lines, Y), 2 * lines
    doubled[:10] = 0  # alone, these would pass for 0/1
    with pytest.warns(UserWarning, match="multiplied by 0.5"):
        found = model.predict(da.from_array(doubled, 10)).compute()
    assert_allclose(found, model.predict(doubled // 2))
    inbred = (RNG.random(CALLS.shape) < np.linspace(0.1, 0.9, 60)).astype(int)
    model = dgp.GBLUP().fit(2 * inbred, Y)
    with pytest.warns(UserWarning, match="multiplied by 2"):
        assert_allclose(model.predict(da.from_array(inbred, 25)), model.predict(2 * inbred))
    centred = dgp.GBLUP().fit(CALLS, Y).predict(da.from_array(CALLS - 1, 10))
    with pytest.raises(dgp.InputError, match="coded -1/0/1"):
        centred.compute()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.where(GAPS, np.inf, CALLS), "infinity"),
        (np.where(GAPS, 9, CALLS), "holds 9 among dosages"),
        (np.ones(CALLS.shape), "constant"),
        (CALLS[:80], "inconsistent numbers of samples"),
        (CALLS[:, 0], "samples × markers"),
    ],
)
def test_a_faulty_array_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        dgp.Ridge().fit(da.from_array(X, 20), Y)


def test_unknown_and_empty_chunks_are_taken():
    kept = np.arange(90) >= 35
    lazy = da.from_array(CALLS, 30)[da.from_array(kept, 30)]
    expected = dgp.Lasso().fit(CALLS[kept], Y[kept]).predict(CALLS[kept])
    assert_allclose(dgp.Lasso().fit(lazy, Y[kept]).predict(lazy), expected)


def test_a_prediction_reads_each_block_once():
    reads = []
    lazy = da.from_array(CALLS, 30).map_blocks(
        lambda block: reads.append(1) or block, meta=CALLS[:0, :0]
    )
    dgp.GBLUP().fit(CALLS, Y).predict(lazy).compute()
    assert len(reads) == lazy.npartitions


def test_a_lazy_prediction_is_of_the_model_as_it_was():
    model = dgp.GBLUP().fit(CALLS, Y)
    expected, lazy = model.predict(CALLS), model.predict(da.from_array(CALLS, 40))
    model.fit(CALLS[:50], -Y[:50])
    assert_allclose(lazy, expected)


def test_a_pickle_outlives_the_temporary_store(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = dgp.KPRR().fit(da.from_array(CALLS, 40), Y)
    expected, saved = model.predict(CALLS), pickle.dumps(model)
    assert list(tmp_path.iterdir())
    del model
    gc.collect()
    assert not list(tmp_path.iterdir())
    assert_allclose(pickle.loads(pickle.dumps(pickle.loads(saved))).predict(CALLS), expected)


@pytest.mark.usefixtures("forked")
@pytest.mark.slow
def test_workers_elsewhere_serve_a_fit_and_a_prediction():
    from dgp.cluster.distributed import local_client

    with local_client(1, 10**9) as client, dask.config.set(scheduler=client.get):
        lazy = client.persist(da.from_array(CODINGS["nan"], (40, 25)))
        found = dgp.GBLUP().fit(lazy, Y).predict(lazy).compute()
    assert_allclose(found, dgp.GBLUP().fit(CODINGS["nan"], Y).predict(CODINGS["nan"]))


STREAMED = {
    "gblup": dgp.GBLUP(),
    "gaussian": dgp.GBLUP(kernel="gaussian"),
    "gdblup": dgp.GDBLUP(),
    "ridge": dgp.Ridge(),
    "kernel ridge": dgp.KernelRidge(bandwidth=1, grid=[0.1]),  # the routes tune in different ways
    "auto": dgp.Auto(),
    "ensemble": dgp.Ensemble(),
}


@pytest.mark.parametrize("name", STREAMED)
@pytest.mark.slow
def test_beyond_memory_no_kernel_is_held_and_the_answers_stay(name, monkeypatch):
    rng = np.random.default_rng(2)
    X = rng.binomial(2, rng.uniform(0.2, 0.8, 80), (260, 80))
    y = X @ rng.normal(size=80) / 6 + rng.normal(size=260)
    lazy, dense = da.from_array(X, (100, 50)), clone(STREAMED[name]).fit(X[:200], y[:200])
    methods = ["predict", "breeding_values", *["reliability"] * (name in ("gblup", "gdblup"))]
    expected = [getattr(dense, method)(X[200:]) for method in methods]
    monkeypatch.setattr(fitting, "LIMITS", Limits(most_in_memory=0))
    monkeypatch.setattr(population, "marker_kernel", never)
    model = pickle.loads(pickle.dumps(clone(dense).fit(lazy[:200], y[:200])))
    for method, values in zip(methods, expected, strict=True):
        assert np.sqrt(np.mean((getattr(model, method)(lazy[200:]).compute() - values) ** 2)) < 0.05


def test_reliabilities_are_sampled_where_the_kernel_is_not_factorised(monkeypatch):
    exact = dgp.GBLUP().fit(CALLS, Y).reliability(CALLS)
    monkeypatch.setattr(fitting, "LIMITS", Limits(most_for_exact_errors=0))
    model = dgp.GBLUP().fit(CALLS, Y)
    assert model.fit_.error_draws is None  # until they are asked for
    assert 1e-4 < np.sqrt(np.mean((model.reliability(CALLS) - exact) ** 2)) < 0.03


@pytest.mark.slow
def test_a_large_array_is_never_held_whole():
    def block(block_id):
        return np.random.default_rng(block_id).integers(0, 3, (200, 2500)).astype(float)

    X = da.map_blocks(block, chunks=((200,) * 2, (2500,) * 60), meta=np.empty((0, 0)))
    y = np.random.default_rng(1).normal(size=400)
    dgp.GBLUP().fit(X[:, :100], y)  # loads the libraries
    with dask.config.set(scheduler="sync"):
        tracemalloc.start()
        dgp.GBLUP().fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 4
