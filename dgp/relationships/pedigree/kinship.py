"""A and H as the base matrices of a population whose individuals are part of a pedigree."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.relationships.genomic.dispatcher import Dispatcher
from dgp.relationships.genomic.kinds import PEDIGREE_BASES, Base, Kernel, Margins
from dgp.relationships.genomic.marker_blocks import pattern_bytes
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.relationships.genomic.product import marker_kernel
from dgp.solvers.linear.operators import Operator
from dgp.solvers.pedigree.numerator import Numerator, spread
from dgp.study.ancestry import Ancestry

if TYPE_CHECKING:
    from dgp.solvers.pedigree.single_step import Genotyped, SingleStep

NO_MARKERS = "it needs markers, and the data set has only a pedigree"
MOST_DENSE = 6000  # genotyped individuals; beyond them, G is a product with their markers
MOST_TO_FACTORISE = 8000  # ungenotyped ancestors; beyond them, conjugate gradients are faster


@dataclass(frozen=True)
class Kinship:
    """A population's pedigree, with the markers of those in it who are genotyped."""

    ancestry: Ancestry
    markers: Markers | None  # of `ancestry.genotyped`
    dispatcher: Dispatcher = field(default_factory=Dispatcher)
    most_dense: int = MOST_DENSE
    most_to_factorise: int = MOST_TO_FACTORISE

    @property
    def default(self) -> Base:
        return "single_step" if self.markers else "pedigree"

    def shared_by(self, dispatcher: Dispatcher) -> "Kinship":
        """Use `dispatcher` for products with G. If it cannot help, keep the cached G."""
        is_dense = len(self.ancestry.genotyped) <= self.most_dense
        return self if is_dense or dispatcher.workers == 1 else replace(self, dispatcher=dispatcher)

    def base_of(self, kernel: Kernel) -> Base:
        return kernel.base(has_markers=False, has_matrix=False, of_pedigree=self.default)

    def obstacle(self, kernel: Kernel) -> str | None:
        return None if kernel.kind in ("relationship", "pedigree", self.default) else NO_MARKERS

    @cached_property
    def genomic(self) -> np.ndarray | MarkerSpace:
        """G among the genotyped, before it is tuned."""
        assert self.markers
        if self.markers.n_individuals <= self.most_dense:
            return marker_kernel(self.markers, "additive")
        resident = pattern_bytes(self.markers) is not None
        return MarkerSpace(self.markers, "additive", self.dispatcher, resident)

    @cached_property
    def genotyped(self) -> "Genotyped":
        from dgp.solvers.pedigree.single_step import Genotyped

        ancestry, G = self.ancestry, self.genomic
        if isinstance(G, np.ndarray):
            found = Genotyped(ancestry.genotyped, Operator.of(G), G.diagonal())
        else:
            found = Genotyped(ancestry.genotyped, G.operator(Kernel()), G.margins.diagonal)
        if ancestry.tune:
            return found.tuned(ancestry.numerator)
        return replace(found, constant=ancestry.constant, slope=ancestry.slope)

    @cached_property
    def single_step(self) -> "SingleStep":
        from dgp.solvers.pedigree.single_step import SingleStep

        pedigree, blending = self.ancestry.numerator, self.ancestry.blending
        return SingleStep(pedigree, self.genotyped, blending, self.most_to_factorise)

    def whole(self, base: Base) -> "Numerator | SingleStep":
        """The matrix among everyone in the pedigree."""
        assert base in PEDIGREE_BASES
        return self.single_step if base == "single_step" else self.ancestry.numerator

    def matrix(self, base: Base) -> np.ndarray:
        """A or H among the population's own individuals."""
        return self.whole(base).between(self.ancestry.members, self.ancestry.members)


@dataclass(frozen=True)
class ThroughPedigree:
    """A or H as a streamed base matrix: its products go through the pedigree."""

    kinship: Kinship
    base: Base

    @cached_property
    def margins(self) -> Margins:
        """For H the diagonal is approximate. It only sets a scale, and the exact one is costly."""
        whole, members = self.kinship.whole(self.base), self.kinship.ancestry.members
        diagonal = whole.diagonal() if isinstance(whole, Numerator) else whole.rough_diagonal()
        mean = self.operator(Kernel())(np.ones((1, len(members)))).mean() / len(members)
        return Margins(diagonal[members], float(mean))

    def operator(self, kernel: Kernel) -> Operator:
        whole, members = self.kinship.whole(self.base), self.kinship.ancestry.members
        exact = isinstance(whole, Numerator) or (
            whole.is_exact and isinstance(self.kinship.genomic, np.ndarray)
        )

        def times(block: np.ndarray) -> np.ndarray:
            if len(members) == whole.size:
                return whole.times(block)
            return whole.times(spread(block, members, whole.size)).take(members, axis=1)

        return Operator(times, precision=np.float64 if exact else np.float32)
