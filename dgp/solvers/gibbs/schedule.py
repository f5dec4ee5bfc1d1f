"""Where chains start, how long they run, and what they keep."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

BATCHES = 20  # per chain, for the effective sample sizes of quantities whose draws are not kept
ITERATIONS_PER_WINDOW_DRAW = 40  # the windows' variances cost about as much as one


def starting_share(chain: int) -> float:
    """0.12, 0.49, 0.85, …: a sequence that covers (0, 1) evenly however many chains there are."""
    return 0.02 + 0.96 * ((0.104 + 0.381966 * chain) % 1)


@dataclass(frozen=True)
class Schedule:
    """Its points are counts of finished iterations."""

    iterations: int
    burn_in: int
    most_draws: int
    most_effect_draws: int = 0

    @property
    def kept(self) -> int:
        return self.iterations - self.burn_in

    @cached_property
    def draws(self) -> np.ndarray:
        return self.burn_in + _evenly(self.kept, self.most_draws)

    @cached_property
    def effect_draws(self) -> np.ndarray:
        """Positions in `draws`."""
        return _evenly(len(self.draws), self.most_effect_draws) - 1

    @cached_property
    def window_draws(self) -> np.ndarray:
        """Positions in `draws`."""
        return _evenly(len(self.draws), -(-self.kept // ITERATIONS_PER_WINDOW_DRAW)) - 1

    @cached_property
    def batch_edges(self) -> np.ndarray:
        return self.burn_in + np.append(0, _evenly(self.kept, BATCHES))


def _evenly(total: int, most: int) -> np.ndarray:
    count = min(total, most)
    return np.arange(1, count + 1) * total // max(count, 1)


class Sampler(Protocol):
    """Several chains that advance together."""

    stretch: int  # a state is complete after any multiple of this many iterations

    def advance(self, done: int) -> int:
        """Run on for a short while, not past a multiple of `stretch`; return the new count."""

    def finite(self) -> np.ndarray:
        """Whether each chain's latest draw is finite."""

    def state(self, k: int) -> dict[str, np.ndarray]:
        """Views of all that chain k needs in order to go on. Write to them to resume it."""

    def result(self, k: int) -> dict[str, np.ndarray]: ...
