"""One table and one kernel, solved at any matrices by the system that the budget allows."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from dgp.solvers.linear.lanczos import Lanczos
from dgp.solvers.linear.operators import Operator, Problem
from dgp.solvers.linear.reml_single import QUADRATURE_RESIDUAL, probe_count

from .cavity import Cavity
from .choice import work_by_cells, work_by_gaps
from .exact import ByCells, ByGaps, Rotation
from .iterative import Iterative, Product
from .table import CellTable, Matrices, System

# The tolerance per cell, in squared standard units: during the search, and for the predictions.
SLACK, FINAL_SLACK = 3e-6, 1e-9
INDEFINITE = 1e-4  # of the largest eigenvalue
LEAST_NOISE = 0.1  # over the genetic variance, down to which a quadrature is run to convergence
MOST_NODES = 500


class Systems:
    def __init__(
        self,
        table: CellTable,
        blocks: Sequence[np.ndarray],
        exact_work: float,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """The centred K is taken to be zero outside `blocks`, which lie along its diagonal."""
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

    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """K's eigenvalues and vectors, without the constant vector. K must be one block."""
        if not (self.is_exact and self._by_gaps):
            return spectrum_of(self.blocks[0])
        rotation = self._rotation
        kept = np.arange(len(rotation.values)) != np.abs(rotation.effects[0]).argmax()
        return rotation.values[kept].clip(0), np.ascontiguousarray(rotation.vectors[:, kept])

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        if self.is_exact and self._by_gaps:
            return self.spectrum()[0]
        values = np.sort(np.concatenate([np.linalg.eigvalsh(block) for block in self.blocks]))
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


class SystemsByProducts(Systems):
    """Systems for a K that no process holds. `times` multiplies by the centred K."""

    def __init__(
        self, table: CellTable, times: Product, eigenvalues: np.ndarray, place: str
    ) -> None:
        super().__init__(table, [], 0)
        self._product, self.eigenvalues, self._place = times, eigenvalues, place

    @property
    def name(self) -> str:
        return f"iterative{self._place}"

    def _times(self, table: np.ndarray) -> np.ndarray:
        return self._product(table)


def probed_eigenvalues(
    operator: Operator, size: int, lines: np.ndarray, typical: float, seed: int
) -> np.ndarray:
    """Stand-ins for those of the centred K among `lines`: quantiles of a Lanczos quadrature.

    `operator` is K among `size` individuals, and `typical` is the mean eigenvalue.
    """
    n = len(lines)
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (probe_count(n), n))
    run = Lanczos(operator, size, [Problem(lines, np.ones((n, 1)), np.ones(n), z) for z in signs])
    for _ in run.steps(np.full(len(signs), LEAST_NOISE * typical), QUADRATURE_RESIDUAL, MOST_NODES):
        pass
    rules = list(map(run.quadrature, range(len(signs))))
    nodes, weights = np.hstack([[rule.nodes, rule.weights] for rule in rules])
    _check_definite(nodes)
    order = nodes.argsort()
    # Each is the mean over its share of the weight, which keeps the sum of the few large ones.
    below, sums = (np.append(0, (weights * f)[order].cumsum()) / weights.sum() for f in (1, nodes))
    return np.maximum(np.diff(np.interp(np.linspace(0, 1, n), below, sums)) * (n - 1), 0)


def spectrum_of(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centred kernel's eigenvalues and vectors, without the constant vector."""
    from scipy.linalg import eigh

    kernel = centred(kernel)
    kernel -= kernel.trace() / len(kernel) ** 2  # so that the constant's vector comes first
    values, vectors = eigh(kernel.T, overwrite_a=True, check_finite=False, driver="evd")
    return values[1:].clip(0).astype(float), np.array(vectors[:, 1:], order="C")


def centred(kernel: np.ndarray) -> np.ndarray:
    means = kernel.mean(axis=0)
    return kernel - means - (means - means.mean())[:, None]


def _check_definite(eigenvalues: np.ndarray) -> None:
    if eigenvalues.min() < -INDEFINITE * eigenvalues.max():
        raise np.linalg.LinAlgError("The kernel is not positive semi-definite.")
