"""What the workers have, and every size at which the planner changes its choice."""

from dataclasses import dataclass

import numpy as np

from dgp.models.route import Route
from dgp.relationships.genomic.product import TILE

from .costs import COSTS, Costs


@dataclass(frozen=True)
class Limits:
    # Individuals in the data set.
    most_in_memory: int = 30_000  # beyond this a factorisation takes longer than streaming
    fewest_for_patterns: int = 10_000  # from here they are faster than a kernel in memory
    fewest_for_device: int = 5000  # below this the exact routes on the processor are as fast
    most_for_leave_one_out: int = 2500  # beyond this, kernel ridge is much faster on inner folds
    most_in_double: int = 8192  # larger matrices are kept in single precision
    most_in_pedigree: int = 5000  # beyond this, products through it are faster than A or H
    most_pedigree_entries: int = 2**27  # (individuals + genotyped) × the pedigree's size
    tile: int = TILE

    # Individuals in the training set.
    most_for_reml_eigen: int = 1000  # beyond this a Lanczos run and one factorisation are faster
    fewest_for_pilot: int = 2000  # from here a good start and single precision pay in REML
    most_for_path_eigen: int = 700  # beyond this Lanczos is faster
    most_for_path_eigen_alone: int = 200  # the same where many fits share no decomposition
    most_for_reml_eigen_alone: int = 300
    many_patterns: int = 10  # patterns of missing traits; from this many, fits share too little
    most_to_factorise: int = 6000  # up to this, direct solvers take over where Lanczos stalls
    most_for_exact_errors: int = 8192  # beyond this, mixed models go by products even in memory
    few_markers: float = 0.8  # per record; below this the markers' own cross-product is less work
    squared_markers: int = 50  # per record; below this it is so even under leave-one-out

    # Floating-point operations in a step of REML for any terms, beyond which Krylov is faster.
    most_dense_work: float = 1e11
    most_null_work: float = 2e10
    most_null_entries: int = 2**22  # of individuals × effects, in the null fit's dense arrays

    # Covariances across environments or traits, as `solvers.across.choice.Budget` describes them.
    most_exact_work: float = 1e11
    most_work_for_shrunk: float = 5e7
    most_exact_lines: int = 6000
    block_of_lines: int = 1000
    most_cells_for_errors: int = 3000
    most_for_own_errors: int = 8000

    # Krylov's probes.
    probe_length: int = 128_000  # probes × individuals
    most_probe_entries: int = 2**22  # probes × records
    fewest_probes: int = 12
    ample_probe_length: int = 1_000_000  # at which fewer than that will do
    most_exact_entries: int = 25_000_000  # records × pedigree, for exact traces and errors
    sketch_rank: int = 512
    most_sketch_entries: int = 2**25  # rank × individuals
    error_draws: int = 384  # so that a reliability's standard error is at most 0.026

    # Steps of Lanczos: few where a factorisation can take over, and many where none can.
    reml_steps: int = 200
    long_reml_steps: int = 5000
    path_steps: int = 250
    long_path_steps: int = 1200

    # Bytes.
    small_patterns: int = 2**27  # a product with fewer is too quick to split among workers
    most_calls_held: int = 2**28  # by a final fit, which leaves more of them in the store
    batch_records: int = 2**28  # kept by a batch's cells, where individuals have several records
    cpu_team: int = 2**26  # networks trained together gain nothing past the CPU's cache
    gpu_team: int = 2**31

    costs: Costs = COSTS

    def tile_dtype(self, individuals: int) -> type:
        return np.float64 if individuals <= self.most_in_double else np.float32


LIMITS = Limits()


@dataclass(frozen=True)
class Resources:
    workers: int = 1
    memory: int = 2**62  # bytes that one task may use
    device: str = "cpu"
    limits: Limits = LIMITS
    may_stream: bool = True  # or else kernels are held in memory, whatever their size


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"


def shortage(route: Route, resources: Resources) -> str | None:
    """Why the route does not fit in a worker's memory, or None if it does."""
    if route.bytes <= resources.memory:
        return None
    return (
        f"it needs about {gigabytes(route.bytes)} of memory per worker, and each has "
        f"{gigabytes(resources.memory)}; use fewer workers or larger ones"
    )
