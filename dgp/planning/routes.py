"""The one place where a route is chosen: for sweeps, final fits and estimators alike."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from dgp.devices import Device
from dgp.models.batch import Batch, TrainingSet
from dgp.models.method import BlendedMethod, Method, count_parts
from dgp.models.route import Holding, Route
from dgp.relationships.population import Population

from .memory import BASELINE, peak_bytes, record_bytes
from .pedigrees import most_as_matrix
from .resources import LIMITS, Limits, Resources
from .shape import Shape
from .solvers import CHOOSERS
from .workload import Workload


def choose_route(method: Method, shape: Shape, resources: Resources) -> Route:
    """Hold the kernels in memory if that fits and is fastest, and otherwise stream if possible.

    The route may still need more memory than there is: `shortage` says so.
    """
    whole = _in_memory(method, shape, resources)
    if not (resources.may_stream and _can_stream(method, shape)):
        return whole
    holding = _fastest_stream(method, shape, resources)
    most = _most_in_memory(method, shape, resources, holding)
    if whole.bytes <= resources.memory and shape.individuals <= most:
        return whole
    return _streamed(method, shape, resources, holding)


def batch_in_memory(
    method: Method,
    population: Population,
    sets: Sequence[TrainingSet],
    final: bool = False,
    limits: Limits = LIMITS,
) -> Batch:
    """A batch to fit on the calling thread, with the population's kernels in memory."""
    resources = Resources(device=population.device, limits=limits, may_stream=False)
    route = choose_route(method, Shape.of_sets(population, sets, final=final), resources)
    return Batch(population, sets, final, route=route)


def _with_solver(method: Method, shape: Shape, resources: Resources, holding: Holding) -> Route:
    route = Route(holding=holding, bases=shape.bases(method.kernels()))
    return CHOOSERS[method.needs().family](route, method, shape, resources)


def narrowed(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    """Set the route's estimate of memory, with its batches made narrow enough to fit if any do."""

    def work(width: int) -> Workload:
        return Workload(replace(route, width=width), method, shape, resources)

    width = route.width
    if shape.repeats:
        cells = max(resources.limits.batch_records // record_bytes(method, shape), 1)
        width = min(width, cells * count_parts(method))
    if peak_bytes(work(width)) > resources.memory:
        wider = range(2, width)
        width = 1 + bisect_right(wider, resources.memory, key=lambda w: peak_bytes(work(w)))
    return replace(route, width=width, bytes=peak_bytes(work(width)))


def merged(routes: Sequence[Route]) -> list[Route]:
    """Make routes that differ only in width and bytes equal, so that their cells share batches."""
    kinds = [replace(route, width=0, bytes=0) for route in routes]
    common: dict[Route, Route] = {}
    for kind, route in zip(kinds, routes, strict=True):
        known = common.get(kind, route)
        width, size = min(known.width, route.width), max(known.bytes, route.bytes)
        common[kind] = replace(route, width=width, bytes=size)
    return [common[kind] for kind in kinds]


def _with_members(method: Method, shape: Shape, resources: Resources, holding: Holding) -> Route:
    """Choose the solver, and for a blend its members' too: the same holding, no reliabilities."""
    route = _with_solver(method, shape, resources, holding)
    if not isinstance(method, BlendedMethod):
        return route
    plain, members = replace(shape, reliabilities=False), method.ingredients(shape.has_matrix)
    return replace(
        route, members=tuple(_with_members(m, plain, resources, holding) for m in members)
    )


def _in_memory(method: Method, shape: Shape, resources: Resources) -> Route:
    return narrowed(_with_members(method, shape, resources, "memory"), method, shape, resources)


def _streamed(method: Method, shape: Shape, resources: Resources, holding: Holding) -> Route:
    """The best streamed route: among the markers if they are fewer, and on Z'Z if that pays."""
    route = _held(method, shape, resources, holding)
    if not (route.is_in_marker_space and _can_change_sides(method, route, shape)):
        return _both_ways(route, method, shape, resources)
    by_passes = _both_ways(replace(route, side="markers"), method, shape, resources)
    summed = [
        narrowed(
            replace(way, side="sums", terms=replace(way.terms, rank=0)), method, shape, resources
        )
        for way in (route, _held(method, shape, resources, "store"))
    ]
    rivals = [by_passes, *(way for way in summed if way.bytes <= resources.memory)]
    return min(rivals, key=lambda way: _seconds(way, method, shape, resources))


def _both_ways(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    """Narrow the route to fit, and add a second copy of the patterns if there is room for one."""
    plain = narrowed(route, method, shape, resources)
    if route.holding != "patterns" or shape.missing_share:
        return plain
    twice = narrowed(replace(route, both_ways=True), method, shape, resources)
    return twice if twice.bytes <= resources.memory and twice.width == plain.width else plain


def _held(method: Method, shape: Shape, resources: Resources, holding: Holding) -> Route:
    """The route for this holding. Small patterns stay within one task, and are not shared out."""
    small = min(resources.limits.small_patterns, _room_for_patterns(resources))
    alone = holding in ("patterns", "pedigree") and shape.resident_bytes <= small
    return replace(_with_members(method, shape, resources, holding), self_contained=alone)


def _can_change_sides(method: Method, route: Route, shape: Shape) -> bool:
    """Whether the run can work among the markers. Kernel ridge cannot: it needs the duals."""
    one_run = route.solver in ("reml_streamed", "loci_streamed", "path_lanczos")
    return one_run and method.needs().family != "kernel_ridge" and shape.markers < shape.training


def _seconds(route: Route, method: Method, shape: Shape, resources: Resources) -> float:
    """The estimated time of all the cells' runs, and of the draws for their reliabilities."""
    work, costs = Workload(route, method, shape, resources), resources.limits.costs
    run = costs.by_passes(shape, route) * work.sweeps
    if route.side == "sums":
        run = (
            costs.on_sums(shape, work.layouts) + costs.following(shape, work.watched) * work.sweeps
        )
    own = costs.drawing(shape, route) + costs.of_loci(shape, route)
    return -(-shape.cells // work.cells) * run + shape.cells * own


def _can_stream(method: Method, shape: Shape) -> bool:
    if shape.final and "supplied" in shape.bases(method.kernels()):  # it is in memory already
        return False
    if isinstance(method, BlendedMethod):
        return all(_can_stream(member, shape) for member in method.ingredients(shape.has_matrix))
    return method.needs().products_suffice


def _on_device(shape: Shape, resources: Resources) -> bool:
    """Whether the products run on a GPU. That needs tiles, which only a sweep has."""
    return not (shape.final or Device(resources.device).is_numpy)


def _is_linear_in_markers(method: Method, shape: Shape) -> bool:
    kernels = method.kernels()
    return all(kernel.is_linear for kernel in kernels) and "supplied" not in shape.bases(kernels)


def _room_for_patterns(resources: Resources) -> float:
    return (resources.memory - BASELINE) / 2


def _patterns_fit(shape: Shape, resources: Resources) -> bool:
    return 0 < shape.pattern_bytes / resources.workers <= _room_for_patterns(resources)


def _fastest_stream(method: Method, shape: Shape, resources: Resources) -> Holding:
    """The best way to hold the data, if the kernel is not to be in memory."""
    if shape.pedigree:
        return "pedigree"
    if _on_device(shape, resources) or not _is_linear_in_markers(method, shape):
        return "tiles"
    if shape.final:  # it is one run, for which a kernel is not worth building
        return "patterns" if _patterns_fit(shape, resources) else "store"
    if _patterns_fit(shape, resources) and shape.markers <= 2 * shape.individuals:
        return "patterns"
    return "store" if 2 * shape.markers < shape.individuals else "tiles"


def _most_in_memory(method: Method, shape: Shape, resources: Resources, rival: Holding) -> int:
    """The most individuals for which a kernel in memory beats the `rival` holding.

    Leave-one-out stays in memory longer, since only there do its fits share a decomposition.
    """
    limits = resources.limits
    if rival == "pedigree":
        return most_as_matrix(method, shape, limits)
    if _on_device(shape, resources):
        return min(limits.most_in_memory, limits.fewest_for_device)
    if rival != "patterns" or shape.leave_one_out or shape.markers > 2 * shape.individuals:
        return limits.most_in_memory
    return min(limits.most_in_memory, limits.fewest_for_patterns)
