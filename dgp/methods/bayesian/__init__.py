"""Bayesian regression on markers or on a kernel, by several Markov chains."""

from .gblup import BayesianGBLUP
from .models import BSLMM, BayesA, BayesB, BayesC, BayesianLasso, BayesR, SpikeSlab

__all__ = [
    "BSLMM",
    "BayesA",
    "BayesB",
    "BayesC",
    "BayesR",
    "BayesianGBLUP",
    "BayesianLasso",
    "SpikeSlab",
]
