"""Z'WZ by parts, tiles and bits, against the plain product."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.relationships.genomic import cross_products, marker_blocks
from dgp.relationships.genomic.coding import coded_blocks, divisor
from dgp.relationships.genomic.cross_products import Parts
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.sweep.dispatch import ThreadDispatcher

N = 333


def markers_of(kind):
    rng, ploidy = np.random.default_rng(1), 4 if kind == "tetraploid" else 2
    calls = rng.binomial(ploidy, rng.uniform(0.05, 0.95, (70, 1)), (70, N + 20)).astype(np.int8)
    if kind == "gappy":
        calls[rng.random(calls.shape) < 0.1] = -1
    if kind == "dosages":
        calls = calls * rng.uniform(0.9, 1, calls.shape)
    everyone = Markers.varying(calls, MarkerStatistics.of(calls), ploidy)
    return everyone.select(rng.permutation(N + 20)[:N])


def weights_of(kind, seed=0):
    """Four folds, an inner fold of one of them, and a trait with gaps."""
    rng = np.random.default_rng(seed)
    inside = rng.integers(4, size=N) != np.arange(4)[:, None]
    inside = np.vstack([inside, inside[:2] & (rng.random((2, N)) < 0.9)])
    sizes = {"even": 3.0, "common": rng.uniform(0.1, 5, N), "own": rng.uniform(0.1, 5, (6, N))}
    return inside * sizes[kind]


@pytest.mark.parametrize("seed", range(20))
def test_parts_add_up_to_each_row_of_weights(seed):
    rows = np.vstack([weights_of(kind, seed) for kind in ("even", "common", "own")])
    weights = rows[np.random.default_rng(seed).integers(6 * (1 + seed % 3), size=1 + seed % 7)]
    parts = Parts.of(weights)
    each = [np.bincount(*pair, N) for pair in zip(parts.members, parts.weights, strict=True)]
    assert_allclose(parts.mixture @ each, weights, atol=1e-6)


def test_folds_cost_one_sum_over_everyone():
    assert sum(map(len, Parts.of(weights_of("even")[:4]).members)) == N


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize(
    ("calls", "coding", "weighting", "workers"),
    [
        ("whole", "additive", "even", 1),
        ("whole", "standardized", "even", 2),
        ("gappy", "additive", "even", 7),
        ("gappy", "standardized", "common", 2),
        ("gappy", "dominance", "even", 1),
        ("tetraploid", "additive", "own", 3),
        ("dosages", "standardized", "even", 2),
    ],
)
def test_cross_products_equal_the_plain_ones(
    monkeypatch, summed, calls, coding, weighting, workers
):
    monkeypatch.setattr(cross_products, "TILE", 20)
    monkeypatch.setattr(cross_products, "BAND_BYTES", 3000)
    markers, weights, watched = markers_of(calls), weights_of(weighting), np.arange(5, N, 7)
    coded = np.concatenate(list(coded_blocks(markers, coding, np.float64))).T
    coded /= np.sqrt(divisor(markers, coding))
    layout, effects = np.arange(9) % 6, np.random.default_rng(2).normal(size=(9, markers.n_markers))
    space = MarkerSpace(markers, coding, ThreadDispatcher(workers), summed=summed)
    image, values = space.cross_products(weights, watched)(layout, effects)
    assert_allclose(image, effects @ coded.T * weights[layout] @ coded, atol=1e-3)
    assert_allclose(values, effects @ coded[watched].T, atol=1e-5)


def test_stored_markers_are_multiplied_a_window_at_a_time(monkeypatch):
    monkeypatch.setattr(marker_blocks, "WINDOW_BYTES", 1)
    monkeypatch.setattr("dgp.genotypes.markers.BLOCK_CALLS", 1)
    markers = markers_of("gappy")
    assert len(markers.spans()) > 1
    stored, centred = marker_blocks.Stored(markers, "additive"), markers.centred()
    block = np.random.default_rng(0).normal(size=(2, N)).astype(np.float32)
    assert_allclose(effects := stored.to_markers(block), block @ centred.T, atol=1e-4)
    assert_allclose(stored.to_individuals(effects), effects @ centred, atol=1e-3)


@pytest.mark.parametrize("calls", ["whole", "tetraploid", "gappy"])
@pytest.mark.parametrize("coding", ["additive", "standardized"])
@pytest.mark.parametrize("copies", [1, 9])
def test_patterns_held_both_ways_multiply_alike(calls, coding, copies):
    markers = markers_of(calls).select(np.tile(np.arange(N), copies))
    block = np.random.default_rng(0).normal(1, size=(18, N * copies)).astype(np.float32)
    patterns = marker_blocks.Patterns.of(markers, coding, both_ways=True)
    assert (patterns.across is None) == (calls == "gappy")
    centred = markers.centred(standardized=coding == "standardized")
    assert_allclose(patterns.to_markers(block), block @ centred.T, atol=1e-5 * N * copies)
