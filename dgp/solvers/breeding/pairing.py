"""Who is mated with whom, given each parent's number of matings.

An integer programme, solved by HiGHS, minimises the sum of the mates' coancestries. A pair's second
and later matings cost one standard deviation of those coancestries more, so that a pair is repeated
only where the alternative is a clearly closer relative.
"""

import numpy as np

from .contributions import not_solved

PARTNERS = 30  # offered to each parent, beyond two for each of its matings


def pair_up(kinship: np.ndarray, sex: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(matings, 2) positions, the lower first. Parents are sorted by `sex`, and none is selfed."""
    from scipy import optimize, sparse

    allowed = sex[:, None] != sex if sex.any() else ~np.eye(len(sex), dtype=bool)
    cost = _relative_cost(kinship, allowed)
    first, second = _offered(cost, counts)
    size, repeat = len(first), kinship[allowed].std() + 1e-6
    ends = np.append(first, second), np.tile(np.arange(size), 2)
    incidence = sparse.csc_matrix((np.ones(2 * size), ends), (len(counts), size))
    found = optimize.milp(
        np.append(cost[first, second], cost[first, second] + repeat) / repeat,
        constraints=optimize.LinearConstraint(sparse.hstack([incidence] * 2), counts, counts),
        integrality=np.ones(2 * size),
        bounds=optimize.Bounds(0, np.repeat([1, np.inf], size)),
        options={"mip_rel_gap": 1e-3},
    )
    if not found.success:
        raise not_solved(f"HiGHS ended with {found.message!r}")
    times = np.rint(found.x).astype(int).reshape(2, size).sum(axis=0)
    return np.repeat(np.column_stack([first, second]), times, axis=0)


def _relative_cost(kinship: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Coancestries less each parent's mean, which no pairing can avoid. Infinite if forbidden."""
    means = kinship.mean(axis=1, where=allowed)
    cost = np.where(allowed, kinship - means - means[:, None], np.inf)
    return cost - cost.min()


def _offered(cost: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pairs to choose from: each parent's least related partners, and one valid list."""
    ranks = np.argsort(np.argsort(cost, axis=1, kind="stable"), axis=1)
    offered = (ranks < PARTNERS + 2 * counts[:, None]) & np.isfinite(cost)
    offered[*np.repeat(np.arange(len(counts)), counts).reshape(2, -1)] = True
    return np.nonzero(np.triu(offered | offered.T))
