from dataclasses import replace

import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose

from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.relationships.candidates import Candidates
from dgp.relationships.genomic import _lookups, bitplanes
from dgp.relationships.genomic.coding import coded_blocks, divisor, dominance_obstacle
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.product import cross_kernel, kernel_diagonal, marker_kernel
from dgp.relationships.genomic.weights import WeightGroups
from dgp.relationships.population import Population


def random_calls(seed, n, p, ploidy=2, missing=0.0):
    rng = np.random.default_rng(seed)
    calls = rng.binomial(ploidy, rng.uniform(0.02, 0.98, (p, 1)), (p, n)).astype(np.int8)
    calls[rng.random((p, n)) < missing] = -1
    calls[p // 2] = 1
    return calls


def markers_of(calls, ploidy=2, chunks=None):
    stored = zarr.array(calls, chunks=chunks) if chunks else calls
    return Markers.varying(stored, MarkerStatistics.of(calls), ploidy)


def textbook(calls, coding, ploidy=2):
    X = np.where(calls < 0, np.nan, calls).T.astype(float)
    X = X[:, np.nanmax(X, axis=0) > np.nanmin(X, axis=0)]
    p = np.nanmean(X, axis=0) / ploidy
    Z = np.nan_to_num(X - ploidy * p)
    if coding == "additive":
        return Z @ Z.T / (ploidy * np.sum(p * (1 - p)))
    if coding == "standardized":
        S = Z / Z.std(axis=0)
        return S @ S.T / S.shape[1]
    W = np.select([X == 0, X == 1, X == 2], [-2 * p**2, 2 * p * (1 - p), -2 * (1 - p) ** 2])
    return W @ W.T / np.sum((2 * p * (1 - p)) ** 2)


@pytest.mark.parametrize("coding", ["additive", "standardized", "dominance"])
@pytest.mark.parametrize("missing", [0, 0.05, 0.3])
@pytest.mark.parametrize(("chunks", "tile"), [(None, 2048), ((37, 11), 23), ((128, 50), 140)])
def test_kernel_equals_textbook(coding, missing, chunks, tile):
    calls = random_calls(1, 150, 300, missing=missing)
    kernel = marker_kernel(markers_of(calls, chunks=chunks), coding, tile)
    assert_allclose(kernel, textbook(calls, coding), atol=3e-6)
    assert np.array_equal(kernel, kernel.T)


@pytest.mark.skipif("avx2" not in _lookups.features(), reason="the processor has no AVX2")
@pytest.mark.parametrize(("n", "m", "words"), [(1, 1, 1), (5, 9, 3), (4, 3, 130)])
@pytest.mark.parametrize("extreme", [False, True])
def test_look_ups_equal_the_product_of_the_calls(n, m, words, extreme):
    rng = np.random.default_rng(words)
    planes = [rng.integers(2**64, size=(k, words, 2, 16), dtype=np.uint64) for k in (n, m)]
    calls = []
    for side in planes:
        if extreme:  # the largest sums, of both signs
            side[:], side[:, :, 1, ::2] = 2**64 - 1, 0
        by_individual = side.transpose(2, 0, 3, 1).copy().view(np.uint8)
        outer, upper = np.unpackbits(by_individual, axis=-1).reshape(2, -1, 64 * words)
        calls.append(outer * (2.0 * upper - 1))
    assert np.array_equal(_lookups.multiply(*planes, False), calls[0] @ calls[1].T)
    lower = _lookups.multiply(planes[1], planes[1], True)
    assert np.array_equal(np.tril(lower), np.tril(calls[1] @ calls[1].T))


@pytest.mark.parametrize("seed", range(12))
def test_bit_planes_on_random_shapes(seed):
    rng = np.random.default_rng(seed)
    n, p, ploidy = rng.integers(20, 200), rng.integers(3, 3000), int(rng.integers(1, 3))
    missing = rng.choice([0, 0.001, 0.1])
    calls = random_calls(seed, n, p, ploidy, missing)
    markers = markers_of(calls, ploidy)
    assert bitplanes.pack(markers, "additive")
    kernel = marker_kernel(markers, "additive", int(rng.integers(10, 200)))
    assert_allclose(kernel, textbook(calls, "additive", ploidy), atol=1e-6 if missing else 1e-12)


def test_bit_planes_past_one_cached_run_of_words():
    calls = random_calls(0, 20, 70_000)
    assert_allclose(marker_kernel(markers_of(calls), "additive"), textbook(calls, "additive"))


@pytest.mark.parametrize("seed", range(10))
def test_groups_add_up_to_any_weights(seed):
    rng = np.random.default_rng(seed)
    weights = np.exp(rng.normal(0, rng.choice([0, 0.1, 5]), rng.integers(1, 5000)))
    assert_allclose(WeightGroups.of(weights).totals(), weights, rtol=1e-7 * len(weights) ** 0.5)


@pytest.mark.parametrize("missing", [0, 0.03])
@pytest.mark.parametrize(("chunks", "tile"), [(None, 2048), ((1000, 30), 23)])
def test_weighted_bit_planes_give_the_standardized_kernel(missing, chunks, tile):
    calls = random_calls(6, 70, 40_000, missing=missing)
    markers = markers_of(calls, chunks=chunks)
    assert bitplanes.pack(markers, "standardized")
    kernel = marker_kernel(markers, "standardized", tile)
    assert_allclose(kernel, textbook(calls, "standardized"), atol=3e-7, rtol=3e-7)
    assert np.array_equal(kernel, kernel.T)


def test_tetraploids_and_fractions():
    calls = random_calls(2, 40, 90, ploidy=4, missing=0.1)
    expected = textbook(calls, "additive", 4)
    assert_allclose(marker_kernel(markers_of(calls, 4), "additive"), expected, atol=3e-6)
    halves = np.where(calls < 0, np.nan, calls / 2).astype(np.float32)
    assert_allclose(marker_kernel(markers_of(halves), "additive"), expected / 2, atol=3e-6)


def test_a_subset_keeps_everyones_frequencies():
    calls, chosen = random_calls(3, 60, 200, missing=0.02), np.array([41, 3, 17, 58, 20])
    kernel = marker_kernel(markers_of(calls, chunks=(64, 16)).select(chosen), "additive")
    assert_allclose(kernel, textbook(calls, "additive")[np.ix_(chosen, chosen)], atol=1e-6)


def derived_by_definition(kind, calls):
    G = textbook(calls, "additive")
    scaled, own = G / G.diagonal().mean(), G.diagonal()
    D = np.sum((calls.T[:, None] - calls.T[None].astype(float)) ** 2, axis=2)
    return {
        "epistatic": G * G / np.mean(own**2),
        "polynomial": (0.5 * scaled + 2) ** 3,
        "gaussian": np.exp(-1.5 * D / D.mean()),
        "cosine": G / np.sqrt(np.outer(own, own)),
        "sigmoid": np.tanh(0.5 * scaled + 2),
        "squared": G @ G,
        "dominance": textbook(calls, "dominance"),
        "standardized": textbook(calls, "standardized"),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("epistatic", "polynomial", "gaussian", "cosine"),
        *("sigmoid", "squared", "dominance", "standardized"),
    ],
)
def test_derived_kernels_among_the_population_and_for_candidates(kind):
    calls = random_calls(4, 30, 120)
    kernel = Kernel(kind, degree=3, gamma=0.5, offset=2, bandwidth=1.5)
    expected = derived_by_definition(kind, calls)
    population = Population(markers_of(calls), np.arange(30))
    assert_allclose(population.kernel(kernel), expected, atol=3e-6)
    rows, columns = np.array([7, 2, 29]), np.array([4, 2, 11, 0])
    for targets in population, Candidates(population, population.markers):
        between = targets.between(kernel, rows, columns)
        assert_allclose(between, expected[np.ix_(rows, columns)], atol=3e-6)
        assert_allclose(targets.diagonal(kernel, rows), expected.diagonal()[rows], atol=3e-6)


def test_inbred_lines_have_no_dominance():
    assert "inbred" in dominance_obstacle(markers_of(2 * random_calls(5, 50, 80, ploidy=1)))
    assert dominance_obstacle(markers_of(random_calls(5, 50, 80, missing=0.2))) is None


@pytest.mark.parametrize("coding", ["additive", "standardized", "dominance"])
@pytest.mark.parametrize("missing", [0, 0.05, 0.3])
def test_a_candidates_row_of_the_kernel_is_the_same_among_any_others(coding, missing):
    training = markers_of(random_calls(1, 210, 333, missing=missing), chunks=(37, 11))
    calls = random_calls(2, 40, 333)
    calls[np.random.default_rng(0).random(calls.shape) < np.linspace(-0.1, 0.4, 40)] = -1
    calls[5, 3] = 3  # beyond what two bits hold
    candidates = replace(training, calls=calls, samples=np.arange(40))
    left, right = (
        np.vstack(list(coded_blocks(m, coding, np.float64))) for m in (candidates, training)
    )
    found = cross_kernel(candidates, training, coding)
    assert_allclose(
        found,
        left.T @ right / divisor(training, coding),
        atol=3e-6 * (coding == "additive") + 1e-12,
    )
    alone = [cross_kernel(candidates.select([k]), training, coding)[0] for k in range(40)]
    assert_allclose(alone, found, atol=1e-12)
    squares = np.sum(left**2, axis=0) / divisor(training, coding)
    assert_allclose(kernel_diagonal(candidates, coding), squares)
