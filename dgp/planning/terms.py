"""The choice among the solvers for any terms, by the arithmetic of one step of REML."""

import numpy as np

from dgp.models.batch import TrainingSet
from dgp.models.terms import count_levels
from dgp.solvers.terms.choice import Solver

from .pedigrees import affords_exactness
from .resources import LIMITS, Limits
from .shape import Shape


def solver_for_terms(shape: Shape, units: int, limits: Limits, *, streamed: bool = False) -> Solver:
    """A dense solver, unless the design makes that far more work than the kernel alone would be.

    A final fit stays dense, for its reliabilities.
    """
    effects = shape.effects + shape.levels
    units_first = units**3 + 4 * units**2 * effects + _among_effects(units, effects)
    effects_first = _effects_first(units, shape.random_levels)
    work = min(units_first, effects_first)
    if streamed or (work > max(limits.most_dense_work, 3 * units**3) and not shape.final):
        exact = affords_exactness(shape, limits)
        probes = shape.records if exact else _probes(shape.records, units, limits)
        # A sketch pays for many products or dear ones, which those through a pedigree are not.
        rank = _rank(shape, units, limits) if exact or not shape.pedigree else 0
        errors = exact and shape.reliabilities
        return Solver("krylov", precise=False, probes=probes, rank=rank, unit_errors=errors)
    pilots = _pilots(units, limits.fewest_for_pilot)
    name = "units first" if units_first <= effects_first else "effects first"
    return Solver(name, precise=shape.final or not pilots, pilots=pilots)  # type: ignore[arg-type]


def null_solver(training: TrainingSet, limits: Limits = LIMITS) -> Solver:
    """The solver of the fit without markers. It is the same for every method, as scores must be."""
    records = training.records
    units = len(np.unique(records.individual)) if records.are_replicated else 0
    levels, random = count_levels(training.terms)
    return solver_for_null(len(records), units, records.design.shape[1] + levels, random, limits)


def solver_for_null(records: int, units: int, effects: int, random: int, limits: Limits) -> Solver:
    """The solver for independent `units` and `effects`, of which some are `random`."""
    units_first, effects_first = _among_effects(units, effects), _effects_first(units, random)
    if effects_first < min(units_first, limits.most_null_work):
        return Solver("effects first")
    if units_first < limits.most_null_work and units * effects < limits.most_null_entries:
        return Solver("units first")
    return Solver("krylov", precise=False, probes=_probes(records, units, limits))


def _among_effects(units: int, effects: int) -> float:
    return 3 * units * effects**2 + 3 * effects**3


def _effects_first(units: int, random_levels: int) -> float:
    return (9 if random_levels else 5) * units**3


def _rank(shape: Shape, units: int, limits: Limits) -> int:
    most = min(limits.sketch_rank, limits.most_sketch_entries // max(units, shape.individuals))
    return min(most, shape.training // 8) // 16 * 16


def _pilots(units: int, fewest: int) -> int:
    """How many smaller fits, each a third of the next, give REML its starting point."""
    return 0 if units < max(fewest, 2) else 1 + _pilots(-(-units // 3), fewest)


def _probes(records: int, units: int, limits: Limits) -> int:
    """How many probes to use. Their error falls with their total length, and memory caps them."""
    count = min(limits.probe_length // max(units, 1), limits.most_probe_entries // records)
    fewest = min(limits.fewest_probes, max(limits.ample_probe_length // max(units, 1), 3))
    return max(count, fewest)
