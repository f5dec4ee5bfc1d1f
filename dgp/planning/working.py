"""What each solver allocates for a batch, in bytes, beyond the data and the base matrices.

n counts all individuals, t those in training, and p the markers.
"""

import math
from collections.abc import Callable

from dgp.genotypes.markers import BLOCK_CALLS
from dgp.methods.auto.background import Background, StreamedBackground
from dgp.methods.penalised.paths import ENOUGH_RECORDS, LINKED_AT_ONCE, MOST_TO_FACTORISE
from dgp.methods.registry import ESTIMATORS
from dgp.models.route import MIXED, Solver, SolverFamily
from dgp.models.wholes import FEWEST_SHARING, MOST_ABSENT
from dgp.solvers.linear.reml_single import probe_count
from dgp.solvers.neural.layers import row_length, training_bytes
from dgp.solvers.terms import choice

from . import across
from .products import LONG_RUN, draws_bytes, krylov_bytes, lanczos_bytes, one_run_bytes, sums_bytes
from .shape import Shape
from .workload import Workload

Formula = Callable[[Workload], int]

EIGEN_MATRICES = 6  # the kernel, its projection, LAPACK's copy and two of work, and the vectors
PREDICTED_AT_ONCE = 2048  # individuals, when a final model values its own
SAVED_DRAWS = 200  # of each marker's effect, in a final Bayesian model
LANE_BYTES = 200  # of a marker in one chain: its state, tallies and block of Z'WZ
PATTERN_TABLE_BYTES = 1500  # of a marker in a sampler's design, while its pieces are joined
NONZERO_BYTES = 100  # of the sparse design: 12 in each of T, WT, their parts and their products
LEVEL_BYTES = 2000  # of a level, in the blocks of 64 vectors that a sparse factor solves
PLACE_BYTES = 4000  # of a plot: its precisions, their slopes, and three sparse factors
FILL_BYTES = 20  # of a pair of crossed levels: half an entry in two factors and an inverse
PROBE_VECTORS = 8  # for each probe, as long as the records
REWEIGHTING_VECTORS = 44  # of each problem: its points, their slopes, and a step's least squares
ERROR_ENTRIES, ERROR_ARRAYS = 2**21, 7  # in which `LevelErrors` takes the held-out records


def _square_bytes(work: Workload, count: float) -> int:
    """The bytes of `count` square matrices among the training individuals."""
    return int(8 * count * work.shape.training**2)


def _between_bytes(work: Workload, count: int) -> int:
    """The bytes of `count` matrices between those to predict and the training individuals."""
    shape = work.shape
    rows = min(shape.individuals, PREDICTED_AT_ONCE) if shape.final else shape.held_out
    return 8 * count * rows * shape.training


def _has_earlier_fit(work: Workload) -> bool:
    """Whether the last cell's fit is still held while the next is made, as in a sweep."""
    return work.cells > 1 and not work.shape.final


def _whole_spectrum(work: Workload) -> int:
    """An eigendecomposition of all the records that any of several traits has."""
    shape = work.shape
    union = min(shape.individuals - shape.held_out, shape.training / (1 - MOST_ABSENT))
    size = max(shape.training, union * (shape.gap_patterns >= FEWEST_SHARING))
    return int(8 * EIGEN_MATRICES * size**2)


def _reweighting_bytes(shape: Shape) -> int:
    """The memory that reweighting takes for one problem of a class or a count."""
    return 8 * shape.training * (REWEIGHTING_VECTORS + 3 * shape.effects)


def _inner_vectors(work: Workload) -> int:
    t, p = work.shape.training, work.shape.markers
    each = 8 * (p + t) * (8 + 2 * work.shape.effects)
    if work.shape.linked:
        each += 8 * 4 * p + _reweighting_bytes(work.shape)
    return (work.setting("inner_folds") + 1) * each


def _general(work: Workload) -> int:
    """An eigendecomposition, and the markers as float32 with some vectors for each inner fold."""
    t, p = work.shape.training, work.shape.markers
    markers = 4 * t * p + work.decoded_bytes(4, t) + _inner_vectors(work)
    eigen = max(_square_bytes(work, EIGEN_MATRICES), _between_bytes(work, 1))
    return eigen * bool(work.method.kernels()) + markers * work.method.needs_markers


def _kernel_ridge(work: Workload) -> int:
    """An eigendecomposition, and each part's dual, which is kept to the end of the batch."""
    return max(_whole_spectrum(work), _between_bytes(work, 1)) + 8 * work.sets * work.shape.training


def _descent(work: Workload) -> int:
    """The packed calls, at two, four or eight bits each, and the inner folds' vectors."""
    from dgp.solvers.sparse.predictors import call_bits

    shape, t = work.shape, work.shape.training
    if shape.call_bytes > 1:
        return _general(work)
    return t * shape.markers * call_bits(shape.ploidy) // 8 + _inner_vectors(work)


def _support_vectors(work: Workload) -> int:
    """The kernel, and either the previous kernel or the solver's own matrix."""
    return _square_bytes(work, 2.5) + _between_bytes(work, 1)


def _kept_draws(work: Workload) -> int:
    """How many draws each chain keeps."""
    return min(work.setting("draws"), work.setting("iterations") - work.setting("burn_in"))


def _held_out_draws(work: Workload) -> int:
    """Each draw's mean and variance of each held-out record, with their temporaries."""
    return 8 * 5 * work.setting("chains") * _kept_draws(work) * work.shape.held_out_records


def _eigenbasis(work: Workload) -> int:
    """The eigenvectors of every layout, which are kept to the end of the batch, or the draws."""
    sampling = _square_bytes(work, EIGEN_MATRICES + work.layouts - 1)
    filters = 8 * 4 * work.setting("chains") * _kept_draws(work) * work.shape.training
    combining = _square_bytes(work, 3) + _between_bytes(work, 4) + filters + _held_out_draws(work)
    return max(sampling, combining, _components(work) * work.shape.linked)


def _components(work: Workload) -> int:
    """The memory for classes: the decomposition, the chains' draws, or a fit's draws."""
    from dgp.solvers.gibbs.widths import width_for

    shape, width = work.shape, width_for(work.sets)
    n = min(shape.training + shape.held_out, shape.individuals)
    kept, draws = 8 * n * n * min(work.layouts, shape.gap_patterns), 4 * _kept_draws(work) * n
    of_chains = (draws + 4 * _kept_draws(work) * shape.held_out_records) * (width + work.sets)
    sampling = kept + max(8 * 4 * n * n, 4 * n * n + of_chains)
    combining = 8 * n * n + 8 * work.setting("chains") * draws + _between_bytes(work, 4)
    return max(sampling, combining + _held_out_draws(work))


def _gibbs(work: Workload) -> int:
    """The design and the chains' state, in arrays that are 4 or 16 chains wide, or the draws."""
    from dgp.methods.bayesian.regression import HIGHEST_PATTERN_PLOIDY
    from dgp.solvers.gibbs.design import MOST_PATTERNS
    from dgp.solvers.gibbs.widths import width_for

    shape, width = work.shape, width_for(work.sets)
    n, p = shape.individuals, shape.markers
    if shape.call_bytes == 1 and (shape.ploidy or math.inf) <= HIGHEST_PATTERN_PLOIDY:
        # A byte serves at least this many markers, and is held twice while the pieces are joined.
        group = int(math.log(MOST_PATTERNS, (shape.ploidy or 1) + 1 + (shape.missing_share > 0)))
        design = 2 * n * p // group + PATTERN_TABLE_BYTES * p
    else:
        design = 4 * n * p + work.decoded_bytes(8, n)
    draws = 4 * _kept_draws(work) * shape.held_out_records * (width + work.sets)
    of_rows = 8 * n * (8 + 4 * shape.linked + shape.effects)
    sampling = design + width * (LANE_BYTES * p + of_rows) + draws
    saved = 4 * 6 * SAVED_DRAWS * p * shape.final  # copied, stacked, scaled and squared
    return max(sampling, saved + _held_out_draws(work) + work.decoded_bytes(8, shape.held_out))


def _network(work: Workload) -> int:
    """The markers as float32 and a team in training, or one fit's networks as float64."""
    shape, needs = work.shape, work.method.needs()
    n, p, networks = shape.individuals, shape.markers, work.sets * needs.inner_folds
    team = min(work.route.team, networks) * training_bytes(p, needs.batch_size)
    training = 4 * n * p + team * (work.resources.device != "cuda")
    predicting = 8 * 4 * needs.inner_folds * row_length(p) + 8 * min(n * p, BLOCK_CALLS)
    weights = 4 * networks * row_length(p)
    return weights + work.decoded_bytes(12, n) + max(training, predicting)


def _external(work: Workload) -> int:
    """The markers, an inner fold's, and room for the regressor's copy and a linear system."""
    t, p = work.shape.training, work.shape.markers
    return 8 * 3 * (t * p + min(t, p) ** 2) + work.decoded_bytes(8, t)


def _blend(work: Workload) -> int:
    """Nothing, since it only averages its members' predictions."""
    return 0


_BY_FAMILY: dict[SolverFamily, Formula] = {
    "kernel_ridge": _kernel_ridge,
    "gibbs": _gibbs,
    "network": _network,
    "external": _external,
    "blend": _blend,
}
_BY_NAME: dict[str, Formula] = {
    "spvr": _support_vectors,
    "bayesian_gblup": _eigenbasis,
    "lasso": _descent,
    "elastic_net": _descent,
}


def _name(work: Workload) -> str:
    return ESTIMATORS.get(type(work.method).__name__, "")


def _direct(work: Workload) -> int:
    return _BY_NAME.get(_name(work), _BY_FAMILY.get(work.method.needs().family, _general))(work)


def _least_squares_by_kernel(work: Workload) -> int:
    return _whole_spectrum(work) + work.decoded_bytes(8, work.shape.training)


def _least_squares_by_markers(work: Workload) -> int:
    """Five copies of the markers, or two beside the eigendecomposition of Z'Z."""
    t, p = work.shape.training, work.shape.markers
    return 8 * max(5 * t * p, 2 * t * p + EIGEN_MATRICES * p * p)


def _mixed_predictions(work: Workload) -> int:
    """Each term's covariances with those to predict, their sum, and two copies of that."""
    return _between_bytes(work, work.method.needs().terms + 3)


def _reml_eigen(work: Workload) -> int:
    earlier = 2 * _has_earlier_fit(work)  # its eigenvectors and its factor
    return _square_bytes(work, EIGEN_MATRICES + earlier) + _mixed_predictions(work)


def _reml_lanczos(work: Workload) -> int:
    """The Lanczos run or a Cholesky factor. With var_e near 0, a second factor needs a copy."""
    probes = work.layouts * probe_count(work.shape.individuals, rough=True)
    factorising = _square_bytes(work, 2 if work.shape.final else 3)
    predicting = _square_bytes(work, not work.shape.final) + _mixed_predictions(work)
    return max(lanczos_bytes(work, work.sets + probes), factorising, predicting)


def _loci(work: Workload) -> int:
    """Two backgrounds with their factors, an earlier fit's factor, and the shortlist's calls."""
    t, single = work.shape.training, work.route.precision == "single"
    matrices = 3.5 if single else 5
    if work.route.solver == "loci_eigen":
        matrices += EIGEN_MATRICES + 2  # and a third background
    shortlist = 8 * 6 * t * min(Background.candidates, work.shape.markers)
    shortlist += work.decoded_bytes(8, t)
    return _square_bytes(work, matrices) + max(shortlist, _mixed_predictions(work))


def _reml_left_out(work: Workload) -> int:
    return _square_bytes(work, EIGEN_MATRICES) + 8 * 12 * work.shape.individuals * work.sets


def _reml_streamed(work: Workload) -> int:
    return max(one_run_bytes(work), draws_bytes(work)) + 8 * 3 * work.shape.individuals * work.cells


def _loci_streamed(work: Workload) -> int:
    """The batch's run, and then each fit's shortlist with Z'Z's factor or with a sketch."""
    t, p = work.shape.training, work.shape.markers
    shortlist = 8 * t * min(StreamedBackground.candidates, p)
    if work.route.side == "sums":  # two factors, of which one may be in double precision
        solver = sums_bytes(work) + 12 * p**2 + 5 * shortlist
    else:
        solver = _sparse_equations(work.shape) + krylov_bytes(work, t) + 10 * shortlist
    decoded = work.decoded_bytes(8, t) * (work.shape.final or not work.route.is_in_marker_space)
    return max(one_run_bytes(work), solver + decoded + draws_bytes(work))


def _sparse_equations(shape: Shape) -> int:
    """What every solver for terms holds. The dense columns are mostly indicators."""
    of_records = NONZERO_BYTES * (2 + shape.factors) + 8 * 3 * shape.effects
    of_levels = LEVEL_BYTES * shape.levels + PLACE_BYTES * shape.places
    return shape.records * of_records + of_levels + FILL_BYTES * shape.crossed_levels**2


def _level_errors(shape: Shape) -> int:
    entries = shape.held_out_records * max(shape.levels, shape.training) * bool(shape.levels)
    return 8 * ERROR_ARRAYS * min(entries, ERROR_ENTRIES)


def _system(shape: Shape, solver: choice.Solver, units: int, *, diagonal: bool = False) -> int:
    """The system at one point of the search. U is `diagonal` where there is no dense kernel."""
    effects = shape.effects + shape.levels
    if solver.name == "krylov":
        probes = solver.probes if solver.probes < shape.records else choice.AT_ONCE
        return 8 * PROBE_VECTORS * probes * (shape.records + shape.levels + units)
    if solver.name == "effects first":  # R, K, the whitener, S, and a temporary
        return 8 * 5 * units**2
    return 8 * (2 * units**2 * (not diagonal) + 5 * units * effects + 5 * effects**2)


def _reml_terms(work: Workload) -> int:
    """The equations, kernels and system, with room for a second point and the previous fit."""
    shape, solver, needs = work.shape, work.route.terms, work.method.needs()
    units = shape.records if needs.crossed else shape.training
    equations, system = _sparse_equations(shape), _system(shape, solver, units)
    if solver.name == "krylov":  # the inner folds have equations of their own
        reweighted = (equations + system) * shape.linked  # by a link, in each of its rounds
        return 2 * equations + system + reweighted + krylov_bytes(work, units) + draws_bytes(work)
    kernels = 8 * units**2 * needs.terms
    earlier = equations + kernels + system if shape.levels else system // 2
    earlier *= _has_earlier_fit(work)
    further = max(earlier + system // 2, _mixed_predictions(work)) + _level_errors(shape)
    return equations + kernels + system + further


def null_bytes(work: Workload) -> int:
    """The fit without markers, which each cell makes before the batch starts."""
    shape = work.shape
    if not (shape.repeats or shape.levels):
        return 8 * 4 * shape.records * shape.effects
    system = _system(shape, shape.null, shape.training * shape.repeats, diagonal=True)
    return _sparse_equations(shape) + system + _level_errors(shape)


def _penalties(work: Workload) -> int:
    grid = getattr(work.method, "grid", "")
    return len(grid) if isinstance(grid, tuple) else work.setting("grid_size")


def _inner_errors(work: Workload) -> int:
    """Each set's errors at each penalty. A batch is fitted one part's kernel at a time."""
    return 8 * work.cells * _penalties(work) * min(work.shape.training, 2 * ENOUGH_RECORDS)


def _path_eigen(work: Workload) -> int:
    """After the decomposition, each penalty has a block among an inner fold's records."""
    blocks = 2 * _penalties(work) / work.method.needs().inner_folds ** 2
    return _square_bytes(work, max(EIGEN_MATRICES, 2 + blocks)) + 2 * _inner_errors(work)


def _path_left_out(work: Workload) -> int:
    """One set at a time has its errors at each penalty, with their temporaries."""
    return _square_bytes(work, EIGEN_MATRICES) + 8 * 8 * _penalties(work) * work.shape.training


def _may_stall(work: Workload) -> bool:
    """Whether Lanczos may stall at so many penalties that an eigendecomposition takes over.

    It cannot on the default grids: all but their last few exceed 1/20 of the mean eigenvalue.
    """
    fields = type(work.method).model_fields
    if "grid" not in fields or "grid_size" not in fields:
        return True
    is_default = getattr(work.method, "grid", None) == fields["grid"].default
    return _penalties(work) > (fields["grid_size"].default if is_default else MOST_TO_FACTORISE)


def _path_lanczos(work: Workload) -> int:
    """The run, the left-out records' values at each step, and any direct solver that ends it."""
    folds, used, held = work.method.needs().inner_folds, work.inner_folds, work.left_out
    steps = work.cells * 4 * min(work.route.steps, LONG_RUN) * held + _inner_errors(work)
    if not work.route.may_factorise:
        return one_run_bytes(work) + steps
    tuning = lanczos_bytes(work, work.cells * used) + steps
    factorising = _square_bytes(work, 1 + 3 / folds**2) + _inner_errors(work)
    return max(tuning, _path_eigen(work) if _may_stall(work) else factorising)


WORKING_BYTES: dict[Solver, Formula] = {
    "direct": _direct,
    "least_squares_by_kernel": _least_squares_by_kernel,
    "least_squares_by_markers": _least_squares_by_markers,
    "reml_eigen": _reml_eigen,
    "reml_lanczos": _reml_lanczos,
    "reml_left_out": _reml_left_out,
    "reml_terms": _reml_terms,
    "reml_streamed": _reml_streamed,
    "loci_eigen": _loci,
    "loci_lanczos": _loci,
    "loci_streamed": _loci_streamed,
    "across": across.working_bytes,
    "path_eigen": _path_eigen,
    "path_lanczos": _path_lanczos,
    "path_left_out": _path_left_out,
}


def _reweighting(work: Workload) -> int:
    """What ridge needs for classes or counts, whatever its solver for continuous traits."""
    folds = work.inner_folds or work.method.needs().inner_folds
    problems = min(work.cells, LINKED_AT_ONCE) * (1 + folds)
    return lanczos_bytes(work, problems) + problems * _reweighting_bytes(work.shape)


def working_bytes(work: Workload) -> int:
    is_reweighted = work.shape.linked and work.method.needs().family == "ridge"
    return max(WORKING_BYTES[work.route.solver](work), _reweighting(work) if is_reweighted else 0)


def model_bytes(work: Workload) -> int:
    """What a final fit keeps. Reliabilities need a square matrix or draws."""
    p, needs = work.shape.markers, work.method.needs()
    if needs.family in MIXED:
        return _square_bytes(work, work.route.may_factorise) + 4 * 2 * work.route.error_draws * p
    if needs.family == "across":
        return across.model_bytes(work)
    if needs.family == "network":
        return 4 * needs.inner_folds * row_length(p)
    return 4 * SAVED_DRAWS * p * (needs.family == "gibbs")
