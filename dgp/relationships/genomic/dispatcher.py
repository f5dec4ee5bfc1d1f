"""Sharing a product among workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any

import numpy as np

Square = tuple[list[int], list[int]]  # the tiles' rows and columns


@dataclass(frozen=True)
class Dispatcher:
    """Runs calls on `workers` workers at once. This base class runs them in turn, here."""

    workers: int = 1

    def map(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        return [function(*arguments) for arguments in calls]

    def keep(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Like `map`, but the results stay with the workers, to be given to later calls."""
        return self.map(function, calls)

    def squares(self, side: int) -> list[Square]:
        """Group the lower tiles of `side` × `side` into squares, about one for each worker.

        A square's task needs and returns only two ranges of the vectors.
        """
        count = min(ceil((sqrt(8 * self.workers + 1) - 1) / 2), side)
        bands = [band.tolist() for band in np.array_split(range(side), count)]
        squares = [(bands[i], bands[j]) for i in range(count) for j in range(i + 1)]
        # Those on the diagonal are half the work, so go last.
        return sorted(squares, key=lambda square: square[0] == square[1])
