"""Estimates of each solver's memory, in bytes."""

from collections.abc import Callable

from dgp.methods.penalised.paths import ENOUGH_RECORDS
from dgp.models.method import Method, count_parts
from dgp.models.route import Route, Solver
from dgp.solvers.linear.reml_single import probe_count

from .resources import Limits
from .shape import Shape

BASELINE = 300_000_000  # for the libraries, the records and a block of genotypes
Formula = Callable[[Route, Method, Shape, Limits], int]


def shared_bytes(individuals: int, n_bases: int) -> int:
    """What a process holds once, however many batches it fits in memory."""
    return BASELINE + 8 * individuals**2 * n_bases


def _direct(route: Route, method: Method, shape: Shape, limits: Limits) -> int:
    n = shape.individuals
    eigendecomposition = 40 * n * n * bool(method.kernels())
    return eigendecomposition + 4 * n * shape.markers * method.needs_markers


def _least_squares(route: Route, method: Method, shape: Shape, limits: Limits) -> int:
    if route.bases:
        return _direct(route, method, shape, limits)
    return 48 * shape.individuals * shape.markers


def _reml_one_kernel(route: Route, method: Method, shape: Shape, limits: Limits) -> int:
    derived = not method.kernels()[0].is_linear
    return 8 * shape.individuals**2 * (3 if derived else 2)


def _reml_left_out(route: Route, method: Method, shape: Shape, limits: Limits) -> int:
    return shape.individuals * (40 * shape.individuals + 100 * route.width)


def _reml_terms(route: Route, method: Method, shape: Shape, limits: Limits) -> int:
    needs, solver = method.needs(), route.terms
    units, effects = (
        shape.records if needs.crossed else shape.individuals,
        shape.effects + shape.levels,
    )
    of_records = 8 * shape.records * (60 + 10 * solver.probes)
    if solver.name == "krylov":
        return of_records + 4 * units**2 * needs.terms * (not route.is_streamed)
    if solver.name == "effects first":
        return of_records + 8 * units**2 * (needs.terms + 5)
    # A copy of each kernel, V and its inverse, and the rows of the held-out records.
    return of_records + 8 * (units**2 * (needs.terms + 2) + 5 * units * effects + 4 * effects**2)


def _reml_streamed(route: Route, method: Method, shape: Shape, limits: Limits) -> int:
    n = shape.individuals
    return route.width * _lanczos(n, probe_count(n) + 1, limits)


def _path(route: Route, method: Method, shape: Shape, limits: Limits) -> int:
    n, needs = shape.individuals, method.needs()
    # A batch is fitted one part's kernel at a time.
    tuning = route.width * (_tuning(n, needs.inner_folds, limits) // count_parts(method))
    if route.is_streamed:
        return tuning
    factorised = n <= limits.most_to_factorise or not needs.products_suffice
    direct = _direct(route, method, shape, limits)
    if needs.family == "kernel_ridge":
        return direct if factorised else 24 * n * n + tuning
    return max(tuning, direct * factorised)


def _lanczos(n: int, n_problems: int, limits: Limits) -> int:
    """Per set: the vectors of each of its problems, and the left-out records' part of each step."""
    steps = limits.path_steps if n <= limits.most_to_factorise else limits.long_path_steps
    return 8 * n * 16 * n_problems + 4 * steps * min(n, ENOUGH_RECORDS + n // 10)


def _tuning(n: int, n_folds: int, limits: Limits) -> int:
    """The same where the problems are inner folds. A training set may be half of the n."""
    errors = 8 * n * 100  # of the usual number of penalties
    return errors + _lanczos(n, min(n_folds, -(-2 * ENOUGH_RECORDS * n_folds // n)), limits)


# What a batch needs beyond its base matrices. A streamed one's is proportional to its width.
WORKING_BYTES: dict[Solver, Formula] = {
    "direct": _direct,
    "least_squares_by_kernel": _least_squares,
    "least_squares_by_markers": _least_squares,
    "reml_eigen": _reml_one_kernel,
    "reml_lanczos": _reml_one_kernel,
    "reml_left_out": _reml_left_out,
    "reml_terms": _reml_terms,
    "reml_streamed": _reml_streamed,
    "path_eigen": _path,
    "path_lanczos": _path,
}
