"""The posterior of any line's values in every slot, given the records."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.pedigree.relatives import Relatives
from dgp.relationships.population import Population, Targets
from dgp.solvers.across.errors import CavityErrors, ExactErrors, Lines


class Sums(NamedTuple):
    """Weighted sums of a line's values. Each array is (sums, slots)."""

    genetic: np.ndarray
    residual: np.ndarray


@dataclass(frozen=True)
class Posterior:
    kernel: Kernel
    unit: float  # by which the kernel is divided
    lines: np.ndarray  # the table's, as individuals
    kernel_means: np.ndarray | None  # among those, if values are differences from their mean
    seen: np.ndarray  # the slot of each column
    scale: np.ndarray  # of each column
    genetic: np.ndarray  # Sg among the slots, in the traits' units
    residual: np.ndarray
    dual: np.ndarray  # P y, as (lines, columns)
    own_dual: np.ndarray  # the same, times each cell's link
    errors: ExactErrors | CavityErrors
    traits: tuple[str, ...]
    level: np.ndarray  # by slot: the mean record at its own mean covariates, or NaN without any
    plot_variance: np.ndarray  # by slot, where plots repeat

    @property
    def has_reliabilities(self) -> bool:
        """Whether the errors follow each line's relatives."""
        return isinstance(self.errors, ExactErrors) or self.errors.vectors is not None

    def takes_products(self, targets: Targets) -> bool:
        """Whether to multiply by the targets' kernel, since its entries are dear and not needed."""
        is_streamed = isinstance(targets, Population) and bool(targets.streams)
        return not self.has_reliabilities and (is_streamed or isinstance(targets, Relatives))

    def links(self, sums: Sums) -> tuple[np.ndarray, np.ndarray]:
        """The covariances of the sums with the columns' genetic values and with their residuals."""
        genetic = sums.genetic @ self.genetic[:, self.seen] / self.scale
        return genetic, sums.residual @ self.residual[:, self.seen] / self.scale

    def positions(self, individuals: np.ndarray) -> np.ndarray:
        """Each individual's row in the table, or -1."""
        position = np.full(max(self.lines.max(), individuals.max(initial=0)) + 2, -1)
        position[self.lines] = np.arange(len(self.lines))
        return position[individuals]


class Queried:
    """Some lines to predict, and the kernel between them and the table's lines."""

    def __init__(self, posterior: Posterior, targets: Targets, rows: np.ndarray) -> None:
        self.posterior, kernel = posterior, posterior.kernel
        self.position = posterior.positions(targets.identities(rows))
        if posterior.takes_products(targets):
            # Each column of the dual sums to zero, so only the means of K's columns are taken off.
            assert posterior.kernel_means is not None
            columns = [targets.times(kernel, rows, posterior.lines, d) for d in posterior.dual.T]
            image = np.column_stack(columns) - posterior.kernel_means @ posterior.dual
            self._image = image / posterior.unit
            self.own, self.between = np.ones(len(rows)), np.empty((len(rows), 0))
            return
        self.between = targets.between(kernel, rows, posterior.lines)
        own = targets.diagonal(kernel, rows)
        if (means := posterior.kernel_means) is not None:
            own = own - 2 * self.between.mean(axis=1) + means.mean()
            self.between -= means
        self.between /= posterior.unit
        self.own = np.maximum(own, 0) / posterior.unit
        self._image = self.between @ posterior.dual

    def has_cells(self, weights: np.ndarray) -> np.ndarray:
        """Whether each line has a cell in any slot that a row of `weights` reads."""
        filled = self.posterior.errors.table.filled[self.position] & (self.position >= 0)[:, None]
        return filled @ weights[:, self.posterior.seen].T != 0

    def means(self, sums: Sums) -> tuple[np.ndarray, np.ndarray]:
        """The posterior means of the sums' genetic and residual parts, as (lines, sums)."""
        genetic, residual = self.posterior.links(sums)
        own = self.posterior.own_dual[self.position] * (self.position >= 0)[:, None]
        return self._image @ genetic.T, own @ residual.T

    def prior(self, sums: Sums, *, whole: bool = False) -> np.ndarray:
        """The sums' prior variances, or if `whole` their covariances as (lines, sums, sums)."""
        matrices = self.posterior.genetic, self.posterior.residual
        genetic, residual = (
            weights @ matrix @ weights.T if whole else np.vecdot(weights @ matrix, weights)
            for weights, matrix in zip(sums, matrices, strict=True)
        )
        # Errors that take every line for an average one need a prior that does so too.
        own = self.own if self.posterior.has_reliabilities else np.ones(len(self.own))
        return np.multiply.outer(own, genetic) + residual

    def explained(self, sums: Sums, *, whole: bool = False) -> np.ndarray:
        """The part of `prior` that the records explain."""
        lines = Lines(self.position, self.own, self.between)
        return self.posterior.errors.explained(lines, self.posterior.links(sums), whole=whole)
