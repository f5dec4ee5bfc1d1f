"""The one place where a route is chosen: for sweeps, final fits and estimators alike."""

from collections.abc import Sequence
from dataclasses import replace

from dgp.devices import Device
from dgp.models.batch import Batch, TrainingSet
from dgp.models.method import BlendedMethod, Method
from dgp.models.route import Holding, Route
from dgp.relationships.population import Population

from .memory import BASELINE, WORKING_BYTES, shared_bytes
from .resources import LIMITS, Limits, Resources
from .shape import Shape
from .solvers import CHOOSERS


def choose_route(method: Method, shape: Shape, resources: Resources) -> Route:
    """In memory if that fits and is fastest. Otherwise streamed if the method can be.

    The route may still need more memory than there is: `shortage` says so.
    """
    whole = _in_memory(method, shape, resources)
    if not (resources.may_stream and _can_stream(method, shape)):
        return whole
    holding = _fastest_stream(method, shape, resources)
    most = _most_in_memory(method, shape, resources, holding)
    if whole.bytes <= resources.memory and shape.individuals <= most:
        return whole
    if shape.final and _is_linear_in_markers(method, shape):  # tiles would give no marker effects
        holding = "patterns" if _patterns_fit(shape, resources) else "store"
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


def _in_memory(method: Method, shape: Shape, resources: Resources) -> Route:
    route = _with_solver(method, shape, resources, "memory")
    working = WORKING_BYTES[route.solver](route, method, shape, resources.limits)
    peak = shared_bytes(shape.individuals, len(route.bases)) + working
    if not isinstance(method, BlendedMethod):
        return replace(route, bytes=peak)
    members = tuple(_in_memory(m, shape, resources) for m in method.ingredients(shape.has_matrix))
    return replace(route, bytes=max(peak, *(member.bytes for member in members)), members=members)


def _streamed(method: Method, shape: Shape, resources: Resources, holding: Holding) -> Route:
    """In batches that are narrow enough to fit, if any are."""
    route, limits = _with_solver(method, shape, resources, holding), resources.limits
    fixed = BASELINE + 32 * min(shape.individuals, limits.tile) ** 2
    patterns, room = shape.pattern_bytes, _room_for_patterns(resources)
    whole_copy = holding == "patterns" and patterns <= min(limits.small_patterns, room)
    if holding == "patterns":
        fixed += patterns if whole_copy else patterns // resources.workers
    each = WORKING_BYTES[route.solver](replace(route, width=1), method, shape, limits)
    width = max(min(route.width, (resources.memory - fixed) // each), 1)
    return replace(route, width=width, bytes=fixed + width * each, self_contained=whole_copy)


def _can_stream(method: Method, shape: Shape) -> bool:
    if shape.final and "supplied" in shape.bases(method.kernels()):  # it is in memory already
        return False
    needs = method.needs()
    return needs.products_suffice and not (shape.final and needs.terms > 1)  # no marker effects


def _on_device(shape: Shape, resources: Resources) -> bool:
    """Whether a device takes the products. It takes them on tiles, which only a sweep has."""
    return not (shape.final or Device(resources.device).is_numpy)


def _is_linear_in_markers(method: Method, shape: Shape) -> bool:
    kernels = method.kernels()
    return all(kernel.is_linear for kernel in kernels) and "supplied" not in shape.bases(kernels)


def _room_for_patterns(resources: Resources) -> float:
    return (resources.memory - BASELINE) / 2


def _patterns_fit(shape: Shape, resources: Resources) -> bool:
    return 0 < shape.pattern_bytes / resources.workers <= _room_for_patterns(resources)


def _fastest_stream(method: Method, shape: Shape, resources: Resources) -> Holding:
    if _on_device(shape, resources) or not _is_linear_in_markers(method, shape):
        return "tiles"
    if _patterns_fit(shape, resources) and shape.markers <= 2 * shape.individuals:
        return "patterns"
    return "store" if 2 * shape.markers < shape.individuals else "tiles"


def _most_in_memory(method: Method, shape: Shape, resources: Resources, rival: Holding) -> int:
    """The most individuals for which a kernel in memory is better than the `rival` holding.

    Only there does a final mixed model get reliabilities, or leave-one-out share a decomposition.
    """
    limits = resources.limits
    if _on_device(shape, resources):
        return min(limits.most_in_memory, limits.fewest_for_device)
    reliabilities = shape.final and method.needs().family == "reml"
    if rival != "patterns" or reliabilities or shape.leave_one_out:
        return limits.most_in_memory
    return min(limits.most_in_memory, limits.fewest_for_patterns)
