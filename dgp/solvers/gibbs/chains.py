"""Up to LANES chains of the marker model, set up for the engine.

y = Qb + Zβ + e, with e_i ~ N(0, σe² / w_i), a flat prior on b and σe² ~ IC(df, (df + 2)(1 - r)).
For classes, y is a liability: see `liabilities.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from dgp.solvers.simd.lanes import lane_array

from .design import MOST_PATTERNS, TILE, WIDEST_BLOCK, Design, Rows
from .engine import cross_products, iterate
from .liabilities import FIRST_FIXED
from .priors import POLYGENIC, Prior
from .random import stream
from .schedule import starting_share
from .state import (
    FAR,
    FIRST_CUT,
    HYPER_ROWS,
    MIXTURE_ROWS,
    Data,
    Effects,
    Grams,
    Liabilities,
    Scalars,
    Scratch,
    Tally,
)
from .widths import FEW, FOLD, chain_array, width_for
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
    # For classes, the response is their positions, all weights are 1, and Q has no intercept.
    n_cuts: int = 0
    precision: np.ndarray = field(default_factory=lambda: np.empty(0))  # of the prior on b


def _logit(share: float) -> float:
    return float(np.log(share / (1 - share)))


class Chains:
    """Either all of the lanes have classes, or none does."""

    def __init__(
        self,
        prior: Prior,
        design: Design,
        n_rows: int,
        lanes: Sequence[Lane],
        windows: Windows = NO_WINDOWS,
    ) -> None:
        self.prior, self.design, self.windows = prior, design, windows
        self.width = width = width_for(len(lanes))
        lanes = [*lanes, *[lanes[0]] * (width - len(lanes))]
        p, q = int(design.starts[-1]), max(lane.basis.shape[1] for lane in lanes)
        zeros = partial(lane_array, width=width)

        def several(count: int, rows: int) -> Any:
            return tuple(chain_array(rows, width) for _ in range(count))

        self.data = Data(zeros(n_rows), zeros(q, n_rows), *zeros(3))
        self.weights = zeros(n_rows)
        self.effects = Effects(*several(3, p))
        hyper, stride = zeros(2, HYPER_ROWS, dtype=float)
        streams = lane_array(4, dtype=np.uint32), lane_array(width // FEW, 4, dtype=np.uint32)
        self.scalars = Scalars(hyper, stride, zeros(dtype=float), zeros(q), *streams, zeros(2))
        self.tally = Tally(several(4, p), zeros(q, dtype=float), zeros(len(windows.edges) - 1))
        self.scratch = Scratch(
            old=chain_array(MIXTURE_ROWS, width),
            new=chain_array(MIXTURE_ROWS, width),
            proposed=zeros(HYPER_ROWS, dtype=float),
            numbers=zeros(4),
            effects=Effects(*several(3, p)),
            columns=several(2, n_rows),
            noise=several(2, WIDEST_BLOCK),
            pairs=zeros(2, dtype=np.int64),
            fixed_precision=zeros(q),
        )
        self.latent = _liabilities(n_rows, q, max(lane.n_cuts for lane in lanes), width)
        for k, lane in enumerate(lanes):
            self._enter(k, lane)
            if lane.n_cuts:
                self._enter_classes(k, lane)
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
        scalars.streams[:, k :: self.width] = stream(lane.seed, lane.chain)[:, None]
        for turn in range(FOLD):
            self._marker_streams()[:, turn, k] = stream(lane.seed, lane.chain, turn + 1)
        self.effects.scale[:, k], self.effects.included[:, k] = 1, self.prior.n_free == 1

    def _enter_classes(self, k: int, lane: Lane) -> None:
        latent, scalars, (n, q) = self.latent, self.scalars, lane.basis.shape
        latent.classes[lane.rows, k], latent.n_cuts[k] = lane.response, lane.n_cuts
        latent.precision[:q, k], scalars.anchors[0, k] = lane.precision, lane.n_cuts + q
        odds = _logit(starting_share(lane.chain))
        scalars.hyper[0, k] = min(odds, self.prior.most_log_total - 1)
        scalars.residual_variance[k] = 1
        counts = np.bincount(lane.response.astype(int), minlength=lane.n_cuts + 1) + 1
        below = counts.cumsum()[:-1] / counts.sum()
        latent.point[FIRST_CUT:, k][: lane.n_cuts] = list(map(NormalDist().inv_cdf, below))
        latent.strides[:FIRST_FIXED, k] = latent.cut_strides[:, k] = 3 / np.sqrt(n)
        latent.strides[FIRST_FIXED:, k] = 3

    def _marker_streams(self) -> np.ndarray:
        """A view of them as (4, FOLD, chains)."""
        return self.scalars.marker_streams.transpose(1, 0, 2).reshape(4, FOLD, self.width)

    def run(self, start: int, stop: int, burn_in: int) -> None:
        """Start at a multiple of REFRESH at first, and after writing to `state`."""
        latent = self.latent if len(self.latent.classes) else None
        model = self.prior, self.design, self.rows, self.grams, self.data, latent
        state = self.effects, self.scalars, self.scratch, self.tally
        iterate(*model, *state, self.windows, (start, stop), burn_in)

    def state(self, k: int) -> dict[str, np.ndarray]:
        """Views of all that lane k needs in order to go on."""
        q = int(self.data.n_fixed[k])
        arrays = self.effects._asdict() | self.scalars._asdict()
        arrays |= {"fixed": self.scalars.fixed[:q], "fixed_tally": self.tally.fixed[:q]}
        arrays |= {"marker_streams": self._marker_streams(), "occupied": self.tally.occupied}
        arrays |= {f"effects_tally{row}": sums for row, sums in enumerate(self.tally.effects)}
        del arrays["anchors"]  # each iteration works them out
        if n_cuts := self.latent.n_cuts[k]:
            arrays["cuts"] = self.cuts[:n_cuts]
            arrays["cut_strides"] = self.latent.cut_strides[:n_cuts]
            arrays["liability_strides"] = self.latent.strides[: FIRST_FIXED + q]
        return {name: array[..., k] for name, array in arrays.items()}

    @property
    def cuts(self) -> np.ndarray:
        """A view of them, as (cuts, chains)."""
        return self.latent.point[FIRST_CUT:]

    def genetic(self) -> np.ndarray:
        """Zβ, as (rows, chains)."""
        values = self.data.response - self.rows.residual
        for column, effect in zip(self.data.basis, self.scalars.fixed, strict=True):
            values -= column * effect
        return values

    def window_variances(self) -> np.ndarray:
        """The variance of each window's part of Zβ among the training individuals."""
        sums = lane_array(2, len(self.tally.occupied), width=self.width)
        scratch = self.scratch.columns[0]
        window_moments(self.design, self.rows, self.windows, self.effects.value, scratch, sums)
        mean, square = sums.astype(float) / self.data.n_records
        return np.maximum(square - mean**2, 0)


def _liabilities(n_rows: int, n_fixed: int, n_cuts: int, width: int) -> Liabilities:
    zeros = partial(lane_array, width=width)
    classes, *scratch = (zeros(n_rows if n_cuts else 0) for _ in range(7))
    point, proposal = zeros(2, FIRST_CUT + n_cuts)
    point[FIRST_CUT:] = FAR
    strides = zeros(FIRST_FIXED + n_fixed), zeros(n_cuts)
    counts = zeros(dtype=np.int64)
    return Liabilities(classes, counts, zeros(n_fixed), point, *strides, proposal, *scratch)


def _rows(weights: np.ndarray) -> Rows:
    distinct, kind = np.unique(weights, axis=0, return_inverse=True)
    n, width = weights.shape
    lengths = n, len(distinct), max(4 * MOST_PATTERNS, n), *[WIDEST_BLOCK + TILE] * 2
    residual, table, *scratch = (chain_array(length, width) for length in lengths)
    table[:] = distinct
    return Rows(residual, table, kind.ravel().astype(np.uint32), *scratch)


def _grams(design: Design, rows: Rows, n_records: np.ndarray) -> tuple[Grams, np.ndarray]:
    """The blocks' cross-products, and the sum of the markers' variances in each lane."""
    widths = np.diff(design.starts[::2])
    offsets = np.append(0, np.cumsum(widths * (widths + 1) // 2))
    zeros = partial(lane_array, width=len(n_records))
    grams, sums = Grams(zeros(offsets[-1]), offsets), zeros(2, design.starts[-1])
    cross_products(design, rows, grams, sums)
    means, squares = sums.astype(float) / n_records
    variance = np.sum(squares - means**2, axis=0)
    return grams, np.where(variance > 1e-4 * squares.sum(axis=0), variance, 0)  # 0 but for rounding
