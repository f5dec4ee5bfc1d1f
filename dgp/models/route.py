"""What a method tells the planner, and what the planner decides for its batches."""

from dataclasses import dataclass
from typing import Literal

from dgp.relationships.genomic.kinds import Base
from dgp.solvers.across.choice import NO_BUDGET, Budget
from dgp.solvers.terms import choice

SolverFamily = Literal[
    "general",  # at most an eigendecomposition of each kernel, and a copy of the markers
    "spectral",  # the same, shared by all the parts of a cell
    "eigenbasis",  # the same for chains, which can also do with a probed likelihood
    "least_squares",
    "reml",
    "loci",
    "across",  # covariances across environments or traits
    "ridge",
    "kernel_ridge",
    "gibbs",
    "network",
    "external",  # sets share nothing
    "blend",
]
MIXED = ("reml", "loci", "eigenbasis")  # the families that give reliabilities
Solver = Literal[
    "direct",  # the method's exact way in memory, which every method has
    "least_squares_by_kernel",
    "least_squares_by_markers",
    "reml_eigen",
    "reml_lanczos",
    "reml_left_out",
    "reml_terms",  # by `Route.terms`; the others are for one kernel and one record per individual
    "reml_streamed",
    "loci_eigen",
    "loci_lanczos",
    "loci_streamed",
    "across",  # by `Route.across`
    "path_eigen",
    "path_lanczos",
    "path_left_out",
]
Precision = Literal["single", "double"]
Holding = Literal["memory", "tiles", "patterns", "store", "pedigree"]
# Where a Lanczos run works: the last two are among the markers, by passes or on Z'Z.
Side = Literal["individuals", "markers", "sums"]


@dataclass(frozen=True)
class Needs:
    """A method's family of solvers, and the settings that affect their cost."""

    family: SolverFamily = "general"
    products_suffice: bool = False  # whether it can do without the kernel's entries
    terms: int = 1  # kernels that are in the model at once
    crossed: bool = False  # whether a term crosses the individuals with another factor
    inner_folds: int = 1  # that are fitted for each set
    batch_size: int = 1  # records in a step of gradient descent


@dataclass(frozen=True)
class Route:
    """How a batch is fitted. The default is exact, and suits any method on small data."""

    solver: Solver = "direct"
    holding: Holding = "memory"
    precision: Precision = "double"  # the least for REML's factorisations
    width: int = 32  # the most training sets in a batch
    bytes: int = 0  # an estimate of one task's peak
    bases: tuple[Base, ...] = ()  # the matrices to hold, which all the batches share
    self_contained: bool = True  # or else a batch needs the other workers' help
    steps: int = 0  # the most in a Lanczos run
    may_factorise: bool = True  # whether a factorisation takes over where Lanczos stalls
    side: Side = "individuals"
    both_ways: bool = False  # whether the patterns are held twice, for faster products
    error_draws: int = 0  # that give a final fit reliabilities without a factorisation
    terms: choice.Solver = choice.EXACT  # for REML of any list of terms
    across: Budget = NO_BUDGET
    team: int = 32  # networks that are trained in step
    members: tuple["Route", ...] = ()  # of a blend's ingredients

    @property
    def is_streamed(self) -> bool:
        return self.holding != "memory"

    @property
    def is_in_marker_space(self) -> bool:
        return self.holding in ("patterns", "store")

    @property
    def place(self) -> str:
        """Where products are taken, as words to put after a solver's name in the results."""
        places = {"memory": "", "tiles": " on tiles", "pedigree": " on the pedigree"}
        return places.get(self.holding, " on Z'Z" if self.side == "sums" else " on markers")
