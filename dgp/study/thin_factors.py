"""Factors whose levels have too few cases for fixed effects on a liability.

Each such effect fits a few records too well, which stretches the whole liability scale: with eight
records to a herd, a heritability of 0.4 came out as 0.65. Random effects have no such bias.
"""

from dataclasses import replace

import numpy as np

from .design import RANDOM
from .trial import Trial

FEWEST_LEVELS = 8  # to estimate a variance from
ENOUGH_CASES = 30  # to a level, on average: records outside the commonest class


def thin_factors(trial: Trial, trait: int, rows: np.ndarray) -> list[str]:
    """The fixed factors that these training records of a trait with classes cannot support."""
    cases = len(rows) - np.unique(trial.responses[trait, rows], return_counts=True)[1].max()
    fixed = trial.factors[trial.roles != RANDOM].tolist()
    counts = {factor: len(np.unique(trial.coded[factor][1][rows])) for factor in fixed}
    return [
        f for f, count in counts.items() if count >= FEWEST_LEVELS and cases < ENOUGH_CASES * count
    ]


def with_random(trial: Trial, factors: list[str]) -> Trial:
    """Their columns of the design become 0, so that the others keep their places."""
    if not factors:
        return trial
    columns = np.any(
        [np.char.startswith(trial.effects, f"{factor}=") for factor in factors], axis=0
    )
    return replace(
        trial,
        roles=np.where(np.isin(trial.factors, factors), RANDOM, trial.roles),
        design=trial.design * ~columns,
        checks=trial.checks and with_random(trial.checks, factors),
    )
