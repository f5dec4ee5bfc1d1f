"""The choice of solver for a trial's adjusted means."""

from dgp.solvers.terms.choice import Solver

# Replicates tie distant levels of the design together, which fills in its sparse factor.
MOST_DIRECT_WORK = 3e9
PROBES = 32


def solver_for_means(replicated_entries: int, levels: int) -> Solver:
    if min(replicated_entries, levels) ** 2 * levels <= MOST_DIRECT_WORK:
        return Solver("effects first")
    return Solver("krylov", precise=False, probes=PROBES)
