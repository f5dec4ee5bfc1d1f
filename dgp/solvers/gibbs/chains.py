"""Up to LANES chains of the marker model, set up for the engine.

y = Qb + Zβ + e, with e_i ~ N(0, σe² / w_i), a flat prior on b and σe² ~ IC(df, (df + 2)(1 - r)).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgp.solvers.simd.lanes import LANES, lane_array

from .design import MOST_PATTERNS, TILE, WIDEST_BLOCK, Design, Rows
from .engine import cross_products, iterate
from .priors import POLYGENIC, Prior
from .random import stream
from .schedule import starting_share
from .state import HYPER_ROWS, MIXTURE_ROWS, Data, Effects, Grams, Scalars, Scratch, Tally
from .windows import NO_WINDOWS, Windows, window_moments


@dataclass(frozen=True)
class Lane:
    """One chain's training records."""

    rows: np.ndarray  # of the design
    response: np.ndarray
    weight: np.ndarray  # of mean 1
    basis: np.ndarray  # (records, effects) Q, with Q'WQ = I
    watched: np.ndarray  # the rows whose genetic values are kept
    seed: int
    chain: int


def _logit(share: float) -> float:
    return float(np.log(share / (1 - share)))


class Chains:
    def __init__(
        self,
        prior: Prior,
        design: Design,
        n_rows: int,
        lanes: Sequence[Lane],
        windows: Windows = NO_WINDOWS,
    ) -> None:
        self.prior, self.design, self.windows = prior, design, windows
        lanes = [*lanes, *[lanes[0]] * (LANES - len(lanes))]
        p, q = int(design.starts[-1]), max(lane.basis.shape[1] for lane in lanes)
        self.data = Data(lane_array(n_rows), lane_array(q, n_rows), *lane_array(3))
        self.weights = lane_array(n_rows)
        self.effects = Effects(*lane_array(3, p))
        hyper, stride = lane_array(2, HYPER_ROWS, dtype=float)
        streams = lane_array(4, dtype=np.uint32)
        self.scalars = Scalars(hyper, stride, lane_array(dtype=float), lane_array(q), streams)
        occupied = lane_array(len(windows.edges) - 1)
        self.tally = Tally(lane_array(p, 4), lane_array(q, dtype=float), occupied)
        self.scratch = Scratch(
            old=lane_array(MIXTURE_ROWS),
            new=lane_array(MIXTURE_ROWS),
            proposed=lane_array(HYPER_ROWS, dtype=float),
            numbers=lane_array(4),
            effects=lane_array(3, p),
            columns=lane_array(2, n_rows),
            pairs=lane_array(2, dtype=np.int64),
        )
        for k, lane in enumerate(lanes):
            self._enter(k, lane)
        self.rows = _rows(self.weights)
        self.grams, self.data.marker_variance[:] = _grams(design, self.rows, self.data.n_records)

    def _enter(self, k: int, lane: Lane) -> None:
        """Load a lane's records, and start it far from the other chains of its fit."""
        data, scalars, share = self.data, self.scalars, starting_share(lane.chain)
        data.n_records[k], data.n_fixed[k] = lane.basis.shape
        data.response[lane.rows, k], self.weights[lane.rows, k] = lane.response, lane.weight
        data.basis[: lane.basis.shape[1], lane.rows, k] = lane.basis.T
        a, b = self.prior.inclusion
        if self.prior.family == POLYGENIC:
            inclusion = _logit(a**share * b ** (1 - share))
        else:
            inclusion = np.log(a / b) - _logit(share) * min(np.sqrt(1 / a + 1 / b), 1)
        scalars.hyper[:, k] = np.log(share), inclusion, _logit(share), -_logit(share)
        scalars.stride[:, k], scalars.residual_variance[k] = 0.1, 1 - share
        scalars.streams[:, k] = stream(lane.seed, lane.chain)
        self.effects.scale[:, k], self.effects.included[:, k] = 1, self.prior.n_free == 1

    def run(self, start: int, stop: int, burn_in: int) -> None:
        """Start at a multiple of REFRESH at first, and after writing to `state`."""
        model = self.prior, self.design, self.rows, self.grams, self.data
        state = self.effects, self.scalars, self.scratch, self.tally
        iterate(*model, *state, self.windows, (start, stop), burn_in)

    def state(self, k: int) -> dict[str, np.ndarray]:
        """Views of all that lane k needs in order to go on."""
        q = int(self.data.n_fixed[k])
        arrays = self.effects._asdict() | self.scalars._asdict()
        arrays |= {"fixed": self.scalars.fixed[:q], "fixed_tally": self.tally.fixed[:q]}
        arrays |= {"effects_tally": self.tally.effects, "occupied": self.tally.occupied}
        return {name: array[..., k] for name, array in arrays.items()}

    def genetic(self) -> np.ndarray:
        """Zβ, as (rows, LANES)."""
        values = self.data.response - self.rows.residual
        for column, effect in zip(self.data.basis, self.scalars.fixed, strict=True):
            values -= column * effect
        return values

    def window_variances(self) -> np.ndarray:
        """The variance of each window's part of Zβ among the training individuals."""
        sums, scratch = lane_array(2, len(self.tally.occupied)), self.scratch.columns[0]
        window_moments(self.design, self.rows, self.windows, self.effects.value, scratch, sums)
        mean, square = sums.astype(float) / self.data.n_records
        return np.maximum(square - mean**2, 0)


def _rows(weights: np.ndarray) -> Rows:
    distinct, kind = np.unique(weights, axis=0, return_inverse=True)
    table, n = lane_array(len(distinct)), len(weights)
    table[:] = distinct
    tables = lane_array(max(4 * MOST_PATTERNS, n))
    steps, dots = lane_array(2, WIDEST_BLOCK + TILE)
    return Rows(lane_array(n), table, kind.ravel().astype(np.uint32), tables, steps, dots)


def _grams(design: Design, rows: Rows, n_records: np.ndarray) -> tuple[Grams, np.ndarray]:
    """The blocks' cross-products, and the sum of the markers' variances in each lane."""
    widths = np.diff(design.starts[::2])
    offsets = np.append(0, np.cumsum(widths * (widths + 1) // 2))
    grams, sums = Grams(lane_array(offsets[-1]), offsets), lane_array(2, design.starts[-1])
    cross_products(design, rows, grams, sums)
    means, squares = sums.astype(float) / n_records
    variance = np.sum(squares - means**2, axis=0)
    return grams, np.where(variance > 1e-4 * squares.sum(axis=0), variance, 0)  # 0 but for rounding
