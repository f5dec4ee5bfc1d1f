"""Optimum contributions (Meuwissen 1997): each candidate's share of the next generation.

    maximise c' merit,   with c' kinship c ≤ limit,   0 ≤ c ≤ caps,   and equal sums by sex

`kinship` holds coancestries, and c sums to 1. At a price p, the coancestry that a unit of merit is
worth, PIQP finds the c that maximises c' merit - c' kinship c / p. Few candidates contribute, so it
is given a working set, which grows until no one outside would improve the answer.

That maximum plus limit / p bounds the gain from above. The price moves until a blend of two
answers, one on each side of the limit, meets the bound.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgp.errors import InputError

MOST_PRICES = 60
SPARE = 50  # candidates in the working set, beyond a quarter more than contribute
GAP, SURPLUS = 1e-8, 1e-7  # in SDs of merit: to the bound, and that an outsider would add
NEGLIGIBLE = 1e-8  # a share that an interior-point solver leaves in place of 0


def not_solved(reason: str) -> InputError:
    return InputError(
        f"No plan was found, since {reason}. Check that the coancestries are those of a positive "
        "semi-definite matrix, or change the limit a little."
    )


@dataclass(frozen=True)
class Candidates:
    """The candidates, sorted by `sex`: 0 or 1, or 0 for all if any two can be mated."""

    merit: np.ndarray
    kinship: np.ndarray
    sex: np.ndarray
    caps: np.ndarray  # on the shares

    @cached_property
    def standard_merit(self) -> np.ndarray:
        return (self.merit - self.merit.mean()) / (self.merit.std() or 1)

    @cached_property
    def sexes(self) -> np.ndarray:
        """(sexes, candidates) indicators."""
        return self.sex == np.unique(self.sex)[:, None]

    def coancestry(self, amounts: np.ndarray) -> float:
        """The next generation's mean coancestry, from shares or from numbers of matings."""
        used = np.flatnonzero(amounts)
        shares = amounts[used] / amounts.sum()
        return float(shares @ self.kinship[np.ix_(used, used)] @ shares)

    def gain(self, amounts: np.ndarray) -> float:
        """The next generation's mean merit, in SDs above the candidates'."""
        return float(amounts @ self.standard_merit / amounts.sum())

    def truncated(self, caps: np.ndarray, total: float) -> np.ndarray:
        """The best of each sex, up to their caps. The sum is short if the caps allow no more."""
        amounts = np.zeros_like(caps)
        for members in map(np.flatnonzero, self.sexes):
            best = members[np.argsort(-self.merit[members], kind="stable")]
            filled = np.minimum(caps[best].cumsum(), total / len(self.sexes))
            amounts[best] = np.diff(filled, prepend=0)
        return amounts


def optimum_shares(
    candidates: Candidates, limit: float, within: np.ndarray, price: float, working: np.ndarray
) -> np.ndarray:
    """The optimum, from shares `within` the limit, and guesses at its price and contributors."""
    beyond = candidates.truncated(candidates.caps, 1)
    if candidates.coancestry(beyond) <= limit:
        return beyond
    bound = candidates.gain(beyond)
    tried: list[tuple[float, float]] = []
    for _ in range(MOST_PRICES):
        shares, working = _at_price(candidates, price, working)
        tried.append((price, excess := candidates.coancestry(shares) - limit))
        bound = min(bound, candidates.gain(shares) - excess / price)
        within, beyond = (within, shares) if excess > 0 else (shares, beyond)
        if candidates.gain(blend := _blend(candidates, within, beyond, limit)) > bound - GAP:
            return np.where(blend > NEGLIGIBLE, blend, 0)
        price = _next_price(tried)
    raise not_solved("no price of coancestry closed the gap to the bound")


def _next_price(tried: list[tuple[float, float]]) -> float:
    """The next price by the secant method in price², kept inside the bracket."""
    price, excess = tried[-1]
    if len(tried) == 1:
        return price * (0.9 if excess > 0 else 1.1)
    low = max((p for p, over in tried if over <= 0), default=price / 4)
    high = min((p for p, over in tried if over > 0), default=price * 4)
    before, excess_before = tried[-2]
    slope = (excess - excess_before) / (price**2 - before**2 or np.inf)
    square = price**2 - excess / slope if slope > 0 else -1
    return float(np.sqrt(square if low**2 < square < high**2 else low * high))


def _blend(
    candidates: Candidates, within: np.ndarray, beyond: np.ndarray, limit: float
) -> np.ndarray:
    """The point between two sets of shares at which the coancestry is the limit."""
    from scipy.optimize import brentq

    used = np.flatnonzero(within + beyond)
    start, way = within[used], (beyond - within)[used]
    slopes = candidates.kinship[np.ix_(used, used)] @ way
    excess = np.polynomial.Polynomial(
        [candidates.coancestry(within) - limit, 2 * start @ slopes, way @ slopes]
    )
    if excess(1) <= 0:  # by rounding
        return beyond
    return within + brentq(excess, 0, 1) * (beyond - within) if excess(0) < 0 else within


def _at_price(
    candidates: Candidates, price: float, working: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best shares at this price, and a working set for a price near it."""
    while True:
        shares, by_sex = _solved_among(candidates, price, working)
        related = shares @ candidates.kinship[working]
        surplus = candidates.standard_merit - 2 * related / price - by_sex @ candidates.sexes
        found = np.zeros(len(surplus))
        found[working] = np.where(shares > NEGLIGIBLE, shares, 0)
        surplus[candidates.caps == 0], surplus[found > 0] = -np.inf, np.inf
        size = np.count_nonzero(found)
        nearest = np.argsort(-surplus)[: size + size // 4 + SPARE]
        if not np.any(np.delete(surplus, working) > SURPLUS):
            return np.minimum(found / found.sum(), candidates.caps), np.sort(nearest)
        working = np.union1d(working, nearest)


def _solved_among(
    candidates: Candidates, price: float, working: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The shares, and the multiplier of each sex's total. PIQP sees shares that average 1."""
    import piqp

    size, sexes, solver = len(working), candidates.sexes[:, working], piqp.DenseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-10
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-11
    solver.setup(
        P=candidates.kinship[np.ix_(working, working)].T * (2 / price / size),
        c=-candidates.standard_merit[working],
        A=np.asfortranarray(sexes, float),
        b=np.full(len(sexes), size / len(sexes)),
        x_l=np.zeros(size),
        x_u=candidates.caps[working] * size,
    )
    if (status := solver.solve()) != piqp.PIQP_SOLVED:
        raise not_solved(f"PIQP ended with {status}")
    return solver.result.x / size, solver.result.y.copy()
