"""The choice among the systems. Kept separate so that the planner imports no solver."""

from dataclasses import dataclass
from typing import Literal

AT_ONCE = 64  # vectors that are solved or multiplied together


@dataclass(frozen=True)
class Solver:
    name: Literal["units first", "effects first", "krylov"] = "units first"
    # If false, it may use single precision, and stops within 0.1 standard errors.
    precise: bool = True
    pilots: int = 0  # nested fits, each to a third of the units of the last, that give its start
    probes: int = 0  # of Krylov's traces, which are exact with as many as there are records
    rank: int = 0  # of the sketch that deflates Krylov's equations
    unit_errors: bool = False  # whether Krylov solves for each unit, for a pedigree's exact errors


EXACT = Solver()
