"""One table and one kernel, solved at any matrices by the system that the budget allows."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from .cavity import Cavity
from .choice import work_by_cells, work_by_gaps
from .exact import ByCells, ByGaps, Rotation
from .iterative import Iterative, Product
from .table import Matrices, System, Table

# Of each cell's standardised square: while the matrices are sought, and for the predictions.
SLACK, FINAL_SLACK = 3e-6, 1e-9
INDEFINITE = 1e-4  # of the largest eigenvalue


class Systems:
    def __init__(
        self,
        table: Table,
        blocks: Sequence[np.ndarray],
        exact_work: float,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """K is zero outside its `blocks`, which follow one another down its diagonal."""
        self.table, self.blocks, self._tick = table, blocks, tick
        by_gaps = work_by_gaps(table.n_lines, table.n_columns, len(table))
        by_gaps = np.inf if table.common_noise is None else by_gaps
        self._by_gaps = by_gaps < work_by_cells(len(table))
        self.is_exact = len(blocks) == 1 and min(by_gaps, work_by_cells(len(table))) <= exact_work
        self._last: Iterative | None = None
        self._excess: np.ndarray | None = None  # of the last system's noise N over its Se

    @property
    def name(self) -> str:
        if self.is_exact:
            return "exact, by gaps" if self._by_gaps else "exact, by cells"
        return "iterative" + ", in blocks" * (len(self.blocks) > 1)

    @cached_property
    def _rotation(self) -> Rotation:
        rotation = Rotation.of(self.table, self.blocks[0])
        _check_definite(rotation.values)
        return rotation

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        """Of the centred K, less its zero. Several blocks must have been centred as a whole."""
        if self.is_exact and self._by_gaps:  # less the one that is nearest to the constant
            values = self._rotation.values
            return np.delete(values, np.abs(self._rotation.effects[0]).argmax()).clip(0)
        blocks = [centred(self.blocks[0])] if len(self.blocks) == 1 else self.blocks
        values = np.sort(np.concatenate([np.linalg.eigvalsh(block) for block in blocks]))
        _check_definite(values)
        return np.maximum(values[1:], 0).astype(float)

    def __call__(self, matrices: Matrices) -> System:
        self._tick()
        if not self.is_exact:
            start = self._last.dual if self._last else None
            self._last = Iterative(
                self.cavity(matrices), self._times, SLACK * len(self.table), start
            )
            return self._last
        if self._by_gaps:
            return ByGaps(self._rotation, matrices)
        return ByCells(self.table, self.blocks[0], matrices)

    def cavity(self, matrices: Matrices) -> Cavity:
        guess = None if self._excess is None else matrices[1] + self._excess
        cavity = Cavity(self.table, self.eigenvalues, matrices, guess)
        self._excess = cavity.noise - matrices[1]
        return cavity

    def _times(self, table: np.ndarray) -> np.ndarray:
        parts = np.split(table.astype(self.blocks[0].dtype), np.cumsum([*map(len, self.blocks)]))
        return np.vstack([block @ part for block, part in zip(self.blocks, parts, strict=False)])

    def settled(self, system: System, whole: Product | None) -> System:
        """`system`, solved closely enough to predict, and with the `whole` K in place of blocks."""
        if not isinstance(system, Iterative):
            return system
        slack = FINAL_SLACK * len(self.table) * (1000 if whole else 1)
        return Iterative(system.cavity, whole or self._times, slack, system.dual)


def centred(kernel: np.ndarray) -> np.ndarray:
    means = kernel.mean(axis=0)
    return kernel - means - (means - means.mean())[:, None]


def _check_definite(eigenvalues: np.ndarray) -> None:
    if eigenvalues.min() < -INDEFINITE * eigenvalues.max():
        raise np.linalg.LinAlgError("The kernel is not positive semi-definite.")
