"""The arrays of up to LANES chains of y = Qb + Zβ + e, with e_i ~ N(0, σe² / w_i)."""

from typing import NamedTuple

import numpy as np

from dgp.solvers.simd.lanes import Lanes, inlined
from dgp.solvers.simd.vectors import where

from .widths import get

# The rows of a `mixture` array, per marker. With ODDS = 0 every marker is in the slab.
SLAB, SPIKE, PI, ODDS, PRECISION = range(5)  # ODDS is (1 - π) / π, and PRECISION 1 / σe²
SMALL, MIDDLE, LARGE = range(5, 8)  # the shares of BayesR's classes within the slab
MIXTURE_ROWS = 8
HYPER_ROWS = 4
# The rows of a point of the liability step: factors of Zβ, Qb and a column of Q, and then the cuts.
GENETIC, LOCATION, STEP, FIRST_CUT = range(4)
FAR = 1e4  # stands for infinity, and for the cuts that a lane does not have


class Data(NamedTuple):
    response: np.ndarray  # (individuals, chains), 0 outside the training set
    basis: np.ndarray  # (effects, individuals, chains) Q: the fixed design, with Q'WQ = I
    n_fixed: np.ndarray  # (chains,) float32, as are the next two
    n_records: np.ndarray
    marker_variance: np.ndarray  # M


class Grams(NamedTuple):
    """Z'WZ within each block, as packed lower triangles."""

    entries: np.ndarray  # (entries, chains)
    offsets: np.ndarray  # (blocks + 1,)


class Effects(NamedTuple):
    """Each is (markers, chains)."""

    value: np.ndarray
    included: np.ndarray  # 1 or 0
    scale: np.ndarray  # ξ


class Scalars(NamedTuple):
    hyper: np.ndarray  # (HYPER_ROWS, chains) float64: log T, logit π, logit ρ, logit τ
    stride: np.ndarray  # likewise: the signed size of each one's next proposal
    residual_variance: np.ndarray  # (chains,) float64
    fixed: np.ndarray  # (effects, chains) b
    streams: np.ndarray  # (4, LANES)
    marker_streams: np.ndarray  # (chains / FEW, 4, LANES), for `turn_of`
    # (2, chains): how many quantities are N(0, 1 + T) a priori, and the sum of their squares
    anchors: np.ndarray


class Liabilities(NamedTuple):
    """What a threshold model adds. For continuous traits there are no individuals and no cuts."""

    classes: np.ndarray  # (individuals, chains) each one's position, as float32
    n_cuts: np.ndarray  # (chains,)
    precision: np.ndarray  # (effects, chains) of the prior on b, times 1 + T
    point: np.ndarray  # (FIRST_CUT + cuts, chains)
    strides: np.ndarray  # (2 + effects, chains): of the scale, of all cuts, and of each entry of b
    cut_strides: np.ndarray  # (cuts, chains)
    proposal: np.ndarray  # scratch, like `point`; the rest is scratch of (individuals, chains)
    genetic: np.ndarray  # Zβ
    located: np.ndarray  # Qb
    column: np.ndarray  # of Q
    scores: np.ndarray  # of the liabilities within their classes
    chances: np.ndarray  # each record's log likelihood
    proposed_chances: np.ndarray


class Scratch(NamedTuple):
    old: np.ndarray  # (MIXTURE_ROWS, chains)
    new: np.ndarray
    proposed: np.ndarray  # (HYPER_ROWS, chains) float64
    numbers: np.ndarray  # (4, chains): vectors on their way to and from scalar code
    effects: Effects  # before a sweep
    columns: tuple[np.ndarray, np.ndarray]  # (individuals, chains)
    noise: tuple[np.ndarray, np.ndarray]  # (WIDEST_BLOCK, chains) normal and uniform numbers
    pairs: np.ndarray  # (2, chains) markers
    fixed_precision: np.ndarray  # (effects, chains) of the prior on b; 0 if that is flat


class Tally(NamedTuple):
    """Sums over iterations."""

    effects: tuple[np.ndarray, ...]  # (markers, chains) each: of β, β², the indicator and β > 0
    fixed: np.ndarray  # (effects, chains) float64
    occupied: np.ndarray  # (windows, chains): of whether any of a window's markers is in the slab


@inlined
def triangle(j: int) -> int:
    """Where row j of a packed lower triangle starts."""
    return j * (j + 1) >> 1


@inlined
def prior_variance(mixture: np.ndarray, included: Lanes) -> Lanes:
    """The prior variance of an effect whose local scale is 1."""
    return where(included, get(mixture, SLAB), get(mixture, SPIKE))


@inlined
def less_fixed(data: Data, fixed: np.ndarray, i: int) -> Lanes:
    """Row i of y - Qb."""
    value = get(data.response, i)
    for k in range(len(fixed)):
        value -= get(data.basis[k], i) * get(fixed, k)
    return value
