"""The seconds that a Lanczos run beyond memory takes, for each way to hold the markers.

`scripts/benchmark costs` builds a model of whole runs on it, and compares that with real ones.
"""

from dataclasses import dataclass
from math import sqrt

from dgp.models.route import Route

from .shape import Shape


@dataclass(frozen=True)
class Costs:
    """The seconds that one core takes for each unit of work, and estimates built on them."""

    pattern_call: float = 0.235e-9  # per call, in Z'v and then Zu, for up to 16 vectors
    two_way_call: float = 0.15e-9  # the same with the patterns held both ways
    reading_call: float = 0.5e-9  # from the store, and into patterns
    packing_call: float = 1.0e-9  # from the store, and into bit planes
    counted_pair: float = 1.1e-12  # of calls, in Z'Z
    multiplied_pair: float = 9e-12  # the same by BLAS
    summed_entry: float = 0.2e-9  # of one Z'Z in a step
    finished_entry: float = 25e-9  # centring it, and mixing it from its parts
    whitened_entry: float = 4e-12  # per cube of its side, factorising it and inverting the factor

    def steps(self, shape: Shape) -> float:
        """The expected steps. They grow with the root of the individuals, up to 11 per marker."""
        return 0.6 * sqrt(min(shape.training, 11 * shape.markers))

    def by_passes(self, shape: Shape, route: Route) -> float:
        """The time of a run in which every step passes over all the individuals."""
        call = self.two_way_call if route.both_ways else self.pattern_call
        call += 2 * self.reading_call * (route.holding == "store")
        return self.steps(shape) * call * shape.individuals * shape.markers

    def summing(self, shape: Shape, layouts: int) -> float:
        """The time of the one pass that forms Z'Z."""
        counted = self.counted_pair * (4 if shape.missing_share else 1)
        pair, entries = counted if shape.countable else self.multiplied_pair, shape.markers**2 / 2
        each = self.packing_call * shape.markers + pair * entries
        return shape.individuals * each + self.finished_entry * layouts * entries

    def on_sums(self, shape: Shape, layouts: int) -> float:
        """The time of a run on Z'Z, including forming it."""
        step = self.summed_entry * layouts * shape.markers**2 / 2
        return self.summing(shape, layouts) + self.steps(shape) * step

    def following(self, shape: Shape, watched: int) -> float:
        """What inner folds add to a run on Z'Z: each step passes over their individuals."""
        return self.steps(shape) * self.two_way_call * watched * shape.markers

    def of_loci(self, shape: Shape, route: Route) -> float:
        """What `auto` adds for each fit: three factorisations of Z'Z, or as much as three runs."""
        if route.solver != "loci_streamed":
            return 0
        if route.side == "sums":
            return 3 * self.whitened_entry * shape.markers**3
        return 3 * self.by_passes(shape, route)

    def drawing(self, shape: Shape, route: Route) -> float:
        """The time of the simulation for reliabilities.

        Its rough solves take a third of the steps.
        """
        steps = self.steps(shape) / 3
        passing = self.by_passes(shape, route) / self.steps(shape)
        if route.side == "sums":
            block = passing + steps * 4 * self.summed_entry * shape.markers**2 / 2
        else:  # a sketch of rank 512 spares five steps in six
            block = passing * (2 + steps / (1 + route.terms.rank / 100))
        return route.error_draws / 16 * block


COSTS = Costs()
