"""One batch of a method on a route, at its widest: the input of the memory estimates."""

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
        """The training sets in the batch. Each is a cell, or one of a cell's parts."""
        return min(self.route.width, self.shape.cells * count_parts(self.method))

    @property
    def cells(self) -> int:
        return -(-self.sets // count_parts(self.method))

    @property
    def layouts(self) -> int:
        """How many of the batch's cells differ in their records, and not just in the response."""
        return -(-self.cells * self.shape.layouts // self.shape.cells)

    @property
    def inner_folds(self) -> int:
        """How many inner folds a Lanczos run fits for each cell, to tune a penalty."""
        if self.route.solver != "path_lanczos":
            return 0
        folds = self.method.needs().inner_folds
        return min(folds, -(-ENOUGH_RECORDS * folds // max(self.shape.training, 1)))

    @property
    def left_out(self) -> int:
        """How many of a cell's records those folds leave out. A very large fold is thinned."""
        count = self.shape.training * self.inner_folds // self.method.needs().inner_folds
        return count // max(count // ENOUGH_RECORDS, 1) if self.inner_folds == 1 else count

    @property
    def watched(self) -> int:
        """How many individuals are left out by any of the batch's inner folds."""
        return min(self.layouts * self.left_out, self.shape.individuals)

    @property
    def problems(self) -> int:
        """How many vectors a Lanczos run carries: responses, inner folds and probes."""
        probes = probe_count(self.shape.individuals) * (not self.inner_folds)
        return self.cells * (1 + self.inner_folds) + self.layouts * probes

    @property
    def sweeps(self) -> int:
        """How many passes over the patterns each product takes, at 16 vectors a pass."""
        return -(-self.problems // 16)

    def setting(self, name: str, default: int = 1) -> int:
        """The method's parameter `name`, or `default` if it has none."""
        return getattr(self.method, name, default)

    def decoded_bytes(self, itemsize: int, individuals: int) -> int:
        """The bytes of two blocks of markers as floats: the current one and the next."""
        return 2 * itemsize * min(self.shape.block, self.shape.markers) * individuals
