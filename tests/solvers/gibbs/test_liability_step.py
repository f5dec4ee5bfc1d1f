import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from dgp.solvers.gibbs.chains import Chains
from dgp.solvers.gibbs.design import pattern_design
from dgp.solvers.gibbs.state import FAR
from dgp.solvers.gibbs.truncated import log_chance, quantile_between, share_above
from dgp.solvers.simd.lanes import LANES, get, put
from tests.gibbs_support import PRIORS, joint_test, lane_of_classes, linked_calls


@njit(error_model="numpy")
def _truncated(low, high, share, out):
    for row in range(len(low)):
        bounds = get(low, row), get(high, row)
        put(out[0], row, log_chance(*bounds))
        put(out[1], row, quantile_between(bounds[0], bounds[1], get(share, row)))
        put(out[2], row, share_above(bounds[0], bounds[1], get(out[1], row)))


@pytest.mark.parametrize("width", [0.05, 1, FAR])
@pytest.mark.parametrize("side", [1, -1])
def test_the_truncated_normal_matches_scipy_far_into_both_tails(width, side):
    start = np.linspace(-min(width, 8), 8.5, 100 * LANES).reshape(-1, LANES)
    low, high = np.sort(side * np.array([start, start + width], np.float32), axis=0)
    share = np.random.default_rng(0).uniform(0.001, 0.999, low.shape).astype(np.float32)
    chance, point, again = out = np.zeros((3, *low.shape), np.float32)
    _truncated(low, high, share, out)
    law = stats.truncnorm(low.astype(float), high.astype(float))
    assert_allclose(chance, stats.norm.logpdf(point) - law.logpdf(point), atol=1e-4)
    assert_allclose(point, law.isf(share), atol=1e-4)
    assert_allclose(again, share, atol=1e-3)


@pytest.mark.parametrize("model", PRIORS)
def test_the_joint_distribution_is_kept(model):
    assert min(joint_test(PRIORS[model], rounds=150, classes=True).values()) > 1e-4


def cuts_that_ignore_the_variance(chains):
    chains.scalars.anchors[0] = 0


def a_cut_too_many(chains):
    chains.scalars.anchors[0] += 1


@pytest.mark.parametrize("tamper", [cuts_that_ignore_the_variance, a_cut_too_many])
def test_the_joint_test_notices_a_broken_prior(tamper):
    found = joint_test(PRIORS["bayesb"], rounds=300, tamper=tamper, classes=True)
    assert min(found.values()) < 1e-4


def test_a_chain_draws_alike_beside_others_with_more_classes_and_covariates():
    rng, n = np.random.default_rng(1), 61
    calls, mean, _ = linked_calls(rng, n, 203)
    design, prior = pattern_design([calls], mean, np.arange(n)), PRIORS["bayesb"].for_liabilities()
    lanes = [
        lane_of_classes(rng, rng.permutation(n)[5:], k, 1 + k // 2, k // 2) for k in range(LANES)
    ]
    few, full = (Chains(prior, design, n, some) for some in (lanes[1:4], lanes))
    for chains in few, full:
        chains.run(0, 150, 50)
    for k in range(3):
        for name, array in few.state(k).items():
            assert_array_equal(array, full.state(1 + k)[name], err_msg=name)
