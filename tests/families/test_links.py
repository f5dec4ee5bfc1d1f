"""The links against integration on a fine grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dgp.solvers.links import Log, Probit

GRID = np.linspace(-12, 12, 200_001)


def poisson_mixture(function, mean, total):
    weights = stats.norm.pdf(GRID)
    return function(np.exp(mean + np.sqrt(total) * GRID)) @ weights / weights.sum()


@pytest.mark.parametrize("count", [0, 1, 7, 300])
@pytest.mark.parametrize(("mean", "total"), [(0.5, 1e-6), (-2, 0.3), (3, 2), (5.6, 0.01)])
def test_a_counts_likelihood_is_the_integral_over_its_rate(count, mean, total):
    exact = poisson_mixture(lambda rate: stats.poisson.pmf(count, rate), mean, total)
    found = Log(total).slopes(np.array([count], float), np.array([mean])).log_likelihood
    assert np.isfinite(found).all()
    assert np.exp(found[0]) == pytest.approx(exact, rel=2e-3, abs=1e-25)


@pytest.mark.parametrize("link", [Probit(np.array([0, 0.1, 2])), Log(0.2), Log()])
def test_slopes_are_the_derivatives_far_into_the_tails(link):
    y, mean = (a.ravel() for a in np.meshgrid(np.arange(4.0), [-30, -3, 0, 1, 6]))
    down, here, up = (link.slopes(y, mean + step, 0.1) for step in (-1e-4, 0, 1e-4))
    assert_allclose(here.gradient, (up[0] - down[0]) / 2e-4, rtol=1e-4, atol=1e-6)
    assert_allclose(here.curvature, (down[1] - up[1]) / 2e-4, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("share", [0.05, 0.95])
@pytest.mark.parametrize("total", [1e-6, 0.1, 1.5])
@pytest.mark.parametrize("mean", [-5, -1, 1, 3.5, 7])
def test_a_counts_quantile_leaves_out_its_share(mean, total, share):
    [count] = Log.quantile(np.array([mean]), total, share)
    short, reached = (
        poisson_mixture(lambda rate, k=k: stats.poisson.cdf(k, rate), mean, total)
        for k in (count - 1, count)
    )
    assert short - 0.01 < share < reached + 0.01


def test_refitting_finds_the_cuts_and_the_dispersion():
    rng = np.random.default_rng(1)
    mean, noise = rng.normal(size=(2, 20_000))
    classes = np.searchsorted([0, 0.2, 2], mean + noise).astype(float)
    counts = rng.poisson(np.exp(mean + 0.7 * noise)).astype(float)
    probit, log = Probit.start(classes)[0], Log()
    for _ in range(12):
        probit, log = probit.refitted(classes, mean), log.refitted(counts, mean)
    assert_allclose(probit.cuts, [0, 0.2, 2], atol=0.04)
    assert log.noise == pytest.approx(0.49, abs=0.03)
