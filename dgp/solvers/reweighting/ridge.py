"""Kernel ridge's steps for `newton`, given only products with the kernel.

The coefficients are the dual a by record, the genetic values K a, and the penalty λ a'K a / 2.
With new weights no decomposition or Z'Z would serve twice, so every route takes these steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgp.solvers.linear import lanczos
from dgp.solvers.linear.operators import Operator, Problem

from .newton import Effects, LeastSquares

EXACTNESS = 0.3  # the share of a step's tolerance that the linear solver may use


@dataclass(frozen=True)
class RidgeSteps:
    operator: Operator
    n: int  # the kernel's individuals
    individuals: Sequence[np.ndarray]  # of each fitting's records

    @staticmethod
    def cost(effects: Effects, counts: np.ndarray) -> float:
        return float(np.vdot(*effects)) / 2

    def solve(self, problems: dict[int, LeastSquares]) -> dict[int, Effects | None]:
        """One run finds what each dual lacks, so that a good start saves products."""
        regressions, penalties, enough = [], [], []
        for key, problem in problems.items():
            weight, (dual, genetic) = problem.weight, problem.start
            left = problem.response - genetic - problem.penalty * dual / np.where(weight, weight, 1)
            regressions += [
                Problem(self.individuals[key], basis.T, *rows)
                for basis, *rows in zip(problem.basis, weight, left, strict=True)
            ]
            fitted = np.vecdot(problem.basis, (weight * left)[:, None])
            squares = np.vecdot(weight, left**2) - np.vecdot(fitted, fitted)
            allowed = EXACTNESS * problem.tolerance * np.sum(weight > 0, 1)
            enough += np.sqrt(allowed / np.maximum(squares, allowed)).tolist()
            penalties += [problem.penalty] * len(weight)
        steps, solved = lanczos.solve(
            self.operator, self.n, regressions, np.array(penalties), np.array(enough)
        )
        values, found, top = self.operator(steps), {}, 0
        for key, problem in problems.items():
            rows, (dual, genetic) = slice(top, top := top + len(problem.weight)), problem.start
            own = self.individuals[key]
            moved = Effects(dual + steps[rows, own], genetic + values[rows, own])
            found[key] = moved if solved[rows].all() else None
        return found
