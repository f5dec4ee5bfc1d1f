"""Which entries can be compared, beside the other fixed effects."""

from dataclasses import replace

import numpy as np

from dgp.solvers.terms.model import Equations, Model

from .model import with_fixed_entries

SAME = 1e-6  # far above rounding, and far below the gaps between random numbers


def comparable_groups(model: Model) -> np.ndarray:
    """Each entry's group. The difference of two entries is estimable if they share one.

    Least squares on exact data recovers such a difference whatever the effects are, and gets
    any other wrong.
    """
    fixed, first = replace(with_fixed_entries(model), effects=[]), model.design.shape[1]
    effects = np.random.default_rng(0).normal(size=first + fixed.levels.shape[1])
    exact = fixed.design @ effects[:first] + fixed.levels @ effects[first:]
    equations = Equations(replace(fixed, response=exact))
    errors = (equations.to_coefficients @ equations.offset - effects)[first:]
    errors = errors[: model.unit.max() + 1]
    order, group = np.argsort(errors), np.empty(len(errors), int)
    group[order] = np.append(0, np.cumsum(np.diff(errors[order]) > SAME))
    return group
