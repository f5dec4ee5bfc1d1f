"""The sizes at which the solver changes. Kept separate so that the planner imports no solver."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    exact_work: float = 0  # arithmetic in a step, up to which the likelihood is exact
    block: int = 1  # lines; the matrices are estimated as if blocks of so many were unrelated
    exact_errors: int = 0  # cells, up to which the errors of predictions are exact
    own_errors: int = 0  # lines, up to which approximate errors follow each line's relatives


NO_BUDGET = Budget()


def work_by_gaps(lines: int, columns: int, cells: int) -> float:
    side = lines * columns - cells + columns
    return side**3 + 4 * side**2 * lines + 6 * lines * columns**3


def work_by_cells(cells: int) -> float:
    return cells**3 + 400 * cells**2
