"""Chains of a marker model, and their record. Its size does not depend on their length."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dgp.solvers.simd.lanes import lane_array

from .chains import Chains, Lane
from .design import Design
from .engine import REFRESH
from .priors import Prior
from .schedule import Schedule
from .state import HYPER_ROWS
from .windows import Windows

TRACKED = 256  # effects whose draws a chain keeps: the largest in the second half of its burn-in
CALLS_BETWEEN_STOPS = 2**30


class Record(NamedTuple):
    """The last axis of each is the lane."""

    residual_variance: np.ndarray  # (draws,)
    genetic_variance: np.ndarray  # of Zβ among the training individuals
    size: np.ndarray  # markers in the slab
    hyper: np.ndarray  # (draws, HYPER_ROWS)
    fixed_draws: np.ndarray  # (draws, effects)
    genetic: np.ndarray  # (draws, watched rows)
    tracked: np.ndarray  # (TRACKED,) markers
    tracked_draws: np.ndarray  # (draws, TRACKED)
    effect_draws: np.ndarray  # (effect draws, markers)
    sums: np.ndarray  # (2, 2, markers): of β and β² in each half of the chain
    batch_squares: np.ndarray  # (markers,) sum over batches of length × mean²
    counts: np.ndarray  # (2, markers): iterations in the slab, and above zero
    window_variance: np.ndarray  # (windows,) sum over the schedule's `window_draws`
    cuts: np.ndarray  # (draws, cuts)


class MarkerSampler:
    stretch = REFRESH

    def __init__(
        self,
        prior: Prior,
        design: Design,
        n_rows: int,
        lanes: Sequence[Lane],
        schedule: Schedule,
        windows: Windows,
    ) -> None:
        self.chains = Chains(prior, design, n_rows, lanes, windows)
        self.lanes, self.schedule = lanes, schedule
        p, q, draws = (
            len(self.chains.effects.value),
            len(self.chains.data.basis),
            len(schedule.draws),
        )
        zeros = partial(lane_array, width=self.chains.width)
        self.watched = zeros(max(len(lane.watched) for lane in lanes), dtype=int)
        for k, lane in enumerate(lanes):
            self.watched[: len(lane.watched), k] = lane.watched
        self.record = Record(
            residual_variance=zeros(draws, dtype=float),
            genetic_variance=zeros(draws, dtype=float),
            size=zeros(draws, dtype=float),
            hyper=zeros(draws, HYPER_ROWS, dtype=float),
            fixed_draws=zeros(draws, q),
            genetic=zeros(draws, len(self.watched)),
            tracked=zeros(min(p, TRACKED), dtype=int),
            tracked_draws=zeros(draws, min(p, TRACKED)),
            effect_draws=np.zeros(
                (len(lanes), len(schedule.effect_draws), p), np.float32
            ).transpose(1, 2, 0),
            sums=zeros(2, 2, p, dtype=float),
            batch_squares=zeros(p, dtype=float),
            counts=zeros(2, p, dtype=float),
            window_variance=zeros(len(windows.edges) - 1, dtype=float),
            cuts=zeros(draws, len(self.chains.cuts), dtype=float),
        )
        self.stops = np.union1d(schedule.draws, schedule.batch_edges)
        self.longest = max(CALLS_BETWEEN_STOPS // (n_rows * p), 1)

    def advance(self, done: int) -> int:
        schedule = self.schedule
        if done == schedule.burn_in:
            self._end_burn_in()
        planned = int(self.stops[np.searchsorted(self.stops, done, side="right")])
        stop = min(planned, done + self.longest, (done // REFRESH + 1) * REFRESH)
        self.chains.run(done, stop, schedule.burn_in)
        with np.errstate(all="ignore"):  # a chain that has failed goes on beside the others
            for draw in np.flatnonzero(schedule.draws == stop):
                self._keep_draw(int(draw))
            for batch in np.flatnonzero(schedule.batch_edges[1:] == stop):
                self._end_batch(int(batch))
        return stop

    def _end_burn_in(self) -> None:
        tally, tracked = self.chains.tally, self.record.tracked
        tracked[:] = np.argsort(-tally.effects[1], axis=0, kind="stable")[: len(tracked)]
        for sums in (*tally.effects, tally.fixed):
            sums[:] = 0

    def _keep_draw(self, draw: int) -> None:
        chains, record = self.chains, self.record
        genetic, value = chains.genetic(), chains.effects.value
        trained = np.where(chains.weights > 0, genetic, 0).astype(float)
        mean, square = (
            np.sum(x, axis=0) / chains.data.n_records for x in (trained, trained * trained)
        )
        record.genetic_variance[draw] = square - mean**2
        record.residual_variance[draw] = chains.scalars.residual_variance
        record.size[draw] = np.ones(len(value), np.float32) @ chains.effects.included
        record.hyper[draw], record.fixed_draws[draw] = chains.scalars.hyper, chains.scalars.fixed
        record.cuts[draw] = chains.cuts
        record.genetic[draw] = genetic[self.watched, np.arange(chains.width)]
        record.tracked_draws[draw] = value[record.tracked, np.arange(chains.width)]
        record.effect_draws[self.schedule.effect_draws == draw] = value[:, : len(self.lanes)]
        if draw in self.schedule.window_draws:
            record.window_variance[:] += chains.window_variances()

    def _end_batch(self, batch: int) -> None:
        tally, lengths = self.chains.tally.effects, np.diff(self.schedule.batch_edges)
        sums = np.array(tally, float)
        self.record.sums[int(batch >= len(lengths) // 2)] += sums[:2]
        self.record.batch_squares[:] += sums[0] ** 2 / lengths[batch]
        self.record.counts[:] += sums[2:]
        for each in tally:
            each[:] = 0

    def finite(self) -> np.ndarray:
        """Whether each chain is finite, as its residual variance shows within an iteration."""
        return np.isfinite(self.chains.scalars.residual_variance[: len(self.lanes)])

    def _record(self, k: int) -> dict[str, np.ndarray]:
        record, lane = Record(*(array[..., k] for array in self.record)), self.lanes[k]
        arrays = record._replace(
            fixed_draws=record.fixed_draws[:, : lane.basis.shape[1]],
            genetic=record.genetic[:, : len(lane.watched)],
            cuts=record.cuts[:, : lane.n_cuts],
        )._asdict()
        return {name: array for name, array in arrays.items() if lane.n_cuts or name != "cuts"}

    def state(self, k: int) -> dict[str, np.ndarray]:
        return self.chains.state(k) | {f"kept_{name}": a for name, a in self._record(k).items()}

    def result(self, k: int) -> dict[str, np.ndarray]:
        """The lane's `Record`, with the mean of its fixed effects, its windows' counts and M."""
        arrays = self._record(k) | {
            "fixed": self.chains.state(k)["fixed_tally"] / self.schedule.kept,
            "occupied": self.chains.state(k)["occupied"].astype(float),
            "marker_variance": self.chains.data.marker_variance[k : k + 1].astype(float),
        }
        return {name: array.copy() for name, array in arrays.items()}
