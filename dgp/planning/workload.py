"""A method's widest batch on a route, as the estimates of memory take it."""

from dataclasses import dataclass

from dgp.methods.penalised.paths import ENOUGH_RECORDS
from dgp.models.method import Method, count_parts
from dgp.models.route import Route
from dgp.solvers.linear.reml_single import probe_count

from .resources import Resources
from .shape import Shape


@dataclass(frozen=True)
class Workload:
    route: Route
    method: Method
    shape: Shape
    resources: Resources

    @property
    def sets(self) -> int:
        """In the batch. Each is a cell, or one of a cell's parts."""
        return min(self.route.width, self.shape.cells * count_parts(self.method))

    @property
    def cells(self) -> int:
        return -(-self.sets // count_parts(self.method))

    @property
    def layouts(self) -> int:
        """The batch's cells that differ in more than their response."""
        return -(-self.cells * self.shape.layouts // self.shape.cells)

    @property
    def inner_folds(self) -> int:
        """That a Lanczos run fits for each cell, to tune a penalty."""
        if self.route.solver != "path_lanczos":
            return 0
        folds = self.method.needs().inner_folds
        return min(folds, -(-ENOUGH_RECORDS * folds // max(self.shape.training, 1)))

    @property
    def left_out(self) -> int:
        """The records of a cell that those folds leave out. A very large fold is thinned."""
        count = self.shape.training * self.inner_folds // self.method.needs().inner_folds
        return count // max(count // ENOUGH_RECORDS, 1) if self.inner_folds == 1 else count

    @property
    def watched(self) -> int:
        """The individuals that any of the batch's inner folds leave out."""
        return min(self.layouts * self.left_out, self.shape.individuals)

    @property
    def problems(self) -> int:
        """Of a Lanczos run that gives its solutions too."""
        probes = probe_count(self.shape.individuals) * (not self.inner_folds)
        return self.cells * (1 + self.inner_folds) + self.layouts * probes

    @property
    def sweeps(self) -> int:
        """Over the patterns, in each of its products."""
        return -(-self.problems // 16)

    def setting(self, name: str, default: int = 1) -> int:
        """A parameter that only some methods have."""
        return getattr(self.method, name, default)

    def decoded_bytes(self, itemsize: int, individuals: int) -> int:
        """Of a block of these individuals' markers as floats, and of the next one."""
        return 2 * itemsize * min(self.shape.block, self.shape.markers) * individuals
