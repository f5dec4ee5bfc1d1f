"""A method's widest batch on a route, as the estimates of memory take it."""

from dataclasses import dataclass

from dgp.models.method import Method, count_parts
from dgp.models.route import Route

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

    def setting(self, name: str, default: int = 1) -> int:
        """A parameter that only some methods have."""
        return getattr(self.method, name, default)

    def decoded_bytes(self, itemsize: int, individuals: int) -> int:
        """Of a block of these individuals' markers as floats, and of the next one."""
        return 2 * itemsize * min(self.shape.block, self.shape.markers) * individuals
