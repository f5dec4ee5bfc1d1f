"""Training sets as lanes of the Gibbs engine, and their chains as one set of arrays."""

from collections.abc import Mapping, Sequence

import numpy as np

from dgp.models.batch import Arrays, Batch, FitError, TrainingSet
from dgp.solvers.gibbs.chains import Lane

from .base import SamplerSet, watched


def ranks_of(batch: Batch, positions: Sequence[int]) -> np.ndarray:
    """The places, in the order of IDs, of the individuals that these sets train on or watch."""
    sets = [batch.sets[k] for k in positions]
    needed = np.concatenate([r.individual for s in sets for r in (s.records, watched(s))])
    return np.flatnonzero(np.isin(batch.population.order, needed))


def lanes_of(batch: Batch, scaled: Mapping[int, SamplerSet], ranks: np.ndarray) -> list[Lane]:
    """The sets as lanes, for a design whose rows are the individuals at `ranks`."""
    row_of = np.zeros(batch.population.size, int)
    row_of[batch.population.order[ranks]] = np.arange(len(ranks))
    return [_lane(batch.sets[k], each, row_of) for k, each in scaled.items()]


def _lane(training: TrainingSet, scaled: SamplerSet, row_of: np.ndarray) -> Lane:
    rows, kept = row_of[training.records.individual], row_of[watched(training).individual]
    records = rows, scaled.response, scaled.weight, scaled.basis
    return Lane(*records, kept, training.seed, training.part, scaled.n_cuts, scaled.precision)


def stacked(parts: Sequence[Arrays]) -> dict[str, np.ndarray]:
    """Each array with the chain as its first axis."""
    chains = {name: np.stack([part[name] for part in parts]) for name in parts[0]}
    if not all(np.isfinite(array).all() for array in chains.values()):
        raise FitError("a chain drew a value that is not finite")
    return chains


def prediction_draws(training: TrainingSet, scaled: SamplerSet, chains: Arrays) -> np.ndarray:
    """(records, chains, draws) of the watched records, up to a shift and a scale."""
    basis = watched(training).design @ scaled.to_fixed
    return (chains["fixed_draws"] @ basis.T + chains["genetic"]).transpose(2, 0, 1)
