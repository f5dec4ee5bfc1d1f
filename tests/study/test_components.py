import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.genotypes import components
from dgp.genotypes.components import principal_components
from dgp.genotypes.markers import Markers, MarkerStatistics


def structured(n, p, seed=0):
    """Four populations of unequal sizes, with a few missing calls."""
    rng = np.random.default_rng(seed)
    frequencies = rng.uniform(0.1, 0.9, (p, 4))[:, rng.choice(4, n, p=[0.5, 0.3, 0.15, 0.05])]
    calls = np.where(rng.random((p, n)) < 0.03, -1, rng.binomial(2, frequencies)).astype(np.int8)
    return Markers.varying(calls, MarkerStatistics.of(calls), 2)


@pytest.fixture(params=["direct", "lanczos"])
def route(request, monkeypatch):
    monkeypatch.setattr(components, "DIRECT", 10_000 if request.param == "direct" else 0)


def test_components_are_the_singular_vectors_of_the_chosen_individuals(route):
    markers = structured(500, 300).select(np.random.default_rng(1).permutation(500)[:400])
    Z = markers.centred().T
    U, s, Vt = np.linalg.svd(Z - Z.mean(axis=0), full_matrices=False)
    signs = np.sign(U[np.abs(U).argmax(axis=0), np.arange(len(s))])
    found = principal_components(markers, 5, tolerance=1e-8)
    assert_allclose(found.scores, (U * s * signs)[:, :5], atol=1e-5)
    assert_allclose(found.shares, s[:5] ** 2 / (s**2).sum())
    assert_allclose(found.loadings(markers), (Vt.T * signs).T[:5], atol=1e-6)
    rough = principal_components(markers, 3, seed=4)
    assert_allclose(rough.scores, found.scores[:, :3], atol=0.03 * s[0] / np.sqrt(400) * 5)
    assert_allclose(rough.shares, found.shares[:3], rtol=2e-3)


def test_there_are_no_more_components_than_markers(route):
    found = principal_components(structured(400, 3), 5)
    assert found.scores.shape == (400, 3)
    assert found.shares.sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "columns"), [(slice(None), slice(None)), (slice(7), slice(7, None))]
)
def test_the_cross_product_adds_up_over_blocks(rows, columns, monkeypatch):
    monkeypatch.setattr("dgp.genotypes.markers.BLOCK_CALLS", 1)
    markers = structured(30, 200)
    assert len(markers.spans()) == 4
    calls = np.where(markers.calls < 0, np.nan, markers.calls)[markers.kept].T
    Z = np.nan_to_num(calls - np.nanmean(calls, axis=0))
    assert_allclose(markers.cross_product(rows, columns), Z[rows] @ Z[columns].T, atol=1e-10)
