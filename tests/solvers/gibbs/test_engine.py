from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import betaln

from dgp.solvers.gibbs.chains import Chains
from dgp.solvers.gibbs.design import dense_design, pattern_design
from dgp.solvers.gibbs.priors import mixture
from dgp.solvers.simd.lanes import LANES
from tests.gibbs_support import (
    PRIORS,
    joint_test,
    linked_calls,
    make_lane,
    scaled_inverse_chi_square,
)


@pytest.mark.parametrize("model", PRIORS)
def test_the_joint_distribution_is_kept(model):
    assert min(joint_test(PRIORS[model], rounds=300).values()) > 1e-4


def overstated_cross_products(chains):
    chains.grams.entries[:] *= 1.2


def miscounted_records(chains):
    chains.data.n_records[:] += 2


def changed_prior(**changes):
    return lambda chains: setattr(chains, "prior", chains.prior._replace(**changes))


@pytest.mark.parametrize(
    "tamper",
    [
        overstated_cross_products,
        miscounted_records,
        changed_prior(inclusion=(3.0, 3.0)),
        changed_prior(df=6.0),
        changed_prior(shape=3.0),
    ],
)
def test_the_joint_test_notices_a_broken_conditional(tamper):
    assert min(joint_test(PRIORS["bayesb"], rounds=300, tamper=tamper).values()) < 1e-4


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(("n", "p"), [(30, 1), (50, 17), (700, 1100)])
def test_products_match_plain_matrices(n, p, dense):
    rng = np.random.default_rng(p)
    calls, mean, markers = linked_calls(rng, n, p)
    rows = np.sort(rng.permutation(n)[3:])
    markers, n = markers[:, rows], len(rows)
    design = dense_design([markers], p, n) if dense else pattern_design([calls], mean, rows)
    lanes = [make_lane(rng, rng.permutation(n)[5:], rng.normal(size=n - 5), k) for k in range(3)]
    chains = Chains(PRIORS["bayesb"], design, n, lanes)
    chains.run(0, 63, 0)
    assert_allclose(chains.genetic(), markers.T @ chains.effects.value, atol=1e-4)  # float32
    for k, lane in enumerate(lanes):
        trained = markers[:, lane.rows]
        variances = np.cov(trained, aweights=lane.weight, ddof=0).reshape(p, p).diagonal()
        assert chains.data.marker_variance[k] == pytest.approx(variances.sum(), rel=1e-5)
        last = trained[design.starts[-3] :]
        gram = ((last * lane.weight) @ last.T)[np.tril_indices(len(last))]
        assert_allclose(chains.grams.entries[-len(gram) :, k], gram, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("model", PRIORS)
def test_a_few_chains_draw_exactly_as_in_a_full_batch(model, dense):
    """So the joint test, which fills every lane, speaks for the narrow arrays too."""
    rng, n, p = np.random.default_rng(1), 61, 203
    calls, mean, markers = linked_calls(rng, n, p)
    design = dense_design([markers], p, n) if dense else pattern_design([calls], mean, np.arange(n))
    lanes = [
        make_lane(rng, rng.permutation(n)[5:], rng.normal(size=n - 5), k) for k in range(LANES)
    ]
    few, full = (Chains(PRIORS[model], design, n, some) for some in (lanes[7:10], lanes))
    assert few.width < full.width
    for chains in few, full:
        chains.run(0, 150, 50)
    for k in range(3):
        for name, array in few.state(k).items():
            assert_array_equal(array, full.state(7 + k)[name], err_msg=name)


def test_groups_do_not_depend_on_the_chunks():
    calls, mean, _ = linked_calls(np.random.default_rng(0), 40, 2100)
    whole = pattern_design([calls], mean, np.arange(40))
    for ours, theirs in zip(
        whole, pattern_design(np.split(calls, 7), mean, np.arange(40)), strict=True
    ):
        assert_array_equal(ours, theirs)


def enumerate_bayesc(prior, markers, lane, marker_variance):
    """Inclusion probabilities and mean effects, with both variances integrated on a grid."""
    p, (a, b), root = len(markers), prior.inclusion, np.sqrt(lane.weight)
    null = np.linalg.svd(lane.basis * root[:, None])[0][:, lane.basis.shape[1] :]
    Z, y = null.T @ (markers * root).T, null.T @ (lane.response * root)
    v, e = (x.reshape(-1, 1) for x in np.meshgrid(*np.geomspace([1e-3, 0.05], [30, 5], 70).T))
    mode = prior.explained * (a + b) / a / marker_variance
    log_prior = scaled_inverse_chi_square(prior.df, mode).logpdf(v) + np.log(v * e)
    log_prior += scaled_inverse_chi_square(prior.residual_df, 1 - prior.explained).logpdf(e)
    models, masses, means = np.array(list(product([0, 1], repeat=p))), [], []
    for model in models:
        d, U = np.linalg.eigh((Z * model) @ Z.T)
        log_mass = stats.norm.logpdf(U.T @ y, scale=np.sqrt(v * d + e)).sum(1) + log_prior[:, 0]
        mass = np.exp(log_mass + betaln(a + model.sum(), b + p - model.sum()))
        masses.append(mass.sum())
        means.append((Z * model).T @ U @ (mass @ (v / (v * d + e)) * (U.T @ y)))
    return masses @ models / np.sum(masses), np.sum(means, axis=0) / np.sum(masses)


def test_inclusion_probabilities_match_enumeration():
    rng, prior, n, iterations = np.random.default_rng(3), PRIORS["bayesc"], 40, 6000
    calls, mean, markers = linked_calls(rng, n, 6)
    lane = make_lane(rng, np.arange(n), 0.8 * markers[1] + 0.7 * rng.normal(size=n), 0)
    lanes = [type(lane)(**vars(lane) | {"chain": k}) for k in range(LANES)]
    chains = Chains(prior, pattern_design([calls], mean, np.arange(n)), n, lanes)
    chains.run(0, 500, 500)
    for sums in chains.tally.effects:
        sums[:] = 0
    chains.run(500, 500 + iterations, 500)
    effects, _, inclusion, _ = np.mean(chains.tally.effects, axis=2) / iterations
    expected = enumerate_bayesc(prior, markers, lane, chains.data.marker_variance[0])
    assert np.ptp(expected[0]) > 0.3
    assert_allclose([inclusion, effects], expected, atol=0.008)


@pytest.mark.parametrize("model", PRIORS)
def test_a_marker_without_evidence_is_included_as_often_as_pi_says(model):
    """Most sweeps hold such a marker's indicator, so the others must free it."""
    rng, n, draws = np.random.default_rng(5), 40, 1500
    calls, mean, _ = linked_calls(rng, n, 12)
    calls[4], mean[4] = 2, 2
    lanes = [make_lane(rng, np.arange(n), rng.normal(size=n), k) for k in range(LANES)]
    chains = Chains(PRIORS[model], pattern_design([calls], mean, np.arange(n)), n, lanes)
    excess = np.zeros(LANES)
    for start in range(0, 4 * draws, 4):
        chains.run(start, start + 4, 0)
        pi, _, _ = mixture(chains.prior, tuple(chains.scalars.hyper))
        excess += (chains.effects.included[4] - pi) / draws
    assert_allclose(excess, 0, atol=0.06)
