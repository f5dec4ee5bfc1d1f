"""What the solvers that need only products allocate, in bytes."""

from dgp.relationships.genomic.cross_products import BAND_BYTES, TILE
from dgp.solvers.linear.lanczos import KEPT_ENTRIES

from .workload import Workload

LANCZOS_VECTORS = 14  # of each problem, apart from those of its design
LONG_RUN = 500  # steps; runs take about 100, and more only at a heritability near 1
FIRST_PASS_VECTORS = 5  # the same among the individuals, for a run among the markers
DRAW_VECTORS = 16 * 12  # a block of simulated traits, in conjugate gradients


def _operators(work: Workload, count: int = 1) -> int:
    """The copies of kernels in single precision, unless a base matrix already serves as one."""
    n, kernels = work.shape.individuals, work.method.kernels()
    is_single = n > work.resources.limits.most_in_double
    is_base = kernels[0].is_linear or kernels[0].kind == "squared"
    size = 4 * (count - (is_single and is_base)) + 4 * (not (is_base or is_single))
    return size * n * n * (not work.route.is_streamed)


def lanczos_bytes(work: Workload, problems: int) -> int:
    """What a Lanczos run among the individuals takes."""
    vectors = problems * (LANCZOS_VECTORS + 3 * work.shape.effects)
    steep = any(kernel.kind == "squared" for kernel in work.method.kernels())
    earlier = problems * _basis(work, work.shape.individuals) * steep
    return _operators(work) + 8 * work.shape.individuals * vectors + earlier


def _basis(work: Workload, length: int) -> int:
    """What one problem's kept Lanczos vectors take."""
    return 4 * min(KEPT_ENTRIES, length * min(length, work.route.steps, LONG_RUN))


def one_run_bytes(work: Workload) -> int:
    """What a run takes that keeps its Lanczos vectors, and so also gives the solutions."""
    shape, side = work.shape, work.route.side
    length = shape.individuals if side == "individuals" else shape.markers
    kept = work.cells * _basis(work, length)
    if side == "individuals":
        return lanczos_bytes(work, work.problems) + kept
    first_pass = 8 * shape.individuals * work.problems * (FIRST_PASS_VECTORS + shape.effects)
    vectors = 8 * length * work.problems * (LANCZOS_VECTORS + shape.effects)
    stepping = 12 * shape.individuals * work.problems + sums_bytes(work) * (side == "sums")
    return max(first_pass, stepping) + vectors + kept


def sums_bytes(work: Workload) -> int:
    """A worker's share of each training set's Z'Z, with room to form it or to track inner folds."""
    shape, workers = work.shape, 1 if work.route.self_contained else work.resources.workers
    p, count = shape.markers, work.layouts + (work.layouts > 1)
    tile = min(TILE, p)
    share = 1 / workers if workers <= 2 else 2 / workers  # the squares are not all alike
    band = min(3 * BAND_BYTES // (1 + shape.countable), 12 * shape.individuals * p)
    followed = work.watched * p * (2 / 5 if shape.pattern_bytes else 8)
    return int(2 * count * p * (p + tile) * share + max(band, 24 * count * tile**2, followed))


def krylov_bytes(work: Workload, units: int) -> int:
    """The operators and the sketch's copies: the population's, one per kernel, and two more."""
    terms, rank = work.method.needs().terms, work.route.terms.rank
    copies = 4 + terms + work.shape.repeats
    return _operators(work, terms) + 4 * rank * (copies * units + 2 * work.shape.individuals)


def draws_bytes(work: Workload) -> int:
    """What the simulation for reliabilities takes. It holds the markers as patterns."""
    shape, route = work.shape, work.route
    if not route.error_draws:
        return 0
    patterns = shape.pattern_bytes * len(route.bases) * (not route.is_in_marker_space)
    solver = krylov_bytes(work, shape.training) * (route.solver == "reml_streamed")
    solver += sums_bytes(work) * (route.side == "sums")
    return patterns + solver + 8 * DRAW_VECTORS * (shape.records + shape.markers // 4)
