"""Estimating a table's covariance matrices, and solving the model at the estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np

from dgp.methods.products import operator_of
from dgp.models.batch import Batch
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.across.cavity import Cavity
from dgp.solvers.across.iterative import Iterative, Product
from dgp.solvers.across.search import Optimum, minimise
from dgp.solvers.across.shrunk import FIXED, Shrunk
from dgp.solvers.across.structure import Structure
from dgp.solvers.across.systems import (
    Systems,
    SystemsByProducts,
    centred,
    probed_eigenvalues,
    spectrum_of,
)
from dgp.solvers.across.table import Matrices, System
from dgp.solvers.pedigree.numerator import spread

from .columns import Columns
from .families import MOST_FREE_TRAITS, Covariance, Families, Residual

# A search stops when the deviance gains less than this. `ROUGH` is half a standard error in all.
PRECISE, ROUGH = 1e-5, 0.25
MANY_COLUMNS = 50
MANY_CELLS = 5000  # beyond these, a standard error is too small to matter to predictions
# Added to the diagonal of a prior's centre: shares of its own and of the total variance. A singular
# centre would confine the estimate to its span.
LOOSENING = 0.03, 0.003
# The prior strengths that the data choose among. Weaker ones take more steps and predict no better.
GENETIC_STRENGTHS, RESIDUAL_STRENGTHS = 2.0 ** np.arange(2, 13), 4.0 ** np.arange(3, 7)


class OnKernel:
    """A table with one kernel, scaled so that it gives the lines a variance of 1."""

    def __init__(self, batch: Batch, columns: Columns, kernel: Kernel) -> None:
        self.batch, self.columns, self.kernel = batch, columns, kernel
        population, lines, budget = batch.population, columns.lines, batch.route.across
        self.whole: Product | None = None
        self.systems: Systems
        if batch.route.is_streamed:
            self._by_products()
            return
        if len(lines) <= budget.block:
            matrix = population.among(kernel, lines)
            self.means, blocks = matrix.mean(axis=1), [centred(matrix)]
        else:
            self.means, blocks = self._in_blocks(-(-len(lines) // budget.block))
        blocks = [block / block.dtype.type(self.unit) for block in blocks]
        tick = partial(batch.monitor.advance, 0)
        self.systems = Systems(columns.table, blocks, budget.exact_work, tick)

    @cached_property
    def unit(self) -> float:
        diagonal = self.batch.population.diagonal(self.kernel, self.columns.lines)
        return max(float(diagonal.mean() - self.means.mean()), 0) or 1.0

    def _by_products(self) -> None:
        """Set `means` and `systems` from products with the whole population's kernel."""
        batch, lines, size = self.batch, self.columns.lines, self.batch.population.size
        operator = operator_of(batch, self.kernel)

        def among_lines(table: np.ndarray) -> np.ndarray:
            return operator(spread(table.T, lines, size))[:, lines].T.astype(float)

        def times(table: np.ndarray) -> np.ndarray:
            image = among_lines(table) / self.unit
            return image - image.mean(axis=0)

        self.means = among_lines(np.ones((len(lines), 1)))[:, 0] / len(lines)
        # One seed for all sets, so that a fit does not depend on which of them shared its table.
        values = probed_eigenvalues(operator, size, lines, self.unit, seed=0) / self.unit
        self.whole = times
        self.systems = SystemsByProducts(self.columns.table, times, values, batch.route.place)

    def _in_blocks(self, count: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """The kernel's row means, and diagonal blocks of the centred kernel.

        Near IDs are often kin.
        """
        population, lines = self.batch.population, self.columns.lines
        self.whole, means = self._times, population.sums(self.kernel, lines) / len(lines)
        blocks = []
        for rows in np.array_split(np.arange(len(lines)), count):
            block = population.among(self.kernel, lines[rows]) + means.mean()
            blocks.append((block - means[rows] - means[rows, None]).astype(np.float32))
        return means, blocks

    @cached_property
    def matrix(self) -> np.ndarray:
        """The kernel among all the table's lines."""
        if not self.whole:
            return self.systems.blocks[0]
        matrix = self.batch.population.among(self.kernel, self.columns.lines, np.float32)
        return np.divide(matrix, self.unit, out=matrix)

    def _times(self, table: np.ndarray) -> np.ndarray:
        """Multiply by the centred kernel. The columns of `table` must sum to zero."""
        image = (table.T.astype(np.float32) @ self.matrix).T
        return image - image.mean(axis=0)

    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        return spectrum_of(self.matrix) if self.whole else self.systems.spectrum()


@dataclass(frozen=True)
class Estimates:
    on: OnKernel
    matrices: Matrices
    system: System
    family: Structure | Shrunk
    optimum: Optimum
    compound: Optimum | None  # the fit of `Families.compound`, if it was on the way

    @classmethod
    def of(
        cls,
        batch: Batch,
        columns: Columns,
        kernels: Sequence[Kernel],
        covariance: Covariance,
        residual: Residual,
        factors: int,
    ) -> "Estimates":
        """Fit with each kernel, and keep the one under which the structure is likeliest."""
        structure = Families(columns, columns.seen).structure(covariance, residual, factors)
        rivals, start = list[tuple[OnKernel, Optimum]](), None
        rough = ROUGH * max(len(columns.table) / MANY_CELLS, 1)
        for kernel in kernels:
            on = OnKernel(batch, columns, kernel)
            precise = on.systems.is_exact and covariance != "shrunk"
            rivals.append(
                (on, minimise(structure, on.systems, PRECISE if precise else rough, start))
            )
            # At zero a loading has no slope, so the next kernel starts a little way from it.
            start = np.copysign(np.hypot(found := rivals[-1][1].parameters, 0.1), found)
        on, optimum = min(rivals, key=lambda rival: rival[1].system.deviance)
        is_plain = covariance == "shrunk" or (covariance == "compound" and len(columns.traits) == 1)
        compound = optimum if is_plain and residual == "auto" else None
        family: Structure | Shrunk = structure
        if covariance == "shrunk" and columns.table.n_columns > 1:
            family = _shrunk(on, optimum.matrices, residual in ("common", "diagonal"))
            optimum = minimise(family, on.systems, rough)
        system = on.systems.settled(optimum.system, on.whole)
        return cls(on, optimum.matrices, system, family, optimum, compound)

    @cached_property
    def cavity(self) -> Cavity:
        if isinstance(self.system, Iterative):
            return self.system.cavity
        return self.on.systems.cavity(self.matrices)

    @cached_property
    def correlation_errors(self) -> np.ndarray:
        if isinstance(self.family, Shrunk):
            return self.family.correlation_errors(self.matrices, self.cavity)
        return self.family.correlation_errors(self.optimum.parameters, self.optimum.system)

    def _compound_structure(self, slots: np.ndarray) -> Structure:
        sides = Families(self.on.columns, slots).compound()
        return Structure(*(list(side.values()) for side in sides))

    @cached_property
    def _compound_parameters(self) -> np.ndarray:
        structure = self._compound_structure(self.on.columns.seen)
        return (self.compound or minimise(structure, self.on.systems, ROUGH)).parameters

    def among_slots(self, *, all_of_them: bool) -> Matrices:
        """Sg and Se among all slots. Slots without cells are filled in from the compound model.

        Unless `all_of_them` is set, such slots are left at zero.
        """
        columns = self.on.columns
        slots, seen = np.arange(len(columns.scale)), np.ix_(columns.seen, columns.seen)
        found = np.zeros((2, len(slots), len(slots)))
        found[0][seen], found[1][seen] = self.matrices
        if all_of_them:
            compound = self._compound_structure(slots).matrices(self._compound_parameters)
            for matrix, prior in zip(found, compound, strict=True):
                inverse = np.linalg.pinv(prior[seen], rtol=1e-9, hermitian=True)
                slopes = prior[:, columns.seen] @ inverse
                slopes[columns.seen] = np.eye(len(columns.seen))
                matrix[:] = prior + slopes @ (matrix[seen] - prior[seen]) @ slopes.T
        return found[0], found[1]

    def compound_variances(self) -> dict[str, np.ndarray]:
        """Each part's variance for each standardised trait.

        Empty if no compound model was fitted.
        """
        if not self.compound:
            return {}
        genetic, residual = Families(self.on.columns, self.on.columns.seen).compound()
        names = [*genetic, *(f"residual_{name}" for name in residual)]
        loadings = self.compound.parameters.reshape(len(names), len(self.on.columns.traits), -1)
        return dict(zip(names, np.sum(loadings**2, axis=2), strict=True))


def _shrunk(on: OnKernel, compound: Matrices, fixed_residual: bool) -> Shrunk:
    floor = LOOSENING[1] * sum(matrix.diagonal() for matrix in compound)
    genetic, residual = (m + np.diag(LOOSENING[0] * m.diagonal() + floor) for m in compound)
    centres = genetic, compound[1] if fixed_residual else residual
    system = on.systems(centres)
    cavity = system.cavity if isinstance(system, Iterative) else on.systems.cavity(centres)
    strengths: Sequence[np.ndarray] = (GENETIC_STRENGTHS, RESIDUAL_STRENGTHS)
    if len(on.columns.traits) > MOST_FREE_TRAITS:
        # A few pairs of traits may be far from the centre, which the likeliest strength would hide.
        weak = 2.0 ** np.arange(np.log2(len(genetic)) + 0.01)
        strengths = weak, 4 * weak
    elif len(genetic) > MANY_COLUMNS:  # a weaker prior cannot hold so many covariances
        strengths = tuple(np.unique(np.maximum(each, len(genetic))) for each in strengths)
    pairs = product(strengths[0], [FIXED] if fixed_residual else strengths[1])
    return Shrunk.around(centres, cavity, system.slopes(), pairs)
