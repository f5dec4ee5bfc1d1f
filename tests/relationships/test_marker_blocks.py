import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.relationships.genomic.marker_blocks import Patterns, pattern_bytes
from tests.relationships.test_product import markers_of, random_calls


@pytest.mark.parametrize("seed", range(16))
def test_patterns_multiply_like_the_matrix(seed):
    rng = np.random.default_rng(seed)
    n, p, ploidy = rng.choice([9, 100, 9000]), rng.integers(3, 120), [1, 2, 4, 14][seed % 4]
    calls = random_calls(seed, n, p, ploidy, missing=rng.choice([0, 0.3]))
    markers = markers_of(calls, ploidy, chunks=(7, 4000))
    patterns, Z = Patterns.of(markers, "standardized"), markers.centred(standardized=True)
    count = rng.integers(1, 40)
    block, effects = (rng.normal(size=(count, size)).astype(np.float32) for size in Z.shape[::-1])
    assert_allclose(patterns.to_markers(block), block @ Z.T, atol=1e-5 * n**0.5)
    assert_allclose(patterns.to_individuals(effects), effects @ Z, atol=1e-4)
    assert_allclose(patterns.squares(), np.sum(Z**2, axis=0), rtol=1e-6)
    assert 0 <= patterns.codes.nbytes - pattern_bytes(markers) < 16 * n


def test_fractional_dosages_have_no_patterns():
    assert pattern_bytes(markers_of(random_calls(0, 20, 30) / 1.5)) is None
