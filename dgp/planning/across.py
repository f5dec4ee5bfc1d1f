"""The route and the memory of a covariance across environments or traits."""

from dataclasses import replace

from dgp.models.method import Method
from dgp.models.route import Route
from dgp.solvers.across.choice import NO_BUDGET, Budget
from dgp.solvers.linear.reml_single import probe_count

from .products import lanczos_bytes
from .resources import Resources
from .shape import Shape
from .terms import solver_for_null
from .workload import Workload

ENTRY_BYTES = 90  # of two cells of one line: their indices, and three systems' blocks
CELL_BYTES = 400  # in the table, and in the vectors of three systems
COLUMN_MATRICES = 110  # among the columns: the search's history, the cavities and the results
LINE_TABLES = 14  # of lines × columns


def choose(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    """The route. `shrunk` and `factor` are meant for many columns, so get a smaller budget."""
    limits, exact = resources.limits, getattr(method, "covariance", "") not in ("shrunk", "factor")
    budget = Budget(
        limits.most_exact_work if exact else limits.most_work_for_shrunk,
        limits.most_exact_lines if exact else limits.block_of_lines,
        limits.most_cells_for_errors,
        limits.most_for_own_errors,
    )
    if route.is_streamed:
        budget = NO_BUDGET
    elif shape.training > budget.block:
        budget = replace(budget, block=limits.block_of_lines)
    effects = shape.effects + shape.levels
    terms = solver_for_null(shape.records, shape.records, effects, shape.random_levels, limits)
    width = shape.traits if method.reads_traits else 1  # only a fold's traits share anything
    return replace(route, solver="across", across=budget, terms=terms, width=max(width, 8))


def _columns_and_cells(work: Workload) -> tuple[int, int]:
    """Upper bounds on the table's columns and cells. Any fixed effect may be an environment."""
    shape, traits = work.shape, work.shape.traits if work.method.reads_traits else 1
    environments = shape.effects + shape.levels - shape.random_levels if shape.factors else 1
    return traits * environments, traits * min(shape.records, shape.training * environments)


def model_bytes(work: Workload) -> int:
    """What one trait's final fit keeps for its errors. The traits of one table share that."""
    budget, lines, (_, cells) = work.route.across, work.shape.training, _columns_and_cells(work)
    if cells <= budget.exact_errors:
        size = 8 * cells**2
    else:
        size = (8 if lines <= budget.block else 4) * lines**2 * (lines <= budget.own_errors)
    return size // (work.shape.cells if work.method.reads_traits else 1)


def working_bytes(work: Workload) -> int:
    shape, budget, lines = work.shape, work.route.across, work.shape.training
    columns, cells = _columns_and_cells(work)
    table = CELL_BYTES * cells + ENTRY_BYTES * cells * min(2 * cells // lines, columns)
    small = 8 * (COLUMN_MATRICES * columns**2 + LINE_TABLES * lines * columns)
    kernels = len(work.method.kernels()) * 8 * lines * min(lines, budget.block) * 2
    if work.route.is_streamed:  # a product has a vector among all individuals for each column
        everyone = shape.pedigree.size if shape.pedigree else shape.individuals
        products = 8 * LINE_TABLES * everyone * columns
        return table + small + max(products, lanczos_bytes(work, probe_count(lines)))
    whole = 4 * lines**2 * (lines > budget.block)
    # Two exact systems, each with a copy and a temporary. `side` is the most that they may have.
    side = min(cells, int(budget.exact_work ** (1 / 3))) * (lines <= budget.block)
    exact = 8 * (5 * side**2 + 6 * min(lines * columns**2, int(budget.exact_work) // columns))
    errors = 3 * model_bytes(work) * shape.final * (shape.cells if work.method.reads_traits else 1)
    predicting = 8 * 3 * min(shape.individuals * lines, 2**24)
    return table + small + kernels + whole + max(exact, errors + predicting)
