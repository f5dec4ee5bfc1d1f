"""Chains for y = Xb + g + e with g ~ N(0, v K), in the eigenbasis of K with X projected out.

There the response has independent entries z_i ~ N(0, σe² (1 + d_i / δ)), where δ = σe² / v. With
v ~ IC(ν_g, S_g), σe² ~ IC(ν_e, S_e) and N = entries + ν_g + ν_e, everything but δ integrates out:

    SS(δ) = S_e + S_g δ + Σ z_i² δ / (δ + d_i)
    log p(log δ | z) = ½ (ν_g log δ - Σ log(1 + d_i / δ) - N log SS(δ)) + constant

An iteration is a Metropolis step on log δ, and the draw σe² = SS(δ) / χ²(N). Given those two, the
genetic values are normal with known moments, so they need not be drawn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from .priors import LEAST_LOG_ODDS, WEAK_SHAPES, log_beta
from .schedule import Schedule, starting_share


class Rotated(NamedTuple):
    values: np.ndarray  # d
    squares: np.ndarray  # z²
    genetic_df: float
    genetic_scale: float
    residual_df: float
    residual_scale: float
    level: float  # the δ that is usual a priori
    weak: bool = False  # whether level / (level + δ) has the weak prior, in place of v's
    # Where `values` are a Lanczos run's, the spectrum of the determinant, and the least δ it knows.
    nodes: np.ndarray = np.empty(0)
    counts: np.ndarray = np.empty(0)
    least: float = 0.0

    @property
    def entries(self) -> float:
        return float(self.counts.sum()) or len(self.values)


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _evaluate(model: Rotated, log_ratio: float, filters: np.ndarray) -> tuple[float, float]:
    """The log density and SS. `filters` is set to 1 / (d + δ)."""
    ratio, squares, log_shrinkage = np.exp(log_ratio), 0.0, 0.0
    for i in range(len(filters)):
        filters[i] = 1 / (model.values[i] + ratio)
        squares += model.squares[i] * filters[i]
    entries = 0.0 if len(model.nodes) else len(filters)
    for top in range(0, int(entries), 32):  # one logarithm serves many factors
        product = 1.0
        for i in range(top, min(top + 32, len(filters))):
            product *= ratio * filters[np.uintp(i)]
        log_shrinkage += np.log(product)
    for i in range(len(model.nodes)):
        log_shrinkage -= model.counts[i] * np.log1p(model.nodes[i] / ratio)
        entries += model.counts[i]
    squares = model.residual_scale + ratio * (model.genetic_scale + squares)
    total_df = entries + model.genetic_df + model.residual_df
    density = (model.genetic_df * log_ratio + log_shrinkage - total_df * np.log(squares)) / 2
    if model.weak:
        odds = np.log(model.level) - log_ratio
        density += log_beta(odds, WEAK_SHAPES) if odds >= LEAST_LOG_ODDS else -np.inf
    return density if ratio >= model.least else -np.inf, squares


@njit(nogil=True, cache=True, error_model="numpy")
def _walk(
    model: Rotated,
    at: float,
    steps: np.ndarray,
    margins: np.ndarray,
    first_kept: int,
    tally: np.ndarray,
) -> np.ndarray:
    """(2, steps): log δ and SS after each step. `tally` sums the kept steps' filters."""
    filters, other, path = np.empty_like(tally), np.empty_like(tally), np.empty((2, len(steps)))
    density, squares = _evaluate(model, at, filters)
    for turn in range(len(steps)):
        proposed, proposed_squares = _evaluate(model, at + steps[turn], other)
        if density - proposed < margins[turn]:
            at, density, squares = at + steps[turn], proposed, proposed_squares
            filters, other = other, filters
        path[0, turn], path[1, turn] = at, squares
        for i in range(len(tally) if turn >= first_kept else 0):
            tally[i] += filters[i]
    return path


class EigenSampler:
    stretch = 4096

    def __init__(
        self, models: Sequence[Rotated], keys: Sequence[tuple[int, int]], schedule: Schedule
    ) -> None:
        """A key is a seed and the number of the chain."""
        self.models, self.keys, self.schedule = models, keys, schedule
        self.strides, self.states = [], []
        for model, (_, chain) in zip(models, keys, strict=True):
            share, level = starting_share(chain), model.level
            self.strides.append(2.4 * _spread(model, np.log(level)))
            start = max(level * (1 - share) / share, 1.01 * model.least)
            self.states.append(
                {
                    "latest": np.array([np.log(start), 1.0]),  # log δ, σe²
                    "draws": np.zeros((2, len(schedule.draws))),
                    "tally": np.zeros(len(model.values)),
                }
            )

    def advance(self, done: int) -> int:
        schedule, stop = self.schedule, min(done + self.stretch, self.schedule.iterations)
        due = np.flatnonzero((schedule.draws > done) & (schedule.draws <= stop))
        for model, key, stride, state in zip(
            self.models, self.keys, self.strides, self.states, strict=True
        ):
            rng, count = np.random.default_rng([*key, done]), stop - done
            steps, margins = rng.normal(0, stride, count), rng.exponential(size=count)
            path = _walk(
                model, state["latest"][0], steps, margins, schedule.burn_in - done, state["tally"]
            )
            path[1] /= rng.chisquare(model.entries + model.genetic_df + model.residual_df, count)
            state["latest"][:], state["draws"][:, due] = (
                path[:, -1],
                path[:, schedule.draws[due] - done - 1],
            )
        return stop

    def finite(self) -> np.ndarray:
        return np.array([np.isfinite(state["latest"]).all() for state in self.states])

    def state(self, k: int) -> dict[str, np.ndarray]:
        return self.states[k]

    def result(self, k: int) -> dict[str, np.ndarray]:
        (log_ratio, residual), tally = self.states[k]["draws"], self.states[k]["tally"]
        filters = tally / self.schedule.kept
        return {"ratio": np.exp(log_ratio), "residual_variance": residual, "filters": filters}


def _spread(model: Rotated, centre: float) -> float:
    """Roughly the posterior SD of log δ."""
    grid, filters = centre + np.linspace(-15, 15, 601), np.empty(len(model.values))
    density = np.array([_evaluate(model, point, filters)[0] for point in grid])
    weight = np.exp(density - density.max())
    mean = np.average(grid, weights=weight)
    return float(np.hypot(np.sqrt(np.average((grid - mean) ** 2, weights=weight)), 0.02))
