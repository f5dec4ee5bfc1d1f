"""A joint-distribution test of the marker samplers, for the tests and the long validation.

Parameters are drawn from their prior and a response from the model. A correct sampler keeps that
joint law, so after any number of iterations every probability integral transform is uniform. The
priors are written out again here, in the terms of the manual.
"""

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from dgp.methods.bayesian import BayesR
from dgp.solvers.gibbs.chains import Chains, Lane
from dgp.solvers.gibbs.design import pattern_design
from dgp.solvers.gibbs.engine import REFRESH
from dgp.solvers.gibbs.priors import CLASSES, LAPLACE, NORMAL, POLYGENIC, STUDENT, Prior
from dgp.solvers.gibbs.state import FAR
from dgp.solvers.simd.lanes import LANES

N, P = 24, 12
CLASS_SHAPES, CLASS_SCALES = (2.0, 1.0, 1.5, 3.0), np.array([0.01, 0.1, 1], np.float32)
PRIORS = {
    "bayesa": Prior(STUDENT, 1, 0.4, 6.0, 4.0, 2.0),
    "bayesb": Prior(STUDENT, 2, 0.4, 6.0, 4.0, 2.0, inclusion=(2.0, 3.0)),
    "bayesc": Prior(NORMAL, 2, 0.4, 6.0, 4.0, inclusion=(2.0, 3.0)),
    # As if of 600 markers, so that the classes differ by enough for the data to tell.
    "bayesr": BayesR(explained=0.4, residual_df=6.0, df=4.0, pi_prior=CLASS_SHAPES).prior(600),
    "components": Prior(NORMAL, 1, 0.4, 6.0, 4.0),  # `bayesian_gblup` of classes
    "bayesian_lasso": Prior(LAPLACE, 1, 0.4, 6.0, shape=3.0),
    "spike_slab": Prior(STUDENT, 2, 0.4, 6.0, 4.0, 2.0, 0.02, (1.0, 3.0)),
    "bslmm": Prior(POLYGENIC, 3, 0.4, 6.0, inclusion=(1 / P, 1.0), heritability=(2.0, 3.0)),
}
# The weak prior's form, with shapes and a residual prior that can be drawn from.
PRIORS |= {
    f"weak {name}": PRIORS[name]._replace(weak=True, heritability=(2.0, 3.0))
    for name in ("bayesb", "bayesr", "bayesian_lasso")
}


def linked_calls(rng, n, p):
    """Runs of three similar markers, some counting the other allele, with a few calls missing."""
    calls = np.repeat(rng.binomial(2, 0.4, (-(-p // 3), n)), 3, axis=0)[:p]
    calls = np.where(rng.random((p, n)) < 0.15, rng.integers(3, size=(p, n)), calls)
    calls[::2] = 2 - calls[::2]
    calls = np.where(rng.random((p, n)) < 0.03, -1, calls).astype(np.int8)
    mean = np.mean(calls, axis=1, where=calls >= 0)
    return calls, mean, np.where(calls >= 0, calls - mean[:, None], 0)


def make_lane(rng, rows, response, chain):
    weight = rng.uniform(0.5, 1.5, len(rows))
    root = np.sqrt(weight / weight.mean())[:, None]
    design = np.column_stack([np.ones(len(rows)), rng.normal(size=len(rows))])
    basis = np.linalg.qr(design * root)[0] / root
    return Lane(rows, response, root[:, 0] ** 2, basis, rows[:1], int(rng.integers(2**31)), chain)


def lane_of_classes(rng, rows, chain, n_cuts, n_fixed):
    n, precision = len(rows), rng.uniform(0.1, 1, n_fixed)
    basis = np.linalg.qr(rng.normal(size=(n, n_fixed)))[0]
    response, seed = rng.integers(n_cuts + 1, size=n).astype(float), int(rng.integers(2**31))
    return Lane(rows, response, np.ones(n), basis, rows[:1], seed, chain, n_cuts, precision)


def scaled_inverse_chi_square(df, mode):
    return stats.invgamma(df / 2, scale=(df + 2) * mode / 2)


def class_shares(rho, tau):
    return np.array([(1 - rho) * (1 - tau), (1 - rho) * tau, rho])


def binomial_transform(count, trials, share, rng):
    law = stats.binom
    return law.cdf(count, trials, share) - rng.random(LANES) * law.pmf(count, trials, share)


class Joint:
    """A prior's independent parts, and the way between them and the engine's state."""

    def __init__(self, prior):
        self.prior, r, (a, b) = prior, prior.explained, prior.inclusion
        self.laws = {"var_e": scaled_inverse_chi_square(prior.residual_df, 1 - r)}
        self.local = stats.expon() if prior.family == LAPLACE else None
        if prior.family == POLYGENIC:
            h, rho = stats.beta(*prior.heritability), stats.beta(*prior.sparse_share)
            self.laws |= {"pi": stats.loguniform(a, b), "h": h, "rho": rho}
            return
        if prior.n_free > 1:
            self.laws["pi"] = stats.beta(a, b)
        mode = r * (a + b) / (a + prior.spike * b) if prior.n_free > 1 else r
        if prior.family == CLASSES:  # a Dirichlet law, broken into independent betas
            none, small, medium, large = CLASS_SHAPES
            self.laws["pi"] = stats.beta(small + medium + large, none)
            self.laws["rho"] = stats.beta(large, small + medium)
            self.laws["tau"] = stats.beta(medium, small)
            mode = r * 0.01 * 600
        if prior.family == STUDENT:
            self.local = scaled_inverse_chi_square(prior.df, 1)
        if prior.weak:
            self.laws["odds"] = stats.betaprime(*prior.heritability, scale=mode / r)
        elif prior.family == STUDENT:
            self.laws["slab"] = stats.gamma(prior.shape, scale=mode / (prior.shape - 1))
        elif prior.family in (NORMAL, CLASSES):
            self.laws["slab"] = scaled_inverse_chi_square(prior.df, mode)
        else:
            self.laws["lambda2"] = stats.gamma(
                prior.shape, scale=2 * (1 - r) / r / (prior.shape - 1)
            )

    def variances(self, drawn):
        """π, and M times the variances of the slab and the spike."""
        pi, var_e = drawn.get("pi", 1.0), drawn["var_e"]
        if "h" in drawn:
            total, rho = var_e * drawn["h"] / (1 - drawn["h"]), drawn["rho"]
            return pi, total * (1 - rho + rho / pi), total * (1 - rho)
        if "odds" in drawn:
            drawn = drawn | {"slab": drawn["odds"] * var_e}
        slab = drawn["slab"] if "slab" in drawn else 2 * var_e / drawn["lambda2"]
        return pi, slab, self.prior.spike * slab

    def mean_scale(self, rho, tau):
        return CLASS_SCALES @ class_shares(rho, tau) if self.prior.family == CLASSES else 1

    def lane(self, rng, rows, chain):
        return make_lane(rng, rows, np.zeros(len(rows)), chain)

    def draw(self, rng):
        return {name: law.rvs(LANES, random_state=rng) for name, law in self.laws.items()}

    def enter(self, chains, markers, rng):
        drawn = self.draw(rng)
        (pi, slab, spike), effects = self.variances(drawn), chains.effects
        shares = [drawn.get(name, np.full(LANES, 0.5)) for name in ("pi", "rho", "tau")]
        chains.scalars.hyper[0] = np.log(
            pi * slab * self.mean_scale(*shares[1:]) + (1 - pi) * spike
        )
        chains.scalars.hyper[1:] = logit(shares)
        chains.scalars.residual_variance[:], chains.scalars.fixed[:] = drawn["var_e"], 0
        chains.scalars.stride[:] = rng.choice([-0.7, 0.7], (4, LANES))
        effects.included[:] = rng.random((P, LANES)) < pi
        effects.scale[:] = self.local.rvs((P, LANES), random_state=rng) if self.local else 1
        if self.prior.family == CLASSES:
            bounds = class_shares(*shares[1:]).cumsum(axis=0)[:2, None]
            effects.scale[:] = CLASS_SCALES[np.sum(rng.random((P, LANES)) > bounds, axis=0)]
        variance = np.where(effects.included, slab, spike) * effects.scale
        effects.value[:] = rng.normal(0, np.sqrt(variance / chains.data.marker_variance))
        noise = rng.normal(0, np.sqrt(drawn["var_e"] / np.maximum(chains.weights, 1e-9)))
        chains.data.response[:] = (chains.weights > 0) * (markers.T @ effects.value + noise)

    def transforms(self, chains, markers, rng):
        """Each is uniform on (0, 1), and independent from lane to lane."""
        scalars, effects, data = chains.scalars, chains.effects, chains.data
        total, var_e = np.exp(scalars.hyper[0]), scalars.residual_variance
        pi = expit(scalars.hyper[1]) if self.prior.n_free > 1 else 1.0
        rho, tau = expit(scalars.hyper[2:])
        slab = total / (pi + self.prior.spike * (1 - pi)) / self.mean_scale(rho, tau)
        values = {"var_e": var_e, "pi": pi, "slab": slab, "lambda2": 2 * var_e / slab}
        values |= {"h": total / (total + var_e), "rho": rho, "tau": tau, "odds": slab / var_e}
        drawn = {name: values[name] for name in self.laws}
        out = {name: law.cdf(drawn[name]) for name, law in self.laws.items()}
        pi, slab, spike = self.variances(drawn | {"var_e": var_e})
        size = effects.included.sum(axis=0).astype(int)
        out["size"] = binomial_transform(size, P, pi, rng)
        if self.prior.family == CLASSES:
            for scale, share in zip(CLASS_SCALES, class_shares(rho, tau), strict=True):
                members = effects.scale == scale
                inside = np.count_nonzero(members * effects.included, axis=0)
                out[f"class {scale:g}"] = binomial_transform(members.sum(axis=0), P, share, rng)
                out[f"class {scale:g} in the slab"] = binomial_transform(inside, P, pi * share, rng)
        variance = np.where(effects.included, slab, spike) * effects.scale / data.marker_variance
        scores = effects.value / np.sqrt(np.where(variance > 0, variance, 1))
        scores = np.where(variance > 0, scores, rng.normal(size=scores.shape))
        out["effects"] = stats.chi2.cdf(np.sum(scores**2, axis=0), P)
        out["first effect"] = stats.norm.cdf(scores[0])
        if self.local:
            normal = stats.norm.ppf(self.local.cdf(effects.scale.astype(float)))
            out["local scales"] = stats.norm.cdf(normal.sum(axis=0) / np.sqrt(P))
        fitted = markers.T @ effects.value + np.einsum("kil,kl->il", data.basis, scalars.fixed)
        errors = data.response - fitted
        out["errors"] = stats.chi2.cdf(
            np.sum(chains.weights * errors**2, 0) / var_e, data.n_records
        )
        genetic = markers.T @ effects.value
        products, squares = (np.sum(chains.weights * genetic * x, 0) for x in (errors, genetic))
        score = products / np.sqrt(var_e * np.where(squares > 0, squares, 1))
        out["overlap"] = np.where(squares > 0, stats.norm.cdf(score), rng.random(LANES))
        return out


class JointOfClasses(Joint):
    """The threshold model: σe² is 1, and the cuts and the fixed effects have laws too."""

    def __init__(self, prior):
        super().__init__(prior)
        del self.laws["var_e"]

    def lane(self, rng, rows, chain):
        return lane_of_classes(rng, rows, chain, n_cuts=1 + chain % 4, n_fixed=chain % 3)

    def draw(self, rng):
        return super().draw(rng) | {"var_e": np.ones(LANES)}

    def enter(self, chains, markers, rng):
        super().enter(chains, markers, rng)
        latent, scalars = chains.latent, chains.scalars
        sd = np.sqrt(1 + np.exp(scalars.hyper[0]))
        for k, (n_cuts, q) in enumerate(zip(latent.n_cuts, self.n_fixed(chains), strict=True)):
            chains.cuts[:n_cuts, k] = np.sort(rng.normal(0, sd[k], n_cuts))
            scalars.fixed[:q, k] = rng.normal(0, sd[k] / np.sqrt(latent.precision[:q, k]))
        liability = chains.data.response + np.einsum("kil,kl->il", chains.data.basis, scalars.fixed)
        latent.classes[:] = np.sum(liability > chains.cuts[:, None], axis=0)
        latent.strides[:], latent.cut_strides[:] = 0.8, 0.6

    def n_fixed(self, chains):
        return chains.data.n_fixed.astype(int)

    def transforms(self, chains, markers, rng):
        latent, scalars, q = chains.latent, chains.scalars, self.n_fixed(chains)
        sd, n_cuts = np.sqrt(1 + np.exp(scalars.hyper[0])), latent.n_cuts
        out, below = super().transforms(chains, markers, rng), stats.norm.cdf(chains.cuts / sd)
        shares = np.diff(below, axis=0, prepend=0, append=1)  # uniform on the simplex
        out["lowest class"] = stats.beta.cdf(shares[0], 1, n_cuts)
        out["second class"] = stats.beta.cdf(shares[1], 1, n_cuts)
        out["highest class"] = stats.beta.cdf(shares[n_cuts, np.arange(LANES)], 1, n_cuts)
        squares = np.sum(np.where(chains.cuts < FAR, chains.cuts / sd, 0) ** 2, axis=0)
        out["cuts"] = stats.chi2.cdf(squares, n_cuts)
        squares = np.sum(latent.precision * (scalars.fixed / sd) ** 2, axis=0)
        out["fixed effects"] = stats.chi2.cdf(squares, q)[q > 0]
        return out


def joint_test(prior, rounds, iterations=24, seed=0, tamper=None, classes=False):
    """The Kolmogorov-Smirnov p-value of each transform, from `rounds` × LANES replicates."""
    rng, results = np.random.default_rng(seed), []
    prior = prior._replace(explained=0.9) if classes else prior  # so that 1 + T varies
    joint = JointOfClasses(prior) if classes else Joint(prior)
    calls, mean, markers = linked_calls(rng, N, P)
    lanes = [joint.lane(rng, rng.permutation(N)[4:], k) for k in range(LANES)]
    chains = Chains(prior, pattern_design([calls], mean, np.arange(N)), N, lanes)
    if tamper:
        tamper(chains)
    for start in range(0, rounds * REFRESH, REFRESH):
        joint.enter(chains, markers, rng)
        chains.run(start, start + iterations, 0)
        results.append(joint.transforms(chains, markers, rng))
    return {
        name: stats.kstest(np.concatenate([r[name] for r in results]), "uniform").pvalue
        for name in results[0]
    }
